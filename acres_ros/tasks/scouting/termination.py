"""When a scouting mission ends, and the reward of each step."""

from acres_ros.core.compiled import compiled
from acres_ros.farm.ground import deep_in_crop, touches_crop
from acres_ros.geometry.boxes import Box
from acres_ros.runtime.judge import is_home, is_off_map, objective_j, overdue_status
from acres_ros.runtime.status import Status
from acres_ros.sim.state import Truth
from acres_ros.tasks.scouting.state import ScoutingCourse, ScoutingRules, Tracker
from acres_ros.vehicle.body import STEP_S


@compiled
def _has_stalled(tracker: Tracker, truth: Truth) -> bool:
    if truth.distance_m - tracker.stall_from_m >= tracker.stall_m:
        tracker.stall_from_m, tracker.stall_from_step = truth.distance_m, tracker.steps
    return (tracker.steps - tracker.stall_from_step) * STEP_S >= tracker.stall_s


@compiled
def _mission_status(rules: ScoutingRules, course: ScoutingCourse, tracker: Tracker, truth: Truth, box: Box) -> int:
    if truth.obstacle_distance_m <= 0.0:
        return Status.COLLISION.value
    if is_off_map(rules.ground, rules.vehicle, truth, box.cos_yaw, box.sin_yaw):
        return Status.OFF_MAP.value
    if tracker.state.fields_scouted == len(course.fields) and is_home(rules.task, rules.home, truth):
        return Status.COMPLETE.value
    if tracker.given_up:
        return Status.BLOCKED.value
    if tracker.stall_s > 0.0:
        if course.path[-1].s_m - tracker.place.s_m < rules.task.projection_m and is_home(rules.task, rules.home, truth):
            return Status.PARTIAL.value
        if _has_stalled(tracker, truth):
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
    failed = (
        Status.COMPLETE < state.status < Status.PARTIAL and state.status != Status.TIMEOUT
    )  # A time-out only truncates.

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
