"""Plans as files for autopilots, terminals, phones and GIS."""
