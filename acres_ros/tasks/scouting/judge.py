"""The judge of a scouting mission: its legs, its endings and its rewards, from the simulator's truth."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from acres_ros.control.supervisor import Directive
from acres_ros.core.compiled import compiled, compiled_method
from acres_ros.core.records import Bools, new
from acres_ros.farm.assumed import has_wheel_on
from acres_ros.farm.ground import deep_in_crop, touches_crop
from acres_ros.farm.model import Farm
from acres_ros.geometry.boxes import Box, squared_distance_to_segment
from acres_ros.geometry.paths import SPACING_M, Path, Place, follow
from acres_ros.geometry.poses import Pose
from acres_ros.routing.left_out import left_out_by
from acres_ros.routing.route import LegKind, Route
from acres_ros.runtime.hills import note_hills
from acres_ros.runtime.judge import Judge, following_of, is_home, is_off_map, note_waiting, objective_j, overdue_status
from acres_ros.runtime.settings import Settings, TaskSettings
from acres_ros.runtime.status import MissionState, Status
from acres_ros.sim.state import Truth
from acres_ros.tasks.scouting.state import (
    FieldState,
    LegState,
    Outset,
    ScoutingCourse,
    ScoutingRules,
    Tracker,
    legs_of,
    make_course,
    scouting_rules,
)
from acres_ros.vehicle.body import STEP_S, plan_box
from acres_ros.vehicle.signals import gear_direction
from acres_ros.vehicle.stability import usual_balance


@compiled
def _has_stalled(tracker: Tracker, truth: Truth) -> bool:
    if truth.distance_m - tracker.stall_from_m >= tracker.stall_m:
        tracker.stall_from_m, tracker.stall_from_step = truth.distance_m, tracker.steps
    return (tracker.steps - tracker.stall_from_step) * STEP_S >= tracker.stall_s


@compiled
def _is_parked(rules: ScoutingRules, truth: Truth) -> bool:
    return is_home(rules.task, rules.home, truth) or is_home(rules.task, rules.bay, truth)


@compiled
def _is_empty(rules: ScoutingRules, tracker: Tracker, truth: Truth) -> bool:
    """The battery is swapped, or the tank filled, once the vehicle has stood at home for long enough."""
    tracker.home_steps = tracker.home_steps + 1 if _is_parked(rules, truth) else 0
    if tracker.home_steps * STEP_S >= max(tracker.refill_s, STEP_S):
        tracker.filled_at_j = truth.fuel_j
    if 0.0 < tracker.home_steps * STEP_S <= tracker.refill_s:
        tracker.stall_from_step += 1
    return truth.fuel_j - tracker.filled_at_j > tracker.capacity_j


@compiled
def _mission_status(rules: ScoutingRules, course: ScoutingCourse, tracker: Tracker, truth: Truth, box: Box) -> int:
    if note_hills(tracker.hills, rules.ground.terrain, rules.vehicle, usual_balance(rules.vehicle), truth):
        return Status.TIPPED.value
    if truth.obstacle_distance_m <= 0.0:
        return Status.COLLISION.value
    if is_off_map(rules.ground, rules.vehicle, truth, box.cos_yaw, box.sin_yaw):
        return Status.OFF_MAP.value
    if tracker.is_led and tracker.given_up:
        has_arrived = course.path[-1].s_m - tracker.place.s_m < rules.task.projection_m and _is_parked(rules, truth)
        return Status.COMPLETE.value if has_arrived else Status.FAILED.value
    if (
        not tracker.is_led
        and tracker.state.fields_scouted == len(course.fields)
        and is_home(rules.task, rules.home, truth)
    ):
        return Status.COMPLETE.value
    if _is_empty(rules, tracker, truth):
        return Status.EMPTY.value
    if tracker.given_up:
        return Status.BLOCKED.value
    if (tracker.stall_s > 0.0 or tracker.leaves_out) and not tracker.is_led:
        is_back = course.path[-1].s_m - tracker.place.s_m < rules.task.projection_m
        if is_back and course.legs[-1].kind == LegKind.RETURN and is_home(rules.task, rules.home, truth):
            return Status.PARTIAL.value
        if tracker.stall_s > 0.0 and _has_stalled(tracker, truth):
            return Status.LIMIT_STALLED.value
    if deep_in_crop(rules.ground, box.x_m, box.y_m, rules.task.deep_in_crop_m):
        return Status.DEEP_IN_CROP.value
    if rules.task.end_when_lost and abs(tracker.place.cross_track_m) > rules.task.lost_m:
        return Status.LOST.value
    return Status.RUNNING.value


@compiled
def status_of(rules: ScoutingRules, course: ScoutingCourse, tracker: Tracker, truth: Truth, box: Box) -> int:
    if tracker.probe_end_m > 0.0:
        status = Status.COMPLETE.value if tracker.place.s_m >= tracker.probe_end_m else Status.RUNNING.value
    else:
        status = _mission_status(rules, course, tracker, truth, box)
    return status if status != Status.RUNNING else overdue_status(rules.task, tracker, truth)


@compiled
def add_rewards(
    rules: ScoutingRules, tracker: Tracker, truth: Truth, box: Box, gained_m: float, milestones: float
) -> None:
    """Sets the step's reward and adds each term to its sum. The status must be this step's already."""
    weights, state, before = rules.reward, tracker.state, tracker.previous
    spent_j = objective_j(
        truth.fuel_j - before.fuel_j,
        truth.compaction_j - before.compaction_j,
        truth.slip_loss_j - before.slip_loss_j,
        weights.ground_loss_weight,
    )
    crushed = weights.crop * (truth.crop_crushed_m2 - before.crop_crushed_m2)
    crushed += weights.edge_band * (truth.band_crushed_m2 - before.band_crushed_m2)
    # A time-out only truncates.
    failed = state.status > Status.COMPLETE and state.status != Status.TIMEOUT and state.status != Status.PARTIAL

    progress = weights.progress_per_m * gained_m
    energy = weights.energy * spent_j / weights.energy_ref_j
    crop = crushed / (rules.vehicle.width_m * weights.pass_speed_mps * STEP_S)
    presence = weights.presence if touches_crop(rules.ground, box, -weights.presence_shrink_m) else 0.0
    milestones += weights.home if state.status == Status.COMPLETE or state.status == Status.PARTIAL else 0.0
    failure = weights.failure if failed else 0.0

    state.reward = progress + weights.step + energy + crop + presence + milestones + failure
    state.reward_progress += progress
    state.reward_time += weights.step
    state.reward_energy += energy
    state.reward_crop += crop
    state.reward_presence += presence
    state.reward_milestones += milestones
    state.reward_failure += failure


@compiled
def _on_start_of_loop(task: TaskSettings, path: Path, place: Place, leg: LegState, truth: Truth) -> bool:
    for index in range(place.index, len(path) - 1):
        a, b = path[index], path[index + 1]
        if a.s_m >= leg.end_m + task.projection_m:
            break
        distance_m2 = squared_distance_to_segment(truth.x_m, truth.y_m, a.x_m, a.y_m, b.x_m, b.y_m)
        if a.s_m >= leg.end_m and distance_m2 <= task.entry_reach_m**2:
            return True
    return False


@compiled
def _leg_ends(task: TaskSettings, path: Path, place: Place, leg: LegState, truth: Truth) -> bool:
    """Only a leg's last metres can end it, so a loop does not end where it starts."""
    left_m = leg.end_m - place.s_m
    if leg.kind == LegKind.RETURN:
        return leg.refills and left_m < -SPACING_M
    if left_m > task.projection_m:
        return False
    if (truth.x_m - leg.end_x_m) ** 2 + (truth.y_m - leg.end_y_m) ** 2 <= task.entry_reach_m**2:
        return True
    if left_m <= task.entry_reach_m and abs(place.cross_track_m) <= task.corridor_m:
        return True
    return leg.kind == LegKind.GOTO and _on_start_of_loop(task, path, place, leg, truth)


