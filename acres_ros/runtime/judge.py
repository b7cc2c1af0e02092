"""What every judge is, and the endings that any mission can have. Only judges and the recorder see the truth."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from acres_ros.control.supervisor import Directive
from acres_ros.core.compiled import Stage, compiled, generic, pinned, specialised
from acres_ros.core.errors import BadInput
from acres_ros.core.plugins import users_code
from acres_ros.core.records import Record, Rows, new
from acres_ros.farm.ground import Ground, inside_map_m
from acres_ros.farm.terrain import Terrain, is_hilly
from acres_ros.geometry.paths import Following
from acres_ros.geometry.poses import Pose, wrap
from acres_ros.runtime.hills import Hills, note_hills
from acres_ros.runtime.settings import TaskSettings
from acres_ros.runtime.status import Status
from acres_ros.sim.state import Truth
from acres_ros.vehicle.body import STEP_S, Vehicle, wheel_position
from acres_ros.vehicle.stability import usual_balance

_STANDING_MPS = 0.05


@compiled
def objective_j(fuel_j: float, compaction_j: float, slip_loss_j: float, ground_loss_weight: float) -> float:
    """J: the fuel's energy and the soil's share of the losses."""
    return fuel_j + ground_loss_weight * (compaction_j + slip_loss_j)


@compiled
def following_of(task: TaskSettings) -> Following:
    return Following(task.projection_m, task.cusp_reach_m, task.moving_mps, task.entry_reach_m)


class Waiting(Record):
    """A machine waits whenever it stands still, for whatever reason, before it has moved for the last time."""

    steps: int
    standing_steps: int  # Since it last moved


@compiled
def note_waiting(waiting: Waiting, truth: Truth) -> None:
    if abs(truth.speed_mps) < _STANDING_MPS:
        waiting.standing_steps += 1
    else:
        waiting.steps, waiting.standing_steps = waiting.steps + waiting.standing_steps, 0


class Watchdog(Record):
    """What a judge keeps for the endings that any mission has."""

    steps: int  # Judged so far, the start included
    time_limit_s: float
    given_up: bool  # By the supervisor
    is_led: bool  # By a team's supervisor, so its machine has not finished before that one says so.
    last_direction: int  # Of the last gear that drives
    still_x_m: float  # Where the vehicle was when it last counted as moving
    still_y_m: float
    still_yaw_rad: float
    still_steps: int
    hills: Hills
    waiting: Waiting


@compiled
def is_home(task: TaskSettings, home: Pose, truth: Truth) -> bool:
    turned_rad = abs(wrap(truth.yaw_rad - home.yaw_rad))
    if task.home_heading_reversed_ok:
        turned_rad = min(turned_rad, math.pi - turned_rad)
    near = (truth.x_m - home.x_m) ** 2 + (truth.y_m - home.y_m) ** 2 <= task.home_reach_m**2
    return near and turned_rad <= task.home_heading_rad and abs(truth.speed_mps) < task.home_speed_mps


@compiled
def is_off_map(ground: Ground, vehicle: Vehicle, truth: Truth, cos_yaw: float, sin_yaw: float) -> bool:
    for wheel in range(4):
        x_m, y_m = wheel_position(vehicle, wheel, truth.x_m, truth.y_m, cos_yaw, sin_yaw)
        if inside_map_m(ground, x_m, y_m) < 0.0:
            return True
    return False


@compiled
def overdue_status(task: TaskSettings, watchdog: Watchdog, truth: Truth) -> int:
    """STUCK, TIMEOUT or RUNNING. The time for being stuck runs only while speed is commanded."""
    moved_m2 = (truth.x_m - watchdog.still_x_m) ** 2 + (truth.y_m - watchdog.still_y_m) ** 2
    has_turned = abs(wrap(truth.yaw_rad - watchdog.still_yaw_rad)) >= task.stuck_rad
    if watchdog.steps == 0 or moved_m2 >= task.stuck_m**2 or has_turned:
        watchdog.still_x_m, watchdog.still_y_m, watchdog.still_steps = truth.x_m, truth.y_m, 0
        watchdog.still_yaw_rad = truth.yaw_rad
    elif truth.commanded_speed_mps != 0.0:
        watchdog.still_steps += 1
    if watchdog.still_steps * STEP_S >= task.stuck_s:
        return Status.STUCK.value
    return Status.TIMEOUT.value if watchdog.steps * STEP_S >= watchdog.time_limit_s else Status.RUNNING.value


@generic
def _step_through(judge: Any, truths: Rows[Truth], works: Any) -> None:
    for index in range(len(truths)):
        judge.step(truths[index], works[index])


class Judge(Stage):
    """One is made for each mission. A judge in Python sets `state` and overrides `step`."""

    state: Any  # The record of the task's state topic. Its `status` ends the mission.
    watchdog: Watchdog

    def step(self, truth: Truth, work: Any) -> None:
        """Judges one step. The first call takes the starting state."""
        self.call_compiled("step", truth, work)

    @cached_property
    def _compiled_steps(self) -> Callable[..., None]:
        kind: Any = type(self.compiled)
        return pinned(specialised(_step_through, kind))

    def step_through(self, truths: Rows[Truth], works: Any) -> None:
        """As `step` for each in turn, of a compiled judge whose machine has an implement."""
        self._compiled_steps(self.compiled, truths, works)

    def obey(self, directive: Directive) -> None:
        self.watchdog.given_up = directive.ends

    @property
    def has_ended(self) -> bool:
        return int(self.state.status) != Status.RUNNING


class UsersJudge(Judge):
    """Around a user's judge. It ends the mission at the time limit, and when the vehicle tips, if that one does not."""

    def __init__(self, who: str, judge: Judge, time_limit_s: float, terrain: Terrain, vehicle: Vehicle) -> None:
        if not (isinstance(judge, Judge) and hasattr(judge, "state")):
            raise BadInput(f"{who} must be a subclass of Judge that keeps a record in `state`.")
        if not hasattr(judge, "watchdog"):
            judge.watchdog = new(Watchdog, time_limit_s=time_limit_s)
        self._who, self._judge, self._steps = who, judge, 0
        self._hills = new(Hills), terrain, vehicle.packed(), usual_balance(vehicle.packed())
        self._is_hilly = is_hilly(terrain)
        self.state, self.watchdog = judge.state, judge.watchdog

    def step(self, truth: Truth, work: Any) -> None:
        with users_code(self._who):
            self._judge.step(truth, work)
        if self._is_hilly and note_hills(*self._hills, truth):
            self.state.status = Status.TIPPED
        if not self.has_ended and self._steps * STEP_S >= self.watchdog.time_limit_s:
            self.state.status = Status.TIMEOUT
        self.watchdog.steps = self._steps = self._steps + 1

    def obey(self, directive: Directive) -> None:
        with users_code(self._who):
            self._judge.obey(directive)


class JudgedStep(NamedTuple):
    """The records that a result is made from: those of one step, or arrays of those of some steps."""

    truth: Any
    work: Any
    state: Any
    machines: tuple["JudgedStep", ...] = ()  # Of a team. The truth is then the first one's, and the state is the job's.

    def at(self, index: int | slice) -> "JudgedStep":
        work, machines = None if self.work is None else self.work[index], tuple(own.at(index) for own in self.machines)
        return JudgedStep(self.truth[index], work, self.state[index], machines)
