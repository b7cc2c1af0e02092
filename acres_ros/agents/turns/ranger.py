"""ranger-nav: our Ranger drives to a waypoint on the farm, round crop and obstacles."""

import cmath
import math
from functools import cache
from itertools import product
from typing import Any, ClassVar, NamedTuple

import numpy as np
import shapely

from acres_ros.agents.turns.body import ARRIVED, Body, Control, Controls, Observation
from acres_ros.agents.turns.settings import RangerSettings, turn_settings
from acres_ros.control.drivers.observations import BACKWARD_MPS, FORWARD_MPS
from acres_ros.control.drivers.reference import fill_request
from acres_ros.control.gears import manage_gear
from acres_ros.core.errors import BadInput
from acres_ros.core.files import digest
from acres_ros.core.noise import Draws, Stream
from acres_ros.core.records import Floats, new, rows
from acres_ros.farm.ground import CELL_M, GroundClass, classes_at, deep_in_crop, inside_map_m
from acres_ros.farm.model import Farm
from acres_ros.geometry.boxes import corners_of
from acres_ros.geometry.lines import length_of, resample
from acres_ros.geometry.paths import SPACING_M, Stretch, make_path, points_of
from acres_ros.geometry.poses import Pose, beside, wrap
from acres_ros.routing.checks import least_room_m
from acres_ros.routing.lane_graph import along_loop
from acres_ros.runtime.arguments import DEMO
from acres_ros.runtime.farms import open_farm
from acres_ros.runtime.field_choice import scoutable_fields
from acres_ros.runtime.settings import load_settings
from acres_ros.runtime.stages import simulated_world
from acres_ros.sim.things import Thing, box_of
from acres_ros.vehicle.body import Vehicle, curvature_at
from acres_ros.vehicle.signals import RAY_AHEAD, RAY_LEFT, Commands, heading_of

SCENARIOS = ("lane", "corner", "bale", "corner_and_bale")


class WaypointCourse(NamedTuple):
    start: Pose
    goal: tuple[float, float]
    bales: list[Pose]


def draw_course(farm: Farm, vehicle: Vehicle, settings: RangerSettings, scenario: str, seed: int) -> WaypointCourse:
    """The first stretch that has the scenario's shape. No drive has a say in it."""
    draws, fields = Draws(int(digest(scenario, str(seed))[:15], 16), Stream.SCENARIO), scoutable_fields(farm)
    for _ in range(settings.draws):
        field = fields[int(draws.between(0, len(fields)))]
        sense, side = (1 - 2 * int(draws.between(0, 2)) for _ in range(2))
        line = along_loop(field, draws.between(0, length_of(field.loop)), sense, draws.between(*settings.course_m))
        path, askew_rad = make_path([Stretch(line, 1)]), side * draws.between(*settings.askew_rad)
        turned_rad = np.abs(np.unwrap(path["yaw_rad"]) - path["yaw_rad"][0])
        bale = path[-round(draws.between(*settings.bale_at_m) / SPACING_M)]
        if "corner" in scenario:
            crop_m = SPACING_M * np.sum(classes_at(farm.ground, resample(line[[0, -1]], SPACING_M)) == GroundClass.CROP)
            fits = (
                settings.corner_rad[0] <= turned_rad[-1] <= settings.corner_rad[1] and crop_m >= settings.corner_crop_m
            )
        else:
            fits = turned_rad.max() <= settings.straight_rad
        if (
            fits
            and (
                "bale" not in scenario
                or np.ptp(turned_rad[-round(settings.bale_straight_m / SPACING_M) :]) <= settings.straight_rad
            )
            and classes_at(farm.ground, points_of(path)).max() <= GroundClass.VERGE
            and least_room_m(farm.ground, vehicle.packed(), path, settings.clear_m) >= settings.clear_m
        ):
            start = Pose(float(line[0, 0]), float(line[0, 1]), float(path[0].yaw_rad + askew_rad))
            bales = (
                [beside(Pose(bale.x_m, bale.y_m, bale.yaw_rad), side * settings.bale_aside_m)]
                if "bale" in scenario
                else []
            )
            return WaypointCourse(start, (float(line[-1, 0]), float(line[-1, 1])), bales)
    raise BadInput(f"No loop of {farm.name} has a stretch on lane or verge that suits the scenario {scenario}.")


