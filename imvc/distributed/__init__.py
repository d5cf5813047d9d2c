"""Worker pools, Dask, and views that are partitioned on disk."""
