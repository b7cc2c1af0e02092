"""The shield's node: the driver's requests in, what may be done of them out.

In lockstep it waits for the requests of each stamp. In real time it looks at every stamp, and answers one only if new
requests have come, whatever their own stamps are. So a driver that falls silent leaves the safety gate with none.
"""

from functools import partial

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
from acres_ros.wire.cdr import MAP_FRAME, step_of
from acres_ros.wire.messages import decode_commands, decode_record, encode_commands, encode_record
from acres_ros.wire.routes import decode_route, directive_in
from acres_ros.wire.scans import lidar_in
from acres_ros.wire.topics import Messages, Topic


class Shield(SteppedNode):
    def __init__(self) -> None:
        super().__init__("shield")
        self.offer(topics.SHIELDED)
        sensed = (topics.ROUTE, topics.ODOMETRY, *self.scanned, topics.STEERING_REPORT, topics.ULC_REPORT)
        if self.arguments.is_real_time:
            self.join(sensed, self.directives, may_skip=True)
            for topic in topics.REQUESTS:
                self.listen(topic, partial(self._on_request, topic))
        else:
            self.join((*sensed, *topics.REQUESTS), self.directives)
        self._guard, self._request = self.mission.guard(), new(Commands)
        self._protect = pinned(shield.protect)

    def begin(self) -> None:
        super().begin()
        self._requests: Messages = {}
        self._step = self._answered_step = -1

    def start(self, latched: Messages) -> None:
        self._path = decode_route(latched[topics.ROUTE]).path
        self._shield, self._allowed, self._is_blind = new(shield.Shield), new(Commands), False
        self._perception = Perception(self._guard.eyes, lidar_in(latched, self.settings.sensors))

    def _obey(self, messages: Messages) -> None:
        obey_on_shield(self._shield, directive := directive_in(messages))
        if directive.route:
            self._path = directive.route.path

    def skip(self, step: int, messages: Messages) -> None:
        if topics.DIRECTIVE in messages:
            self._obey(messages)

    def _tell_of_blindness(self) -> None:
        state, sight = self._shield.state, self._perception.sight
        if (is_blind := bool(state.blocked and state.cause == Seen.UNSEEN)) and not self._is_blind:
            say(
                f"stopping: the lidar does not see the way. It measures {RAYS - sight.gaps} of {RAYS} degrees, up to "
                f"{sight.max_range_m:g} m. A ray that meets nothing must be +inf."
            )
        self._is_blind = is_blind

    def _decide(self, requests: Messages) -> Messages:
        step, senses, sight = self._step, self._perception.senses, self._perception.sight
        decode_commands(topics.REQUESTS, requests, self._request)
        self._protect(self._guard, sight, self._path, self._shield, senses, self._request, self._allowed)
        self._tell_of_blindness()
        state = encode_record(topics.SHIELD, step, self._shield.state, MAP_FRAME)
        return encode_commands(topics.ALLOWED, step, self._allowed) | {topics.SHIELD: state}

    def _decide_once_asked(self) -> Messages:
        """Once for each stamp but the first, which is repeated. Requests for the coming stamp wait for its senses."""
        is_open = self._step > self._answered_step or self._step == 0
        if not is_open or len(self._requests) < len(topics.REQUESTS):
            return {}
        if step_of(self._requests[topics.REQUESTS.ulc]) == self._step + 1:
            return {}
        requests, self._requests, self._answered_step = self._requests, {}, self._step
        return self._decide(requests)

    def _on_request(self, topic: Topic, data: bytes) -> None:
        if not self.is_outdated(data, self._step):
            self._requests[topic] = data
            self.send(self._decide_once_asked())

    def answer(self, step: int, messages: Messages) -> Messages:
        self._step, senses = step, self._perception.senses
        self._obey(messages)
        self._perception.take(messages)
        decode_record(topics.STEERING_REPORT, messages[topics.STEERING_REPORT], senses.steering)
        decode_record(topics.ULC_REPORT, messages[topics.ULC_REPORT], senses.ulc)
        if not self.arguments.is_real_time:
            return self._decide(messages)
        self.send(self._decide_once_asked())
        return {}
