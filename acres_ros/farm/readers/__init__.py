"""From the files that a farm has to one source."""
