"""The combine: a driven front axle whose load follows the tank, the header, the auger, and what they do to the crop."""

import math
from typing import NamedTuple

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.records import Floats, Record, Rows
from acres_ros.farm.ground import Ground, GroundClass, class_at, surface_index
from acres_ros.farm.soil import Footing
from acres_ros.farm.terrain import is_hilly
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.poses import Pose
from acres_ros.geometry.tilt import LEVEL, Tilt
from acres_ros.sim.dynamics import (
    NO_FOOTING,
    NOT_LOOKED_UP,
    Burden,
    SimParams,
    Under,
    axle_of,
    begin_step,
    conclude_step,
    substep,
    surfaces_under,
    tilt_under,
)
from acres_ros.sim.marks import Patch, crush
from acres_ros.sim.slopes import Stance
from acres_ros.sim.state import SUBSTEPS, Plant
from acres_ros.tasks.harvest.carts.hopper import Hopper, pour
from acres_ros.tasks.harvest.carts.settings import Cart
from acres_ros.tasks.harvest.fields.crop import Crop, cut, flatten, rut
from acres_ros.tasks.harvest.settings import Combine, CropSettings, WeatherSettings
from acres_ros.tasks.harvest.signals import HarvestTruth, cutter_bar
from acres_ros.tasks.harvest.weather import Climate, weather_at
from acres_ros.tasks.harvest.wheels import WATER_STEP, CombineWheels, combine_footing, wheel_footing
from acres_ros.vehicle.body import STEP_S, body_box, wheel_position
from acres_ros.vehicle.signals import Commands, ImplementCmd, ImplementReport, Weather

_SKID_M = 0.25  # Of a lowered header behind its cutter bar: this flattens other people's crop


class CombineState(Record):
    truth: HarvestTruth
    report: ImplementReport
    weather: Weather
    header_steps: int  # For which the header has been on its way
    flow_kg_per_s: float


class HarvestParams(NamedTuple):
    """What a job's simulation has beyond its `SimParams`."""

    combine: Combine
    wheels: CombineWheels
    crop: Crop
    crop_settings: CropSettings
    yields: Floats  # For each field: kg/m2, two phases of its patches, its area, and how much of that is cut
    pit: Pose
    pit_m: float
    is_chased: bool  # The grain is taken as it comes, by a cart that is not simulated.
    weather: WeatherSettings
    climate: Climate
    rut_m: float  # A deeper rut counts,
    wet_water: float  # on wetter soil
    cart: Cart
    hoppers: Rows[Hopper]  # Of the job's carts


@compiled_apart
def _footing(
    params: SimParams, land: HarvestParams, machine: CombineState, surfaces: Under, tilt: Tilt
) -> tuple[Footing, Stance]:
    level = int(machine.weather.soil_water / WATER_STEP + 0.5)
    footing, side_grip = combine_footing(
        land.wheels, params.vehicle, machine.truth.tank_kg, level, surfaces, tilt, machine.report.differential_locked
    )
    return footing, Stance(tilt, side_grip if is_hilly(params.ground.terrain) else footing.grip)


@compiled
def leave_rut(ground: Ground, land: HarvestParams, tread: Box, depth_m: float, moved_m: float) -> float:
    """The area that a wheel on wet soil adds. Outside the job's fields a second pass counts again."""
    if depth_m <= land.rut_m:
        return 0.0
    if class_at(ground, tread.x_m, tread.y_m) != GroundClass.HARVEST:
        return moved_m * (2.0 * tread.half_width_m)
    return rut(land.crop, Box(tread.x_m, tread.y_m, tread.cos_yaw, tread.sin_yaw, moved_m, tread.half_width_m))


@compiled
def _leave_ruts(
    params: SimParams, land: HarvestParams, machine: CombineState, mass_kg: float, at: Box, moved_m: float
) -> None:
    """Of the front wheels, in which the rear ones run."""
    level, width_m = int(machine.weather.soil_water / WATER_STEP + 0.5), params.chassis.tyre_width_m
    for wheel in range(2 if moved_m > 0.0 and machine.weather.soil_water > land.wet_water else 0):
        x_m, y_m = wheel_position(params.vehicle, wheel, at.x_m, at.y_m, at.cos_yaw, at.sin_yaw)
        depth_m = wheel_footing(land.wheels, True, mass_kg, level, surface_index(params.ground, x_m, y_m)).rut_m
        tread = Box(x_m, y_m, at.cos_yaw, at.sin_yaw, 0.0, width_m / 2.0)
        machine.truth.rut_m2 += leave_rut(params.ground, land, tread, depth_m, moved_m)


@compiled
def _thresh(land: HarvestParams, machine: CombineState, before: Box, bar: Box) -> None:
    truth, patches, grain_kg = machine.truth, land.crop_settings, 0.0
    for field in range(len(land.yields)):
        once_m2, twice_m2 = cut(land.crop, field, before, bar)
        if once_m2 > 0.0:
            east, north = math.tau * bar.x_m / patches.patch_m, math.tau * bar.y_m / patches.patch_m
            patch = math.sin(east + land.yields[field, 1]) * math.sin(north + land.yields[field, 2])
            grain_kg += once_m2 * land.yields[field, 0] * (1.0 + patches.patch_spread * patch)
        land.yields[field, 4] += once_m2
        coverage = land.yields[field, 4] / land.yields[field, 3]
        truth.worst_coverage = min(truth.worst_coverage, coverage) if field else coverage
        truth.cut_m2 += once_m2
        truth.twice_m2 += twice_m2
    kept_kg = 0.0 if land.is_chased else min(grain_kg, land.combine.tank_kg - truth.tank_kg)
    truth.cut_kg += grain_kg
    truth.tank_kg += kept_kg
    truth.unloaded_kg += grain_kg if land.is_chased else 0.0
    truth.lost_kg += 0.0 if land.is_chased else grain_kg - kept_kg
    machine.flow_kg_per_s = grain_kg / STEP_S


