"""A third task, as a plugin: the Ranger mows a field, in rounds along its boundary and then in stripes.

export PYTHONPATH=examples
acres run mowing:Mowing --fields F53
acres launch mowing:Mowing fields:=F53 deck_m:=2.5
"""

import math

import numpy as np
import shapely
from pydantic import Field
from shapely import LineString, Point, affinity

from acres_ros.core.errors import BadInput
from acres_ros.core.records import new
from acres_ros.farm.layers import Area
from acres_ros.farm.shapes import polygons_of
from acres_ros.geometry.curves import DUBINS, REEDS_SHEPP, curve_lengths, curves_between, sample_curve
from acres_ros.geometry.paths import Stretch
from acres_ros.geometry.poses import Pose
from acres_ros.routing.assembly import DraftLeg, assemble
from acres_ros.routing.checks import least_room_m
from acres_ros.routing.lane_graph import length_prices
from acres_ros.routing.route import LegKind
from acres_ros.routing.solvers import exact
from acres_ros.routing.tour_planner import TourPlanner
from acres_ros.runtime.arguments import Arguments
from acres_ros.runtime.judge import Judge, is_home, is_off_map, overdue_status
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.reporter import Reporter
from acres_ros.runtime.status import MissionState, Status
from acres_ros.runtime.task import Task

OVERLAP_M, CELL_M, ENOUGH = 0.5, 0.25, 0.9  # The corners are left, since the Ranger cannot turn into them.
VERGE_M, TURN_RADII = 6.0, 1.2


def pose_at(stretch, end):
    """At its first (0) or its last (-1) point."""
    (x_m, y_m), (east, north) = stretch.points[end], np.diff(stretch.points, axis=0)[end] * stretch.direction
    return Pose(x_m, y_m, math.atan2(north, east))


def round_from(ring, pose, lead_m):
    """A whole lap in the direction that the vehicle faces. It starts a little ahead, to be eased onto."""
    ahead = Point(pose.x_m + math.cos(pose.yaw_rad), pose.y_m + math.sin(pose.yaw_rad))
    from_m = ring.project(Point(pose[:2]))
    sense = 1 if (ring.project(ahead) - from_m) % ring.length < ring.length / 2 else -1
    along_m = from_m + sense * (lead_m + np.arange(0, ring.length + CELL_M, CELL_M))
    return shapely.get_coordinates(shapely.line_interpolate_point(ring, along_m % ring.length))


def stripes_in(shape, spacing_m):
    """Along the shape's longest side. They take its two halves in turn, so that each turn is a wide one."""
    east, north = max(np.diff(shapely.get_coordinates(shape.minimum_rotated_rectangle), axis=0), key=np.linalg.norm)
    turn, lines = math.degrees(math.atan2(north, east)), []
    west_m, south_m, east_m, north_m = (level := affinity.rotate(shape, -turn, (0, 0))).bounds
    across_m = np.arange(south_m + spacing_m, north_m, spacing_m)
    half = math.ceil(len(across_m) / 2)
    for number, row in enumerate(sorted(range(len(across_m)), key=lambda row: (row % half, row))):
        ends = [(west_m, across_m[row]), (east_m, across_m[row])][:: 1 if number % 2 else -1]
        lines += [affinity.rotate(part, turn, (0, 0)) for part in shapely.get_parts(LineString(ends) & level)]
    return [shapely.get_coordinates(line) for line in lines if line.length > spacing_m]


def turn_between(start, end, radius_m, allowed):
    """The shortest that stays on the allowed ground: forwards if there is one, or else with reversing."""
    for words in (DUBINS, REEDS_SHEPP):
        curves = curves_between(words, start, end, radius_m)
        for curve in curves[np.argsort(curve_lengths(curves))]:
            stretches = [Stretch(*segment) for segment in sample_curve(start, curve, CELL_M)]
            if all(shapely.contains_xy(allowed, stretch.points).all() for stretch in stretches):
                return stretches
    raise BadInput(f"The mower has no room to turn at ({start.x_m:.0f}, {start.y_m:.0f}) m.")


def mowing(shape, start, end, spacing_m, radius_m, allowed):
    """The stretches from one pose to the other. The rounds leave room for the turns between the stripes."""
    stretches, inset_m = [], spacing_m / 2

    def pose():
        return pose_at(stretches[-1], -1) if stretches else start

    def mow(line):
        stretches.extend([*turn_between(pose(), pose_at(Stretch(line, 1), 0), radius_m, allowed), Stretch(line, 1)])

    while inset_m < 1.6 * radius_m and (rounds := polygons_of(shape.buffer(-inset_m - radius_m).buffer(radius_m))):
        for part in rounds:
            mow(round_from(part.exterior, pose(), 3 * radius_m))
        inset_m += spacing_m
    for part in polygons_of(shape.buffer(spacing_m - inset_m)):
        for line in stripes_in(part, spacing_m):
            mow(line)
    return stretches + turn_between(pose(), end, radius_m, allowed)


