"""One machine's part in a report: its track, its outline and the charts that every machine has."""

import math
from itertools import pairwise

import numpy as np
import scipy
import shapely
from shapely import Geometry, Polygon

from acres_ros.core.records import Floats, Ints
from acres_ros.farm.terrain import attitudes_at, heights_at
from acres_ros.geometry.boxes import corners_of
from acres_ros.geometry.paths import poses_of
from acres_ros.geometry.poses import Pose
from acres_ros.runtime.changes import CLEAR, SLOWING, WAITING
from acres_ros.runtime.figures import BACKWARDS, MACHINES
from acres_ros.runtime.reporter import SPEED, YAW, Reporter
from acres_ros.runtime.reports.charts import Chart, Curve, States
from acres_ros.runtime.reports.maps import Data, packed
from acres_ros.runtime.reports.thinning import thinned
from acres_ros.runtime.status import Status
from acres_ros.vehicle.body import body_box, plan_box
from acres_ros.vehicle.outline import cart_box
from acres_ros.vehicle.signals import Gear

IDLE = "#e4e7ea"
_NO_SHIELD = "not in use"
_GEAR_COLOURS = {"drive": "#8ecf9b", "low": "#3f9c57", "reverse": BACKWARDS, "park": "#8c959f"}
_SHIELD_COLOURS = {CLEAR: "#8ecf9b", SLOWING: "#f2c14e", WAITING: "#7fb2e5", _NO_SHIELD: IDLE}
_TOLERANCE_M, _TOLERANCE_RAD = 0.02, 0.005


def _headed(poses: Floats) -> Floats:
    return np.column_stack([poses[:, :2], np.cos(poses[:, YAW]), np.sin(poses[:, YAW])])


class Drive:
    def __init__(self, reporter: Reporter, number: int, noun: str) -> None:
        """`noun` stands for a machine that works alone, and so has no name."""
        self.reporter, self.mission, self.number, self.track = reporter, reporter.mission, number, reporter.track
        self.name, self.colour = self.mission.machine, MACHINES[number]
        self.who = f"the {noun}" if self.name in ("", noun) else self.name
        self.cart_yaws_rad = reporter.cart_yaws_rad()

    def place_at(self, step: int) -> tuple[float, float]:
        return float(self.track[step, 0]), float(self.track[step, 1])

    def step_of(self, status: Status) -> int | None:
        """At which its own judge came to this status."""
        return next((step for step, own in self.reporter.statuses.items() if own == status), None)

    def footprint_at(self, step: int) -> Geometry:
        pose, outline = Pose(*self.track[step, :3].tolist()), self.mission.outline
        boxes = [plan_box(self.mission.settings.vehicle.packed(), *pose)]
        if self.cart_yaws_rad is not None:
            boxes.append(cart_box(outline, pose, float(self.cart_yaws_rad[step])))
        return shapely.union_all([Polygon(corners_of(box)) for box in boxes])

    def cross_track_m(self) -> Floats:
        """To the left of the route that it had then. The heading tells the ways apart where a route crosses itself."""
        errors_m, routes = np.zeros(len(self.track)), self.reporter.routes
        for (first, route), (end, _) in pairwise([*routes, (len(self.track), routes[0][1])]):
            driven, planned = _headed(self.track[first:end]), _headed(poses_of(route.path))
            nearest = scipy.spatial.cKDTree(planned).query(driven)[1]
            (east_m, north_m), (cos_yaw, sin_yaw) = (driven - planned[nearest])[:, :2].T, planned[nearest, 2:].T
            senses = np.where(route.path["direction"][nearest] < 0, -1, 1)
            errors_m[first:end] = senses * (north_m * cos_yaw - east_m * sin_yaw)
        return errors_m

    def charts(self, cross_track_m: Floats, speed_unit: tuple[str, float] = ("m/s", 1.0)) -> list[Chart]:
        gears = [(step, Gear(gear).name.lower()) for step, gear in self.reporter.gears.items()]
        return [
            Curve("Speed", speed_unit[0], self.track[:, SPEED] * speed_unit[1]),
            Curve("Cross-track error", "m", cross_track_m, decimals=2),
            States("Gear", gears, _GEAR_COLOURS, IDLE),
            States("Shield", self.reporter.shield.items() or [(0, _NO_SHIELD)], _SHIELD_COLOURS, BACKWARDS),
        ]

    def hill_charts(self) -> list[Chart]:
        if not self.mission.farm.has_elevation:
            return []
        terrain, vehicle = self.mission.farm.terrain, self.mission.settings.vehicle
        rolls_deg, pitches_deg = np.degrees(attitudes_at(terrain, vehicle.packed(), self.track[:, :3].copy()))
        return [
            Curve("Elevation", "m", terrain.base_m + heights_at(terrain, self.track[:, :2].copy())),
            Curve("Grade, nose up", "°", -pitches_deg, limit=math.degrees(vehicle.max_grade_rad)),
            Curve("Side slope, left up", "°", rolls_deg, limit=math.degrees(vehicle.max_side_slope_rad)),
        ]

    def _shape(self) -> Data:
        """Outlines in the machine's own frame, and a cart's from its hitch."""
        vehicle, outline, origin = self.mission.settings.vehicle.packed(), self.mission.outline, Pose(0.0, 0.0, 0.0)
        whole, body = corners_of(plan_box(vehicle, *origin)), corners_of(body_box(vehicle, *origin))
        header = np.column_stack([np.maximum(whole[:, 0], body[0, 0]), whole[:, 1]])
        shape: Data = {"body": body.tolist(), "header": header.tolist() if vehicle.header_m else []}
        if self.cart_yaws_rad is None:
            return shape
        cart = corners_of(cart_box(outline, origin._replace(x_m=float(outline.hitch_m)), 0.0))
        return shape | {"hitch_m": float(outline.hitch_m), "cart": cart.tolist()}

    def motion_data(self, most: int, wanted: Ints) -> Data:
        """It keeps the `wanted` steps, and at most `most` others."""
        columns = {"x": self.track[:, 0], "y": self.track[:, 1], "yaw": np.unwrap(self.track[:, YAW])}
        if self.cart_yaws_rad is not None:
            columns["cart_yaw"] = np.unwrap(self.cart_yaws_rad)
        tolerances = [_TOLERANCE_RAD if "yaw" in name else _TOLERANCE_M for name in columns]
        steps = thinned(np.column_stack([*columns.values()]), tolerances, most, wanted)
        motion = {name: packed(values[steps]) for name, values in columns.items()}
        return {"name": self.name, "colour": self.colour, "shape": self._shape(), "steps": packed(steps), **motion}
