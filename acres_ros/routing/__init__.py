"""Turn-limited search over the lanes, manoeuvres and smoothing."""
