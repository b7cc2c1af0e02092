"""A stamp's odometry and scan, through perception."""

import numpy as np

from acres_ros.control.perception import Eyes, Sight, look
from acres_ros.core.compiled import pinned
from acres_ros.core.records import new
from acres_ros.vehicle.signals import RAYS, Lidar, Senses
from acres_ros.wire import topics
from acres_ros.wire.messages import decode_odometry
from acres_ros.wire.scans import decode_scan
from acres_ros.wire.topics import Messages


class Perception:
    """The shield and the harness each run one. From the same messages they come to the same bits."""

    def __init__(self, eyes: Eyes, lidar: Lidar) -> None:
        self._eyes, self._ranges_m = eyes._replace(lidar=lidar), np.empty(RAYS, np.float32)
        self.senses, self.sight, self._look = new(Senses), new(Sight), pinned(look)

    def take(self, messages: Messages) -> None:
        decode_odometry(messages[topics.ODOMETRY], self.senses.odometry)
        self._eyes = self._eyes._replace(lidar=decode_scan(messages[topics.SCAN], self._ranges_m, self._eyes.lidar))
        self._look(self._eyes, self.sight, self.senses.odometry, self._ranges_m)
