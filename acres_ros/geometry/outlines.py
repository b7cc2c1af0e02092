"""Outlines, as rows of edges: x0, y0, x1, y1."""

from acres_ros.core.compiled import compiled
from acres_ros.core.records import Floats


@compiled
def is_inside(edges: Floats, x_m: float, y_m: float) -> bool:
    inside = False
    for edge in range(len(edges)):
        x0_m, y0_m, x1_m, y1_m = edges[edge, 0], edges[edge, 1], edges[edge, 2], edges[edge, 3]
        if (y0_m > y_m) != (y1_m > y_m) and x_m < x0_m + (y_m - y0_m) * (x1_m - x0_m) / (y1_m - y0_m):
            inside = not inside
    return inside
