"""What a plugin author must know: the data, the four stages, their checks and the registry."""
