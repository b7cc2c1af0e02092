"""A reporter follows a mission some steps at a time, shows how far it has come, and makes its result and its report."""

import math
import tempfile
import weakref
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from acres_ros.control.supervisor import Directive
from acres_ros.core.compiled import compiled_apart, pinned
from acres_ros.core.console import Progress
from acres_ros.core.records import Floats, Rows, new
from acres_ros.farm.layers import Layer
from acres_ros.farm.terrain import Terrain
from acres_ros.runtime.changes import Changes
from acres_ros.runtime.hills import Hills, note_hills
from acres_ros.runtime.judge import JudgedStep, Waiting, note_waiting
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.results import (
    Result,
    energy_scores,
    head_of_result,
    hill_figures,
    hill_scores,
    how_it_ended,
    machine_entry,
    measured,
    reason_scores,
    wall_time_scores,
)
from acres_ros.runtime.status import Ending, Status
from acres_ros.sim.state import Truth
from acres_ros.vehicle.body import STEP_S, Vehicle
from acres_ros.vehicle.stability import Balance

X, Y, YAW, SPEED = range(4)  # The first columns of every track
_TRACK_BYTES = 2**21  # A longer track waits for the report in a file, so that a mission's memory does not grow.


@compiled_apart
def _note_ground(hills: Hills, waiting: Waiting, terrain: Terrain, vehicle: Vehicle, truths: Rows[Truth]) -> None:
    for truth in truths:
        note_hills(hills, terrain, vehicle, Balance(0.5, 0.0), truth)
        note_waiting(waiting, truth)


class Reporter:
    """A task may use it as it is, or override what it wants to add. It keeps a few numbers for each step."""

    def __init__(self, mission: Mission, plan: Plan) -> None:
        self.mission, self.plan = mission, plan
        self.progress, self.step, self.news = Progress(mission.arguments.task), -1, ""
        self._track = tempfile.SpooledTemporaryFile(_TRACK_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._track.close)
        self._hills, self._waiting, self._is_hilly = new(Hills), new(Waiting), mission.farm.has_elevation
        vehicle = mission.settings.vehicle.packed()
        self._note_ground = partial(pinned(_note_ground), self._hills, self._waiting, mission.farm.terrain, vehicle)
        self.reporters = [self]  # One for each machine
        self.gears, self.statuses, self.shield = Changes[int](), Changes[int](), Changes[str]()
        self.routes = [(0, plan.route)]  # Each with the step from which the machine has it
        self.worker_distance_m = math.inf  # When its judge last changed its status

    @property
    def hills(self) -> Hills | None:
        """None if they are not known, since no step has been added."""
        return self._hills if self.step >= 0 or not self._is_hilly else None

    def track_columns(self, judged: JudgedStep) -> Sequence[Any]:
        """What `track` keeps of some steps. A task's own columns follow these."""
        return [judged.truth[name] for name in ("x_m", "y_m", "yaw_rad", "speed_mps")]

    def news_of(self, judged: JudgedStep) -> str:
        """For the progress line."""
        return f"{judged.state.coverage:4.0%} at {self.step * STEP_S:.0f} s"

    def add(self, judged: JudgedStep, directive: Directive) -> None:
        """Takes arrays of the next steps. The directive answers the last, and no other step has had any news."""
        first, truth = self.step + 1, judged.truth
        self.step += len(truth)
        self._track.write(np.array(self.track_columns(judged), np.float32).T.tobytes())
        self.gears.note_all(first, truth["gear"])
        self.statuses.note_all(first, judged.state["status"])
        if self.statuses.steps[-1] >= first:
            self.worker_distance_m = truth[self.statuses.steps[-1] - first].worker_distance_m
        if directive.route:
            self.routes.append((self.step + 1, directive.route))
        self._note_ground(truth)
        if not self.mission.machine:
            self.news = self.news_of(judged.at(-1))
            self.progress(self.news)

    @property
    def track(self) -> Floats:
        self._track.seek(0)
        return np.frombuffer(self._track.read(), np.float32).astype(float).reshape(self.step + 1, -1)

    def cart_yaws_rad(self) -> Floats | None:
        """At each step, if the machine tows a cart."""
        return None

    def result(self, step: int, last: JudgedStep, wall_s: float | None, ending: Ending) -> Result:
        """Of a log that was cut short, this may be called with no step added."""
        status = Status(last.state.status)
        head = head_of_result(self.mission, self.plan.route, step, last.truth, status, wall_s, ending)
        return measured(head | hill_figures(self.hills) | {"coverage": float(last.state.coverage)})

    def machines(self, last: JudgedStep, ending: Ending) -> list[Result]:
        status = how_it_ended(0, Status(last.state.status), ending)["status"]
        return [machine_entry(self.mission, last.truth, status, self._waiting if self.step >= 0 else None)]

    def whole_result(self, step: int, last: JudgedStep, wall_s: float | None, ending: Ending) -> Result:
        result = self.result(step, last, wall_s, ending)
        return result | {"machines": self.machines(last, Ending(result["status"]))}

    def verdict(self, result: Result) -> str:
        return str(result["status"])

    def scores(self, result: Result) -> dict[str, str]:
        """The main figures, in words."""
        return {
            **reason_scores(result),
            "Fields": ", ".join(result["fields"]),
            "Coverage": f"{result['coverage']:.1%}",
            "Time": f"{result['time_s']:.1f} s (planned {result['planned_time_s']:.1f} s)",
            "Distance": f"{result['distance_m']:.0f} m",
            **hill_scores(result),
            **energy_scores(result),
            **wall_time_scores(result),
        }

    def layers(self) -> Iterable[Layer]:
        """What a task adds to the report's map."""
        return ()

    def page(self, result: Result) -> str:
        """The report, as one HTML file."""
        from acres_ros.runtime.reports.page import MissionPage

        return MissionPage(self, result).html()
