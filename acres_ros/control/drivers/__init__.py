"""The drivers: one interface, and a registry for ours and for those of users."""
