"""The factorization family."""