_OWN, _SETTINGS, _CONDITION = turn_settings().ranger, load_settings(), "dry"
_VEHICLE, _DRIVER, _GEARS = _SETTINGS.vehicle.packed(), _SETTINGS.driver.packed(), _SETTINGS.gears.packed()
_RADIUS_M, _FAN = _SETTINGS.vehicle.min_turn_radius_m, _OWN.fan
_FAN_DEG = np.arange(_FAN.reach_deg, -_FAN.reach_deg - 1, -_FAN.spacing_deg)
_RAYS = np.exp(1j * np.radians(_FAN_DEG))[:, None]  # Points are complex numbers here: ahead, and left.
_ALONG_M = np.arange(_SETTINGS.vehicle.front_m, _FAN.range_m, CELL_M)
_SAMPLES = _RAYS[..., None] * (_ALONG_M[:, None] + 1j * np.linspace(-_FAN.half_width_m, _FAN.half_width_m, 5))


@cache
def _farm(name: str) -> Farm:
    return open_farm(name, _SETTINGS)


@cache
def _course(farm: str, scenario: str, seed: int) -> WaypointCourse:
    return draw_course(_farm(farm), _SETTINGS.vehicle, _OWN, scenario, seed)


class RangerNav(Body):
    reward_name, scenarios, budget, max_steps = "drive", SCENARIOS, _OWN.budget, _OWN.max_steps
    briefing = (
        f"You drive a farm utility vehicle, {_VEHICLE.length_m:.1f} m long and {_VEHICLE.width_m:.1f} m wide, to a "
        f"waypoint. Positions are those of its rear axle, and it has arrived within {_OWN.reach_m:g} m. Getting nearer "
        "pays, and arriving pays as much again. Time costs a little, and crushed crop a lot. Touching an obstacle, "
        f"leaving the map or getting {_SETTINGS.task.deep_in_crop_m:g} m into crop ends the drive with no reward. "
        f"The panel shows how far a strip {2 * _FAN.half_width_m:g} m wide is free of crop and obstacles in each "
        f"direction, up to {_FAN.range_m:g} m."
    )
    controls: ClassVar = {
        "steer": Control(f"1 is full left, on a radius of {_RADIUS_M:g} m. The wheels take 2 s from straight to full."),
        "speed": Control(
            f"1 is {FORWARD_MPS:g} m/s, 0 a stop and -1 is {BACKWARD_MPS:g} m/s backwards. It gains "
            f"{_SETTINGS.drive_by_wire.accel_mps2:g} m/s a second. Setting off, or changing direction, first takes a "
            f"shift of {_SETTINGS.drive_by_wire.shift_s:g} s."
        ),
    }

    def __init__(self, scenario: str, seed: int, farm: str = DEMO) -> None:
        self._farm, (start, self.goal, bales) = _farm(farm), _course(farm, scenario, seed)
        size = _SETTINGS.scenarios.kinds["bale"].model_dump(exclude={"speed_mps"})
        poses = dict(zip(("x_m", "y_m", "yaw_rad"), np.reshape(bales, (-1, 3)).T, strict=True))
        self._bales, self._request = rows(Thing, len(bales), present=True, **size, **poses), new(Commands)
        self._world = simulated_world(_SETTINGS, self._farm, _CONDITION, seed, [start], self._bales)
        self._world.sense(0)
        self._vehicle = self._world.vehicles[0]
        self.position, self._whole_m, self._worth = start[:2], math.dist(start[:2], self.goal), 0.0

    def _free_m(self, here: complex, heading: complex) -> Floats:
        """From the map, and from the scan for what is not on it."""
        places = (here + heading * _SAMPLES).ravel()
        classes = classes_at(self._farm.ground, np.column_stack([places.real, places.imag])).reshape(_SAMPLES.shape)
        mapped_m = np.where((classes > GroundClass.EDGE_BAND).any(axis=2), _ALONG_M, _FAN.range_m).min(axis=1)
        is_seen = np.isfinite(ranges_m := self._world.ranges())
        hits = (_SETTINGS.sensors.lidar_ahead_m + ranges_m[is_seen] * (RAY_AHEAD + 1j * RAY_LEFT)[is_seen]) / _RAYS
        is_in_strip = (hits.real > 0) & (np.abs(hits.imag) <= _FAN.half_width_m)
        return np.minimum(mapped_m, hits.real.min(axis=1, where=is_in_strip, initial=_FAN.range_m))

    def observe(self) -> Observation:
        senses, odometry = self._vehicle.senses, self._vehicle.senses.odometry
        here, heading = complex(odometry.x_m, odometry.y_m), complex(*heading_of(odometry))
        ratio = self._world.compiled.params.wheel_deg_per_rad
        return {
            "east_m": self.goal[0] - here.real,
            "north_m": self.goal[1] - here.imag,
            "yaw_rad": math.atan2(heading.imag, heading.real),
            "speed_mps": float(odometry.speed_mps),
            "steer": curvature_at(_VEHICLE, float(senses.steering.steering_wheel_angle), ratio) * _RADIUS_M,
            "free_m": self._free_m(here, heading).round().tolist(),
        }

    def step(self, controls: Controls) -> tuple[float, str]:
        vehicle, ground, weights, pedal = self._vehicle, self._farm.ground, _OWN.reward, controls["speed"]
        speed_mps = pedal * (FORWARD_MPS if pedal > 0 else BACKWARD_MPS)
        fill_request(_DRIVER, _VEHICLE, controls["steer"] / _RADIUS_M, speed_mps, self._request)
        manage_gear(_GEARS, self._request, vehicle.senses, vehicle.commands)
        self._world.step()
        self._world.sense(0)
        truth, before = vehicle.plant.truth, self._worth
        self.position = float(truth.x_m), float(truth.y_m)
        left_m = math.dist(self.position, self.goal)
        self._worth = weights.progress * (1 - left_m / self._whole_m)
        self._worth += weights.crop_per_m2 * truth.crop_crushed_m2 + weights.edge_band_per_m2 * truth.band_crushed_m2
        endings = {
            "collision": truth.obstacle_distance_m <= 0,
            "off_map": inside_map_m(ground, *self.position) < 0,
            "deep_in_crop": deep_in_crop(ground, *self.position, _SETTINGS.task.deep_in_crop_m),
            ARRIVED: left_m <= _OWN.reach_m,
        }
        ending = next((name for name, is_met in endings.items() if is_met), "")
        return self._worth - before + weights.step + {"": 0.0, ARRIVED: weights.arrival}.get(
            ending, weights.failure
        ), ending

    @staticmethod
    def _to_goal(observation: Observation) -> tuple[float, float]:
        """Its distance, and its bearing to the left."""
        east_m, north_m = observation["east_m"], observation["north_m"]
        return math.hypot(east_m, north_m), wrap(math.atan2(north_m, east_m) - observation["yaw_rad"])

    @staticmethod
    def panel(observation: Observation) -> str:
        distance_m, bearing_rad = RangerNav._to_goal(observation)
        free = (f"{angle:+d}: {range_m:.0f}" for angle, range_m in zip(_FAN_DEG, observation["free_m"], strict=True))
        return (
            f"Waypoint: {distance_m:.1f} m away at {math.degrees(bearing_rad):+.0f} degrees (+ is left).\n"
            f"Speed {observation['speed_mps']:.1f} m/s; the wheels stand at {observation['steer']:+.2f}.\n"
            f"Free metres by degrees: {', '.join(free)}"
        )

    @staticmethod
    def scripted(observation: Observation) -> Controls:
        """Tries two steering positions in a row, and takes the pair that stays free and ends nearest the waypoint."""
        (distance_m, bearing_rad), settings = RangerNav._to_goal(observation), _OWN.scripted
        pairs = np.array([*product(np.linspace(-1, 1, settings.positions), repeat=2)])
        yaw_rad, at, goal = np.zeros(len(pairs)), np.zeros(len(pairs), complex), cmath.rect(distance_m, bearing_rad)
        steer, nearest_m = np.full(len(pairs), observation["steer"]), np.full(len(pairs), np.inf)
        cost_m = settings.steer_cost_m * np.abs(pairs).sum(axis=1)
        between_m = np.minimum(observation["free_m"][1:], observation["free_m"][:-1])  # From one strip to the next
        for metre in range(settings.look_m):
            wanted = pairs[:, metre // settings.each_m] if metre < 2 * settings.each_m else 0.0
            steer += np.clip(wanted - steer, -settings.steer_per_m, settings.steer_per_m)
            yaw_rad += steer / _RADIUS_M
            at += np.exp(1j * (yaw_rad - steer / _RADIUS_M / 2))
            for point in (at, at + _VEHICLE.front_m * np.exp(1j * yaw_rad)):
                free_m = between_m[np.searchsorted(-_FAN_DEG[1:-1], -np.angle(point, deg=True))]
                cost_m += (np.abs(point) > free_m) * (nearest_m > _OWN.reach_m) * settings.blocked_cost_m / (1 + metre)
            nearest_m = np.minimum(nearest_m, np.abs(goal - at))
        return {"steer": pairs[np.argmin(cost_m + nearest_m), 0], "speed": settings.speed_mps / FORWARD_MPS}

    def draw(self, axes: Any) -> None:
        from acres_ros.farm.picture import draw_farm, fill

        (west_m, east_m), (south_m, north_m) = axes.get_xlim(), axes.get_ylim()
        draw_farm(axes, self._farm, (west_m, south_m, east_m, north_m))
        boxes = [shapely.Polygon(corners_of(box_of(bale))) for bale in self._bales]
        fill(axes, boxes, "#bc4c00", "Bale")
