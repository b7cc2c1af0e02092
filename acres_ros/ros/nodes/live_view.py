"""A Foxglove WebSocket server on loopback, which needs no ROS bridge."""

import socket
from importlib.util import find_spec
from typing import Any

from acres_ros.core.console import say
from acres_ros.core.errors import BadInput
from acres_ros.core.plugins import install_command
from acres_ros.logs.cdr import STEP_NS, definition, step_of
from acres_ros.runtime import topics
from acres_ros.runtime.topics import Messages, Topics

_HOST = "127.0.0.1"


def require_live_view(port: int) -> None:
    if find_spec("foxglove") is None:
        raise BadInput(f"The live view needs an extra: {install_command('foxglove')}")
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        raise BadInput(f"Port {port} is taken. Set graph.foxglove_port in a config file.") from error


class LiveView:
    def __init__(self, port: int, shown: Topics) -> None:
        require_live_view(port)
        import foxglove
        from foxglove.websocket import Capability, ServerListener

        self._latched: Messages = {}
        self._time_ns = 0
        self._channels = {
            topic: foxglove.Channel(
                f"/{topic.name}",
                message_encoding="cdr",
                schema=foxglove.Schema(name=topic.type, encoding="ros2msg", data=definition(topic).encode()),
            )
            for topic in (*shown, topics.DIAGNOSTICS)
        }
        view = self

        class Latch(ServerListener):
            def on_subscribe(self, client: Any, channel: Any) -> None:
                view.show(
                    {topic: data for topic, data in [*view._latched.items()] if f"/{topic.name}" == channel.topic}
                )

        self._server = foxglove.start_server(
            name="acres_ros", host=_HOST, port=port, capabilities=[Capability.Time], server_listener=Latch()
        )
        say(f"Foxglove: open a connection to ws://{_HOST}:{port}")

    def show(self, messages: Messages) -> None:
        if topics.CLOCK in messages:
            self._time_ns = step_of(messages[topics.CLOCK]) * STEP_NS
            self._server.broadcast_time(self._time_ns)
        for topic, data in messages.items():
            if topic.latched:
                self._latched[topic] = data
            self._channels[topic].log(data, log_time=self._time_ns)

    def close(self) -> None:
        self._server.stop()
