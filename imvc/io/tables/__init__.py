"""Find a plain table's header, sample IDs and orientation."""
