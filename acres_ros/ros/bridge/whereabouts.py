"""Where an outside vehicle is, and what its estimator is told.

Its odometry is either a pose in the map, or dead reckoning in a frame of its own. The second is fused with its fixes
if it has any, and is otherwise laid on the map where the vehicle starts.
"""

import math
from typing import Any, TypeVar

import numpy as np

from acres_ros.core.console import say
from acres_ros.core.errors import BadInput
from acres_ros.core.records import new
from acres_ros.farm.model import Farm
from acres_ros.farm.terrain import attitudes_at
from acres_ros.geometry.poses import Pose, compose, relative, wrap
from acres_ros.logs.messages import fill_odometry
from acres_ros.ros.bridge.connection import BridgeConnection
from acres_ros.ros.bridge.contract import BridgeContract
from acres_ros.ros.bridge.frames import Track, origin_of
from acres_ros.ros.bridge.mounts import AntennaMount, ImuMount, ScanMount, antenna_of, pose_between
from acres_ros.ros.bridge.sensing import RawSensors, stamp_ns
from acres_ros.runtime import topics
from acres_ros.runtime.arguments import HERE
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.start import start_text
from acres_ros.runtime.topics import BODY_FRAME, MAP_FRAME, Topic
from acres_ros.vehicle.signals import (
    NO_FIX_M2,
    Odometry,
    Readings,
    has_fix,
    is_tilted,
    is_usable,
    pose_in,
    put_pose,
    take_motion,
    take_pose,
)

Mount = TypeVar("Mount", ScanMount, AntennaMount, ImuMount)
_DEVIATIONS = 3.0  # Of a fix, within which the vehicle may be at its start
_in_words = "x {:.1f} m, y {:.1f} m, yaw {:.2f} rad".format


