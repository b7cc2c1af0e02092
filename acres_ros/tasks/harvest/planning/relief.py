"""The trips of a combine that has carts. Each still ends at the pit, until a cart has emptied the tank on the way."""

from contextlib import suppress

import numpy as np
import shapely
from shapely import Geometry, Polygon

from acres_ros.core.records import Floats
from acres_ros.farm.ground import with_outlines
from acres_ros.farm.source import Obstacle, ObstacleKind
from acres_ros.geometry.boxes import corners_of
from acres_ros.geometry.paths import make_path
from acres_ros.geometry.poses import Pose
from acres_ros.routing.route import LegKind, NoRoute, Route
from acres_ros.tasks.harvest.fields.crop import Crop
from acres_ros.tasks.harvest.planning.detours import DetourPlanner
from acres_ros.tasks.harvest.planning.obstructed import track_of
from acres_ros.tasks.harvest.planning.passes import RowPass
from acres_ros.tasks.harvest.planning.skills import HarvestWay, Skills
from acres_ros.tasks.harvest.planning.trip_planner import MachineStatus
from acres_ros.vehicle.body import Vehicle, plan_box


def _touches(vehicle: Vehicle, way: HarvestWay, shape: Geometry, near: Geometry) -> bool:
    if not any(shapely.contains_xy(near, *stretch.points.T).any() for stretch in way.stretches):
        return False
    path = make_path(way.stretches)
    poses = path[shapely.contains_xy(near, path["x_m"], path["y_m"])][[*Pose._fields]].tolist()
    return any(shape.intersects(Polygon(corners_of(plan_box(vehicle, *pose)))) for pose in poses)


def keep_off(skills: Skills, shapes: list[Geometry]) -> None:
    """From now on. Known ways on which the machine would touch the shapes are forgotten."""
    ground = with_outlines(skills.space.ground, [Obstacle(ObstacleKind.NO_GO, shape) for shape in shapes])
    skills.space, vehicle = skills.space._replace(ground=ground), skills.space.vehicle
    near = (whole := shapely.union_all(shapes)).buffer(vehicle.length_m)
    for ends in [ends for ends, way in skills.ways.items() if _touches(vehicle, way, whole, near)]:
        del skills.ways[ends]


class ReliefPlanner(DetourPlanner):
    @property
    def crop(self) -> Crop:
        """As it stands at the start of the present route."""
        return self._skills.space.crop

    @property
    def wants_cart(self) -> bool:
        """The last grain goes to the pit with the combine, which has to leave the field anyway."""
        return bool(self._route and self._route.legs[-1].kind == LegKind.UNLOAD and self.passes[len(self._trip) :])

    def keep_off(self, shapes: list[Geometry]) -> None:
        self._kept_free = shapes
        for skills in (self._skills, self._after):
            keep_off(skills, shapes)

    def _start(self, outlines: list[Geometry], put_off: frozenset[int], comes_back: bool) -> Skills:
        keep_off(skills := super()._start(outlines, put_off, comes_back), self._kept_free)
        return skills

    def _unload_costs(self, passes: list[RowPass], tank_kg: float, on_trip_m2: float = 0.0) -> Floats:
        """The longest trip from whose end the pit can be reached as well as from any is the only one that counts."""
        costs = super()._unload_costs(passes, tank_kg, on_trip_m2)
        if not np.isfinite(costs).any():
            return costs
        is_sound = costs < costs.min() + self._skills.settings.hemmed_cost_m / 2
        return np.where(is_sound, -np.arange(len(costs)) / len(costs), costs - costs.min())

    def note_taken(self, grain_kg: float) -> None:
        """By a cart, out of the tank."""
        self._tank_kg -= grain_kg

    def go_on(self, status: MachineStatus) -> Route | None:
        """A longer trip from here, for a machine whose tank a cart has emptied. None if it must keep its route."""
        assert self._route
        self._weigh(status)
        self._track = track_of(self._route, status.progress_m)
        kept, self._skills = vars(self).copy(), self._skills.fork()
        number, index = self._whereabouts(status)
        if status.progress_m < self._route.spans_of(LegKind.UNLOAD)[-1][0]:
            self._commit(*self._split(number, index - 1))
        else:
            self._commit(self._trip, self.passes[len(self._trip) :])
            self._skills.at = self._route.pose_at(status.progress_m)
        with suppress(NoRoute):
            return self.next_trip()
        vars(self).update(kept)
        return None
