"""The estimator's node: the sensors' readings in, the odometry that every controller steers by out."""

import math

from acres_ros.core.errors import BadInput
from acres_ros.core.records import new
from acres_ros.logs.messages import Codec, decode_start, encode_odometry
from acres_ros.logs.scans import ScanDecoder
from acres_ros.ros.nodes.base import AcresNode
from acres_ros.ros.nodes.session import MissionSession
from acres_ros.runtime import topics
from acres_ros.runtime.topics import Messages
from acres_ros.vehicle.signals import Odometry, Readings


class EstimatorNode(AcresNode):
    def __init__(self, namespace: str = "") -> None:
        super().__init__("estimator", namespace)
        self._session = session = MissionSession(self)
        session.declare_settings(["estimator"])
        self._readings = new(Readings)
        self._read = Codec({topics.READINGS: self._readings})
        self.offer((topics.ODOMETRY,))
        session.join((topics.START, topics.READINGS, *session.scanned), self._answer, start=self._start)

    def _start(self, latched: Messages) -> None:
        mission, self._odometry = self._session.mission, new(Odometry)
        self._estimator = mission.make_estimator(decode_start(latched[topics.START]), mission.needs_filter)
        self._scans = ScanDecoder(mission.settings.sensors)

    def _answer(self, step: int, messages: Messages) -> Messages:
        estimator = self._estimator
        self._read.decode(messages)
        if estimator.wants_scan():
            estimator.move_lidar(self._scans.take(messages))
        estimator.step(self._readings, self._scans.ranges_m, self._odometry)
        if wrong_rad := estimator.estimate.check.wrong_rad:
            side = "left" if wrong_rad > 0 else "right"
            raise BadInput(
                f"The vehicle faced {abs(math.degrees(wrong_rad)):.0f} degrees further {side} than it was taken to, as "
                "its first metres show. Start again with its true heading, as start:=LON,LAT,HEADING. If the heading "
                "came from an IMU whose yaw is not 0 in the east, put `imu_has_heading: false` in the bridge file."
            )
        mission = self._session.mission
        return {topics.ODOMETRY: encode_odometry(step, self._odometry, mission.settings.sensors, mission.machine)}
