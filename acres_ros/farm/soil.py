"""What a tyre meets on each kind of ground, after Brixius (1987)."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled
from acres_ros.core.records import Floats, Record, Rows, rows
from acres_ros.farm.ground import CLASSES, Ground, GroundClass, surface_index
from acres_ros.farm.settings import Soil
from acres_ros.farm.source import SoilZone
from acres_ros.geometry.tilt import Tilt
from acres_ros.vehicle.body import Chassis

GRAVITY_MPS2 = 9.81
FLEX_RESISTANCE = 0.04  # The part of motion resistance, and of traction, that is the tyre's own
MOST_GRIP = 0.88
_SLIP_RATE = 7.5
_IN_FIELD = np.isin(np.arange(CLASSES), (GroundClass.EDGE_BAND, GroundClass.CROP, GroundClass.HARVEST))


class Surface(Record):
    """Forces are shares of the wheel's load."""

    grip: float  # The gross traction that slip can add
    soil_resistance: float  # With no slip
    slip_resistance: float  # More, for each unit of slip
    softness: float  # 1 on rigid ground
    rut_m: float
    numeric: float  # Brixius's, from which all those follow for another load
    cover: float
    slickness: float


class Footing(NamedTuple):
    """The first fields of `Surface`, of one wheel or of the vehicle."""

    grip: float
    soil_resistance: float
    slip_resistance: float
    softness: float
    rut_m: float


class Tyre(NamedTuple):
    width_m: float
    diameter_m: float
    deflection: float


def wetness_of(water: float, soil: Soil) -> float:
    """From 0 on the driest soil of its table to 1 on the wettest."""
    return float(np.interp(water, [soil.water[0], soil.water[-1]], [0.0, 1.0]))


def zone_strengths(zones: list[SoilZone], water: float, soil: Soil) -> Floats:
    """As shares of the farm's own soil's, which comes first."""
    wetness = np.float64(wetness_of(water, soil))
    return np.array([1.0] + [zone.dry_strength ** (1 - wetness) * zone.wet_strength**wetness for zone in zones])


def soil_table(zones: list[SoilZone], water: float, soil: Soil) -> tuple[Floats, Floats]:
    """The cone index in kPa and the plant cover's resistance, for each ground class in each soil zone."""
    strengths = zone_strengths(zones, water, soil)
    untilled_kpa = np.exp(np.interp(water, soil.water, np.log(soil.cone_index_kpa)))
    cone_index_kpa = untilled_kpa * np.outer(strengths, np.where(_IN_FIELD, soil.tilled_strength, 1.0)).ravel()
    cover = np.where(_IN_FIELD, soil.cover_resistance.field, soil.cover_resistance.verge)
    cover[GroundClass.LANE] = soil.cover_resistance.lane
    return cone_index_kpa, np.tile(cover, len(strengths))


@compiled
def wheel_numeric(tyre: Tyre, load_kn: float, cone_index_kpa: float) -> float:
    shape = (1 + 5 * tyre.deflection) / (1 + 3 * tyre.width_m / tyre.diameter_m)
    return cone_index_kpa * tyre.width_m * tyre.diameter_m / load_kn * shape


@compiled
def footing_at(soil: Soil, diameter_m: float, numeric: float, cover: float) -> Footing:
    return Footing(
        MOST_GRIP * (1 - math.exp(-0.1 * numeric)),
        1 / numeric + cover,
        0.5 / math.sqrt(numeric),
        1 + soil.soft_wheel_numeric / numeric,
        soil.rut_share * diameter_m * min(soil.sinkage_factor / numeric, soil.max_sinkage),
    )


@compiled
def slicked(footing: Footing, slickness: float, tilt: Tilt) -> Footing:
    """On a wet slope the top layer shears before the soil under it would. The tyre then also slips more sideways."""
    if tilt.up == 1.0:
        return footing
    grip = min(footing.grip, 1.0 / (1.0 / MOST_GRIP + slickness * math.hypot(tilt.ahead, tilt.left) / tilt.up))
    softness = footing.softness * footing.grip / grip
    return Footing(grip, footing.soil_resistance, footing.slip_resistance, softness, footing.rut_m)


@compiled
def grip_along(grip: float, side_grip: float, tilt: Tilt) -> float:
    """What is left for driving and braking, while tyres with so much grip hold the side slope."""
    if tilt.left == 0.0:
        return grip
    return grip * math.sqrt(max(1.0 - (tilt.left / (tilt.up * side_grip)) ** 2, 0.01))


def surfaces(zones: list[SoilZone], water: float, chassis: Chassis, soil: Soil) -> Rows[Surface]:
    """For a vehicle whose four wheels share its weight, at one level of soil water."""
    tyre = Tyre(chassis.tyre_width_m, chassis.tyre_diameter_m, chassis.tyre_deflection)
    load_kn, (cone_indices_kpa, covers) = chassis.mass_kg * GRAVITY_MPS2 / 4e3, soil_table(zones, water, soil)
    numerics, packed = [wheel_numeric(tyre, load_kn, each) for each in cone_indices_kpa], soil.packed()
    table = [footing_at(packed, tyre.diameter_m, *each) for each in zip(numerics, covers, strict=True)]
    columns = dict(zip(Footing._fields, np.transpose(table), strict=True))
    slickness = soil.wet_slickness * wetness_of(water, soil)
    return rows(Surface, len(table), numeric=numerics, cover=covers, slickness=slickness, **columns)


@compiled
def surface_at(ground: Ground, table: Rows[Surface], x_m: float, y_m: float) -> Surface:
    return table[surface_index(ground, x_m, y_m)]


@compiled
def traction(grip: float, demand: float, max_slip: float) -> tuple[float, float]:
    """The gross traction that the wheels give for a demanded one, both over the load, and the slip that it takes."""
    if demand <= FLEX_RESISTANCE:
        return demand, 0.0
    unused = 1.0 - (demand - FLEX_RESISTANCE) / grip
    slip = -math.log(unused) / _SLIP_RATE if unused > 0.0 else math.inf
    if slip <= max_slip:
        return demand, slip
    return grip * (1.0 - math.exp(-_SLIP_RATE * max_slip)) + FLEX_RESISTANCE, max_slip
