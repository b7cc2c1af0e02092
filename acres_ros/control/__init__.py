"""The speed profile, the reference driver and the gear manager."""
