"""A log's steps as a table: the one definition of the columns of `steps.csv` and of the Python API's arrays."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acres_ros.core.records import dtype_of, new
from acres_ros.estimation.perception import Seen
from acres_ros.farm.terrain import height_at, is_hilly, tilt_at
from acres_ros.geometry.tilt import angles_of
from acres_ros.logs.messages import Codec, values_in
from acres_ros.logs.mission_log import LoggedMission
from acres_ros.logs.team_steps import directive_of
from acres_ros.routing.route import Route
from acres_ros.runtime import topics
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.status import Status
from acres_ros.runtime.topics import Messages, Topic, of_machine
from acres_ros.sim.state import Truth
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import NO_FIX_M2, Odometry, pose_in

Row = dict[str, Any]  # By column. A value that the step does not have is left out.

_OF_TRUTH = dtype_of(Truth).names or ()
_FIRST = ("step", "time_s", "lon_deg", "lat_deg", *_OF_TRUTH, "route")
_ON_HILLS = ("elevation_m", "roll_rad", "pitch_rad")  # Of the ground
_MEASURED = ("measured_x_m", "measured_y_m", "measured_yaw_rad", "measured_speed_mps", "measured_sigma_m")
_FIX = ("fix_lon_deg", "fix_lat_deg", "fix_sigma_m")
_SHIELD = ("shield_state", "shield_cause", "shield_limit_mps", "shield_held_s")
TEXT_COLUMNS = ("machine", "phase", "field", "shield_state", "shield_cause")

_SENSED = (topics.ODOMETRY, topics.READINGS, topics.FIX)
_SHIELDED = (topics.SHIELD, topics.REQUESTS.ulc, topics.ALLOWED.ulc)
_BLOCK_ROWS = 4096  # Rows become arrays in blocks, since a long harvest's would not fit in memory as dictionaries.


def _exported(member: Mission) -> dict[Topic, Sequence[str]]:
    """A cart, which has other topics than its task, has all fields of its work and its state."""
    wiring = member.wiring
    if wiring is member.task.wiring:
        return dict(member.task.exported)
    return {topic: dtype_of(topic.record).names or () for topic in (wiring.work, wiring.state) if topic}


def table_topics(member: Mission) -> tuple[Topic, ...]:
    return (topics.TRUTH, *_exported(member), *_SENSED, *(_SHIELDED if member.arguments.is_shielded else ()))


def step_columns(mission: Mission) -> list[str]:
    """They depend on the task, on whether the farm has elevation, and on whether there are several machines."""
    own = chain(*(names for member in mission.members for names in _exported(member).values()))
    names = chain(["machine"] if mission.team else [], _FIRST, own, _ON_HILLS if mission.farm.has_elevation else ())
    with_legs = chain(*((name, "phase", "field") if name == "leg" else (name,) for name in names))
    return list(dict.fromkeys((*with_legs, *_MEASURED, "has_fix", *_FIX, *_SHIELD)))


def _sigma_m(variance_m2: float) -> float:
    return math.sqrt(variance_m2) if 0.0 <= variance_m2 < NO_FIX_M2 else math.nan


def _fix(messages: Messages) -> Row:
    """An estimator keeps a pose through a gap in the fixes, so only its readings tell of that gap."""
    row = Row()
    for topic, name in ((topics.ODOMETRY, "pose.covariance.0"), (topics.READINGS, "position_variance_m2")):
        if topic in messages:
            row["has_fix"] = values_in(topic, messages[topic], (name,))[0] < NO_FIX_M2
    if topics.FIX in messages:
        names = ("longitude", "latitude", "position_covariance.0")
        lon_deg, lat_deg, variance_m2 = values_in(topics.FIX, messages[topics.FIX], names)
        if variance_m2 < NO_FIX_M2:
            row |= zip(_FIX, (lon_deg, lat_deg, _sigma_m(variance_m2)), strict=True)
    return row


def _shield(messages: Messages) -> Row:
    """The last step has no answer, so it has no state either."""
    if not all(topic in messages for topic in _SHIELDED):
        return {}
    names = ("blocked", "cause", "limit_mps", "held_steps")
    is_blocked, cause, limit_mps, held_steps = values_in(topics.SHIELD, messages[topics.SHIELD], names)
    asked_mps, allowed_mps = (abs(values_in(topic, messages[topic], ("cmd",))[0]) for topic in _SHIELDED[1:])
    state = "blocked" if is_blocked else "limiting" if allowed_mps < asked_mps else "free"
    values = state, Seen(cause).name.lower() if is_blocked else "", limit_mps, round(held_steps * STEP_S, 6)
    return dict(zip(_SHIELD, values, strict=True))


class MachineSteps:
    """The rows of one machine. `routes` holds those that it has been given so far."""

    def __init__(self, member: Mission, route: Route) -> None:
        self.member, self.routes = member, [route]
        self._columns = {topic: tuple(names) for topic, names in {topics.TRUTH: _OF_TRUTH, **_exported(member)}.items()}
        self._to_wgs84, self._vehicle = member.farm.datum.to_wgs84(), member.settings.vehicle.packed()
        self._is_shielded, self._is_hilly = member.arguments.is_shielded, is_hilly(member.farm.terrain)
        self._odometry = new(Odometry)
        self._codec = Codec({topics.ODOMETRY: self._odometry})
        self.name = {"machine": member.machine} if member.machine else {}
        self.topics = table_topics(member)

    def _ground(self, x_m: float, y_m: float, yaw_rad: float) -> Row:
        terrain = self.member.farm.terrain
        angles_rad = angles_of(tilt_at(terrain, self._vehicle, x_m, y_m, math.cos(yaw_rad), math.sin(yaw_rad)))
        return dict(zip(_ON_HILLS, (terrain.base_m + height_at(terrain, x_m, y_m), *angles_rad), strict=True))

    def _measured(self, messages: Messages) -> Row:
        self._codec.decode(messages)
        odometry = self._odometry
        values = *pose_in(odometry), float(odometry.speed_mps), _sigma_m(odometry.position_variance_m2)
        return dict(zip(_MEASURED, values, strict=True))

    def row(self, step: int, messages: Messages) -> Row:
        own = of_machine(self.member.machine, self.topics, messages)
        row: Row = {**self.name, "step": step, "time_s": round(step * STEP_S, 6), "route": len(self.routes) - 1}
        for topic, names in self._columns.items():
            if topic in own:
                row |= zip(names, values_in(topic, own[topic], names), strict=True)
        row["lon_deg"], row["lat_deg"] = self._to_wgs84.transform(row["x_m"], row["y_m"])
        if self._is_hilly:
            row |= self._ground(row["x_m"], row["y_m"], row["yaw_rad"])
        if "leg" in row:
            leg = self.routes[-1].legs[row["leg"]]
            row |= {"phase": leg.kind.name.lower(), "field": leg.field}
        if topics.ODOMETRY in own:
            row |= self._measured(own)
        return row | _fix(own) | (_shield(own) if self._is_shielded else {"shield_state": "off"})


class StepTable:
    """Streams a log. A team has a row for each machine at each step."""

    def __init__(self, logged: LoggedMission) -> None:
        self._logged, self.columns = logged, step_columns(logged.mission)
        self.machines = [MachineSteps(own, logged.plan.of(own.number).route) for own in logged.mission.members]

    def rows(self) -> Iterator[Row]:
        """Call it once."""
        mission, judged = self._logged.mission, self._logged.mission.state_topic
        wanted = mission.of_each(lambda member: (*self.machines[member.number].topics, topics.DIRECTIVE))
        for step, messages in enumerate(self._logged.log.steps(mission.step_topic, [*wanted, judged])):
            yield from (machine.row(step, messages) for machine in self.machines)
            if judged in messages and values_in(judged, messages[judged], ("status",))[0] != Status.RUNNING:
                return
            directive = directive_of(mission, messages)
            for machine, own in zip(self.machines, directive.machines or [directive], strict=True):
                machine.routes += filter(None, [own.route])


def step_arrays(logged: LoggedMission) -> dict[str, NDArray[Any]]:
    """The columns of `steps.csv`, in its order. An empty cell is NaN, or "" in a column of text.

    A column of whole numbers or of truth values that has an empty cell is one of floats.
    """
    table = StepTable(logged)
    blocks, rows = {name: list[NDArray[Any]]() for name in table.columns}, table.rows()
    while block := list(islice(rows, _BLOCK_ROWS)):
        for name, arrays in blocks.items():
            empty = "" if name in TEXT_COLUMNS else math.nan
            arrays.append(np.array([row.get(name, empty) for row in block]))
    return {name: np.concatenate(blocks.pop(name)) for name in table.columns}
