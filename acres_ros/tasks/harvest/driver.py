"""The scripted driver of the combine: it holds a path, and works the header, the auger and the differential lock."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.control.drivers.base import Driver
from acres_ros.control.drivers.reference import DriverState, fill_request, speed_profile
from acres_ros.control.drivers.tracking import pace_past_holds, slowed_mps, tracking_curvature
from acres_ros.control.settings import DriverSettings
from acres_ros.core.compiled import compiled, compiled_method
from acres_ros.core.records import Floats, Record, clear, copy_of, rows
from acres_ros.farm.ground import Ground
from acres_ros.geometry.paths import Path, to_stop_m
from acres_ros.routing.route import CUTTING, LegKind, Route
from acres_ros.tasks.harvest.crabbing import Crab, take_crab
from acres_ros.tasks.harvest.settings import Combine, CombineDriverSettings, HarvestSettings
from acres_ros.tasks.harvest.signals import WorkState
from acres_ros.vehicle.body import STEP_S, Vehicle, curvature_at
from acres_ros.vehicle.signals import Commands, Ranges, Senses, is_tilted, is_usable

_RUN_UP_M = 1.5  # The least speed of a cut holds so far before and after it.


class CombineDriverParams(NamedTuple):
    driver: DriverSettings
    settings: CombineDriverSettings
    vehicle: Vehicle
    combine: Combine
    wheel_deg_per_rad: float


class WorkRoute(NamedTuple):
    """A route, as this driver needs it."""

    path: Path
    profile_mps: Floats
    cuts_m: Floats  # Where each pass starts and ends, in turn
    unloads: bool


class CombineDriverState(Record):
    pacing: DriverState
    state: WorkState
    must_stop: bool  # For a full tank
    crawling_steps: int  # With the header down
    crab: Crab


def combine_driver_params(settings: HarvestSettings) -> CombineDriverParams:
    driver, own, combine = settings.driver.packed(), settings.harvest.driver.packed(), settings.harvest.combine.packed()
    return CombineDriverParams(driver, own, settings.vehicle.packed(), combine, settings.wheel_deg_per_rad)


def work_route(route: Route, settings: HarvestSettings) -> WorkRoute:
    limits_mps = route.limits_on_path()
    is_cutting = np.any(
        [route.is_cutting_at(route.path["s_m"] + on_m) for on_m in (-_RUN_UP_M, 0.0, _RUN_UP_M)], axis=0
    )
    floors_mps = np.where(is_cutting, np.minimum(settings.harvest.passes.least_speed_mps, limits_mps), 0.0)
    profile_mps = speed_profile(route.path, limits_mps, settings.driver, floors_mps)
    cuts_m = np.array(route.spans_of(*CUTTING), float).ravel()
    return WorkRoute(route.path, profile_mps, cuts_m, route.legs[-1].kind == LegKind.UNLOAD)


@compiled
def _cuts_within(cuts_m: Floats, from_m: float, to_m: float) -> bool:
    for index in range(0, len(cuts_m), 2):
        if cuts_m[index] <= to_m and from_m <= cuts_m[index + 1]:
            return True
    return False


@compiled
def drive_combine(
    params: CombineDriverParams, work: WorkRoute, driver: CombineDriverState, senses: Senses, request: Commands
) -> None:
    """One step."""
    report, weather, implement = senses.implement, senses.weather, request.implement
    settings = params.settings
    odometry = senses.odometry
    path = work.path
    place = driver.pacing.place
    state = driver.state
    if not is_usable(odometry):
        request.ulc.cmd = 0.0
        return
    arrived = pace_past_holds(params.driver, settings, path, work.profile_mps, driver.pacing, odometry, senses.ulc)
    direction, speed_mps = path[place.index].direction, abs(odometry.speed_mps)
    stopped, limit = speed_mps < params.driver.stopped_mps, 1.0 / params.vehicle.min_turn_radius_m
    settle_m = max(settings.settle_m, settings.settle_s * speed_mps)
    if is_tilted(odometry):
        is_on_row = direction > 0 and _cuts_within(work.cuts_m, place.s_m, place.s_m + params.vehicle.length_m)
        crab_rad = take_crab(settings, driver.crab, odometry, direction, params.vehicle.front_m * is_on_row)
        curvature = tracking_curvature(path, place, driver.crab.course, settle_m, settings.delay_s)
        curvature += settings.understeer_share * crab_rad / params.vehicle.wheelbase_m
    else:
        curvature = tracking_curvature(path, place, odometry, settle_m, settings.delay_s)
    curvature = min(max(curvature, -limit), limit)
    steered = curvature_at(params.vehicle, senses.steering.steering_wheel_angle, params.wheel_deg_per_rad)

    ahead_m = place.s_m + min(
        speed_mps * (params.combine.header_s + STEP_S / 2.0), to_stop_m(path, place) - settings.lift_m
    )
    goes_on = direction > 0 and to_stop_m(path, place) > settings.lift_m
    lowers = goes_on and _cuts_within(work.cuts_m, ahead_m - settings.early_m, ahead_m + settings.early_m)
    driver.must_stop |= lowers and report.tank_kg >= params.combine.tank_kg - settings.full_kg
    state.is_full, state.progress_m = driver.must_stop and stopped, place.s_m
    crawl_mps = settings.crawl_mps
    if to_stop_m(path, place) < settings.stroke_m:
        crawl_mps = max(settings.stroke_mps, settings.crawl_mps / (1.0 - driver.crab.slip) * is_tilted(odometry))
    is_crawling = report.header_down and 0.0 < speed_mps < crawl_mps
    driver.crawling_steps = driver.crawling_steps + 1 if is_crawling else 0
    implement.header_down = lowers and not state.is_full and driver.crawling_steps * STEP_S < settings.crawl_s
    implement.auger_on = arrived and work.unloads and report.tank_kg > 0.0
    implement.differential_locked = report.header_down and abs(path[place.index].curvature) < settings.lock_curvature
    state.is_done = arrived and not implement.auger_on

    is_ready = abs(curvature - steered) < settings.aligned_curvature and (report.header_down or not lowers)
    sighted_mps = math.sqrt(2.0 * params.driver.braking_mps2 * settings.sight_share * weather.visibility_m)
    is_waiting = stopped and request.ulc.cmd * direction <= 0.0 and not is_ready
    if speed_mps < settings.standing_mps and not arrived and to_stop_m(path, place) < settings.short_m:
        driver.pacing.speed_mps = max(driver.pacing.speed_mps, settings.nudge_mps)
    paced_mps = driver.pacing.speed_mps
    if lowers and speed_mps < settings.crawl_mps <= paced_mps:
        paced_mps = max(
            paced_mps, min(settings.start_mps, math.sqrt(params.driver.braking_mps2 * to_stop_m(path, place)))
        )
    wanted_mps = 0.0 if driver.must_stop or is_waiting else min(paced_mps, sighted_mps)
    if is_tilted(odometry) and report.header_down:  # The speed loop learns late that a climb has ended.
        wanted_mps = max(wanted_mps - settings.overspeed_gain * max(speed_mps - settings.fast_mps, 0.0), 0.0)
    if not (lowers or stopped):
        wanted_mps = slowed_mps(params.driver, settings, wanted_mps, abs(curvature - steered))
    fill_request(params.driver, params.vehicle, curvature, direction * wanted_mps, request)


class CompiledCombineDriver(NamedTuple):
    params: CombineDriverParams
    route: WorkRoute
    memory: CombineDriverState

    @compiled_method
    def wants_scan(self) -> bool:
        return False

    @compiled_method
    def step(self, senses: Senses, ranges_m: Ranges, request: Commands) -> None:
        drive_combine(self.params, self.route, self.memory, senses, request)


class CombineDriver(Driver):
    senses = ("steering", "ulc", "implement", "weather")
    works_implement = True
    gains = ("driver", "harvest.driver")
    settings: HarvestSettings

    def __init__(self, settings: HarvestSettings, ground: Ground) -> None:
        super().__init__(settings, ground)
        self._memories, self._params = rows(CombineDriverState, 1), combine_driver_params(settings)
        self.memory = self._memories[0]
        self.state = self.memory.state

    def follow(self, route: Route) -> None:
        crab, crawling_steps = copy_of(self.memory.crab), int(self.memory.crawling_steps)
        clear(self._memories)
        self.memory.crab, self.memory.crawling_steps = crab, crawling_steps
        self.compiled = CompiledCombineDriver(self._params, work_route(route, self.settings), self.memory)


CONTROLS = ("steering", "pedal", "gear", "header", "auger", "differential_lock")
TOP_MPS = 8.0  # Above the road's limit: keeping to it is the agent's job.


def take_controls(params: CombineDriverParams, action: Floats, request: Commands) -> None:
    """The pedal sets the speed, as on any hydrostat."""
    steering, pedal, gear, *switches = action.tolist()
    speed_mps = TOP_MPS * max(pedal, 0.0) * (-1.0 if gear < 0 else 1.0)
    fill_request(params.driver, params.vehicle, steering / params.vehicle.min_turn_radius_m, speed_mps, request)
    implement = request.implement
    implement.header_down, implement.auger_on, implement.differential_locked = (switch > 0 for switch in switches)


def controls_for(params: CombineDriverParams, request: Commands) -> Floats:
    """The action that gives these commands."""
    steering, speed = request.steering.cmd * params.vehicle.min_turn_radius_m, request.ulc.cmd / TOP_MPS
    implement = request.implement
    switches = (speed >= 0, implement.header_down, implement.auger_on, implement.differential_locked)
    return np.array([steering, abs(speed), *(1.0 if switch else -1.0 for switch in switches)])
