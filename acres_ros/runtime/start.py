"""The argument `start`: where a mission begins, if not at home."""

import math

import numpy as np

from acres_ros.core.errors import BadInput
from acres_ros.farm.ground import Ground, inside_map_m, obstacle_distance_m
from acres_ros.farm.readers.options import parse_place
from acres_ros.farm.source import Datum
from acres_ros.farm.terrain import is_hilly, steepnesses
from acres_ros.geometry.poses import Pose, wrap
from acres_ros.runtime.arguments import EXTERNAL, HERE, Arguments
from acres_ros.vehicle.body import Vehicle, plan_box


def given_start(arguments: Arguments) -> tuple[float, ...]:
    """The longitude, the latitude and the compass heading, if they are given."""
    if arguments.start != HERE:
        return parse_place("start", arguments.start, f"{HERE}, or LON,LAT,HEADING_DEG", (3,))
    if not arguments.is_external:
        raise BadInput(f"start:={HERE} asks an outside vehicle where it stands. Add sim:={EXTERNAL}, or give a place.")
    return ()


def start_in(datum: Datum, arguments: Arguments) -> Pose | None:
    if not (given := given_start(arguments)):
        return None
    return Pose(*datum.to_wgs84().transform(given[0], given[1], direction="INVERSE"), wrap(math.radians(90 - given[2])))


def start_text(datum: Datum, pose: Pose) -> str:
    lon_deg, lat_deg = datum.to_wgs84().transform(*pose[:2])
    return f"{lon_deg:.8f},{lat_deg:.8f},{(90 - math.degrees(pose.yaw_rad)) % 360:.1f}"


def require_room(ground: Ground, vehicle: Vehicle, start: Pose) -> None:
    if not (inside_m := inside_map_m(ground, start.x_m, start.y_m)) > 0:
        away = f"{-inside_m:.0f} m outside" if inside_m > -1e5 else "far from"
        raise BadInput(f"The start lies {away} the farm's map. Its longitude comes first, and then its latitude.")
    if obstacle_distance_m(ground, plan_box(vehicle.packed(), *start), 1.0) <= 0:
        raise BadInput(
            f"At the start, ({start.x_m:.0f}, {start.y_m:.0f}) m, the vehicle touches an obstacle or unmapped ground."
        )
    if (
        is_hilly(ground.terrain)
        and (excess_rad := steepnesses(ground.terrain, vehicle.packed(), np.array([start]))[0]) > 0
    ):
        raise BadInput(f"At the start, the ground is {math.degrees(excess_rad):.1f} degrees too steep for the vehicle.")
