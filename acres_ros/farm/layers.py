"""What a map shows, whatever draws it. Each layer has a name for the legend, and places are in the map frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry

from acres_ros.core.records import Floats
from acres_ros.farm.model import Farm
from acres_ros.farm.relief import contours_of
from acres_ros.farm.source import ObstacleKind

ASSUMED, BACKGROUND, HOME, _CONTOUR = "#00b8c4", "#f6f8f1", "#c2185b", "#a0622d"
_OBSTACLE_COLOURS = {
    ObstacleKind.BUILDING: "#5b4a42",
    ObstacleKind.TREE: "#2f5d3a",
    ObstacleKind.WOOD: "#5d8a64",
    ObstacleKind.WATER: "#6aa7d8",
    ObstacleKind.BARRIER: "#3d3d3d",
    ObstacleKind.HIGHWAY: "#d98c4a",
    ObstacleKind.CLOSED: "#c9c9d4",
    ObstacleKind.NO_GO: "#b07aa1",
}


class Area(NamedTuple):
    name: str
    shapes: list[Geometry]
    colour: str
    edge: str = ""


class Lines(NamedTuple):
    name: str
    lines: list[Floats]  # Each has rows of x and y.
    colour: str
    width: float = 1.5
    is_dotted: bool = False


class Marks(NamedTuple):
    name: str
    points: Floats
    colour: str
    symbol: str = "circle"  # One of plotly's, or none for labels that stand alone
    size: float = 9
    labels: Sequence[str] = ()


Layer = Area | Lines | Marks


def ground_layers(farm: Farm) -> list[Area]:
    """From the bottom up."""

    def obstacles(kind: ObstacleKind) -> list[Geometry]:
        return [thing.shape for thing in farm.obstacles if thing.kind == kind]

    return [
        Area("unmapped, not driven", obstacles(ObstacleKind.UNMAPPED), "#e4e4e8"),
        Area("open ground", [shapely.union_all(farm.open_ground)], "#eef6e6"),
        Area("yard", [yard.shape for yard in farm.yards], "#d9d4cc"),
        Area("neighbours' crop", farm.neighbours, "#efeed8", "#d2d0b0"),
        Area("field", [field.shape for field in farm.fields if field.scoutable], "#e6e3a8", "#a8a465"),
        Area("not scoutable", [field.shape for field in farm.fields if not field.scoutable], "#f2b8b0", "#c0392b"),
        Area("other soil", [zone.shape for zone in farm.soils], "#8c6d4655"),
        *(
            Area(kind.replace("_", "-"), obstacles(kind), colour)
            for kind, colour in reversed(_OBSTACLE_COLOURS.items())
        ),
    ]


def lane_layers(farm: Farm) -> list[Lines]:
    return [
        Lines("mapped lane", [lane.line for lane in farm.lanes if lane.mapped], "#6b5b4b", 1.1),
        Lines("derived lane", [lane.line for lane in farm.lanes if not lane.mapped], "#a9a198", 0.8),
    ]


def contour_layers(farm: Farm, bounds: tuple[float, ...]) -> tuple[Lines, Marks]:
    """The lines within (west, south, east, north), and their elevations. On a flat farm both are empty."""
    contours = contours_of(farm.terrain, bounds)
    name = f"contour, every {min(np.diff(list(contours))):.3g} m" if len(contours) > 1 else ""
    longest = [max(lines, key=len) for lines in contours.values()]
    middles = np.reshape([line[len(line) // 2] for line in longest], (-1, 2))
    return (
        Lines(name, [line for lines in contours.values() for line in lines] if name else [], _CONTOUR, 0.4),
        Marks(name, middles, _CONTOUR, "", labels=[f"{elevation_m:g}" for elevation_m in contours]),
    )


def field_names(farm: Farm, bounds: tuple[float, ...]) -> Marks:
    """Each stands in the part of its field that is within the bounds."""
    view = shapely.box(*bounds)
    seen = [field for field in farm.fields if view.intersects(field.shape)]
    spots = shapely.get_coordinates([(field.shape & view).point_on_surface() for field in seen])
    return Marks("field", spots, "#000000", "", labels=[field.id for field in seen])
