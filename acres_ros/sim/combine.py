"""The combine: a driven front axle whose load follows the tank, the header, the auger, and what they do to the crop."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.records import Floats, Record, Rows
from acres_ros.farm.crop import Crop, cut, flatten, rut
from acres_ros.farm.ground import GroundClass, class_at, surface_index
from acres_ros.farm.source import SoilZone
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.poses import Pose
from acres_ros.sim.dynamics import Burden, World, begin_step, conclude_step, substep
from acres_ros.sim.marks import Patch, crush
from acres_ros.sim.settings import CropSettings, Soil, WeatherSettings
from acres_ros.sim.soil import GRAVITY_MPS2, Footing, Tyre, footing_of, soil_table
from acres_ros.sim.state import SUBSTEPS, Plant
from acres_ros.sim.weather import Climate, weather_at
from acres_ros.vehicle.body import STEP_S, body_box, wheel_position
from acres_ros.vehicle.combine import Combine, CombineCmd, CombineReport, Weather, cutter_bar
from acres_ros.vehicle.signals import Commands

WATER_STEP = 0.005  # Between the rows of `Land.cone_indices_kpa`
_SKID_M = 0.25  # Of a lowered header behind its cutter bar: this flattens other people's crop


class Yield(Record):
    """The fields of acres_msgs/HarvestTruth, which describes them."""

    header_down: bool
    tank_kg: float
    cut_kg: float
    unloaded_kg: float
    lost_kg: float
    cut_m2: float
    twice_m2: float
    crushed_m2: float
    rut_m2: float
    worst_coverage: float
    grain_moisture_pct: float


class Machine(Record):
    truth: Yield
    report: CombineReport
    weather: Weather
    header_steps: int  # For which the header has been on its way
    flow_kg_per_s: float


class Land(NamedTuple):
    """What a job's simulation has beyond its `World`."""

    combine: Combine
    soil: Soil
    cone_indices_kpa: Floats  # By soil water and by `surface_index`
    covers: Floats
    crop: Crop
    crop_settings: CropSettings
    yields: Floats  # For each field: kg/m2, two phases of its patches, its area, and how much of that is cut
    pit: Pose
    pit_m: float
    is_chased: bool  # A cart takes the grain as it comes.
    weather: WeatherSettings
    climate: Climate
    rut_m: float  # A deeper rut counts,
    wet_water: float  # on wetter soil


def soil_tables(zones: list[SoilZone], soil: Soil) -> tuple[Floats, Floats]:
    tables = [
        soil_table(zones, water, soil) for water in np.arange(round(soil.water[-1] / WATER_STEP) + 1) * WATER_STEP
    ]
    return np.array([cone_indices_kpa for cone_indices_kpa, _ in tables]), tables[0][1]


@compiled
def wheel_footing(world: World, land: Land, is_front: bool, mass_kg: float, level: int, surface: int) -> Footing:
    chassis, combine = world.chassis, land.combine
    tyre = Tyre(combine.rear_tyre_width_m, combine.rear_tyre_diameter_m, chassis.tyre_deflection)
    if is_front:
        tyre = Tyre(chassis.tyre_width_m, chassis.tyre_diameter_m, chassis.tyre_deflection)
    load_kn = mass_kg * GRAVITY_MPS2 / 2e3 * (combine.front_share if is_front else 1.0 - combine.front_share)
    return footing_of(land.soil, tyre, load_kn, land.cone_indices_kpa[level, surface], land.covers[surface])


@compiled_apart
def _footing(world: World, land: Land, machine: Machine, mass_kg: float, at: Box) -> Footing:
    """With an open differential, the front wheel with less grip sets what both can pull."""
    level, front = int(machine.weather.soil_water / WATER_STEP + 0.5), land.combine.front_share
    grip = resistance = slip_resistance = softness = rut_m = 0.0
    for wheel in range(4):
        x_m, y_m = wheel_position(world.vehicle, wheel, at.x_m, at.y_m, at.cos_yaw, at.sin_yaw)
        own = wheel_footing(world, land, wheel < 2, mass_kg, level, surface_index(world.ground, x_m, y_m))
        share = (front if wheel < 2 else 1.0 - front) / 2.0
        resistance += share * own.soil_resistance
        softness += share * own.softness
        rut_m = max(rut_m, own.rut_m)
        if wheel < 2:
            slip_resistance += share * own.slip_resistance
            both = (
                (grip + front * own.grip) / 2.0 if machine.report.differential_locked else min(grip, front * own.grip)
            )
            grip = both if wheel else front * own.grip
    return Footing(grip, resistance, slip_resistance, softness, rut_m)


