"""GPS waypoints in the YAML of Nav2's tutorial. Its loader passes over the further keys, and our example reads them."""

import json
import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from acres_ros.exports.files import Export, counted, lon_lat
from acres_ros.exports.itinerary import Itinerary
from acres_ros.exports.settings import Options, export_settings
from acres_ros.exports.waypoints import Waypoint, chosen_part, refill_causes, trips_to_drive, waypoints_of
from acres_ros.farm.readers.layer import text_of
from acres_ros.geometry.lines import bearings, resample


def _within_reach(waypoints: list[Waypoint]) -> Iterator[Waypoint]:
    yield waypoints[0]
    for last, waypoint in pairwise(waypoints):
        ends = np.array([last[:2], waypoint[:2]])
        yaw_rad = float(bearings(waypoint.direction * (ends[1] - ends[0])))
        for x_m, y_m in resample(ends, export_settings().nav2.max_gap_m)[1:-1]:
            yield Waypoint(x_m, y_m, yaw_rad, waypoint.direction, waypoint.speed_mps)
        yield waypoint


def _entry(waypoint: Waypoint, lon_deg: float, lat_deg: float) -> str:
    """The tutorial's parser knows YAML 1.1, which takes 1e-05 for text and an unquoted `no` for false."""
    values = {"latitude": f"{lat_deg:.9f}", "longitude": f"{lon_deg:.9f}", "yaw": f"{waypoint.yaw_rad % math.tau:.4f}"}
    if waypoint.direction < 0:
        values["reverse"] = "true"
    if waypoint.samples:
        values["name"] = json.dumps(", ".join(text_of(sample.name) for sample in waypoint.samples), ensure_ascii=False)
        values["dwell_s"] = f"{sum(sample.dwell_s for sample in waypoint.samples):.3f}"
    return "- " + "  ".join(f"{key}: {value}\n" for key, value in values.items())


def nav2(itinerary: Itinerary, options: Options) -> Export:
    notes: list[str] = []
    trips = trips_to_drive(itinerary, "Nav2", notes)
    trip = chosen_part(trips, options.part, refill_causes(trips, "Nav2"), notes)
    waypoints = list(_within_reach(waypoints_of(trip, options.tolerance_m)))
    places = lon_lat(itinerary.datum.to_wgs84(), [waypoint[:2] for waypoint in waypoints])
    text = "waypoints:\n" + "".join(_entry(each, *place) for each, place in zip(waypoints, places, strict=True))
    slowest_mps = min(piece.limits_mps.min() for piece in trip.pieces)
    notes.append(
        f"speeds are left out, and Nav2 finds its own way between waypoints. The plan's lowest limit is "
        f"{slowest_mps:.1f} m/s"
    )
    if backwards := sum(waypoint.direction < 0 for waypoint in waypoints):
        notes.append(
            f"the plan reverses to {counted(backwards, 'waypoint')}, whose yaw keeps the vehicle's heading. Nav2 needs "
            "a planner and a controller that reverse, or a robot that turns on the spot. Any other would leave the path"
        )
    if trip.samples:
        notes.append("the tutorial's sender does not wait at sample points. examples/nav2_waypoints.py does")
    summary = f"{counted(len(waypoints), 'waypoint')}, thinned to {options.tolerance_m:g} m"
    return Export({"waypoints.yaml": text.encode()}, summary, notes)
