"""A scenario's things on a report's map, and what a machine has hit."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import Geometry, Polygon

from acres_ros.farm.layers import Area, Layer, Lines
from acres_ros.geometry.boxes import corners_of
from acres_ros.routing.route import Route
from acres_ros.runtime.figures import THING
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.reports.drives import Drive
from acres_ros.runtime.reports.verdicts import OBSTACLES
from acres_ros.sim.things import box_of

_NAME = "not on the map"
_TOUCHING_M = 0.3


class Things:
    """A log tells only where they stood at the start, and the paths of those that move."""

    def __init__(self, mission: Mission, routes: Sequence[Route]) -> None:
        self._farm, self._things = mission.farm, mission.things(*routes)
        specs = mission.thing_specs(max(routes, key=lambda route: route.legs[-1].end_m))
        self._names = [f"a {spec.kind.replace('_', ' ')}" for spec in specs]
        self._shapes = [Polygon(corners_of(box_of(thing))) for thing in self._things]

    def layers(self) -> list[Layer]:
        paths = [
            np.vstack([(thing.x_m, thing.y_m), np.column_stack([thing.to_x_m, thing.to_y_m])[: thing.waypoints]])
            for thing in self._things
        ]
        return [Area(_NAME, self._shapes, THING, THING), Lines(_NAME, paths, THING, is_dotted=True)]

    def hit_by(self, drive: Drive, drives: Sequence[Drive]) -> str:
        """At the last step. If it touches nothing whose place is known, it has hit something that moves."""
        if drive.reporter.worker_distance_m <= 0:
            return "a worker"
        things = list(zip(self._names, self._shapes, self._things["waypoints"], strict=True))
        known: list[tuple[str, Geometry]] = [(OBSTACLES[each.kind], each.shape) for each in self._farm.obstacles]
        known += [(name, shape) for name, shape, moves in things if not moves]
        known += [(other.who, other.footprint_at(-1)) for other in drives if other is not drive]
        distances_m = shapely.distance(drive.footprint_at(-1), [shape for _, shape in known])
        if known and distances_m.min() <= _TOUCHING_M:
            return known[distances_m.argmin()][0]
        movers = {name for name, _, moves in things if moves} - {"a worker"}
        return movers.pop() if len(movers) == 1 else "an obstacle"
