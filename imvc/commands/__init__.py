"""The commands of `imvc`, a module for each group."""