@compiled
def _cover(rules: ScoutingRules, course: ScoutingCourse, tracker: Tracker, field: FieldState, truth: Truth) -> None:
    """Ticks off the checkpoints in reach, and notes how far the vehicle must go before another can be."""
    nearest_m2 = math.inf
    for index in range(field.first_checkpoint, field.first_checkpoint + field.checkpoints):
        checkpoint = course.checkpoints[index]
        if not checkpoint.covered:
            distance_m2 = (checkpoint.x_m - truth.x_m) ** 2 + (checkpoint.y_m - truth.y_m) ** 2
            checkpoint.covered = distance_m2 <= rules.coverage.radius_m**2
            field.covered += checkpoint.covered
            nearest_m2 = nearest_m2 if checkpoint.covered else min(nearest_m2, distance_m2)
    # Side slip moves the vehicle a little further than its odometer says.
    tracker.next_look_m = truth.distance_m + (math.sqrt(nearest_m2) - rules.coverage.radius_m) / 2.0
    tracker.state.coverage = 1.0
    for other in course.fields:
        tracker.state.coverage = min(tracker.state.coverage, other.covered / other.checkpoints)


@compiled
def _count_field(rules: ScoutingRules, course: ScoutingCourse, state: MissionState, number: int) -> bool:
    """Counts a field that the vehicle leaves, if it is covered and was not counted before."""
    field = course.fields[number]
    if field.scouted or field.covered / field.checkpoints < rules.coverage.share:
        return False
    field.scouted, state.last_scouted = True, number
    state.fields_scouted += 1
    return True


