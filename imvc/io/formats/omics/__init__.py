"""Readers for the files of omics archives and programs, each of which says what it is."""
