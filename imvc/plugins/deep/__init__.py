"""The deep family."""
