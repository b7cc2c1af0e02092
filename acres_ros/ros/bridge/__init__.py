"""The connection to an external simulator or a real vehicle."""
