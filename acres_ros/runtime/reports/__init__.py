"""Pages that a person can explore: a map, charts over time, and the verdict on a mission."""
