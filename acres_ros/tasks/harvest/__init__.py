"""Harvest: a combine cuts fields along their rows, and takes the grain to the pit."""
