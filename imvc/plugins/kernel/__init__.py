"""The kernel family."""
