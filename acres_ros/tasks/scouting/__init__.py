"""Scouting: the Ranger drives round each of some fields, and comes home."""
