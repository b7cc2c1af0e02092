"""The estimator on raw sensors in our simulator, and on a real drive with its fixes hidden.

python benchmarks/estimator.py [BAG]
"""

import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader

from acres_ros.core.records import Floats, copy_of, new
from acres_ros.estimation.pose_filter import PoseEstimate, X, Y, begin, update_estimate
from acres_ros.farm.source import Datum
from acres_ros.geometry.poses import Pose
from acres_ros.geometry.tilt import LEVEL
from acres_ros.ros.bridge.mounts import AntennaMount
from acres_ros.ros.bridge.sensing import RawSensors, stamp_ns
from acres_ros.runtime.farms import open_farm
from acres_ros.runtime.resolving import mission_on
from acres_ros.runtime.settings import settings_with
from acres_ros.runtime.status import Status
from acres_ros.runtime.task import arguments_for
from acres_ros.vehicle.signals import Readings

RAW = {"gives_pose": False, "gyro_bias_radps": 0.01, "antenna_ahead_m": 1.5, "antenna_height_m": 2.0}
RAW |= {"fix_period_s": 0.2, "fix_delay_s": 0.15}
JOBS = ("F53,F34,F07", "F07,F21", "F12", "F03,F44,F28")
HIDDEN_S, WARM_UP_S, VELOCITY_OVER_S = 10.0, 30.0, 2.0


def simulated(title: str, changes: dict[str, Any]) -> None:
    settings, errors_m = settings_with(changes), []
    farm = open_farm("demo", settings)
    for seed, fields in enumerate(JOBS):
        given = arguments_for("scouting", {"fields": fields, "driver": "precise", "seed": seed})
        mission = mission_on(farm, settings, given, Path())
        (episode := mission.episode(mission.plan())).run()
        state = episode.judge.state
        errors_m.append(
            (state.cross_track_rms_m, state.cross_track_max_m) if state.status == Status.COMPLETE else (math.inf,) * 2
        )
    print("{}: at worst {:.3f} m RMS and {:.2f} m at most".format(title, *np.max(errors_m, axis=0)), flush=True)


def readings_of(bag: Path) -> Iterator[tuple[float, Readings]]:
    """One for each message of the odometry, as the bridge would make them. It is told no mount."""
    with AnyReader([bag]) as reader:
        messages = [(about.msgtype, reader.deserialize(data, about.msgtype)) for about, _, data in reader.messages()]
    first: Any = next(message for kind, message in messages if kind.endswith("NavSatFix"))
    sensors = RawSensors(settings_with({}, "skid_robot"), Datum(first.longitude, first.latitude), AntennaMount(), None)
    takers = {"Odometry": sensors.take_odometry, "Imu": sensors.take_imu, "NavSatFix": sensors.take_fix}
    for kind, message in messages:
        takers[kind.rpartition("/")[2]](message)
        if kind.endswith("Odometry"):
            sensors.fill(readings := new(Readings), stamp_ns(message))
            yield (stamp_ns(message) - stamp_ns(first)) / 1e9, readings


def misses_m(bag: Path, phase_s: float) -> Floats:
    """For each gap: how far the estimator, and holding the last velocity, are from the fix that ends it.

    Fixes are given and hidden in turn, for as long each. The estimator is not told the heading at the start.
    """
    settings, estimate = settings_with({}, "skid_robot").estimator.packed(), new(PoseEstimate)
    begin(settings, estimate, Pose(0.0, 0.0, 0.0))
    given, misses = list[tuple[float, float, float]](), []
    for time_s, readings in readings_of(bag):
        is_hidden = time_s > WARM_UP_S + phase_s and (time_s - WARM_UP_S - phase_s) // HIDDEN_S % 2 == 0
        if is_hidden:
            readings.fix_age_s = math.nan
        fix = np.array([readings.x_m, readings.y_m])
        if readings.fix_age_s >= 0 and given and time_s - given[-1][0] > HIDDEN_S:
            ahead, blind = copy_of(estimate), copy_of(readings)
            blind.fix_age_s = math.nan
            update_estimate(settings, ahead, blind, LEVEL)
            last, before = (
                np.array(given[-1]),
                np.array(next(each for each in given if each[0] >= given[-1][0] - VELOCITY_OVER_S)),
            )
            held = last[1:] + (last[1:] - before[1:]) / (last[0] - before[0]) * (time_s - last[0])
            misses.append((math.dist(fix, ahead.mean[[X, Y]]), math.dist(fix, held)))
        update_estimate(settings, estimate, readings, LEVEL)
        if readings.fix_age_s >= 0:
            given.append((time_s, fix[0], fix[1]))
    return np.array(misses)


def on_a_real_drive(bag: Path) -> Floats:
    """The median misses, over gaps that begin at every other second."""
    return np.median(np.vstack([misses_m(bag, phase_s) for phase_s in range(0, 20, 2)]), axis=0)


if __name__ == "__main__":
    simulated("a pose that is given", {})
    simulated("a pose that is given, with a gyro bias of 0.01 rad/s", {"sensors": {"gyro_bias_radps": 0.01}})
    simulated("raw sensors", {"sensors": RAW})
    for factor in (0.25, 3.0):
        simulated(
            f"raw sensors, and {factor:g} times the steering's lag",
            {"sensors": RAW, "mismatch": {"steering_lag": factor}},
        )
    if sys.argv[1:]:
        ours_m, held_m = on_a_real_drive(Path(sys.argv[1]))
        print(
            f"real drive: median miss {ours_m:.2f} m, {ours_m / held_m:.0%} of the {held_m:.2f} m of the last velocity"
        )
