"""Poses, paths of signed stretches, Dubins and Reeds-Shepp curves, boxes."""
