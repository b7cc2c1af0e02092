"""Makes the usual stages of a mission from its settings, and gives a route its times."""

from collections.abc import Sequence

import numpy as np

from acres_ros.control.drivers.observations import ObserverParams, palette_of
from acres_ros.control.drivers.reference import driving_time_s, route_profile
from acres_ros.control.shield import perception_params
from acres_ros.core.records import Floats, Ints, Rows, rows
from acres_ros.estimation.estimator import Estimator
from acres_ros.farm.ground import Ground
from acres_ros.farm.model import Farm
from acres_ros.farm.soil import Surface, surfaces, zone_strengths
from acres_ros.geometry.poses import Pose
from acres_ros.routing.route import Route
from acres_ros.runtime.judge import following_of
from acres_ros.runtime.settings import Settings
from acres_ros.sim.dynamics import SimParams
from acres_ros.sim.things import Thing
from acres_ros.sim.world import World, wheeled_world


def time_of(route: Route, settings: Settings, profile_mps: Floats) -> float:
    stop_s = settings.planning.stop_allowance_s + settings.drive_by_wire.shift_s
    refills_s = len(route.refills_m) * settings.driver.refill_s
    return driving_time_s(route.path, profile_mps) + len(np.unique(route.path["stop"])) * stop_s + refills_s


def with_times(route: Route, settings: Settings, t_ref_s: float = 0.0, time_s: float = 0.0) -> Route:
    """The route with its time limit, and its time: what the reference driver should need, unless that is given."""
    time_s = time_s or time_of(route, settings, route_profile(route, settings.driver))
    limit_s = settings.task.t_ref_factor * t_ref_s or settings.task.time_limit_factor * time_s
    return route.with_figures(planned_time_s=time_s, time_limit_s=limit_s)


def sim_params(settings: Settings, ground: Ground) -> SimParams:
    return SimParams(
        ground,
        settings.vehicle.packed(),
        settings.mismatch.chassis(settings.chassis).packed(),
        settings.soil.packed(),
        settings.mismatch.kit(settings.drive_by_wire).packed(),
        settings.sensors.packed(),
        settings.scenarios.actors.packed(),
        settings.wheel_deg_per_rad,
    )


def surfaces_of(settings: Settings, farm: Farm, condition: str) -> Rows[Surface]:
    chassis, soil = settings.mismatch.chassis(settings.chassis), settings.mismatch.soil(settings.soil)
    return surfaces(farm.soils, settings.conditions[condition].soil_water, chassis, soil)


def simulated_world(
    settings: Settings, farm: Farm, condition: str, seed: int, starts: Sequence[Pose], things: Rows[Thing] | None = None
) -> World:
    params, ground = sim_params(settings, farm.ground), surfaces_of(settings, farm, condition)
    things = rows(Thing, 0) if things is None else things
    return wheeled_world(params, ground, things, starts, settings.conditions[condition], seed)


def _filters_poses(settings: Settings, condition: str, needs_filter: bool) -> bool:
    receiver = settings.conditions[condition]
    return needs_filter or (settings.estimator.filters_degraded_poses and receiver != receiver.with_sound_gnss())


def needs_estimator(settings: Settings, condition: str, needs_filter: bool) -> bool:
    """In our simulator, one that would only pass the pose through is left out. `needs_filter` is the driver's."""
    return not settings.sensors.gives_pose or _filters_poses(settings, condition, needs_filter)


def estimator_for(settings: Settings, ground: Ground, condition: str, needs_filter: bool, start: Pose) -> Estimator:
    filters_poses = _filters_poses(settings, condition, needs_filter)
    return Estimator(settings.estimator, perception_params(settings, ground), start, filters_poses)


def observer_params(settings: Settings, farm: Farm) -> ObserverParams:
    vehicle, following = settings.vehicle.packed(), following_of(settings.task.packed())
    return ObserverParams(farm.ground, vehicle, following, settings.wheel_deg_per_rad, settings.sensors.lidar_range_m)


def map_palette(settings: Settings, farm: Farm, condition: str) -> Ints:
    water = settings.conditions[condition].soil_water
    return palette_of(water, zone_strengths(farm.soils, water, settings.soil))
