"""What the combine's wheels meet, by its mass and the soil's water. The simulator and the planner both use this."""

from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled
from acres_ros.core.records import Floats
from acres_ros.farm.settings import Soil
from acres_ros.farm.soil import GRAVITY_MPS2, Footing, Tyre, footing_at, slicked, soil_table, wetness_of, wheel_numeric
from acres_ros.farm.source import SoilZone
from acres_ros.geometry.tilt import Tilt
from acres_ros.tasks.harvest.settings import Combine, HarvestSettings
from acres_ros.vehicle.body import Chassis, Vehicle
from acres_ros.vehicle.stability import Balance, load_share

WATER_STEP = 0.005  # Between the rows of `CombineWheels.cone_indices_kpa`


class CombineWheels(NamedTuple):
    chassis: Chassis
    combine: Combine
    soil: Soil
    cone_indices_kpa: Floats  # By soil water and by `surface_index`
    covers: Floats
    slicknesses: Floats  # By soil water


def combine_wheels(settings: HarvestSettings, zones: list[SoilZone]) -> CombineWheels:
    soil = settings.soil
    waters = np.arange(round(soil.water[-1] / WATER_STEP) + 1) * WATER_STEP
    tables = [soil_table(zones, water, soil) for water in waters]
    return CombineWheels(
        settings.chassis.packed(),
        settings.harvest.combine.packed(),
        soil.packed(),
        np.array([cone_indices_kpa for cone_indices_kpa, _ in tables]),
        tables[0][1],
        np.array([soil.wet_slickness * wetness_of(water, soil) for water in waters]),
    )


def water_level(wheels: CombineWheels, water: float) -> int:
    return min(round(water / WATER_STEP), len(wheels.cone_indices_kpa) - 1)


@compiled
def wheel_footing(wheels: CombineWheels, is_front: bool, mass_kg: float, level: int, surface: int) -> Footing:
    chassis, combine = wheels.chassis, wheels.combine
    tyre = Tyre(combine.rear_tyre_width_m, combine.rear_tyre_diameter_m, chassis.tyre_deflection)
    if is_front:
        tyre = Tyre(chassis.tyre_width_m, chassis.tyre_diameter_m, chassis.tyre_deflection)
    load_kn = mass_kg * GRAVITY_MPS2 / 2e3 * (combine.front_share if is_front else 1.0 - combine.front_share)
    numeric = wheel_numeric(tyre, load_kn, wheels.cone_indices_kpa[level, surface])
    return footing_at(wheels.soil, tyre.diameter_m, numeric, wheels.covers[surface])


@compiled
def balance_of(vehicle: Vehicle, combine: Combine, tank_kg: float) -> Balance:
    return Balance(combine.front_share, vehicle.cg_height_m + combine.full_cg_rise_m * tank_kg / combine.tank_kg)


@compiled
def combine_footing(
    wheels: CombineWheels,
    vehicle: Vehicle,
    tank_kg: float,
    level: int,
    surfaces: tuple[int, int, int, int],
    tilt: Tilt,
    is_locked: bool,
) -> tuple[Footing, float]:
    """With the grip of all four wheels. With an open differential, the worse front wheel sets what both pull."""
    balance, mass_kg = balance_of(vehicle, wheels.combine, tank_kg), wheels.chassis.mass_kg + tank_kg
    grip = side_grip = resistance = slip_resistance = softness = rut_m = 0.0
    own = Footing(0.0, 0.0, 0.0, 0.0, 0.0)
    for wheel in range(4):
        share = usual = (balance.front_share if wheel < 2 else 1.0 - balance.front_share) / 2.0
        as_if_kg = mass_kg
        if tilt.up < 1.0:
            share = load_share(vehicle, balance, tilt, wheel)
            as_if_kg = mass_kg * tilt.up * share / usual
        # On level ground, an axle's wheels on the same surface fare alike.
        if wheel % 2 == 0 or tilt.up < 1.0 or surfaces[wheel] != surfaces[wheel - 1]:
            own = wheel_footing(wheels, wheel < 2, as_if_kg, level, surfaces[wheel])
            own = slicked(own, wheels.slicknesses[level], tilt)
        side_grip += share * own.grip
        resistance += share * own.soil_resistance
        softness += share * own.softness
        rut_m = max(rut_m, own.rut_m)
        if wheel < 2:
            slip_resistance += share * own.slip_resistance
            both = 2.0 * share * own.grip
            grip = both if wheel == 0 else (grip + both) / 2.0 if is_locked else min(grip, both)
    return Footing(grip, resistance, slip_resistance, softness, rut_m), side_grip
