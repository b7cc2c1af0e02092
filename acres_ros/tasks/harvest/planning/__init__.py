"""Plans the passes of a harvest, the ways between them and the trips to unload."""