@compiled
def leave_route(rules: ScoutingRules, course: ScoutingCourse, tracker: Tracker) -> None:
    """Call with the old course, before the first step on a new route."""
    leg = course.legs[tracker.state.leg]
    if leg.kind == LegKind.SCOUT:
        _count_field(rules, course, tracker.state, leg.field)
    tracker.state.leg, tracker.place.index, tracker.place.s_m, tracker.next_look_m = 0, 0, 0.0, 0.0


@compiled
def _advance_phase(rules: ScoutingRules, course: ScoutingCourse, tracker: Tracker, truth: Truth) -> float:
    """Covers checkpoints and ends the leg when it is done. Returns the reward of the milestone reached."""
    state = tracker.state
    leg = course.legs[state.leg]
    if leg.kind == LegKind.SCOUT and truth.distance_m >= tracker.next_look_m:
        _cover(rules, course, tracker, course.fields[leg.field], truth)
    if state.leg + 1 == len(course.legs) or not _leg_ends(rules.task, course.path, tracker.place, leg, truth):
        return 0.0
    state.leg += 1
    tracker.next_look_m = 0.0
    if leg.kind != LegKind.SCOUT:
        return rules.reward.entry if leg.kind == LegKind.GOTO else 0.0
    return rules.reward.field if _count_field(rules, course, state, leg.field) else 0.0


@compiled
def _keep_scores(tracker: Tracker, truth: Truth) -> None:
    state, error_m = tracker.state, tracker.place.cross_track_m
    tracker.cross_track_sum_m2 += error_m**2
    state.progress_m, state.cross_track_m = tracker.place.s_m, error_m
    state.cross_track_rms_m = math.sqrt(tracker.cross_track_sum_m2 / (tracker.steps + 1))
    state.cross_track_max_m = max(state.cross_track_max_m, abs(error_m))
    tracker.curvature_change_sum += (truth.commanded_curvature - tracker.previous.commanded_curvature) ** 2
    tracker.speed_change_sum += (truth.commanded_speed_mps - tracker.previous.commanded_speed_mps) ** 2
    state.curvature_change_rms = math.sqrt(tracker.curvature_change_sum / max(tracker.steps, 1))
    state.speed_change_rms_mps = math.sqrt(tracker.speed_change_sum / max(tracker.steps, 1))
    if tracker.steps == 0 or truth.obstacle_distance_m < state.closest_obstacle_m:
        state.closest_obstacle_m = truth.obstacle_distance_m
    if tracker.steps == 0 or truth.worker_distance_m < state.closest_worker_m:
        state.closest_worker_m = truth.worker_distance_m
    direction = gear_direction(truth.gear)
    if direction < 0:
        state.reverse_m += truth.distance_m - tracker.previous.distance_m
    if direction != 0:
        state.gear_changes += direction == -tracker.last_direction
        tracker.last_direction = direction


