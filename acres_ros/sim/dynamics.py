"""The vehicle on the ground: a planar model on a height field, and its energy ledger."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled
from acres_ros.core.intrinsics import seldom
from acres_ros.core.noise import Stream, uniform_pair
from acres_ros.core.records import Rows
from acres_ros.farm.ground import Ground, obstacle_distance_m, surface_index
from acres_ros.farm.settings import Soil
from acres_ros.farm.soil import (
    FLEX_RESISTANCE,
    GRAVITY_MPS2,
    MOST_GRIP,
    Footing,
    Surface,
    grip_along,
    traction,
)
from acres_ros.farm.terrain import attitudes_at, is_hilly, tilt_at
from acres_ros.geometry.boxes import Box
from acres_ros.geometry.poses import Pose, wrap
from acres_ros.geometry.tilt import Tilt, angles_of
from acres_ros.sim.drive_by_wire import push_mps2, push_on_grade_mps2, take_gear, take_speed, take_steering, turn_wheel
from acres_ros.sim.marks import Patch, crush
from acres_ros.sim.settings import ActorSettings, Condition, DriveByWire, Sensors
from acres_ros.sim.slopes import Stance, footing_on_slope, free_direction, over_slope
from acres_ros.sim.state import SUBSTEP_S, SUBSTEPS, Plant
from acres_ros.vehicle.body import STEP_S, Chassis, Vehicle, body_box, curvature_at, plan_box, wheel_position
from acres_ros.vehicle.signals import Commands, Gear, gear_direction

_AIR_KG_M3 = 1.2
_LEAST_SKID_SHARE, _MOST_SKID_SHARE = 0.6, 0.8  # Of the ideal yaw rate: with all the grip that there can be, and none

Under = tuple[int, int, int, int]  # The `surface_index` under each wheel
NOT_LOOKED_UP, NO_FOOTING = (-1, -1, -1, -1), Footing(0.0, 0.0, 0.0, 0.0, 0.0)


class SimParams(NamedTuple):
    """What all vehicles of a simulation share."""

    ground: Ground
    vehicle: Vehicle
    chassis: Chassis
    soil: Soil
    kit: DriveByWire
    sensors: Sensors
    actors: ActorSettings
    wheel_deg_per_rad: float  # Of the steering wheel and the road wheels


class Burden(NamedTuple):
    mass_kg: float
    work_w: float  # What the engine gives to other things than the wheels
    turn_share: float  # Of the steered curvature. A locked axle resists a turn.


@compiled
def _surface_under(params: SimParams, wheel: int, at: Box) -> int:
    x_m, y_m = wheel_position(params.vehicle, wheel, at.x_m, at.y_m, at.cos_yaw, at.sin_yaw)
    return surface_index(params.ground, x_m, y_m)


@compiled
def surfaces_under(params: SimParams, at: Box) -> Under:
    return (
        _surface_under(params, 0, at),
        _surface_under(params, 1, at),
        _surface_under(params, 2, at),
        _surface_under(params, 3, at),
    )


@compiled
def _footing(surfaces: Rows[Surface], under: Under) -> Footing:
    """The mean of the four wheels; the rut is the deepest."""
    grip = soil_resistance = slip_resistance = softness = rut_m = 0.0
    for index in under:
        surface = surfaces[index]
        grip += surface.grip
        soil_resistance += surface.soil_resistance
        slip_resistance += surface.slip_resistance
        softness += surface.softness
        rut_m = max(rut_m, surface.rut_m)
    return Footing(grip / 4.0, soil_resistance / 4.0, slip_resistance / 4.0, softness / 4.0, rut_m)


@compiled
def _roll(
    chassis: Chassis, burden: Burden, footing: Footing, stance: Stance, plant: Plant, wanted_mps2: float, uphill: float
) -> float:
    """One substep along the direction of travel: books the energy, and returns the new unsigned speed.

    Forces are shares of the weight, as is `uphill`, which gravity takes.
    """
    truth, weight_n = plant.truth, burden.mass_kg * GRAVITY_MPS2
    speed_mps = abs(truth.speed_mps)
    most_n = max(chassis.power_w - burden.work_w, 0.0) * chassis.driveline_efficiency / max(plant.wheel_speed_mps, 1.0)
    demand = min(wanted_mps2 / GRAVITY_MPS2, most_n / weight_n)
    load, grip = stance.tilt.up, grip_along(footing.grip, stance.side_grip, stance.tilt)
    if seldom(load != 1.0):
        demand /= load
    pull, slip = traction(grip, max(demand, -grip), chassis.max_slip)
    pull, soil = pull * load, (footing.soil_resistance + footing.slip_resistance * slip) * load
    drag = 0.5 * _AIR_KG_M3 * chassis.drag_area_m2 * speed_mps**2 / weight_n
    speed_mps = max(speed_mps + GRAVITY_MPS2 * (pull - soil - FLEX_RESISTANCE * load - drag - uphill) * SUBSTEP_S, 0.0)
    plant.wheel_speed_mps = speed_mps / (1.0 - slip)

    drive_n, rolled_m, moved_m = max(pull, 0.0) * weight_n, plant.wheel_speed_mps * SUBSTEP_S, speed_mps * SUBSTEP_S
    fuel_j_per_m = chassis.churn_fuel_j_per_m + drive_n / (chassis.driveline_efficiency * chassis.engine_efficiency)
    truth.fuel_j += (
        chassis.idle_fuel_w + burden.work_w / chassis.engine_efficiency
    ) * SUBSTEP_S + fuel_j_per_m * rolled_m
    truth.compaction_j += soil * weight_n * moved_m
    truth.slip_loss_j += drive_n * (rolled_m - moved_m)
    truth.distance_m += moved_m
    truth.slip += slip / SUBSTEPS
    return speed_mps


@compiled
def _skid(params: SimParams, footing: Footing, plant: Plant, rolled_rad: float) -> float:
    """The turn of one substep, for wheels that would turn so on their own. They slide sideways, which takes energy."""
    chassis, truth = params.chassis, plant.truth
    share = _MOST_SKID_SHARE - (_MOST_SKID_SHARE - _LEAST_SKID_SHARE) * footing.grip / MOST_GRIP
    turn_rad = (rolled_rad + plant.steering.rate_radps * SUBSTEP_S) * share / chassis.skid_yaw_share
    slid_j = footing.grip * chassis.mass_kg * GRAVITY_MPS2 * abs(turn_rad) * params.vehicle.wheelbase_m / 2.0
    truth.fuel_j += slid_j / (chassis.driveline_efficiency * chassis.engine_efficiency)
    truth.slip_loss_j += slid_j
    return turn_rad


@compiled
def _travel(params: SimParams, footing: Footing, stance: Stance, plant: Plant, road_rad: float, at: Box) -> None:
    """One substep over the ground, with understeer, side slip at the fixed axle, and no more side force than grip.

    The tyres hold a side slope as they hold a turn, so it too makes the vehicle crab and understeer.
    """
    truth, chassis, wheelbase_m, side = plant.truth, params.chassis, params.vehicle.wheelbase_m, stance.tilt.left
    g_per_curvature, understeer_rad = truth.speed_mps**2 / GRAVITY_MPS2, chassis.understeer_rad_per_g * footing.softness
    steered = math.tan(road_rad) - math.copysign(understeer_rad, truth.speed_mps) * side
    curvature = steered / (wheelbase_m + understeer_rad * g_per_curvature)
    spare = max(stance.side_grip * stance.tilt.up - math.copysign(1.0, curvature) * side, 0.0)
    if seldom(abs(curvature) * g_per_curvature > spare):
        curvature = math.copysign(spare / g_per_curvature, curvature)
    ahead_m = truth.speed_mps * SUBSTEP_S
    turn_rad = curvature * ahead_m
    if params.vehicle.skid_steered:
        turn_rad = _skid(params, footing, plant, turn_rad)
    slip_rad_per_g = chassis.side_slip_rad_per_g * footing.softness
    side_slip_rad = slip_rad_per_g * curvature * g_per_curvature + slip_rad_per_g * side
    left_m, plant.yaw_rate_radps = ahead_m * turn_rad / 2.0 - abs(ahead_m) * side_slip_rad, turn_rad / SUBSTEP_S
    if is_hilly(params.ground.terrain):
        ahead_m, left_m, turn_rad = over_slope(plant, stance, ahead_m, left_m, turn_rad)
    truth.x_m += ahead_m * at.cos_yaw - left_m * at.sin_yaw
    truth.y_m += ahead_m * at.sin_yaw + left_m * at.cos_yaw
    truth.yaw_rad = wrap(truth.yaw_rad + turn_rad)


@compiled
def axle_of(plant: Plant) -> Box:
    """A box of no size at base_footprint."""
    truth = plant.truth
    return Box(truth.x_m, truth.y_m, math.cos(truth.yaw_rad), math.sin(truth.yaw_rad), 0.0, 0.0)


@compiled
def tilt_under(params: SimParams, at: Box) -> Tilt:
    return tilt_at(params.ground.terrain, params.vehicle, at.x_m, at.y_m, at.cos_yaw, at.sin_yaw)


@compiled
def _lean(params: SimParams, plant: Plant) -> None:
    body, speed_mps, lean = plant.body, plant.truth.speed_mps, params.chassis.lean_rad_per_g / GRAVITY_MPS2
    roll_rad, pitch_rad = lean * speed_mps * plant.yaw_rate_radps, lean * (body.speed_mps - speed_mps) / STEP_S
    if is_hilly(params.ground.terrain):
        ground_roll_rad, ground_pitch_rad = angles_of(tilt_under(params, axle_of(plant)))
        roll_rad, pitch_rad = roll_rad + ground_roll_rad, pitch_rad + ground_pitch_rad
        body.roll_radps, body.pitch_radps = (roll_rad - body.roll_rad) / STEP_S, (pitch_rad - body.pitch_rad) / STEP_S
        body.accel_mps2 = (speed_mps - body.speed_mps) / STEP_S
    body.roll_rad, body.pitch_rad, body.speed_mps = roll_rad, pitch_rad, speed_mps


@compiled
def _touch(params: SimParams, marks: Rows[Patch], plant: Plant) -> None:
    box = plan_box(params.vehicle, plant.truth.x_m, plant.truth.y_m, plant.truth.yaw_rad)
    crush(params.ground, marks, plant, body_box(params.vehicle, plant.truth.x_m, plant.truth.y_m, plant.truth.yaw_rad))
    plant.truth.obstacle_distance_m = obstacle_distance_m(params.ground, box, params.sensors.obstacle_reach_m)
    plant.truth.worker_distance_m = math.inf


@compiled
def conclude_step(params: SimParams, marks: Rows[Patch], plant: Plant, commands: Commands) -> None:
    """The part of the truth that follows from the new pose, the map and the commands."""
    truth, ratio = plant.truth, params.wheel_deg_per_rad
    truth.commanded_speed_mps, truth.gear = commands.ulc.cmd, plant.gearbox.gear
    if commands.ulc.cmd == 0.0 and plant.steering.target_radps != 0.0:
        truth.commanded_speed_mps = abs(plant.steering.target_radps) * params.vehicle.track_m / 2.0
    truth.commanded_curvature = curvature_at(params.vehicle, plant.steering.target_deg, ratio)
    plant.step += 1
    _lean(params, plant)
    _touch(params, marks, plant)


@compiled
def _is_broken(plant: Plant) -> bool:
    return 0 < plant.breaks_at_step <= plant.step


@compiled
def begin_step(params: SimParams, plant: Plant, commands: Commands) -> int:
    """Takes the commands, and returns the direction of travel for this step."""
    kit, direction = params.kit, gear_direction(plant.gearbox.gear)
    measured_mps = plant.wheel_speed_mps * plant.wheel_speed_scale
    take_steering(kit, params.vehicle, plant.steering, commands.steering, direction * measured_mps)
    if direction == 0:
        plant.steering.target_radps = 0.0
    take_speed(kit, plant.speed_loop, plant.gearbox, commands.ulc, measured_mps, params.vehicle.max_speed_mps)
    if _is_broken(plant):
        plant.steering.target_radps = plant.speed_loop.wanted_mps = 0.0
        plant.speed_loop.is_released = False
    take_gear(kit, plant.gearbox, commands.gear.cmd, plant.truth.speed_mps)
    plant.truth.slip = plant.truth.rut_m = 0.0
    if is_hilly(params.ground.terrain):
        plant.free_direction = free_direction(plant)
    return plant.free_direction or direction


@compiled
def substep(
    params: SimParams,
    burden: Burden,
    footing: Footing,
    stance: Stance,
    plant: Plant,
    commands: Commands,
    direction: int,
    at: Box,
) -> None:
    kit, truth, loop, uphill = params.kit, plant.truth, plant.speed_loop, direction * stance.tilt.ahead
    turn_wheel(kit, plant.steering, commands.steering)
    wanted_mps2 = push_mps2(kit, loop, commands.ulc, plant.wheel_speed_mps * plant.wheel_speed_scale)
    if is_hilly(params.ground.terrain):
        is_free = plant.free_direction != 0
        wanted_mps2 = push_on_grade_mps2(kit, loop, wanted_mps2, GRAVITY_MPS2 * stance.tilt.ahead, direction, is_free)
        if truth.speed_mps == 0.0 and not loop.is_released and (loop.holding or loop.reference_mps <= 0.0):
            wanted_mps2 = -GRAVITY_MPS2  # The brake holds with all the grip that there is.
    truth.speed_mps = direction * _roll(params.chassis, burden, footing, stance, plant, wanted_mps2, uphill)
    road_rad = (plant.steering.wheel_deg + plant.steering_offset_deg) / params.wheel_deg_per_rad
    _travel(params, footing, stance, plant, burden.turn_share * road_rad, at)
    truth.rut_m = max(truth.rut_m, footing.rut_m)


@compiled
def step_plant(
    params: SimParams, surfaces: Rows[Surface], marks: Rows[Patch], plant: Plant, commands: Commands
) -> None:
    """One control step of a vehicle with four driven wheels."""
    direction = begin_step(params, plant, commands)
    burden, used_j = Burden(params.chassis.mass_kg, 0.0, 1.0), plant.truth.fuel_j
    footing, under = NO_FOOTING, NOT_LOOKED_UP
    for _ in range(SUBSTEPS):
        at = axle_of(plant)
        tilt = tilt_under(params, at)
        if is_hilly(params.ground.terrain):
            footing = footing_on_slope(params.ground, surfaces, params.soil, params.vehicle, params.chassis, at, tilt)
        else:
            before, under = under, surfaces_under(params, at)
            if under != before:  # Otherwise the processor goes on without waiting for the new pose.
                footing = _footing(surfaces, under)
        substep(params, burden, footing, Stance(tilt, footing.grip), plant, commands, direction, at)
    if _is_broken(plant):
        plant.truth.fuel_j = used_j
    conclude_step(params, marks, plant, commands)


def place_plant(
    params: SimParams, marks: Rows[Patch], plant: Plant, pose: Pose, condition: Condition, seed: int
) -> None:
    """Parks a new vehicle, whose record is all zeros, with its engine running."""
    plant.seed = seed
    plant.steering_offset_deg, plant.wheel_speed_scale = condition.steering_offset_deg, condition.wheel_speed_scale
    plant.gnss.drift_m, plant.gnss.latency_steps = condition.gnss_drift_m, round(condition.gnss_latency_s / STEP_S)
    plant.gnss.dropout_steps = round(condition.gnss_dropout_s / STEP_S)
    plant.truth.x_m, plant.truth.y_m, plant.truth.yaw_rad = pose
    plant.cart_yaw_rad = pose.yaw_rad
    plant.truth.gear = plant.gearbox.gear = Gear.PARK
    plant.speed_loop.ripple_rad = math.tau * uniform_pair(seed, Stream.RIPPLE.value, 0)[0]
    if is_hilly(params.ground.terrain):
        (roll_rad,), (pitch_rad,) = attitudes_at(params.ground.terrain, params.vehicle, np.array([pose]))
        plant.body.roll_rad, plant.body.pitch_rad, plant.ground_pitch_rad = roll_rad, pitch_rad, pitch_rad
        plant.speed_loop.grade_mps2 = -GRAVITY_MPS2 * math.sin(pitch_rad)
    _touch(params, marks, plant)
