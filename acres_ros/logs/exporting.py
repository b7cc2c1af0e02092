"""A log's route for GIS, and its steps for pandas."""

import csv
import math
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from shapely import LineString

from acres_ros.core.console import Progress
from acres_ros.core.outputs import Output
from acres_ros.core.records import dtype_of
from acres_ros.farm.geojson import Feature, geojson_text
from acres_ros.farm.terrain import height_at, is_hilly, tilt_at
from acres_ros.geometry.poses import Pose
from acres_ros.geometry.tilt import angles_of
from acres_ros.logs.cdr import decode
from acres_ros.logs.messages import values_in
from acres_ros.logs.mission_log import LoggedMission
from acres_ros.logs.team_steps import directive_of
from acres_ros.routing.route import Route
from acres_ros.runtime import topics
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.results import leg_features
from acres_ros.runtime.status import Status
from acres_ros.runtime.topics import Messages, Topic, of_machine
from acres_ros.sim.state import Truth
from acres_ros.vehicle.body import STEP_S

ROUTE, STEPS = "route.geojson", "steps.csv"
_OF_TRUTH = dtype_of(Truth).names or ()
_COLUMNS = ("step", "time_s", "lon_deg", "lat_deg", *_OF_TRUTH, "route")
_ON_HILLS = ("elevation_m", "roll_rad", "pitch_rad")  # Of the ground


def _as_text(name: str) -> str:
    """A spreadsheet would take some names for formulas."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name


def _exported(member: Mission) -> dict[Topic, Sequence[str]]:
    """A cart, which has other topics than its task, has all fields of its work and its state."""
    wiring = member.wiring
    if wiring is member.task.wiring:
        return dict(member.task.exported)
    return {topic: dtype_of(topic.record).names or () for topic in (wiring.work, wiring.state) if topic}


def _columns(mission: Mission) -> Iterator[str]:
    own = chain(*(names for member in mission.members for names in _exported(member).values()))
    for name in chain(
        ["machine"] if mission.team else [], _COLUMNS, own, _ON_HILLS if mission.farm.has_elevation else ()
    ):
        yield from (name, "phase", "field") if name == "leg" else (name,)


class _Machine:
    """It keeps its routes and its track."""

    def __init__(self, member: Mission, route: Route) -> None:
        self._member, self.routes, self._track = member, [route], array("d")
        self._columns, self._to_wgs84 = {topics.TRUTH: _OF_TRUTH, **_exported(member)}, member.farm.datum.to_wgs84()
        self._name = {"machine": member.machine} if member.machine else {}

    def row(self, step: int, messages: Messages) -> dict[str, Any]:
        terrain, vehicle = self._member.farm.terrain, self._member.settings.vehicle
        wanted = of_machine(self._member.machine, self._columns, messages)
        own = {topic: decode(topic, wanted[topic]) for topic in self._columns if topic in wanted}
        x_m, y_m, yaw_rad = (getattr(own[topics.TRUTH], name) for name in Pose._fields)
        lon_deg, lat_deg = self._to_wgs84.transform(x_m, y_m)
        row = {**self._name, "step": step, "time_s": round(step * STEP_S, 6), "lon_deg": lon_deg, "lat_deg": lat_deg}
        row |= {name: getattr(message, name) for topic, message in own.items() for name in self._columns[topic]}
        if is_hilly(terrain):
            angles_rad = angles_of(tilt_at(terrain, vehicle.packed(), x_m, y_m, math.cos(yaw_rad), math.sin(yaw_rad)))
            row |= dict(zip(_ON_HILLS, (terrain.base_m + height_at(terrain, x_m, y_m), *angles_rad), strict=True))
        if "leg" in row:
            leg = self.routes[-1].legs[row["leg"]]
            row |= {"phase": leg.kind.name.lower(), "field": _as_text(leg.field)}
        self._track.extend((x_m, y_m))
        return row | {"route": len(self.routes) - 1}

    def features(self) -> Iterator[Feature]:
        for number, route in enumerate(self.routes):
            yield from ((line, self._name | values | {"route": number}) for line, values in leg_features(route))
        driven = LineString(np.reshape(self._track + self._track[-2:], (-1, 2))).simplify(0.01, preserve_topology=False)
        yield driven, self._name | {"kind": "driven", "length_m": round(driven.length, 1)}


def _rows(logged: LoggedMission, machines: list[_Machine]) -> Iterator[dict[str, Any]]:
    mission, judged = logged.mission, logged.mission.state_topic
    wanted = mission.of_each(lambda member: (topics.TRUTH, *_exported(member), topics.DIRECTIVE))
    for step, messages in enumerate(logged.log.steps(mission.step_topic, [*wanted, judged])):
        yield from (machine.row(step, messages) for machine in machines)
        if judged in messages and values_in(judged, messages[judged], ("status",))[0] != Status.RUNNING:
            return
        directive = directive_of(mission, messages)
        for machine, own in zip(machines, directive.machines or [directive], strict=True):
            machine.routes += filter(None, [own.route])


def export(logged: LoggedMission, out: Path) -> None:
    machines = [_Machine(member, logged.plan.of(member.number).route) for member in logged.mission.members]
    progress = Progress("exporting")
    with Output(out, (ROUTE, STEPS), [logged.log.path]) as output:
        with (output.draft / STEPS).open("w", encoding="utf-8", newline="") as file:
            table = csv.DictWriter(file, dict.fromkeys(_columns(logged.mission)))
            table.writeheader()
            for row in _rows(logged, machines):
                table.writerow({name: value for name, value in row.items() if value == value})  # NaN stays empty.
                progress(f"{row['time_s']:.0f} s")
        features = [feature for machine in machines for feature in machine.features()]
        (output.draft / ROUTE).write_text(geojson_text(features, logged.mission.farm.datum), "utf-8")
        progress.done()
        output.commit(keep_earlier=bool(logged.log.shortfall()))
