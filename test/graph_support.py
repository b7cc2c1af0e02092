"""Running graphs, and a real rclpy node from which a test watches them."""

import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from support import ACRES, ROOT

from acres_ros.ros.environment import confine_to_loopback, ros_environment

TOY = ROOT / "examples" / "toy_simulator.py"


def pairs(**arguments):
    return [f"{name}:={value}" for name, value in arguments.items()]


@contextmanager
def running(*command, **options):
    with subprocess.Popen([*map(str, command)], start_new_session=True, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(60)
            except subprocess.TimeoutExpired:
                process.kill()


@contextmanager
def launched(kind="scouting", until="scouting:", env=None, **arguments):
    """Yields the launcher, once it has printed a line that starts with `until`."""
    with running(ACRES, "launch", kind, *pairs(**arguments), stderr=subprocess.PIPE, env=env) as launcher:
        lines = []
        assert any(lines.append(line) or until in line for line in launcher.stderr), "".join(lines)
        yield launcher


def simulator(*words, script=TOY):
    return running(sys.executable, script, *words)


def process_of(launcher, node):
    return next(child for child in psutil.Process(launcher.pid).children() if node in child.cmdline())


def decoded(folder, topic):
    with (folder / "episode.mcap").open("rb") as log:
        reader = make_reader(log, decoder_factories=[DecoderFactory()])
        return [message for *_, message in reader.iter_decoded_messages(topic)]


def messages_in(folder):
    with (folder / "episode.mcap").open("rb") as log:
        return [(channel.topic, m.log_time, m.data) for _, channel, m in make_reader(log).iter_messages()]


class Probe:
    def __init__(self, patch):
        import rclpy

        for name, value in ros_environment().items():
            patch.setenv(name, value)
        confine_to_loopback()
        self._rclpy = rclpy
        rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
        self.node = rclpy.create_node("probe")

    def collect(self, topic, namespace=""):
        """A list that fills with (time of arrival, message)."""
        from acres_ros.ros.nodes.base import interface, qos_of

        heard, name = [], f"{namespace}/{topic.name}"
        qos = qos_of(topic)
        qos.depth = qos.depth if topic.latched else 10_000  # A busy machine must lose nothing here.
        self.node.create_subscription(
            interface(topic.type), name, lambda message: heard.append((time.monotonic(), message)), qos
        )
        return heard

    def publisher(self, kind, name):
        publisher = self.node.create_publisher(kind, name, 10)
        self.until(publisher.get_subscription_count)
        return publisher

    def until(self, condition, timeout_s=120):
        deadline_s = time.monotonic() + timeout_s
        while not (value := condition()):
            assert time.monotonic() < deadline_s
            self._rclpy.spin_once(self.node, timeout_sec=0.01)
        return value

    def spin(self, duration_s):
        end_s = time.monotonic() + duration_s
        self.until(lambda: time.monotonic() > end_s)

    def result(self, future):
        self.until(future.done)
        return future.result()

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready)
        self.spin(0.3)  # The server drops its answer to a client that it has not matched yet.
        return self.result(client.call_async(kind.Request(**fields))).result

    def close(self):
        self.node.destroy_node()
        self._rclpy.shutdown()
