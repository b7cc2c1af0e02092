"""From raw senses to a pose, and to the things that the map does not show."""
