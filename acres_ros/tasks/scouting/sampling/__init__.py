"""Scouting missions that halt at sample points."""
