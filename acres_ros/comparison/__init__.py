"""Runs side by side: our missions and plans, and the time logs of real machines."""
