"""The shield's node: the driver's requests in, what may be done of them out."""

from acres_ros.control import shield
from acres_ros.core.compiled import pinned
from acres_ros.core.records import new
from acres_ros.nodes.lockstep import SteppedNode
from acres_ros.nodes.senses import Perception
from acres_ros.recovery.directive import obey_on_shield
from acres_ros.vehicle.signals import Commands
from acres_ros.wire import topics
from acres_ros.wire.cdr import MAP_FRAME
from acres_ros.wire.messages import decode_commands, decode_record, encode_commands, encode_record
from acres_ros.wire.routes import decode_route, directive_in
from acres_ros.wire.topics import Messages


class Shield(SteppedNode):
    def __init__(self) -> None:
        super().__init__("shield")
        self.offer(topics.SHIELDED)
        sensed = (topics.ODOMETRY, topics.SCAN, topics.STEERING_REPORT, topics.ULC_REPORT)
        self.join((topics.ROUTE, *sensed, *topics.REQUESTS), self.directives)
        self._guard, self._request, self._allowed = self.mission.guard(), new(Commands), new(Commands)
        self._protect = pinned(shield.protect)

    def start(self, latched: Messages) -> None:
        self._path = decode_route(latched[topics.ROUTE]).path
        self._shield, self._perception = new(shield.Shield), Perception(self._guard.eyes)

    def answer(self, step: int, messages: Messages) -> Messages:
        obey_on_shield(self._shield, directive := directive_in(messages))
        if directive.route:
            self._path = directive.route.path
        self._perception.take(messages)
        senses, sight = self._perception.senses, self._perception.sight
        decode_record(topics.STEERING_REPORT, messages[topics.STEERING_REPORT], senses.steering)
        decode_record(topics.ULC_REPORT, messages[topics.ULC_REPORT], senses.ulc)
        decode_commands(topics.REQUESTS, messages, self._request)
        self._protect(self._guard, sight, self._path, self._shield, senses, self._request, self._allowed)
        state = encode_record(topics.SHIELD, step, self._shield.state, MAP_FRAME)
        return encode_commands(topics.ALLOWED, step, self._allowed) | {topics.SHIELD: state}
