"""A stamp's odometry and scan, through perception."""

import numpy as np

from acres_ros.control.perception import Eyes, Sight, look
from acres_ros.core.compiled import pinned
from acres_ros.core.errors import BadInput
from acres_ros.core.records import new
from acres_ros.vehicle.signals import RAYS, Senses
from acres_ros.wire import topics
from acres_ros.wire.messages import decode_odometry, decode_scan
from acres_ros.wire.topics import Messages


class Perception:
    """The shield and the harness each run one. From the same messages they come to the same bits."""

    def __init__(self, eyes: Eyes) -> None:
        self._eyes, self._ranges_m = eyes, np.empty(RAYS, np.float32)
        self.senses, self.sight, self._look = new(Senses), new(Sight), pinned(look)

    def take(self, messages: Messages) -> None:
        decode_odometry(messages[topics.ODOMETRY], self.senses.odometry)
        if not decode_scan(messages[topics.SCAN], self._ranges_m):
            raise BadInput("The shield needs a scan, and the simulator publishes none.")
        self._look(self._eyes, self.sight, self.senses.odometry, self._ranges_m)
