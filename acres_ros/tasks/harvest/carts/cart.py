"""A tractor with four driven wheels, and the one-axle cart that it pulls: their load on the soil and on the crop."""

from typing import NamedTuple

from acres_ros.core.compiled import compiled, compiled_apart
from acres_ros.core.records import Rows
from acres_ros.farm.ground import obstacle_distance_m, surface_index
from acres_ros.farm.soil import GRAVITY_MPS2, Footing, Tyre, footing_at, slicked, wheel_numeric
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.poses import Pose
from acres_ros.geometry.tilt import Tilt
from acres_ros.sim.dynamics import Burden, SimParams, axle_of, begin_step, conclude_step, substep, tilt_under
from acres_ros.sim.marks import Patch, crush
from acres_ros.sim.slopes import Stance
from acres_ros.sim.state import SUBSTEPS, Plant
from acres_ros.tasks.harvest.carts.hopper import Hopper
from acres_ros.tasks.harvest.combine import HarvestParams, is_over_pit, leave_rut
from acres_ros.tasks.harvest.fields.crop import flatten
from acres_ros.tasks.harvest.wheels import WATER_STEP
from acres_ros.vehicle.body import STEP_S, body_box, wheel_position
from acres_ros.vehicle.outline import Outline, cart_box, towed_yaw_rad
from acres_ros.vehicle.signals import Commands

_WHEELS = 6  # The tractor's have the numbers of `wheel_position`, and the cart's follow.


class CartParams(NamedTuple):
    sim: SimParams  # The tractor's
    land: HarvestParams
    outline: Outline
    track_m: float  # Of the cart


class Wheel(NamedTuple):
    tread: Box  # Of no length
    mass_kg: float
    footing: Footing


@compiled
def box_of_cart(outline: Outline, plant: Plant) -> Box:
    return cart_box(outline, Pose(plant.truth.x_m, plant.truth.y_m, plant.truth.yaw_rad), plant.cart_yaw_rad)


@compiled_apart
def _wheel(params: CartParams, plant: Plant, load_kg: float, water: float, wheel: int) -> Wheel:
    sim, cart, wheels = params.sim, params.land.cart, params.land.wheels
    towed_kg, deflection = cart.mass_kg + load_kg, sim.chassis.tyre_deflection
    if wheel < 4:
        at, tyre = axle_of(plant), Tyre(sim.chassis.tyre_width_m, sim.chassis.tyre_diameter_m, deflection)
        x_m, y_m = wheel_position(sim.vehicle, wheel, at.x_m, at.y_m, at.cos_yaw, at.sin_yaw)
        mass_kg = sim.chassis.mass_kg / 4.0 + cart.hitch_share * towed_kg / 2.0 * (wheel < 2)
    else:
        at, tyre = box_of_cart(params.outline, plant), Tyre(cart.tyre_width_m, cart.tyre_diameter_m, deflection)
        left_m, mass_kg = params.track_m * (0.5 - wheel % 2), (1.0 - cart.hitch_share) * towed_kg / 2.0
        x_m, y_m = at.x_m - left_m * at.sin_yaw, at.y_m + left_m * at.cos_yaw
    surface = surface_index(sim.ground, x_m, y_m)
    cone_index_kpa = wheels.cone_indices_kpa[int(water / WATER_STEP + 0.5), surface]
    numeric = wheel_numeric(tyre, mass_kg * GRAVITY_MPS2 / 1e3, cone_index_kpa)
    footing = footing_at(wheels.soil, tyre.diameter_m, numeric, wheels.covers[surface])
    return Wheel(Box(x_m, y_m, at.cos_yaw, at.sin_yaw, 0.0, tyre.width_m / 2.0), mass_kg, footing)


