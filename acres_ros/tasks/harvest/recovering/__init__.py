"""How a harvest gets past things that are not on the map."""
