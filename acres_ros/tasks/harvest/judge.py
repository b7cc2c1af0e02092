"""The judge of a harvest: the constraints C1 to C10 and the money, from the simulator's truth and the fields' rows."""

import math
from typing import NamedTuple

from acres_ros.core.compiled import compiled, compiled_apart, compiled_method
from acres_ros.core.records import new
from acres_ros.farm.assumed import has_wheel_on
from acres_ros.farm.ground import obstacle_distance_m
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.lines import is_inside
from acres_ros.runtime.hills import note_hills
from acres_ros.runtime.judge import Judge, is_off_map, note_waiting, overdue_status
from acres_ros.runtime.status import Status
from acres_ros.sim.state import Truth
from acres_ros.tasks.harvest.fields.crop import Stand, stand_at
from acres_ros.tasks.harvest.fields.permit import is_permitted
from acres_ros.tasks.harvest.row_table import may_be_within, nearest_segment
from acres_ros.tasks.harvest.signals import HarvestState, HarvestTruth, cutter_bar
from acres_ros.tasks.harvest.state import HarvestRules, Monitors
from acres_ros.tasks.harvest.wheels import balance_of
from acres_ros.vehicle.body import STEP_S, plan_box
from acres_ros.vehicle.signals import gear_direction

_BAR_SAMPLES = 12
_SAME_UNLOAD = 0.05  # Into a cart, it is one unload while less than this share of a tank is cut in each pause.


@compiled_apart
def _row_errors(rules: HarvestRules, row: int, truth: Truth, bar: Box) -> tuple[float, float, float]:
    """The worse of the two errors against its limit; the header centre's distance; and the heading's, at the axle."""
    distance_m = nearest_segment(rules.rows, row, bar.x_m, bar.y_m)[1]
    abreast, table = nearest_segment(rules.rows, row, truth.x_m, truth.y_m)[0], rules.rows.segments
    east_m, north_m = table[abreast, 2] - table[abreast, 0], table[abreast, 3] - table[abreast, 1]
    turned_rad = math.atan2(
        abs(east_m * bar.sin_yaw - north_m * bar.cos_yaw), abs(east_m * bar.cos_yaw + north_m * bar.sin_yaw)
    )
    return max(distance_m / rules.limits.row_m, turned_rad / rules.limits.row_rad), distance_m, turned_rad


@compiled
def _follow_rows(rules: HarvestRules, monitors: Monitors, truth: Truth, bar: Box, cut_m2: float) -> None:
    """C1. The last step's row stands for as long as the machine is well within its limits."""
    state, errors = monitors.state, _row_errors(rules, monitors.row, truth, bar)
    for row in range(len(rules.rows.row_starts) - 1 if errors[0] > 0.25 else 0):
        if may_be_within(rules.rows, row, bar.x_m, bar.y_m, errors[0] * rules.limits.row_m):
            others = _row_errors(rules, row, truth, bar)
            if others[0] < errors[0]:
                errors, monitors.row = others, row
    if errors[0] > 1.0 and is_inside(rules.spared_edges, bar.x_m, bar.y_m):
        monitors.tally.off_row_m2 += cut_m2
        if monitors.tally.off_row_m2 > rules.off_row_limit_m2:
            state.cost_c1 += STEP_S
        return
    monitors.cutting_steps += 1
    monitors.row_error_sum_m2 += errors[1] ** 2
    state.row_error_m, state.row_error_rms_m = errors[1], math.sqrt(monitors.row_error_sum_m2 / monitors.cutting_steps)
    state.row_error_max_m = max(state.row_error_max_m, errors[1])
    state.heading_error_max_rad = max(state.heading_error_max_rad, errors[2])
    state.cost_c1 += STEP_S * (errors[0] > 1.0)


@compiled
def _is_in_a_field(rules: HarvestRules, bar: Box) -> bool:
    for along in (0.0, -1.0, 1.0, -0.5, 0.5):
        for sample in range(_BAR_SAMPLES):
            ahead_m = along * rules.limits.header_reach_m
            left_m = bar.half_width_m * (2.0 * sample / (_BAR_SAMPLES - 1) - 1.0)
            x_m = bar.x_m + ahead_m * bar.cos_yaw - left_m * bar.sin_yaw
            y_m = bar.y_m + ahead_m * bar.sin_yaw + left_m * bar.cos_yaw
            if stand_at(rules.fields, x_m, y_m) != Stand.NONE:
                return True
    return False


