"""The tasks. Each has all that is particular to it in its folder, and none imports another."""
