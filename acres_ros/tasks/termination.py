"""When a scouting mission ends, and how."""

import math

from acres_ros.core.compiled import compiled
from acres_ros.farm.ground import deep_in_crop, inside_map_m
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.poses import wrap
from acres_ros.sim.state import Truth
from acres_ros.tasks.settings import TaskSettings
from acres_ros.tasks.state import Course, Rules, Status, Tracker
from acres_ros.vehicle.body import STEP_S, wheel_position


@compiled
def _is_home(rules: Rules, truth: Truth) -> bool:
    task, home = rules.task, rules.home
    turned_rad = abs(wrap(truth.yaw_rad - home.yaw_rad))
    if task.home_heading_reversed_ok:
        turned_rad = min(turned_rad, math.pi - turned_rad)
    near = (truth.x_m - home.x_m) ** 2 + (truth.y_m - home.y_m) ** 2 <= task.home_reach_m**2
    return near and turned_rad <= task.home_heading_rad and abs(truth.speed_mps) < task.home_speed_mps


@compiled
def is_stuck(task: TaskSettings, tracker: Tracker, truth: Truth) -> bool:
    """The clock runs only while speed is commanded, and starts again when the vehicle has moved."""
    moved_m2 = (truth.x_m - tracker.still_x_m) ** 2 + (truth.y_m - tracker.still_y_m) ** 2
    if tracker.steps == 0 or moved_m2 >= task.stuck_m**2:
        tracker.still_x_m, tracker.still_y_m, tracker.still_steps = truth.x_m, truth.y_m, 0
    elif truth.commanded_speed_mps != 0.0:
        tracker.still_steps += 1
    return tracker.still_steps * STEP_S >= task.stuck_s


@compiled
def _has_stalled(tracker: Tracker, truth: Truth) -> bool:
    if truth.distance_m - tracker.stall_from_m >= tracker.stall_m:
        tracker.stall_from_m, tracker.stall_from_step = truth.distance_m, tracker.steps
    return (tracker.steps - tracker.stall_from_step) * STEP_S >= tracker.stall_s


@compiled
def _mission_status(rules: Rules, course: Course, tracker: Tracker, truth: Truth, box: Box) -> int:
    if truth.obstacle_distance_m <= 0.0:
        return Status.COLLISION.value
    for wheel in range(4):
        x_m, y_m = wheel_position(rules.vehicle, wheel, truth.x_m, truth.y_m, box.cos_yaw, box.sin_yaw)
        if inside_map_m(rules.ground, x_m, y_m) < 0.0:
            return Status.OFF_MAP.value
    if tracker.state.fields_scouted == len(course.fields) and _is_home(rules, truth):
        return Status.COMPLETE.value
    if tracker.given_up:
        return Status.BLOCKED.value
    if tracker.stall_s > 0.0:
        if course.path[-1].s_m - tracker.place.s_m < rules.task.projection_m and _is_home(rules, truth):
            return Status.PARTIAL.value
        if _has_stalled(tracker, truth):
            return Status.LIMIT_STALLED.value
    if deep_in_crop(rules.ground, box.x_m, box.y_m, rules.task.deep_in_crop_m):
        return Status.DEEP_IN_CROP.value
    if rules.task.end_when_lost and abs(tracker.place.cross_track_m) > rules.task.lost_m:
        return Status.LOST.value
    return Status.RUNNING.value


@compiled
def status_of(rules: Rules, course: Course, tracker: Tracker, truth: Truth, box: Box) -> int:
    if tracker.probe_end_m > 0.0:
        status = Status.COMPLETE.value if tracker.place.s_m >= tracker.probe_end_m else Status.RUNNING.value
    else:
        status = _mission_status(rules, course, tracker, truth, box)
    if status != Status.RUNNING:
        return status
    if is_stuck(rules.task, tracker, truth):
        return Status.STUCK.value
    return Status.TIMEOUT.value if tracker.steps * STEP_S >= tracker.time_limit_s else Status.RUNNING.value
