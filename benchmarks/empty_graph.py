"""The floor for lockstep: six nodes with empty callbacks pass one small message round five hops a step.

Arguments: the number of steps, then the numbers of the nodes that this process holds. Node 0 prints steps a second.
"""

import sys
import time

import rclpy
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import UInt32

from acres_ros.ros.environment import confine_to_loopback

HOPS = 5


class Clock(Node):
    """Repeats step 0 until it has come round, and then times the rest."""

    def __init__(self, steps: int, ended: Future) -> None:
        super().__init__("node_0")
        self._steps, self._ended, self._step, self._started_s = steps, ended, 0, 0.0
        self._out = self.create_publisher(UInt32, "hop_0", 10)
        self.create_subscription(UInt32, f"hop_{HOPS - 1}", self._on_return, 10)
        self._repeater = self.create_timer(0.1, lambda: self._out.publish(UInt32()))

    def _on_return(self, message: UInt32) -> None:
        if message.data != self._step:
            return
        if self._step == 0:
            self._repeater.cancel()
            self._started_s = time.perf_counter()
        self._step += 1
        if self._step <= self._steps:
            self._out.publish(UInt32(data=self._step))
        else:
            print(self._steps / (time.perf_counter() - self._started_s))
            self._ended.set_result(None)


def relay(number: int) -> Node:
    node = Node(f"node_{number}")
    if number < HOPS:
        node.create_subscription(
            UInt32, f"hop_{number - 1}", node.create_publisher(UInt32, f"hop_{number}", 10).publish, 10
        )
    return node


def main(steps: int, *numbers: int) -> None:
    confine_to_loopback()
    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    executor, ended = EventsExecutor(), Future()
    nodes = [relay(number) if number else Clock(steps, ended) for number in numbers]
    for node in nodes:
        executor.add_node(node)
    while not ended.done():
        executor.spin_until_future_complete(ended, timeout_sec=0.2)
    executor.shutdown()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
