"""Plain functions on arrays, each written once for every method."""
