"""The graph family."""
