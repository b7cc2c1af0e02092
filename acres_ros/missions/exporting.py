"""A log's route for GIS, and its steps for pandas."""

import csv
from array import array
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from shapely import LineString

from acres_ros.core.outputs import Output
from acres_ros.core.records import dtype_of
from acres_ros.farm.geojson import geojson_text
from acres_ros.missions.console import Progress
from acres_ros.missions.logs import LoggedMission
from acres_ros.missions.plan_report import leg_features
from acres_ros.missions.story import Story
from acres_ros.sim.combine import Yield
from acres_ros.sim.state import Truth
from acres_ros.tasks.harvest.state import HarvestState
from acres_ros.tasks.state import Status
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.combine import Weather
from acres_ros.wire import topics
from acres_ros.wire.cdr import decode
from acres_ros.wire.routes import directive_in
from acres_ros.wire.topics import Topic

ROUTE, STEPS = "route.geojson", "steps.csv"
_OF_TRUTH = dtype_of(Truth).names or ()
_OF_STATE = ("progress_m", "cross_track_m", "coverage", "reward")
_COLUMNS = ("step", "time_s", "lon_deg", "lat_deg", *_OF_TRUTH, "route")


def _as_text(name: str) -> str:
    """A spreadsheet would take some names for formulas."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name


def _harvest_columns() -> dict[Topic, list[str]]:
    kinds = {topics.HARVEST_TRUTH: Yield, topics.WEATHER: Weather, topics.HARVEST_STATE: HarvestState}
    return {topic: list(dtype_of(kind).names or ()) for topic, kind in kinds.items()}


def _scouting_values(state: Any, story: Story) -> dict[str, Any]:
    leg = story.routes[-1].legs[state.leg]
    values = {"leg": state.leg, "phase": leg.kind.name.lower(), "field": _as_text(leg.field)}
    return values | {name: getattr(state, name) for name in _OF_STATE}


def _rows(logged: LoggedMission, story: Story) -> Iterator[dict[str, Any]]:
    to_wgs84, judged = logged.mission.farm.datum.to_wgs84(), logged.mission.WIRING.state
    columns = {topics.TRUTH: list(_OF_TRUTH)} | _harvest_columns()
    for step, messages in enumerate(logged.log.steps(topics.TRUTH, [*columns, judged, topics.DIRECTIVE])):
        own = {topic: decode(topic, data) for topic, data in messages.items() if topic != topics.DIRECTIVE}
        lon_deg, lat_deg = to_wgs84.transform(own[topics.TRUTH].x_m, own[topics.TRUTH].y_m)
        row = {"step": step, "time_s": round(step * STEP_S, 6), "lon_deg": lon_deg, "lat_deg": lat_deg}
        row |= {name: getattr(message, name) for topic, message in own.items() for name in columns.get(topic, ())}
        yield (
            row
            | {"route": len(story.routes) - 1}
            | (_scouting_values(own[topics.STATE], story) if topics.STATE in own else {})
        )
        if judged in own and own[judged].status != Status.RUNNING:
            return
        story.obey(directive_in(messages))


def export(logged: LoggedMission, out: Path) -> None:
    track, progress = array("d"), Progress("exporting")
    more = [*chain(*_harvest_columns().values())] if logged.setup.job else ["leg", "phase", "field", *_OF_STATE]
    with Output(out, (ROUTE, STEPS), [logged.log.path]) as output:
        with (output.draft / STEPS).open("w", encoding="utf-8", newline="") as file:
            table = csv.DictWriter(file, dict.fromkeys([*_COLUMNS, *more]))
            table.writeheader()
            for row in _rows(logged, story := Story(logged.route)):
                table.writerow({name: value for name, value in row.items() if value == value})  # NaN stays empty.
                track.extend((row["x_m"], row["y_m"]))
                progress(f"{row['time_s']:.0f} s")
        driven = LineString(np.reshape(track + track[-2:], (-1, 2))).simplify(0.01, preserve_topology=False)
        planned = [
            (line, values | {"route": number})
            for number, route in enumerate(story.routes)
            for line, values in leg_features(route)
        ]
        features = [*planned, (driven, {"kind": "driven", "length_m": round(driven.length, 1)})]
        (output.draft / ROUTE).write_text(geojson_text(features, logged.mission.farm.datum), "utf-8")
        progress.done()
        output.commit(keep_earlier=bool(logged.log.shortfall()))
