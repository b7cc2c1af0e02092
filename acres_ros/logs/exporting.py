"""A log's route for GIS, and its steps for pandas."""

import csv
import math
from array import array
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from shapely import LineString

from acres_ros.core.console import Progress
from acres_ros.core.outputs import Output
from acres_ros.core.records import dtype_of
from acres_ros.farm.geojson import geojson_text
from acres_ros.farm.terrain import height_at, is_hilly, tilt_at
from acres_ros.geometry.tilt import angles_of
from acres_ros.logs.cdr import decode
from acres_ros.logs.mission_log import LoggedMission
from acres_ros.logs.routes import directive_in
from acres_ros.routing.route import Route
from acres_ros.runtime import topics
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.results import leg_features
from acres_ros.runtime.status import Status
from acres_ros.sim.state import Truth
from acres_ros.vehicle.body import STEP_S

ROUTE, STEPS = "route.geojson", "steps.csv"
_OF_TRUTH = dtype_of(Truth).names or ()
_COLUMNS = ("step", "time_s", "lon_deg", "lat_deg", *_OF_TRUTH, "route")
_ON_HILLS = ("elevation_m", "roll_rad", "pitch_rad")  # Of the ground


def _as_text(name: str) -> str:
    """A spreadsheet would take some names for formulas."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name


def _columns(mission: Mission) -> Iterator[str]:
    for name in chain(_COLUMNS, *mission.task.exported.values(), _ON_HILLS if mission.farm.has_elevation else ()):
        yield from (name, "phase", "field") if name == "leg" else (name,)


def _rows(logged: LoggedMission, routes: list[Route]) -> Iterator[dict[str, Any]]:
    """It adds each new route to `routes`."""
    to_wgs84, task = logged.mission.farm.datum.to_wgs84(), logged.mission.task
    terrain, vehicle = logged.mission.farm.terrain, logged.mission.settings.vehicle.packed()
    columns, judged = {topics.TRUTH: _OF_TRUTH, **task.exported}, task.wiring.state
    for step, messages in enumerate(logged.log.steps(topics.TRUTH, [*columns, judged, topics.DIRECTIVE])):
        own = {topic: decode(topic, data) for topic, data in messages.items() if topic != topics.DIRECTIVE}
        lon_deg, lat_deg = to_wgs84.transform(own[topics.TRUTH].x_m, own[topics.TRUTH].y_m)
        row = {"step": step, "time_s": round(step * STEP_S, 6), "lon_deg": lon_deg, "lat_deg": lat_deg}
        row |= {name: getattr(message, name) for topic, message in own.items() for name in columns.get(topic, ())}
        if is_hilly(terrain):
            x_m, y_m, yaw_rad = row["x_m"], row["y_m"], row["yaw_rad"]
            angles_rad = angles_of(tilt_at(terrain, vehicle, x_m, y_m, math.cos(yaw_rad), math.sin(yaw_rad)))
            row |= dict(zip(_ON_HILLS, (terrain.base_m + height_at(terrain, x_m, y_m), *angles_rad), strict=True))
        if "leg" in row:
            leg = routes[-1].legs[row["leg"]]
            row |= {"phase": leg.kind.name.lower(), "field": _as_text(leg.field)}
        yield row | {"route": len(routes) - 1}
        if judged in own and own[judged].status != Status.RUNNING:
            return
        if route := directive_in(messages).route:
            routes.append(route)


def export(logged: LoggedMission, out: Path) -> None:
    track, progress = array("d"), Progress("exporting")
    with Output(out, (ROUTE, STEPS), [logged.log.path]) as output:
        with (output.draft / STEPS).open("w", encoding="utf-8", newline="") as file:
            table = csv.DictWriter(file, dict.fromkeys(_columns(logged.mission)))
            table.writeheader()
            for row in _rows(logged, routes := [logged.plan.route]):
                table.writerow({name: value for name, value in row.items() if value == value})  # NaN stays empty.
                track.extend((row["x_m"], row["y_m"]))
                progress(f"{row['time_s']:.0f} s")
        driven = LineString(np.reshape(track + track[-2:], (-1, 2))).simplify(0.01, preserve_topology=False)
        planned = [
            (line, values | {"route": number})
            for number, route in enumerate(routes)
            for line, values in leg_features(route)
        ]
        features = [*planned, (driven, {"kind": "driven", "length_m": round(driven.length, 1)})]
        (output.draft / ROUTE).write_text(geojson_text(features, logged.mission.farm.datum), "utf-8")
        progress.done()
        output.commit(keep_earlier=bool(logged.log.shortfall()))
