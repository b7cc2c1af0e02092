"""The skills of a harvest on ground where things stand that are not on the map."""

from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry, LineString

from acres_ros.core.records import Floats
from acres_ros.farm.ground import with_outlines
from acres_ros.farm.shapes import polygons_of
from acres_ros.farm.source import Obstacle, ObstacleKind
from acres_ros.geometry.boxes import corners_of
from acres_ros.geometry.paths import SPACING_M, backwards, poses_of, split_at_stops, stretch_of
from acres_ros.geometry.poses import Pose, along_arc
from acres_ros.routing.assembly import DraftLeg
from acres_ros.routing.route import LegKind, NoRoute, Route
from acres_ros.tasks.harvest.fields.planting import RowKind
from acres_ros.tasks.harvest.planning.passes import RowCourse, RowCourses
from acres_ros.tasks.harvest.planning.skills import Skills
from acres_ros.tasks.harvest.planning.space import fit_mask
from acres_ros.vehicle.body import plan_box


class Obstruction(NamedTuple):
    things: Geometry
    put_off: frozenset[int]  # Rows that are not cut at all
    nose_m: float  # The further room between the header and a thing at the end of a pass


class ObstructedCourses(RowCourses):
    """A row is cut up to a thing and from beyond it. The rows keep their numbers, and those of scraps too."""

    def __init__(self, skills: Skills, obstruction: Obstruction) -> None:
        super().__init__(skills.job.rows, skills.space, skills.settings)
        self.rows, self._obstruction = [*skills.courses.rows], obstruction

    def _course(self, row: int, sense: int) -> RowCourse:
        (poses, may_cut), (things, put_off, nose_m), space = super()._course(row, sense), self._obstruction, self._space
        near = np.flatnonzero(shapely.dwithin(things, shapely.points(poses[:, :2]), space.vehicle.length_m))
        ends = np.array([along_arc(Pose(*pose), 0.0, SPACING_M + nose_m) for pose in poses[near]]).reshape(-1, 3)
        may_cut[near] &= fit_mask(space, ends, -space.search.snug_m, True)
        return RowCourse(poses, may_cut & (row not in put_off))


def rows_broken_by(skills: Skills, outlines: list[Geometry]) -> frozenset[int]:
    """Those inside the headlands. The machine could not leave one at the thing until there is stubble beside it."""
    things, space = shapely.union_all(outlines), skills.space
    reach_m = space.vehicle.width_m / 2 + space.search.obstacle_m - space.search.snug_m
    return frozenset(
        number
        for number, row in enumerate(skills.job.rows)
        if row.kind == RowKind.STRAIGHT and things.dwithin(LineString(row.line), reach_m)
    )


def track_of(route: Route, at_m: float) -> Floats:
    return poses_of(route.path[: route.index_at(at_m)])


def clear_of_track(skills: Skills, outlines: list[Geometry], track: Floats) -> Geometry:
    """The outlines, less the ground that the machine has just driven over. It may have to back out that way."""
    things, vehicle, search = shapely.union_all(outlines), skills.space.vehicle, skills.space.search
    near = track[shapely.dwithin(things, shapely.points(track[:, :2]), 2 * vehicle.length_m)]
    boxes = [shapely.Polygon(corners_of(plan_box(vehicle, *pose))) for pose in (skills.pose, *near.tolist())]
    return things - shapely.union_all(boxes).buffer(search.obstacle_m - search.snug_m / 2)


def obstructed(skills: Skills, obstruction: Obstruction) -> Skills:
    """A fork that knows of these things alone, and of no ways yet."""
    other, parts = skills.fork(), polygons_of(obstruction.things)
    ground = with_outlines(skills.job.site.ground, [Obstacle(ObstacleKind.BARRIER, part) for part in parts])
    other.space, other.ways = other.space._replace(ground=ground), {}
    other.courses = ObstructedCourses(other, obstruction)
    return other


def pose_on(route: Route, at_m: float) -> Pose:
    """Between the points of its path."""
    point = route.path[max(int(np.searchsorted(route.path["s_m"], at_m, side="right")) - 1, 0)]
    pose = Pose(float(point.x_m), float(point.y_m), float(point.yaw_rad))
    return along_arc(pose, 0.0, float(point.direction * (at_m - point.s_m)))


def retrace(skills: Skills, route: Route, at_m: float, length_m: float) -> None:
    """Drives the last part of a route the other way, which needs no more room than it did. Raises `NoRoute`."""
    path = route.path[route.index_at(at_m - length_m) : route.index_at(at_m)]
    if not (parts := split_at_stops(path, 3)):
        raise NoRoute("There is no driven track to reverse along.")
    skills.legs.append(DraftLeg(LegKind.GOTO, "", backwards(map(stretch_of, parts))))
    skills.at = Pose(*poses_of(parts[0])[0].tolist())
