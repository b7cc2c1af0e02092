"""The judge of a harvest: constraints, money and score."""
