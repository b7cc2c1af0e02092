"""Seeded starts and waypoints for the Ranger, on stretches of any farm's loops."""

from typing import NamedTuple

import numpy as np

from acres_ros.agents.turns.settings import RangerSettings
from acres_ros.core.errors import BadInput
from acres_ros.core.files import digest
from acres_ros.core.noise import Draws, Stream
from acres_ros.farm.ground import GroundClass, classes_at
from acres_ros.farm.model import Farm
from acres_ros.geometry.lines import length_of, resample
from acres_ros.geometry.paths import SPACING_M, Stretch, make_path, points_of
from acres_ros.geometry.poses import Pose, beside
from acres_ros.routing.checks import least_room_m
from acres_ros.routing.search import along_loop
from acres_ros.runtime.mission import scoutable_fields
from acres_ros.vehicle.body import Vehicle

SCENARIOS = ("lane", "corner", "bale", "corner_and_bale")


class WaypointCourse(NamedTuple):
    start: Pose
    goal: tuple[float, float]
    bales: list[Pose]


def draw_course(farm: Farm, vehicle: Vehicle, settings: RangerSettings, scenario: str, seed: int) -> WaypointCourse:
    """The first stretch that has the scenario's shape. No drive has a say in it."""
    draws, fields = Draws(int(digest(scenario, str(seed))[:15], 16), Stream.SCENARIO), scoutable_fields(farm)
    for _ in range(settings.draws):
        field = fields[int(draws.between(0, len(fields)))]
        sense, side = (1 - 2 * int(draws.between(0, 2)) for _ in range(2))
        line = along_loop(field, draws.between(0, length_of(field.loop)), sense, draws.between(*settings.course_m))
        path, askew_rad = make_path([Stretch(line, 1)]), side * draws.between(*settings.askew_rad)
        turned_rad = np.abs(np.unwrap(path["yaw_rad"]) - path["yaw_rad"][0])
        bale = path[-round(draws.between(*settings.bale_at_m) / SPACING_M)]
        if "corner" in scenario:
            crop_m = SPACING_M * np.sum(classes_at(farm.ground, resample(line[[0, -1]], SPACING_M)) == GroundClass.CROP)
            fits = (
                settings.corner_rad[0] <= turned_rad[-1] <= settings.corner_rad[1] and crop_m >= settings.corner_crop_m
            )
        else:
            fits = turned_rad.max() <= settings.straight_rad
        if (
            fits
            and (
                "bale" not in scenario
                or np.ptp(turned_rad[-round(settings.bale_straight_m / SPACING_M) :]) <= settings.straight_rad
            )
            and classes_at(farm.ground, points_of(path)).max() <= GroundClass.VERGE
            and least_room_m(farm.ground, vehicle.packed(), path, settings.clear_m) >= settings.clear_m
        ):
            start = Pose(float(line[0, 0]), float(line[0, 1]), float(path[0].yaw_rad + askew_rad))
            bales = [beside(Pose(bale.x_m, bale.y_m, bale.yaw_rad), side * settings.bale_aside_m)] * (
                "bale" in scenario
            )
            return WaypointCourse(start, (float(line[-1, 0]), float(line[-1, 1])), bales)
    raise BadInput(f"No loop of {farm.name} has a stretch on lane or verge that suits the scenario {scenario}.")