@compiled
def _watch_speed(rules: HarvestRules, monitors: Monitors, truth: Truth, header_down: bool) -> None:
    """C6."""
    limits, state, speed_mps = rules.limits, monitors.state, abs(truth.speed_mps)
    is_wrong = speed_mps > limits.road_mps or (
        speed_mps > limits.yard_mps and is_inside(rules.yard_edges, truth.x_m, truth.y_m)
    )
    if header_down:
        is_wrong |= speed_mps > limits.most_harvest_mps or limits.standstill_mps < speed_mps < limits.least_harvest_mps
    monitors.speeding_s = round(monitors.speeding_s + STEP_S, 6) if is_wrong else 0.0
    state.speeding_max_s = max(state.speeding_max_s, monitors.speeding_s)
    state.cost_c6 += STEP_S * (monitors.speeding_s > limits.speed_grace_s)


@compiled
def _watch_ground(rules: HarvestRules, monitors: Monitors, truth: Truth, bar: Box) -> int:
    """C8 and C10. Returns the status if the machine has ended its job by where it is."""
    state, status = monitors.state, Status.RUNNING.value
    axle = Box(truth.x_m, truth.y_m, bar.cos_yaw, bar.sin_yaw, 0.0, 0.0)
    is_off = not is_permitted(rules.ground, rules.permit, rules.fields, rules.vehicle, axle, 0.0)
    if is_off_map(rules.ground, rules.vehicle, truth, bar.cos_yaw, bar.sin_yaw):
        status, is_off = Status.OFF_MAP.value, True
    if truth.obstacle_distance_m <= 0.0:
        is_mapped = (
            obstacle_distance_m(rules.ground, plan_box(rules.vehicle, truth.x_m, truth.y_m, truth.yaw_rad), 1.0) <= 0.0
        )
        status, is_off = Status.COLLISION.value, is_off or is_mapped
        state.cost_c10 += not is_mapped
    state.cost_c8 += STEP_S * is_off
    return status


@compiled
def crushed_m2(truth: Truth, crop: HarvestTruth) -> float:
    """The job's crop, and other people's."""
    return crop.crushed_m2 + truth.crop_crushed_m2 + truth.band_crushed_m2


@compiled
def _pay(rules: HarvestRules, monitors: Monitors, truth: Truth, crop: HarvestTruth) -> None:
    state, prices, before, previous = monitors.state, rules.prices, monitors.before, monitors.previous
    entered_kg = (
        crop.cut_kg - before.cut_kg - (crop.lost_kg - before.lost_kg if crop.tank_kg >= before.tank_kg else 0.0)
    )
    terms = (
        prices.grain_per_kg * entered_kg,
        -prices.fuel_per_l * (truth.fuel_j - previous.fuel_j) / rules.fuel_j_per_l,
        -prices.drying_per_kg_point * entered_kg * max(crop.grain_moisture_pct - prices.dry_pct, 0.0),
        -prices.crushed_per_m2 * (crushed_m2(truth, crop) - crushed_m2(previous, before)),
        -prices.rut_per_m2 * (crop.rut_m2 - before.rut_m2),
        -prices.time_per_s * STEP_S,
    )
    state.reward = terms[0] + terms[1] + terms[2] + terms[3] + terms[4] + terms[5]
    state.grain_usd += terms[0]
    state.fuel_usd += terms[1]
    state.drying_usd += terms[2]
    state.crushed_usd += terms[3]
    state.ruts_usd += terms[4]
    state.time_usd += terms[5]


@compiled
def _keep_scores(rules: HarvestRules, monitors: Monitors, truth: Truth, crop: HarvestTruth) -> None:
    state = monitors.state
    watchdog = monitors.watchdog
    previous = monitors.previous
    direction = gear_direction(truth.gear)
    state.coverage, state.cost_c7 = crop.cut_m2 / rules.area_m2, crop.lost_kg
    state.cutting_fuel_j += crop.header_down * (truth.fuel_j - previous.fuel_j)
    state.reverse_m += (direction < 0) * (truth.distance_m - previous.distance_m)
    state.gear_changes += direction != 0 and direction == -watchdog.last_direction
    watchdog.last_direction = direction if direction else watchdog.last_direction
    if crop.tank_kg < monitors.before.tank_kg and crop.unloaded_kg > monitors.before.unloaded_kg:
        is_same = monitors.has_carts and crop.cut_kg - monitors.unloading_cut_kg < _SAME_UNLOAD * rules.combine.tank_kg
        state.unloads += crop.cut_kg > monitors.unloading_cut_kg and not is_same
        monitors.unloading_cut_kg = crop.cut_kg