class MowingJudge(Judge):
    """The deck mows the cells of the field that come within half its width of the rear axle's middle."""

    def __init__(self, mission, plan):
        self.mission, self.state = mission, new(MissionState)
        self.task, self.vehicle = mission.settings.task.packed(), mission.settings.vehicle.packed()
        self.route_m, shape = plan.route.legs[-1].end_m, mission.fields[0].shape
        west_m, south_m, east_m, north_m = shape.bounds
        self.x_m, self.y_m = np.arange(west_m, east_m, CELL_M), np.arange(south_m, north_m, CELL_M)
        self.standing = shapely.contains_xy(shape, *np.meshgrid(self.x_m, self.y_m))
        self.cells, self.mown = int(self.standing.sum()), 0

    def mow(self, x_m, y_m):
        reach_m = self.mission.arguments.deck_m / 2
        columns = slice(*np.searchsorted(self.x_m, [x_m - reach_m, x_m + reach_m]))
        rows = slice(*np.searchsorted(self.y_m, [y_m - reach_m, y_m + reach_m]))
        cut = self.standing[rows, columns] & (np.hypot(self.x_m[columns] - x_m, self.y_m[rows, None] - y_m) <= reach_m)
        self.standing[rows, columns] &= ~cut
        self.mown += int(cut.sum())

    def step(self, truth, work):
        state, farm = self.state, self.mission.farm
        self.mow(truth.x_m, truth.y_m)
        state.coverage, state.progress_m = self.mown / self.cells, min(truth.distance_m, self.route_m)
        if truth.obstacle_distance_m <= 0:
            state.status = Status.COLLISION
        elif is_off_map(farm.ground, self.vehicle, truth, math.cos(truth.yaw_rad), math.sin(truth.yaw_rad)):
            state.status = Status.OFF_MAP
        elif truth.distance_m > ENOUGH * self.route_m and is_home(self.task, farm.home, truth):
            state.status = Status.COMPLETE if state.coverage >= ENOUGH else Status.PARTIAL
        else:
            state.status = overdue_status(self.task, self.watchdog, truth)


class MowingReporter(Reporter):
    def result(self, step, last, wall_s, ending):
        result = super().result(step, last, wall_s, ending)
        return result | {"mown_ha": result["coverage"] * self.mission.fields[0].shape.area / 1e4}

    def scores(self, result):
        return {"Mown": f"{result['mown_ha']:.2f} ha"} | super().scores(result)

    def layers(self):
        shape, track = self.mission.fields[0].shape, LineString(np.repeat(self.track[:, :2], 2, axis=0)).simplify(0.05)
        return [Area("not mown", [shape - track.buffer(self.mission.arguments.deck_m / 2)], "#1a7f37")]


class MowingMission(Mission):
    def plan(self):
        """The lanes lead to the field and back, as they do for scouting. In between, it mows."""
        farm, settings, (field, *others) = self.farm, self.settings, self.fields
        if others:
            raise BadInput("The mower takes one field at a time.")
        there, _, back = TourPlanner(farm, length_prices(farm), *settings.of_tours()).plan([field.id], exact).drafts
        radius_m, width_m = TURN_RADII * settings.vehicle.min_turn_radius_m, settings.vehicle.width_m
        closed = [other.shape for other in (*farm.fields, *farm.obstacles) if other is not field]
        allowed = field.shape.buffer(VERGE_M) - shapely.union_all(closed).buffer(width_m / 2)
        shapely.prepare(allowed)
        ends = pose_at(there.stretches[-1], -1), pose_at(back.stretches[0], 0)
        stretches = mowing(field.shape, *ends, self.arguments.deck_m - OVERLAP_M, radius_m, allowed)
        route = assemble([there, DraftLeg(LegKind.SCOUT, field.id, stretches), back], farm.ground, settings.routing)
        if least_room_m(farm.ground, settings.vehicle.packed(), route.path, 1.0) <= 0:
            raise BadInput(f"An obstacle stands in the way of the mower in field {field.id!r}.")
        return Plan(route)

    def make_judge(self, plan):
        return MowingJudge(self, plan)

    def make_reporter(self, plan):
        return MowingReporter(self, plan)


class MowingArguments(Arguments):
    deck_m: float = Field(3.0, ge=1, le=10, description="The width that the mower cuts")


class Mowing(Task):
    summary = "Mow a field with the Ranger."
    arguments = MowingArguments

    def mission_type(self):
        return MowingMission
