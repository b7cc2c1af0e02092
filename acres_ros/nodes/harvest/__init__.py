"""The nodes that a harvest has in place of scouting's."""