class Whereabouts:
    def __init__(self, connection: BridgeConnection, contract: BridgeContract, farm: Farm, settings: Settings) -> None:
        self._connection, self._contract, self._farm, self._settings = connection, contract, farm, settings
        self._bridge, self._heard, self._told_fix = settings.graph.bridge, new(Odometry), None
        self.track, self.has_own_frame, self.is_fused = Track(), False, False
        self.origin: Pose | None = None  # Of its own frame in the map, once that is known
        self.sensors = RawSensors(settings, farm.datum, AntennaMount(), None)
        self._antenna: AntennaMount | None = None
        self._imu: ImuMount | None = None
        self.scan_mount: ScanMount | None = None
        connection.listeners = {
            topics.ODOMETRY: self._take_odometry,
            topics.IMU: lambda message: self.sensors.take_imu(message),
            topics.FIX: lambda message: self.sensors.take_fix(message),
        }

    def _take_odometry(self, message: Any) -> None:
        fill_odometry(self._heard, message)
        if is_usable(self._heard):
            self.track.add(stamp_ns(message), pose_in(self._heard))
        self.sensors.take_odometry(message)

    @property
    def frame(self) -> str:
        return self._connection.latest[topics.ODOMETRY].header.frame_id

    @property
    def body_frame(self) -> str:
        return self._connection.latest[topics.ODOMETRY].child_frame_id or BODY_FRAME

    def _mount(self, kind: type[Mount], topic: Topic, given: Mount | None, otherwise: str) -> Mount | None:
        connection, body = self._connection, self.body_frame
        if given or topic not in connection.latest:
            return given
        frame = connection.latest[topic].header.frame_id
        if connection.is_published(topics.TF_STATIC):
            connection.wait(lambda: pose_between(connection.transforms, body, frame) is not None, self._bridge.settle_s)
        if (pose := pose_between(connection.transforms, body, frame)) is not None:
            return kind.at(pose)
        if otherwise:
            say(f"note: no transform leads from {body!r} to {frame!r} of {connection.name(topic)}, so {otherwise}")
        return None

    def _find_mounts(self) -> None:
        contract, sensors = self._contract, self._settings.sensors
        lidar = (
            f"the lidar is taken to face forwards, {sensors.lidar_ahead_m:g} m ahead. Give `scan_mount` in the bridge "
            "file."
        )
        antenna = self.is_fused * (
            f"the antenna is taken to be {sensors.antenna_ahead_m:g} m ahead and {sensors.antenna_height_m:g} m up, as "
            "the vehicle file has it. `antenna_mount` in the bridge file overrides that."
        )
        self.scan_mount = self._mount(ScanMount, topics.SCAN, contract.scan_mount, lidar)
        self.scan_mount = self.scan_mount or ScanMount(ahead_m=sensors.lidar_ahead_m)
        self._antenna = self._mount(AntennaMount, topics.FIX, contract.antenna_mount, antenna)
        self._antenna = self._antenna or (antenna_of(sensors) if self.is_fused else AntennaMount())
        self._imu = self._mount(ImuMount, topics.IMU, contract.imu_mount, "")

    def _is_at(self, pose: Pose, start: Pose) -> bool:
        is_near = math.dist(pose[:2], start[:2]) <= self._bridge.start_reach_m
        return is_near and abs(wrap(pose.yaw_rad - start.yaw_rad)) <= self._bridge.start_heading_rad

    def _note_sensors(self) -> None:
        connection = self._connection
        fix, imu = connection.name(topics.FIX), connection.name(topics.IMU)
        if not self.is_fused and (others := connection.others_like(topics.FIX)):
            raise BadInput(
                f"The odometry is in the frame {self.frame!r}, and nothing publishes {fix}. There is "
                f"{', '.join(others)}: name it in the bridge file, as `names: {{{topics.FIX.name}: {others[0]}}}`."
            )
        if not self.is_fused:
            say(f"note: nothing publishes {fix}, so the vehicle steers by dead reckoning alone")
        elif topics.IMU not in connection.latest:
            hint = "".join(f" There is {name}." for name in connection.others_like(topics.IMU))
            say(f"note: nothing comes on {imu}, so turns are measured by the wheels.{hint}")
        elif not self.sensors.has_gyro(connection.stamp_ns(topics.ODOMETRY)):
            say(f"note: {imu} is not stamped by the odometry's clock, or has no rates, so it does not count")
        elif not self.sensors.knows_tilt:
            say("note: the IMU is not upright, so the antenna's lean is not known. The bridge file takes `imu_mount`.")

    def _gives_pose(self, start: Pose | None) -> bool:
        """A drive-by-wire simulator with no IMU may give its pose in the map under any frame's name."""
        if "odom" not in self.frame:
            return True
        is_plain = not (self._contract.takes_twist or self._connection.is_published(topics.IMU))
        return is_plain and start is not None and is_usable(self._heard) and self._is_at(pose_in(self._heard), start)

    def look(self, start: Pose | None) -> None:
        """Call before each mission. The first time, it learns what sensors the vehicle has."""
        connection, is_first = self._connection, self.scan_mount is None
        if is_first:
            self.has_own_frame = not self._gives_pose(start)
            self.is_fused = self.has_own_frame and connection.is_published(topics.FIX)
            self._find_mounts()
        self.sensors = RawSensors(self._settings, self._farm.datum, self._antenna or AntennaMount(), self._imu)
        for topic, listener in connection.listeners.items():
            if topic in connection.latest:
                listener(connection.latest[topic])
        if is_first and self.has_own_frame:
            self._note_sensors()

    def fill(self, odometry: Odometry) -> None:
        """With the latest odometry, in the map."""
        keeps_tilt = self._farm.has_elevation and not self.has_own_frame
        fill_odometry(odometry, self._connection.latest[topics.ODOMETRY], keeps_tilt)
        fix = self._connection.latest.get(topics.FIX)
        if self.has_own_frame:
            odometry.position_variance_m2 = 0.0  # Its own grows without bound.
            if self.origin and is_usable(odometry):
                put_pose(odometry, compose(self.origin, pose_in(odometry)))
        elif not has_fix(odometry):  # Then it also tells, sooner than the next fix does, when the loss is over.
            self._told_fix = fix
        elif fix is not None and fix is not self._told_fix and fix.status.status == fix.status.STATUS_NO_FIX:
            odometry.position_variance_m2 = NO_FIX_M2

    def _lean_by_map(self, pose: Pose | None) -> None:
        if pose and self._farm.has_elevation and not self.sensors.knows_tilt:
            rolls_rad, pitches_rad = attitudes_at(self._farm.terrain, self._settings.vehicle.packed(), np.array([pose]))
            self.sensors.ground_angles_rad = rolls_rad[0], pitches_rad[0]

    def read(self, odometry: Odometry, readings: Readings, now_ns: int) -> None:
        """Once for each step, with the odometry that `fill` has given."""
        if self.is_fused:
            self._lean_by_map(self.origin and compose(self.origin, self.track.now))
            self.sensors.fill(readings, now_ns)
            readings.z_m = self.sensors.altitude_m - self._farm.terrain.base_m if self._farm.has_elevation else 0.0
        else:
            take_motion(readings, self.sensors.period_s(now_ns), odometry.speed_mps, odometry.yaw_rate_radps)
            take_pose(readings, odometry)
            readings.has_gyro = True
            if self.sensors.knows_tilt and not is_tilted(odometry):
                readings.roll_rad, readings.pitch_rad = self.sensors.angles_rad
        if not is_usable(odometry):
            readings.speed_mps = math.nan

    @property
    def is_placed(self) -> bool:
        """Whether it has a fix, if it can have one."""
        self.fill(odometry := new(Odometry))
        return bool(self.sensors.fix()) if self.is_fused else has_fix(odometry)

    def _by_fix(self, yaw_rad: float) -> tuple[Pose, float]:
        """The pose that the fix gives with this heading, and how far off it may be."""
        fix = self.sensors.fix()
        assert fix
        self._lean_by_map(Pose(fix[0], fix[1], yaw_rad))
        ahead_m, left_m = self.sensors.antenna_m()
        pose = compose(Pose(fix[0], fix[1], yaw_rad), Pose(-ahead_m, -left_m, 0.0))
        return pose, max(self._bridge.start_reach_m, _DEVIATIONS * math.sqrt(max(fix[2], 0.0)))

    def _why_unknown(self) -> str:
        if not is_usable(self._heard):
            return "The odometry holds NaN, or no unit quaternion."
        return "" if self.is_placed else "The vehicle has no GNSS fix, so it is not known where it stands."

    def _why_fix_differs(self, pose: Pose) -> str:
        """From a pose that is given. An antenna whose mount is not known may be anywhere on the vehicle."""
        if not self.sensors.fix():
            return ""
        by_fix, reach_m = self._by_fix(pose.yaw_rad)
        off_m, datum = math.dist(by_fix[:2], pose[:2]), self._connection.name(topics.DATUM)
        if off_m <= reach_m + self._settings.vehicle.length_m:
            return ""
        return (
            f"The GNSS fix is {off_m:.1f} m from the odometry's pose, which must use the datum on {datum}. If its "
            f"frame {self.frame!r} is the vehicle's own, that needs `odom` in its name."
        )

    def why_not_at(self, start: Pose, is_found: bool) -> str:
        """If it is there, its own frame is laid on the map accordingly. A start that `is_found` came from its fix."""
        if why := self._why_unknown():
            return why
        what = "at home" if start == self._farm.home else "where the mission begins"
        advice = f"To start where it stands, give start:={HERE}."
        if not self.has_own_frame:
            if self._is_at(pose := self.track.now, start):
                return self._why_fix_differs(pose)
            return (
                f"The vehicle starts at {_in_words(*pose)} in the frame {self.frame!r}. It must start {what}: "
                f"{_in_words(*start)} in {MAP_FRAME!r}, as on {self._connection.name(topics.START_POSE)}. {advice}"
            )
        if self.is_fused and not is_found:
            pose, reach_m = self._by_fix(start.yaw_rad)
            if (off_m := math.dist(pose[:2], start[:2])) > reach_m:
                ahead_m, left_m, _ = relative(start, pose)
                return (
                    f"The GNSS fix puts the vehicle {off_m:.1f} m from its start ({ahead_m:.1f} m ahead, "
                    f"{left_m:.1f} m left), if the antenna is {self.sensors.antenna_m()[0]:.1f} m ahead of "
                    "base_footprint. If it is not, give `antenna_mount` in the bridge file. Otherwise the vehicle "
                    f"must start {what}: {start_text(self._farm.datum, start)}. {advice}"
                )
        self.origin = origin_of(start, self.track.now)
        return ""

    def locate(self, may_assume_home: bool) -> Pose:
        """One antenna gives no heading at rest. That comes from the last mission, or else the IMU, or else home."""
        if why := self._why_unknown():
            raise BadInput(why)
        if not self.has_own_frame:
            return self.track.now
        known, home = self.origin and compose(self.origin, self.track.now), self._farm.home
        if not self.is_fused:
            if known or may_assume_home:
                return known or home
            raise BadInput(f"start:={HERE} needs a GNSS fix, or odometry in the map. Give start:=LON,LAT,HEADING.")
        yaw_rad = known.yaw_rad if known else self.sensors.heading_rad if self._contract.imu_has_heading else None
        pose, reach_m = self._by_fix(home.yaw_rad if yaw_rad is None else yaw_rad)
        if yaw_rad is None and math.dist(pose[:2], home[:2]) > reach_m:
            place = start_text(self._farm.datum, pose).rpartition(",")[0]
            raise BadInput(
                f"start:={HERE} cannot tell which way the vehicle faces, since no IMU gives its heading. "
                f"Give start:={place},HEADING, in compass degrees."
            )
        return known if known and math.dist(known[:2], pose[:2]) <= reach_m else pose
