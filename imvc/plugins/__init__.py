"""The stages and methods that ship with imvc. Each folder is a plugin like any other."""
