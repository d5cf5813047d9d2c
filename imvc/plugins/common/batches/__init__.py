"""The removal of differences between batches."""
