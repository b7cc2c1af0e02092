"""Plans a harvest: passes, their order, unloading and waiting."""