@compiled
def track(rules: ScoutingRules, course: ScoutingCourse, tracker: Tracker, truth: Truth) -> None:
    """Judges one step. The first call takes the starting state and gives no reward."""
    state, from_m = tracker.state, tracker.place.s_m
    box = plan_box(rules.vehicle, truth.x_m, truth.y_m, truth.yaw_rad)
    axle = Box(truth.x_m, truth.y_m, box.cos_yaw, box.sin_yaw, 0.0, 0.0)
    follow(following_of(rules.task), course.path, tracker.place, axle, truth.speed_mps)
    milestones = _advance_phase(rules, course, tracker, truth) if tracker.steps > 0 else 0.0
    _keep_scores(tracker, truth)
    state.status = status_of(rules, course, tracker, truth, box)
    if tracker.steps > 0:
        add_rewards(rules, tracker, truth, box, tracker.place.s_m - from_m, milestones)
        if has_wheel_on(rules.assumed, rules.vehicle, truth.x_m, truth.y_m, truth.yaw_rad):
            tracker.assumed_ground_m += truth.distance_m - tracker.previous.distance_m
    note_waiting(tracker.waiting, truth)
    tracker.previous = truth
    tracker.steps += 1


class CompiledScoutingJudge(NamedTuple):
    rules: ScoutingRules
    course: ScoutingCourse
    tracker: Tracker
    state: MissionState

    @compiled_method
    def step(self, truth: Truth, work: None) -> None:
        track(self.rules, self.course, self.tracker, truth)


class ScoutingJudge(Judge):
    compiled: CompiledScoutingJudge

    def __init__(
        self,
        settings: Settings,
        farm: Farm,
        route: Route,
        stall: tuple[float, float],
        probe_end_m: float = 0.0,
        outset: Outset | None = None,
        wanted: Sequence[str] = (),
        bay: Pose | None = None,
    ) -> None:
        """`stall` has the seconds and the metres of `Tracker`. The route may leave out some `wanted` fields.

        One of a fleet has a bay. It may be given any wanted field, so it numbers them in that order.
        """
        limits = {"time_limit_s": route.time_limit_s, "stall_s": stall[0], "stall_m": stall[1]}
        limits |= {"capacity_j": settings.chassis.capacity_j, "refill_s": settings.driver.refill_s}
        self.watchdog = self.tracker = new(Tracker, probe_end_m=probe_end_m, is_led=bool(bay), **limits)
        self.state, rules = self.tracker.state, scouting_rules(settings, farm, bay)
        self._names = list(
            dict.fromkeys([*(() if bay else route.fields), *(outset.scouted if outset else ()), *wanted])
        )
        self.tracker.leaves_out = farm.has_elevation and bool(left_out_by(route, farm, self._names, settings.coverage))
        self.compiled = CompiledScoutingJudge(rules, make_course(farm, route, self._names), self.tracker, self.state)
        if outset:
            self._go_on_from(outset)

    def _checkpoints(self, field: FieldState) -> Bools:
        return self.compiled.course.checkpoints["covered"][field.first_checkpoint :][: field.checkpoints]

    def _go_on_from(self, outset: Outset) -> None:
        covered, fields, state = dict(outset.covered), self.compiled.course.fields, self.state
        for number, (name, field) in enumerate(zip(self._names, fields, strict=True)):
            self._checkpoints(field)[covered.get(name, [])] = True
            field.covered, field.scouted = len(covered.get(name, [])), name in outset.scouted
            if field.scouted:
                state.fields_scouted, state.last_scouted = state.fields_scouted + 1, number
        state.coverage, self.tracker.filled_at_j = min(fields["covered"] / fields["checkpoints"]), -outset.used_j

    def outset(self, start: Pose, fuel_j: float) -> Outset:
        """For a mission that goes on from here. An outside vehicle's energy is not known, and counts as unused."""
        fields = dict(zip(self._names, self.compiled.course.fields, strict=False))
        used_j = fuel_j - self.tracker.filled_at_j
        covered = tuple((name, np.flatnonzero(self._checkpoints(field)).tolist()) for name, field in fields.items())
        scouted = tuple(name for name, field in fields.items() if field.scouted)
        return Outset(start, scouted, covered, float(np.nan_to_num(used_j)))

    def obey(self, directive: Directive) -> None:
        super().obey(directive)
        if route := directive.route:
            rules, course, tracker, _ = self.compiled
            leave_route(rules, course, tracker)
            course = course._replace(path=route.path, legs=legs_of(route, self._names))
            self.compiled = self.compiled._replace(course=course)
