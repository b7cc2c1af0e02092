"""The batch loop."""
