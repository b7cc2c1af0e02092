"""The acres command."""