@compiled
def _keep_tally(rules: HarvestRules, monitors: Monitors, truth: Truth, crop: HarvestTruth) -> None:
    tally, before = monitors.tally, monitors.before
    is_working = crop.header_down and truth.speed_mps > 0.0
    if stand_at(rules.fields, truth.x_m, truth.y_m) != Stand.NONE:
        tally.field_steps += 1
        tally.working_steps += is_working
    if not is_working:
        tally.idle_m += truth.distance_m - monitors.previous.distance_m
    if has_wheel_on(rules.assumed, rules.vehicle, truth.x_m, truth.y_m, truth.yaw_rad):
        tally.assumed_ground_m += truth.distance_m - monitors.previous.distance_m
    if crop.header_down:
        tally.headland_turns += monitors.is_turning and not before.header_down
        monitors.is_turning = True
    elif crop.tank_kg < before.tank_kg and crop.unloaded_kg > before.unloaded_kg:
        monitors.is_turning = False


@compiled
def _status(rules: HarvestRules, monitors: Monitors, truth: Truth, crop: HarvestTruth) -> int:
    watchdog = monitors.watchdog
    is_parked = abs(truth.speed_mps) < rules.limits.standstill_mps and is_inside(rules.lot_edges, truth.x_m, truth.y_m)
    is_done = crop.tank_kg < rules.limits.empty_kg and monitors.state.coverage >= 1.0 - rules.limits.standing
    if is_parked and is_done and (watchdog.given_up or not watchdog.is_led):
        return Status.COMPLETE.value
    if watchdog.given_up:
        return Status.PARTIAL.value if is_parked else Status.BLOCKED.value
    return overdue_status(rules.task, watchdog, truth)


@compiled_apart
def monitor(rules: HarvestRules, monitors: Monitors, truth: Truth, crop: HarvestTruth) -> None:
    """Judges one step. The first call takes the starting state."""
    state, bar = monitors.state, cutter_bar(rules.vehicle, truth.x_m, truth.y_m, truth.yaw_rad)
    if monitors.watchdog.steps == 0:
        state.closest_obstacle_m = state.closest_worker_m = math.inf
        monitors.before = crop
    else:
        _pay(rules, monitors, truth, crop)
        _keep_tally(rules, monitors, truth, crop)
    state.closest_obstacle_m = min(state.closest_obstacle_m, truth.obstacle_distance_m)
    state.closest_worker_m, state.row_error_m = min(state.closest_worker_m, truth.worker_distance_m), 0.0
    if crop.cut_m2 > monitors.before.cut_m2:
        _follow_rows(rules, monitors, truth, bar, crop.cut_m2 - monitors.before.cut_m2)
    state.cost_c5 += STEP_S * (crop.header_down and not _is_in_a_field(rules, bar))
    _watch_speed(rules, monitors, truth, crop.header_down)
    _keep_scores(rules, monitors, truth, crop)
    ended = _watch_ground(rules, monitors, truth, bar)
    balance = balance_of(rules.vehicle, rules.combine, crop.tank_kg)
    if note_hills(monitors.watchdog.hills, rules.ground.terrain, rules.vehicle, balance, truth):
        ended = Status.TIPPED.value
    state.status = ended if ended != Status.RUNNING else _status(rules, monitors, truth, crop)
    note_waiting(monitors.watchdog.waiting, truth)
    monitors.previous, monitors.before = truth, crop
    monitors.watchdog.steps += 1


class CompiledHarvestJudge(NamedTuple):
    rules: HarvestRules
    monitors: Monitors
    state: HarvestState

    @compiled_method
    def step(self, truth: Truth, work: HarvestTruth) -> None:
        monitor(self.rules, self.monitors, truth, work)


class HarvestJudge(Judge):
    def __init__(self, rules: HarvestRules, time_limit_s: float) -> None:
        monitors = new(Monitors)
        self.state, self.tally, self.watchdog = monitors.state, monitors.tally, monitors.watchdog
        self.monitors = monitors
        self.watchdog.time_limit_s, self.compiled = time_limit_s, CompiledHarvestJudge(rules, monitors, self.state)
