"""From a mission's arguments to its result."""
