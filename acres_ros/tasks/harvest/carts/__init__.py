"""Grain carts: their physics, their judge, their ways, and their meetings with the combine."""