@compiled
def is_over_pit(land: HarvestParams, x_m: float, y_m: float, speed_mps: float, standstill_mps: float) -> bool:
    return math.hypot(x_m - land.pit.x_m, y_m - land.pit.y_m) <= land.pit_m and abs(speed_mps) < 2.0 * standstill_mps


@compiled
def _unload(land: HarvestParams, machine: CombineState, plant: Plant, standstill_mps: float) -> None:
    truth, at = machine.truth, plant.truth
    grain_kg = min(land.combine.unload_kg_per_s * STEP_S, truth.tank_kg)
    truth.tank_kg -= grain_kg
    if is_over_pit(land, at.x_m, at.y_m, at.speed_mps, standstill_mps):
        truth.unloaded_kg += grain_kg
    else:
        taken_kg = pour(land.cart, land.hoppers, Pose(at.x_m, at.y_m, at.yaw_rad), grain_kg)
        truth.unloaded_kg += taken_kg
        truth.lost_kg += grain_kg - taken_kg


@compiled
def sense_weather(land: HarvestParams, plant: Plant, weather: Weather) -> None:
    most_water = (len(land.wheels.cone_indices_kpa) - 1) * WATER_STEP
    weather_at(land.weather, land.climate, most_water, plant.step * STEP_S, weather)


@compiled
def sense_combine(land: HarvestParams, plant: Plant, machine: CombineState) -> None:
    sense_weather(land, plant, machine.weather)
    machine.truth.grain_moisture_pct = machine.weather.grain_moisture_pct
    machine.report.header_down, machine.report.tank_kg = machine.truth.header_down, machine.truth.tank_kg


@compiled
def take_implement(combine: Combine, machine: CombineState, implement: ImplementCmd) -> None:
    truth, report = machine.truth, machine.report
    machine.header_steps = machine.header_steps + 1 if implement.header_down != truth.header_down else 0
    if machine.header_steps * STEP_S > combine.header_s + STEP_S / 2.0:
        truth.header_down, machine.header_steps = implement.header_down, 0
    report.auger_on, report.differential_locked = implement.auger_on, implement.differential_locked


@compiled
def work_crop(
    params: SimParams,
    land: HarvestParams,
    marks: Rows[Patch],
    plant: Plant,
    machine: CombineState,
    before: Box,
    from_m: float,
) -> None:
    """Cuts, crushes, leaves ruts and unloads, for a step that began with this cutter bar and this odometer."""
    truth, at = machine.truth, plant.truth
    mass_kg = params.chassis.mass_kg + truth.tank_kg
    bar, machine.flow_kg_per_s = cutter_bar(params.vehicle, at.x_m, at.y_m, at.yaw_rad), 0.0
    if truth.header_down:
        _thresh(land, machine, before, bar)
        crush(params.ground, marks, plant, Box(bar.x_m, bar.y_m, bar.cos_yaw, bar.sin_yaw, _SKID_M, bar.half_width_m))
    if at.distance_m > from_m:
        truth.crushed_m2 += flatten(land.crop, body_box(params.vehicle, at.x_m, at.y_m, at.yaw_rad))
    axle = Box(at.x_m, at.y_m, bar.cos_yaw, bar.sin_yaw, 0.0, 0.0)
    _leave_ruts(params, land, machine, mass_kg, axle, at.distance_m - from_m)
    if machine.report.auger_on:
        _unload(land, machine, plant, params.kit.standstill_mps)


@compiled_apart
def step_combine(
    params: SimParams, land: HarvestParams, marks: Rows[Patch], plant: Plant, machine: CombineState, commands: Commands
) -> None:
    """One control step."""
    combine, truth, at, implement = land.combine, machine.truth, plant.truth, commands.implement
    take_implement(combine, machine, implement)
    work_w = (
        truth.header_down * combine.thresher_w
        + combine.thresh_j_per_kg * machine.flow_kg_per_s
        + implement.auger_on * combine.auger_w
    )
    turn_share = combine.locked_turn_share if implement.differential_locked else 1.0
    burden = Burden(params.chassis.mass_kg + truth.tank_kg, work_w, turn_share)
    bar, from_m = cutter_bar(params.vehicle, at.x_m, at.y_m, at.yaw_rad), at.distance_m
    direction = begin_step(params, plant, commands)
    footing, stance, under = NO_FOOTING, Stance(LEVEL, 0.0), NOT_LOOKED_UP
    for _ in range(SUBSTEPS):
        axle = axle_of(plant)
        before, under = under, surfaces_under(params, axle)
        if under != before or is_hilly(params.ground.terrain):
            footing, stance = _footing(params, land, machine, under, tilt_under(params, axle))
        substep(params, burden, footing, stance, plant, commands, direction, axle)
    work_crop(params, land, marks, plant, machine, bar, from_m)
    conclude_step(params, marks, plant, commands)
    sense_combine(land, plant, machine)
