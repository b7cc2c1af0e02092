"""The judge of a tractor and its cart: permitted ground (C8), contact (C10) and tipping."""

import math
from typing import NamedTuple

from acres_ros.control.supervisor import Directive
from acres_ros.core.compiled import compiled, compiled_apart, compiled_method
from acres_ros.core.records import Record, new
from acres_ros.farm.assumed import has_wheel_on
from acres_ros.farm.ground import obstacle_distance_m
from acres_ros.farm.terrain import is_hilly, tilt_at
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.poses import Pose
from acres_ros.runtime.hills import note_hills
from acres_ros.runtime.judge import Judge, Watchdog, is_off_map, overdue_status
from acres_ros.runtime.status import Status
from acres_ros.sim.state import Truth
from acres_ros.tasks.harvest.carts.signals import CartState, CartTruth
from acres_ros.tasks.harvest.fields.permit import is_permitted
from acres_ros.tasks.harvest.state import HarvestRules
from acres_ros.vehicle.body import STEP_S, Vehicle, plan_box
from acres_ros.vehicle.outline import Outline, cart_box
from acres_ros.vehicle.stability import is_tipped, usual_balance


class CartRules(NamedTuple):
    job: HarvestRules  # With the tractor as its vehicle
    outline: Outline
    wheels: Vehicle  # The cart, for where its wheels stand,
    body: Vehicle  # and for how it leans
    bay: Pose


class CartMonitors(Record):
    state: CartState
    watchdog: Watchdog
    before: CartTruth
    was_unloading: bool
    has_failed: bool  # The supervisor has ended it where it stands.
    distance_m: float
    assumed_ground_m: float  # It is in no message: whoever writes a result judges the truth again.


@compiled
def _tips(rules: CartRules, monitors: CartMonitors, truth: Truth, cart: Box) -> bool:
    terrain, tractor = rules.job.ground.terrain, rules.job.vehicle
    if not is_hilly(terrain):
        return False
    tilt = tilt_at(terrain, rules.body, cart.x_m, cart.y_m, cart.cos_yaw, cart.sin_yaw)
    is_over = note_hills(monitors.watchdog.hills, terrain, tractor, usual_balance(tractor), truth)
    return is_over or is_tipped(rules.body, usual_balance(rules.body), tilt, 0.0)


@compiled
def _status(rules: CartRules, monitors: CartMonitors, truth: Truth, work: CartTruth) -> int:
    job, state = rules.job, monitors.state
    own = plan_box(job.vehicle, truth.x_m, truth.y_m, truth.yaw_rad)
    cart = cart_box(rules.outline, Pose(truth.x_m, truth.y_m, truth.yaw_rad), work.cart_yaw_rad)
    axle, status = Box(truth.x_m, truth.y_m, own.cos_yaw, own.sin_yaw, 0.0, 0.0), Status.RUNNING.value
    is_off = not is_permitted(job.ground, job.permit, job.fields, job.vehicle, axle, 0.0)
    is_off |= not is_permitted(job.ground, job.permit, job.fields, rules.wheels, cart, 0.0)
    if is_off_map(job.ground, job.vehicle, truth, own.cos_yaw, own.sin_yaw):
        status, is_off = Status.OFF_MAP.value, True
    if truth.obstacle_distance_m <= 0.0:
        is_mapped = min(obstacle_distance_m(job.ground, own, 1.0), obstacle_distance_m(job.ground, cart, 1.0)) <= 0.0
        status, is_off = Status.COLLISION.value, is_off or is_mapped
        state.cost_c10 += not is_mapped
    state.cost_c8 += STEP_S * is_off
    if _tips(rules, monitors, truth, cart):
        return Status.TIPPED.value
    if status == Status.RUNNING and monitors.watchdog.given_up:
        is_parked = math.hypot(truth.x_m - rules.bay.x_m, truth.y_m - rules.bay.y_m) <= job.task.home_reach_m
        is_done = is_parked and work.load_kg < job.limits.empty_kg and not monitors.has_failed
        return Status.COMPLETE.value if is_done else Status.FAILED.value
    return status if status != Status.RUNNING else overdue_status(job.task, monitors.watchdog, truth)


@compiled_apart
def _monitor(rules: CartRules, monitors: CartMonitors, truth: Truth, work: CartTruth) -> None:
    state, is_unloading = monitors.state, work.unloaded_kg > monitors.before.unloaded_kg
    if monitors.watchdog.steps == 0:
        state.closest_obstacle_m = state.closest_worker_m = math.inf
    state.closest_obstacle_m = min(state.closest_obstacle_m, truth.obstacle_distance_m)
    state.closest_worker_m = min(state.closest_worker_m, truth.worker_distance_m)
    state.unloads += is_unloading and not monitors.was_unloading
    if has_wheel_on(rules.job.assumed, rules.job.vehicle, truth.x_m, truth.y_m, truth.yaw_rad):
        monitors.assumed_ground_m += truth.distance_m - monitors.distance_m
    state.status = _status(rules, monitors, truth, work)
    monitors.before, monitors.was_unloading, monitors.distance_m = work, is_unloading, truth.distance_m
    monitors.watchdog.steps += 1


class CompiledCartJudge(NamedTuple):
    rules: CartRules
    monitors: CartMonitors
    state: CartState

    @compiled_method
    def step(self, truth: Truth, work: CartTruth) -> None:
        _monitor(self.rules, self.monitors, truth, work)


class CartJudge(Judge):
    def __init__(self, rules: CartRules) -> None:
        """The combine's judge keeps the job's time limit."""
        self.monitors = monitors = new(CartMonitors)
        self.state, self.watchdog = monitors.state, monitors.watchdog
        self.watchdog.time_limit_s, self.compiled = math.inf, CompiledCartJudge(rules, monitors, self.state)

    def obey(self, directive: Directive) -> None:
        super().obey(directive)
        self.monitors.has_failed = directive.ends and directive.hold
