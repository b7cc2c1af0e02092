"""Describes a graph, starts its processes and concludes it."""
