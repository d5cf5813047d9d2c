"""Arrays, frames and AnnData into checked `Views`, and the schema that new data must match."""
