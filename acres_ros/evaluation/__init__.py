"""Seeded sets of missions, run at scale and scored."""
