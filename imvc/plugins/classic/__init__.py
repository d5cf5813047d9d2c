"""The classic family."""
