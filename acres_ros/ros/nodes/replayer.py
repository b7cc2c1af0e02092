"""Plays a log onto the topics."""

import json
import time
from pathlib import Path

from rclpy.duration import Duration

from acres_ros.core.console import Progress
from acres_ros.core.stopping import Exit
from acres_ros.logs.cdr import decode
from acres_ros.logs.excerpts import Excerpt
from acres_ros.logs.reader import LogReader
from acres_ros.ros.nodes.base import AcresNode
from acres_ros.ros.nodes.live_view import LiveView
from acres_ros.runtime.replay_arguments import ReplayArguments
from acres_ros.runtime.settings import load_settings
from acres_ros.runtime.task import logged_topics
from acres_ros.runtime.topics import QUEUE_DEPTH, SETUP
from acres_ros.vehicle.body import STEP_S

_WAKE_S = 0.005
_DELIVERY = Duration(seconds=1)


class ReplayerNode(AcresNode):
    def __init__(self) -> None:
        super().__init__("replayer")
        self._arguments = self.declare_arguments(ReplayArguments)
        log = LogReader(Path(self._arguments.log))
        logged = logged_topics(json.loads(decode(SETUP, log.setup).arguments))
        self._excerpt = Excerpt(log, self._arguments)
        self._entries = self._excerpt.messages(logged)
        self._next = next(self._entries, None)
        self._first_ns, self._count = self._next[2].time_ns if self._next else 0, 0
        self._view = LiveView(load_settings().graph.foxglove_port, logged) if self._arguments.foxglove else None
        self._progress, self._start_s = Progress("replaying"), time.monotonic() + self._arguments.delay_s
        self.offer(logged)
        self.every(_WAKE_S, self._play)

    def _deliver(self) -> None:
        for publisher in filter(None, self.outputs.values()):
            publisher.wait_for_all_acked(_DELIVERY)

    def _play(self) -> None:
        rate = self._arguments.rate
        for _ in range(QUEUE_DEPTH):
            if self._next is None:
                if (shortfall := self._excerpt.shortfall()) and self.exit is None:
                    self.get_logger().error(shortfall)
                self.exit, self.launch_state.finished = Exit.FAILED if shortfall else Exit.SUCCESS, "yes"
                return
            step, topic, entry = self._next
            at_s = (entry.time_ns - self._first_ns) / 1e9
            if time.monotonic() < self._start_s + (at_s / rate if rate else 0):
                return
            self.send({topic: entry.data})
            if self._view:
                self._view.show({topic: entry.data})
            self._next, self._count = next(self._entries, None), self._count + 1
            if self._count % (8 * QUEUE_DEPTH) == 0 and not 0 < rate < 10:  # Half a queue of each topic
                self._deliver()
            self._progress(f"{step * STEP_S:.0f} s")

    def finish(self) -> Exit:
        self._deliver()
        self._progress.done()
        print(f"Played {self._count} messages.", flush=True)
        if self._view:
            self._view.close()
        return super().finish()
