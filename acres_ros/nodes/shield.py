"""The shield's node: the driver's requests in, what may be done of them out."""

from acres_ros.control import shield
from acres_ros.control.perception import Seen
from acres_ros.core.compiled import pinned
from acres_ros.core.records import new
from acres_ros.missions.console import say
from acres_ros.nodes.lockstep import SteppedNode
from acres_ros.nodes.senses import Perception
from acres_ros.recovery.directive import obey_on_shield
from acres_ros.vehicle.signals import RAYS, Commands
from acres_ros.wire import topics
from acres_ros.wire.cdr import MAP_FRAME
from acres_ros.wire.messages import decode_commands, decode_record, encode_commands, encode_record
from acres_ros.wire.routes import decode_route, directive_in
from acres_ros.wire.scans import lidar_in
from acres_ros.wire.topics import Messages


class Shield(SteppedNode):
    def __init__(self) -> None:
        super().__init__("shield")
        self.offer(topics.SHIELDED)
        sensed = (topics.ODOMETRY, *self.scanned, topics.STEERING_REPORT, topics.ULC_REPORT)
        self.join((topics.ROUTE, *sensed, *topics.REQUESTS), self.directives, may_skip=True)
        self._guard, self._request = self.mission.guard(), new(Commands)
        self._protect = pinned(shield.protect)

    def start(self, latched: Messages) -> None:
        self._path = decode_route(latched[topics.ROUTE]).path
        self._shield, self._allowed, self._is_blind = new(shield.Shield), new(Commands), False
        self._perception = Perception(self._guard.eyes, lidar_in(latched, self.settings.sensors))

    def _obey(self, messages: Messages) -> None:
        obey_on_shield(self._shield, directive := directive_in(messages))
        if directive.route:
            self._path = directive.route.path

    def skip(self, messages: Messages) -> None:
        if topics.DIRECTIVE in messages:
            self._obey(messages)
        if topics.ODOMETRY in messages and topics.SCAN in messages:
            self._perception.take(messages)

    def _tell_of_blindness(self) -> None:
        state = self._shield.state
        if (is_blind := bool(state.blocked and state.cause == Seen.UNSEEN)) and not self._is_blind:
            gaps = int(self._perception.sight.gaps)
            say(
                f"stopping: the lidar does not see the way. It measures {RAYS - gaps} of {RAYS} degrees, up to "
                f"{self._perception.sight.max_range_m:g} m. A ray that meets nothing must be +inf."
            )
        self._is_blind = is_blind

    def answer(self, step: int, messages: Messages) -> Messages:
        self._obey(messages)
        self._perception.take(messages)
        senses, sight = self._perception.senses, self._perception.sight
        decode_record(topics.STEERING_REPORT, messages[topics.STEERING_REPORT], senses.steering)
        decode_record(topics.ULC_REPORT, messages[topics.ULC_REPORT], senses.ulc)
        decode_commands(topics.REQUESTS, messages, self._request)
        self._protect(self._guard, sight, self._path, self._shield, senses, self._request, self._allowed)
        self._tell_of_blindness()
        state = encode_record(topics.SHIELD, step, self._shield.state, MAP_FRAME)
        return encode_commands(topics.ALLOWED, step, self._allowed) | {topics.SHIELD: state}
