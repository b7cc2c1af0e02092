"""Farms, paths and commands that many tests share."""

import json
import platform
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import shapely
from forked import run_forked
from pyproj import Transformer
from shapely import Point, box

from acres_ros.control.drivers.base import DriverStart, ManualDriver
from acres_ros.control.gears import GearManager
from acres_ros.control.shield import Shield, shield_params
from acres_ros.core.records import new
from acres_ros.farm.ground import GroundClass, make_ground
from acres_ros.farm.model import Farm
from acres_ros.farm.source import Datum
from acres_ros.geometry.paths import Stretch, make_path, points_of
from acres_ros.geometry.poses import Pose
from acres_ros.ros.environment import has_ros
from acres_ros.routing.route import Leg, LegKind, Route
from acres_ros.runtime.episode import Episode
from acres_ros.runtime.settings import load_settings
from acres_ros.runtime.stages import estimator_for, needs_estimator, simulated_world
from acres_ros.tasks.scouting.judge import ScoutingJudge
from acres_ros.tasks.scouting.probes import Start, episode_of
from acres_ros.vehicle.signals import Commands, SteeringMode, UlcMode

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
MISSION = {"fields": "3,22E5,1.0", "condition": "hardware_shift", "seed": 4}
ACRES = str(Path(sys.executable).with_name("acres"))

# Where the ROS wheels exist, a missing ROS is a failure and not a reason to skip.
needs_ros = pytest.mark.skipif(
    not has_ros() and (sys.platform, platform.machine()) != ("linux", "x86_64"),
    reason="no ROS 2 is sourced, and it has no wheels for this platform",
)

_TO_WGS84 = Transformer.from_crs("+proj=tmerc +lon_0=11 +lat_0=48 +datum=WGS84", "EPSG:4326", always_xy=True)


def in_release(*values, marks=()):
    """A case of a test that only `make test-release` runs."""
    return pytest.param(*values, marks=[pytest.mark.release, *marks])


def lon_lat(shape):
    """A shape in metres, placed in Bavaria."""
    return shapely.transform(shape, _TO_WGS84.transform, interleaved=False)


def write_geojson(path, features):
    collection = [
        {"type": "Feature", "geometry": lon_lat(shape).__geo_interface__, "properties": properties}
        for shape, properties in features
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": collection}, ensure_ascii=False), "utf-8")
    return path


def small_features():
    """Three fields and a barn. The names would all be numbers to a YAML parser."""
    return [
        (box(-70, -50, -4, -3), {"name": "3"}),
        (box(4, -50, 70, -3), {"name": "22E5"}),
        (box(-70, 3, -4, 50), {"name": "1.0"}),
        (box(30, 10, 50, 20), {"kind": "building"}),
        (Point(40, 24), {"kind": "home", "yaw_rad": 1.5708}),
    ]


def tiny_features():
    """One field, for missions that only have to be driven to their end."""
    plot = box(0, 0, 60, 18)
    return [
        (plot, {"name": "plot"}),
        (box(-30, -20, 82, 38) - plot, {"kind": "open"}),
        (box(-28, 0, -6, 18), {"kind": "yard"}),
        (Point(-18, 4), {"kind": "home", "yaw_rad": 0}),
    ]


def plain(kind=GroundClass.LANE, obstacles=(), soils=(), half_m=400):
    """A square of one ground class, with no fields or lanes. Its first soil zone, if any, covers it all."""
    frame = box(-half_m, -half_m, half_m, half_m)
    classes, zones = np.full((4 * half_m,) * 2, kind, np.uint8), np.full((half_m,) * 2, len(soils), np.uint8)
    return Farm(
        name="plain",
        datum=Datum(11, 48),
        frame=frame,
        fields=[],
        lanes=[],
        home=Pose(-half_m + 20.0, -half_m + 20.0, 0.0),
        home_node=0,
        neighbours=[],
        yards=[],
        obstacles=list(obstacles),
        soils=list(soils),
        ground=make_ground(frame, classes, zones, list(obstacles)),
        loop_radius_m=5.5,
        notes=[],
        hash="",
    )


def route_along(*stretches, time_limit_s=600.0):
    """A route of one Return leg. Each stretch is (points, direction)."""
    path = make_path(Stretch(np.array(points, float), direction) for points, direction in stretches)
    legs, limits_mps = [Leg(LegKind.RETURN, "", path["s_m"][-1])], np.full(len(path), 5.0, np.float32)
    return Route(points_of(path), path["direction"].astype(np.int8), limits_mps, legs, time_limit_s=time_limit_s)


def pose_on(route, index):
    point = route.path[index]
    return Pose(float(point.x_m), float(point.y_m), float(point.yaw_rad))


def episode_along(route, settings=None, seed=0):
    """Of the reference driver, from the start of the route to home at its end."""
    farm = replace(plain(), home=pose_on(route, -1))
    return episode_of(farm, settings or load_settings(), Start(route, "dry", seed, pose_on(route, 0)))


def drive(route, settings=None, seed=0):
    """Every step of `episode_along`, and the judge's final state."""
    episode = episode_along(route, settings, seed)
    return episode.traced(7000), episode.judge.state


def episode_with(driver, farm, settings, start, things=None, is_shielded=False):
    """As `episode_of`, with any driver, among unmapped things and behind the shield."""
    driver.start(DriverStart(start.route))
    world = simulated_world(settings, farm, start.condition, start.seed, [start.pose], things)
    shield = Shield(shield_params(settings, farm.ground), start.route) if is_shielded else None
    judge = ScoutingJudge(settings, farm, start.route, (0.0, 0.0))
    estimator = None
    if needs_estimator(settings, start.condition, driver.needs_filter):
        estimator = estimator_for(settings, farm.ground, start.condition, driver.needs_filter, start.pose)
    return Episode(world, driver, GearManager(settings.gears), judge, shield, estimator=estimator)


def parked(farm, settings=None, condition="dry", pose=(-300.0, 0.0, 0.0), seed=0, is_shielded=False):
    """An episode for a test to command."""
    start = Start(route_along(([(-300, 0), (300, 0)], 1)), condition, seed, Pose(*pose))
    return episode_with(ManualDriver(), farm, settings or load_settings(), start, is_shielded=is_shielded)


def request(speed_mps, curvature=0.0, rate_dps=0.0):
    commands = new(Commands)
    steering, ulc = commands.steering, commands.ulc
    steering.cmd, steering.cmd_type, steering.cmd_rate, steering.enable = curvature, SteeringMode.CURVATURE, rate_dps, 1
    ulc.cmd, ulc.cmd_type, ulc.enable = speed_mps, UlcMode.VELOCITY, True
    return commands


def commanded(episode, *values, **options):
    """An episode of a `ManualDriver`, which holds this `request` from now on."""
    episode.loop.request = request(*values, **options)
    return episode


def acres(*words, **options):
    """With an `env` it starts a new Python, which reads PYTHONPATH and has its own hash seed."""
    run = partial(subprocess.run, capture_output=True, text=True) if "env" in options else run_forked
    return run([ACRES, *map(str, words)], timeout=600, **options)


def result_in(folder):
    """Without the one value that differs from run to run."""
    result = json.loads((folder / "result.json").read_text("utf-8"))
    assert result.pop("wall_s") > 0
    return result


def steps_of(drive):
    """Pauses whenever a step has been answered. The reporter has them all in the end."""
    while not drive.blocks.is_over:
        drive.episode.answer_next()
        drive.blocks.note()
        drive.take(lambda _: None)
        yield drive.episode.step
