"""The shield's node: the driver's requests in, what may be done of them out.

In lockstep it waits for the requests of each stamp. In real time it looks at every stamp, and answers one only if new
requests have come, whatever their own stamps are. So a driver that falls silent leaves the safety gate with none.
"""

from functools import partial

from acres_ros.control.shield import Shield
from acres_ros.core.compiled import pinned
from acres_ros.core.records import new
from acres_ros.estimation.perception import PerceptionParams, PerceptionState, Seen, look
from acres_ros.logs.cdr import step_of
from acres_ros.logs.messages import Codec, parts_of
from acres_ros.logs.routes import decode_route, directive_in
from acres_ros.logs.scans import ScanDecoder
from acres_ros.logs.team_steps import decode_traffic
from acres_ros.ros.nodes.base import AcresNode
from acres_ros.ros.nodes.session import MissionSession
from acres_ros.runtime import topics
from acres_ros.runtime.topics import Messages, Topic
from acres_ros.sim.settings import Sensors
from acres_ros.vehicle.signals import RAYS, Commands, Odometry, Senses


class ScanReader:
    """Takes each scan through perception. From the same messages, two nodes come to the same bits."""

    def __init__(self, params: PerceptionParams, sensors: Sensors) -> None:
        self._params, self._scans = params, ScanDecoder(sensors)
        self.sight, self._look = new(PerceptionState), pinned(look)

    def take(self, odometry: Odometry, messages: Messages) -> None:
        self._params = self._params._replace(lidar=self._scans.take(messages))
        self._look(self._params, self.sight, odometry, self._scans.ranges_m)


class ShieldNode(AcresNode):
    def __init__(self, namespace: str = "") -> None:
        super().__init__("shield", namespace)
        self._session = session = MissionSession(self, self._begin)
        wiring, self._senses, self._request = session.wiring, new(Senses), new(Commands)
        self._sensed = Codec(parts_of(self._senses, wiring.senses(("steering", "ulc"))))
        self._asked = Codec(parts_of(self._request, wiring.requests))
        self.offer(wiring.shielded)
        inputs = (topics.ROUTE, *self._sensed.topics, *session.scanned)
        if session.arguments.is_real_time:
            for topic in wiring.requests:
                session.listen(topic, partial(self._on_request, topic))
        else:
            inputs += wiring.requests
        lagging = (*session.directives, *session.traffic)
        session.join(inputs, self._answer, may_skip=True, start=self._start, lagging=lagging, skip=self._obey)

    def _begin(self) -> None:
        self._params, self._requests = self._session.mission.shield_params(), Messages()
        self._step = self._answered_step = -1
        self._traffic = self._session.make_traffic()

    def _start(self, latched: Messages) -> None:
        self._scans = ScanReader(self._params.perception, self._session.settings.sensors)
        self._shield = Shield(self._params, decode_route(latched[topics.ROUTE]), self._scans.sight, self._traffic)
        self._allowed, self._is_blind = new(Commands), False
        self._write = Codec(parts_of(self._allowed, self._session.wiring.allowed) | {topics.SHIELD: self._shield.state})

    def _obey(self, step: int, messages: Messages) -> None:
        if topics.DIRECTIVE in messages:
            self._shield.obey(directive_in(messages))
        decode_traffic(messages, self._traffic.clearances)
        self._shield.heed()

    def _tell_of_blindness(self) -> None:
        state, sight = self._shield.state, self._shield.sight
        if (is_blind := bool(state.blocked and state.cause == Seen.UNSEEN)) and not self._is_blind:
            self.get_logger().warning(
                f"stopping: the lidar does not see the way. It measures {RAYS - sight.gaps} of {RAYS} degrees, up to "
                f"{sight.max_range_m:g} m. A ray that meets nothing must be +inf."
            )
        self._is_blind = is_blind

    def _decide(self, requests: Messages) -> Messages:
        self._asked.decode(requests)
        self._shield.protect(self._senses, self._request, self._allowed)
        self._tell_of_blindness()
        return self._write.encode(self._step)

    def _decide_once_asked(self) -> Messages:
        """Once for each stamp but the first, which is repeated. Requests for the coming stamp wait for its senses."""
        is_open = self._step > self._answered_step or self._step == 0
        if not is_open or len(self._requests) < len(self._asked.topics):
            return {}
        if step_of(self._requests[topics.REQUESTS.ulc]) == self._step + 1:
            return {}
        requests, self._requests, self._answered_step = self._requests, {}, self._step
        return self._decide(requests)

    def _on_request(self, topic: Topic, data: bytes) -> None:
        if not self._session.is_outdated(data, self._step):
            self._requests[topic] = data
            self._session.send(self._decide_once_asked())

    def _answer(self, step: int, messages: Messages) -> Messages:
        self._step = step
        self._obey(step, messages)
        self._sensed.decode(messages)
        self._scans.take(self._senses.odometry, messages)
        if not self._session.arguments.is_real_time:
            return self._decide(messages)
        self._session.send(self._decide_once_asked())
        return {}