@compiled
def _leave_ruts(world: World, land: Land, machine: Machine, mass_kg: float, at: Box, moved_m: float) -> None:
    """Of the front wheels, in which the rear ones run. Outside the job's fields a second pass counts again."""
    level, width_m = int(machine.weather.soil_water / WATER_STEP + 0.5), world.chassis.tyre_width_m
    for wheel in range(2 if moved_m > 0.0 and machine.weather.soil_water > land.wet_water else 0):
        x_m, y_m = wheel_position(world.vehicle, wheel, at.x_m, at.y_m, at.cos_yaw, at.sin_yaw)
        if wheel_footing(world, land, True, mass_kg, level, surface_index(world.ground, x_m, y_m)).rut_m > land.rut_m:
            if class_at(world.ground, x_m, y_m) == GroundClass.HARVEST:
                machine.truth.rut_m2 += rut(land.crop, Box(x_m, y_m, at.cos_yaw, at.sin_yaw, moved_m, width_m / 2.0))
            else:
                machine.truth.rut_m2 += moved_m * width_m


@compiled
def _thresh(land: Land, machine: Machine, before: Box, bar: Box) -> None:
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
def _unload(land: Land, machine: Machine, plant: Plant, standstill_mps: float) -> None:
    truth, at = machine.truth, plant.truth
    grain_kg = min(land.combine.unload_kg_per_s * STEP_S, truth.tank_kg)
    truth.tank_kg -= grain_kg
    if (
        math.hypot(at.x_m - land.pit.x_m, at.y_m - land.pit.y_m) <= land.pit_m
        and abs(at.speed_mps) < 2.0 * standstill_mps
    ):
        truth.unloaded_kg += grain_kg
    else:
        truth.lost_kg += grain_kg


@compiled
def sense_combine(land: Land, plant: Plant, machine: Machine) -> None:
    most_water = (len(land.cone_indices_kpa) - 1) * WATER_STEP
    weather_at(land.weather, land.climate, most_water, plant.step * STEP_S, machine.weather)
    machine.truth.grain_moisture_pct = machine.weather.grain_moisture_pct
    machine.report.header_down, machine.report.tank_kg = machine.truth.header_down, machine.truth.tank_kg


@compiled_apart
def step_combine(
    world: World, land: Land, marks: Rows[Patch], plant: Plant, machine: Machine, commands: Commands, tools: CombineCmd
) -> None:
    """One control step."""
    combine, truth, at, report = land.combine, machine.truth, plant.truth, machine.report
    machine.header_steps = machine.header_steps + 1 if tools.header_down != truth.header_down else 0
    if machine.header_steps * STEP_S > combine.header_s + STEP_S / 2.0:
        truth.header_down, machine.header_steps = tools.header_down, 0
    report.auger_on, report.differential_locked = tools.auger_on, tools.differential_locked
    work_w = (
        truth.header_down * combine.thresher_w
        + combine.thresh_j_per_kg * machine.flow_kg_per_s
        + tools.auger_on * combine.auger_w
    )
    burden = Burden(
        world.chassis.mass_kg + truth.tank_kg, work_w, combine.locked_turn_share if tools.differential_locked else 1.0
    )
    before = cutter_bar(world.vehicle, at.x_m, at.y_m, at.yaw_rad)
    from_m = at.distance_m
    direction = begin_step(world, plant, commands)
    for _ in range(SUBSTEPS):
        axle = Box(at.x_m, at.y_m, math.cos(at.yaw_rad), math.sin(at.yaw_rad), 0.0, 0.0)
        substep(
            world,
            burden,
            _footing(world, land, machine, burden.mass_kg, axle),
            plant,
            commands,
            direction,
            axle.cos_yaw,
            axle.sin_yaw,
        )
    bar, machine.flow_kg_per_s = cutter_bar(world.vehicle, at.x_m, at.y_m, at.yaw_rad), 0.0
    if truth.header_down:
        _thresh(land, machine, before, bar)
        crush(world.ground, marks, plant, Box(bar.x_m, bar.y_m, bar.cos_yaw, bar.sin_yaw, _SKID_M, bar.half_width_m))
    if at.distance_m > from_m:
        truth.crushed_m2 += flatten(land.crop, body_box(world.vehicle, at.x_m, at.y_m, at.yaw_rad))
    _leave_ruts(
        world,
        land,
        machine,
        burden.mass_kg,
        Box(at.x_m, at.y_m, bar.cos_yaw, bar.sin_yaw, 0.0, 0.0),
        at.distance_m - from_m,
    )
    if tools.auger_on:
        _unload(land, machine, plant, world.kit.standstill_mps)
    conclude_step(world, marks, plant, commands)
    sense_combine(land, plant, machine)
