"""From a harvest's arguments to its result and report."""