@compiled
def _footing(params: CartParams, plant: Plant, load_kg: float, water: float, tilt: Tilt) -> tuple[Footing, float]:
    """As shares of the whole weight, with the grip of all wheels. Only the tractor's pull."""
    whole_kg = params.sim.chassis.mass_kg + params.land.cart.mass_kg + load_kg
    grip = side_grip = resistance = slip_resistance = softness = rut_m = 0.0
    for number in range(_WHEELS):
        wheel = _wheel(params, plant, load_kg, water, number)
        own = slicked(wheel.footing, params.land.wheels.slicknesses[int(water / WATER_STEP + 0.5)], tilt)
        share, is_driven = wheel.mass_kg / whole_kg, number < 4
        grip += share * own.grip * is_driven
        slip_resistance += share * own.slip_resistance * is_driven
        side_grip += share * own.grip
        resistance += share * own.soil_resistance
        softness += share * own.softness
        rut_m = max(rut_m, own.rut_m)
    return Footing(grip, resistance, slip_resistance, softness, rut_m), side_grip


@compiled
def place_hopper(params: CartParams, plant: Plant, hopper: Hopper) -> None:
    box, truth = box_of_cart(params.outline, plant), plant.truth
    hopper.x_m, hopper.y_m, hopper.truth.cart_yaw_rad = box.x_m, box.y_m, plant.cart_yaw_rad
    truth.obstacle_distance_m = obstacle_distance_m(params.sim.ground, box, truth.obstacle_distance_m)


@compiled
def _press(params: CartParams, marks: Rows[Patch], plant: Plant, hopper: Hopper, water: float, moved_m: float) -> None:
    """The tractor's front wheels run where its rear ones do."""
    truth, at, cart, sim = hopper.truth, plant.truth, box_of_cart(params.outline, plant), params.sim
    crush(sim.ground, marks, plant, cart)
    truth.crushed_m2 += flatten(params.land.crop, body_box(sim.vehicle, at.x_m, at.y_m, at.yaw_rad))
    truth.crushed_m2 += flatten(params.land.crop, cart)
    for number in (0, 1, 4, 5):
        if water > params.land.wet_water:
            wheel = _wheel(params, plant, truth.load_kg, water, number)
            truth.rut_m2 += leave_rut(sim.ground, params.land, wheel.tread, wheel.footing.rut_m, moved_m)


@compiled_apart
def step_cart(
    params: CartParams, marks: Rows[Patch], plant: Plant, hopper: Hopper, water: float, commands: Commands
) -> None:
    """One control step. The footing is taken once for it."""
    sim, truth, at, auger_on = params.sim, hopper.truth, plant.truth, commands.implement.auger_on
    burden = Burden(
        sim.chassis.mass_kg + params.land.cart.mass_kg + truth.load_kg, auger_on * params.land.combine.auger_w, 1.0
    )
    footing, side_grip = _footing(params, plant, truth.load_kg, water, tilt_under(sim, axle_of(plant)))
    direction, from_m = begin_step(sim, plant, commands), at.distance_m
    for _ in range(SUBSTEPS):
        axle, before = axle_of(plant), Pose(at.x_m, at.y_m, at.yaw_rad)
        substep(sim, burden, footing, Stance(tilt_under(sim, axle), side_grip), plant, commands, direction, axle)
        plant.cart_yaw_rad = towed_yaw_rad(params.outline, plant.cart_yaw_rad, before, Pose(at.x_m, at.y_m, at.yaw_rad))
    if at.distance_m > from_m:
        _press(params, marks, plant, hopper, water, at.distance_m - from_m)
    conclude_step(sim, marks, plant, commands)
    place_hopper(params, plant, hopper)
    grain_kg = auger_on * min(hopper.capacity_kg / params.land.cart.empties_s * STEP_S, truth.load_kg)
    truth.load_kg -= grain_kg
    if is_over_pit(params.land, hopper.x_m, hopper.y_m, at.speed_mps, sim.kit.standstill_mps):
        truth.unloaded_kg += grain_kg
    else:
        truth.lost_kg += grain_kg
