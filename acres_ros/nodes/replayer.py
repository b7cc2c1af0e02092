"""Plays a log onto the topics."""

import time
from pathlib import Path

from rclpy.duration import Duration

from acres_ros.episode.settings import load_settings
from acres_ros.missions.arguments import ReplayArguments
from acres_ros.missions.console import Progress, say
from acres_ros.missions.logs import LOGGED
from acres_ros.missions.stopping import Exit
from acres_ros.nodes.base import GraphNode
from acres_ros.nodes.live_view import LiveView
from acres_ros.wire.log_reader import LogReader
from acres_ros.wire.topics import QUEUE_DEPTH

_WAKE_S = 0.005
_DELIVERY = Duration(seconds=1)


class Replayer(GraphNode):
    def __init__(self) -> None:
        super().__init__("replayer")
        self._arguments = self.declared(ReplayArguments)
        self._log = LogReader(Path(self._arguments.log))
        self._entries = self._log.messages(LOGGED)
        self._next = next(self._entries, None)
        self._first_ns, self._count = self._next[1].time_ns if self._next else 0, 0
        self._view = LiveView(load_settings().graph.foxglove_port) if self._arguments.foxglove else None
        self._progress, self._start_s = Progress("replaying"), time.monotonic() + self._arguments.delay_s
        self.offer(LOGGED)
        self.every(_WAKE_S, self._play)

    def _deliver(self) -> None:
        for publisher in self.outputs.values():
            publisher.wait_for_all_acked(_DELIVERY)

    def _play(self) -> None:
        rate = self._arguments.rate
        for _ in range(QUEUE_DEPTH):
            if self._next is None:
                if (shortfall := self._log.shortfall()) and self.exit is None:
                    say(f"error: {shortfall}")
                self.exit, self.notes.finished = Exit.FAILED if shortfall else Exit.SUCCESS, "yes"
                return
            topic, entry = self._next
            at_s = (entry.time_ns - self._first_ns) / 1e9
            if time.monotonic() < self._start_s + (at_s / rate if rate else 0):
                return
            self.send({topic: entry.data})
            if self._view:
                self._view.show({topic: entry.data})
            self._next, self._count = next(self._entries, None), self._count + 1
            if self._count % (8 * QUEUE_DEPTH) == 0 and not 0 < rate < 10:  # Half a queue of each topic
                self._deliver()
            self._progress(f"{at_s:.0f} s")

    def finish(self) -> Exit:
        self._deliver()
        self._progress.done()
        print(f"Played {self._count} messages.", flush=True)
        if self._view:
            self._view.close()
        return super().finish()
