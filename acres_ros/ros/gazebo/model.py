"""The vehicle as Gazebo's rigid bodies: a sprung chassis and four wheels. Its origin is base_footprint."""

import math
from typing import NamedTuple

from acres_ros.farm.soil import GRAVITY_MPS2
from acres_ros.ros.gazebo.settings import GazeboSettings, Tyres
from acres_ros.vehicle.body import Chassis, Vehicle

Triple = tuple[float, float, float]


class Wheel(NamedTuple):
    name: str
    ahead_m: float
    left_m: float
    is_front: bool
    steers: bool


class Solid(NamedTuple):
    mass_kg: float
    centre_m: Triple
    inertia_kgm2: Triple


class Spring(NamedTuple):
    stiffness_n_per_m: float
    damping_ns_per_m: float


class Model(NamedTuple):
    """The figures of vehicle.sdf.j2."""

    wheels: list[Wheel]
    radius_m: float
    tyre_width_m: float
    wheel_load_n: float
    chassis: Solid
    carrier: Solid  # A hub, or a steering knuckle
    tyre: Solid
    box_centre_m: Triple
    box_size_m: Triple
    springs: dict[str, Spring]  # By the wheel's name
    sag_m: float  # The springs are preloaded by this much, so the body rests at its drawn height.
    steering_torque_nm: float
    skids: bool
    slides: bool  # Its tyres give way at a fixed speed for each force. On a slope it would then creep at rest.
    slips_rad: dict[str, float]  # Otherwise they slip sideways so much under a force as large as their load.


def wheels_of(vehicle: Vehicle) -> list[Wheel]:
    """Left and right at the front, then at the rear."""
    front_m = vehicle.wheelbase_m * (0.5 if vehicle.skid_steered else 0.0 if vehicle.rear_steered else 1.0)
    return [
        Wheel(
            f"{axle}_{side}",
            ahead_m,
            sign * vehicle.track_m / 2,
            is_front=axle == "front",
            steers=not vehicle.skid_steered and ahead_m != 0,
        )
        for axle, ahead_m in (("front", front_m), ("rear", front_m - vehicle.wheelbase_m))
        for side, sign in (("left", 1), ("right", -1))
    ]


def _block(mass_kg: float, centre_m: Triple, size_m: Triple) -> Solid:
    x, y, z = (mass_kg * side_m**2 / 12 for side_m in size_m)
    return Solid(mass_kg, centre_m, (y + z, x + z, x + y))


def _disc(mass_kg: float, radius_m: float, width_m: float) -> Solid:
    across_kgm2 = mass_kg * (3 * radius_m**2 + width_m**2) / 12
    return Solid(mass_kg, (0.0, 0.0, 0.0), (across_kgm2, mass_kg * radius_m**2 / 2, across_kgm2))


def _spring(sprung_kg: float, unsprung_kg: float, gazebo: GazeboSettings) -> Spring:
    """DART's implicit springs act as if they were weaker where a contact holds a light link, so this one is stronger.

    Without that, the Ranger would stand 2.5 cm too low at steps of 5 ms.
    """
    radps, step_s = math.tau * gazebo.body.spring_hz, gazebo.physics.step_s
    stiffness, damping = sprung_kg * radps**2, sprung_kg * 2 * gazebo.body.damping_ratio * radps
    scale = unsprung_kg / (unsprung_kg - damping * step_s - stiffness * step_s**2)
    return Spring(stiffness * scale, damping * scale)


def _slip_rad(vehicle: Vehicle, wheel: Wheel, tyres: Tyres) -> float:
    if vehicle.skid_steered:
        return tyres.rolling_slip * tyres.skid_across_mps / tyres.skid_along_mps
    return tyres.front_slip_rad if wheel.is_front else tyres.rear_slip_rad


def model_of(vehicle: Vehicle, chassis: Chassis, gazebo: GazeboSettings, on_hills: bool = False) -> Model:
    """The centre of mass is midway between the axles, so the wheels share the weight equally."""
    body, wheels, radius_m = gazebo.body, wheels_of(vehicle), chassis.tyre_diameter_m / 2
    carrier_kg, tyre_kg = chassis.mass_kg * body.carrier_mass_share, chassis.mass_kg * body.wheel_mass_share
    unsprung_kg = {wheel.name: tyre_kg + carrier_kg * (1 + wheel.steers) for wheel in wheels}
    sprung_kg = chassis.mass_kg - sum(unsprung_kg.values())
    height_m = body.centre_height_share * vehicle.height_m
    if on_hills:  # The body's centre lies so that the whole vehicle's is where its file has it.
        height_m = max(radius_m + (vehicle.cg_height_m - radius_m) * chassis.mass_kg / sprung_kg, radius_m / 2)
    centre_m = (sum(wheel.ahead_m for wheel in wheels) / 4, 0.0, height_m)
    floor_m, load_n = min(radius_m, vehicle.height_m / 2), chassis.mass_kg * GRAVITY_MPS2 / 4
    return Model(
        wheels=wheels,
        radius_m=radius_m,
        tyre_width_m=chassis.tyre_width_m,
        wheel_load_n=load_n,
        chassis=_block(sprung_kg, centre_m, (vehicle.length_m, vehicle.width_m, 2 * centre_m[2])),
        carrier=_block(carrier_kg, (0.0, 0.0, 0.0), (radius_m, radius_m, radius_m)),
        tyre=_disc(tyre_kg, radius_m, chassis.tyre_width_m),
        box_centre_m=(vehicle.front_m - vehicle.length_m / 2, 0.0, (floor_m + vehicle.height_m) / 2),
        box_size_m=(vehicle.length_m, vehicle.width_m, vehicle.height_m - floor_m),
        springs={name: _spring(sprung_kg / 4, mass_kg, gazebo) for name, mass_kg in unsprung_kg.items()},
        sag_m=GRAVITY_MPS2 / (math.tau * body.spring_hz) ** 2,
        steering_torque_nm=load_n * gazebo.drive.steering_lever_share * chassis.tyre_diameter_m,
        skids=vehicle.skid_steered,
        slides=vehicle.skid_steered and not on_hills,
        slips_rad={wheel.name: _slip_rad(vehicle, wheel, gazebo.tyres) for wheel in wheels},
    )
