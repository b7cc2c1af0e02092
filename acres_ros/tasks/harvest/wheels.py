"""What the combine's wheels meet, by its mass and the soil's water. The simulator and the planner both use this."""

from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled
from acres_ros.core.records import Floats
from acres_ros.farm.settings import Soil
from acres_ros.farm.soil import GRAVITY_MPS2, Footing, Tyre, footing_of, soil_table
from acres_ros.farm.source import SoilZone
from acres_ros.tasks.harvest.settings import Combine, HarvestSettings
from acres_ros.vehicle.body import Chassis

WATER_STEP = 0.005  # Between the rows of `CombineWheels.cone_indices_kpa`


class CombineWheels(NamedTuple):
    chassis: Chassis
    combine: Combine
    soil: Soil
    cone_indices_kpa: Floats  # By soil water and by `surface_index`
    covers: Floats


def combine_wheels(settings: HarvestSettings, zones: list[SoilZone]) -> CombineWheels:
    soil = settings.soil
    tables = [
        soil_table(zones, water, soil) for water in np.arange(round(soil.water[-1] / WATER_STEP) + 1) * WATER_STEP
    ]
    cone_indices_kpa, covers = np.array([cone_indices_kpa for cone_indices_kpa, _ in tables]), tables[0][1]
    return CombineWheels(
        settings.chassis.packed(), settings.harvest.combine.packed(), soil.packed(), cone_indices_kpa, covers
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
    return footing_of(wheels.soil, tyre, load_kn, wheels.cone_indices_kpa[level, surface], wheels.covers[surface])
