"""The recovery harness's node. Lockstep waits for its decision; in real time it holds the vehicle meanwhile."""

import threading
from concurrent.futures import Future

from acres_ros.control.shield import ShieldState
from acres_ros.core.records import copy_of, new
from acres_ros.nodes.lockstep import SteppedNode
from acres_ros.nodes.senses import Perception
from acres_ros.recovery.directive import Directive, is_ringing
from acres_ros.recovery.scene import View
from acres_ros.wire import topics
from acres_ros.wire.cdr import step_of
from acres_ros.wire.messages import decode_record
from acres_ros.wire.routes import decode_route, encode_directive, encode_documents, encode_route
from acres_ros.wire.scans import lidar_in
from acres_ros.wire.topics import Messages


class RecoveryHarness(SteppedNode):
    def __init__(self) -> None:
        super().__init__("recovery_harness")
        self.offer((*topics.RECOVERING, topics.ROUTE, topics.PATH))
        self._eyes, self._state = self.settings.guard(self.mission.farm).eyes, new(ShieldState)
        inputs = (topics.ROUTE, topics.ODOMETRY, *self.scanned)
        if self.arguments.is_real_time:  # It goes on when the driver does not, and so do the tracker and the log.
            self.listen(topics.SHIELD, self._on_state)
        self.join(inputs if self.arguments.is_real_time else (*inputs, topics.SHIELD), may_skip=True)

    def begin(self) -> None:
        super().begin()
        self._state, self._obeyed_from = new(ShieldState), 0

    def start(self, latched: Messages) -> None:
        self._harness = self.mission.harness(decode_route(latched[topics.ROUTE]))
        self._perception = Perception(self._eyes, lidar_in(latched, self.settings.sensors))
        self._hold = False
        self._deciding: Future[Directive] | None = None

    def _on_state(self, data: bytes) -> None:
        if step_of(data) >= self._obeyed_from:
            decode_record(topics.SHIELD, data, self._state)

    def _decide(self, view: View) -> Directive:
        stuck = self._harness.survey(view)
        self.send(encode_documents(view.step, stuck.situation.report.model_dump(), stuck.situation.menu.model_dump()))
        return self._harness.decide(stuck)

    def _decide_aside(self, view: View, future: Future[Directive]) -> None:
        try:
            future.set_result(self._decide(view))
        except Exception as error:
            future.set_exception(error)

    def _directive(self, step: int) -> Directive:
        if self._deciding and self._deciding.done():
            deciding, self._deciding = self._deciding, None
            return deciding.result()
        if self._deciding or not is_ringing(self._harness.alarm, self._state, step):
            return Directive(hold=self._hold)
        view = View(step, self._perception.senses.odometry, self._state, self._perception.sight)
        if directive := self._harness.notice(view):
            return directive
        if not self.arguments.is_real_time:
            return self._decide(view)
        self._deciding, view = Future(), View(step, *map(copy_of, view[1:]))
        threading.Thread(target=self._decide_aside, args=(view, self._deciding), daemon=True).start()
        return Directive(hold=True)

    def skip(self, step: int, messages: Messages) -> None:
        self.send({topics.DIRECTIVE: encode_directive(step, Directive(hold=self._hold))})

    def answer(self, step: int, messages: Messages) -> Messages:
        self._perception.take(messages)
        if topics.SHIELD in messages:
            self._on_state(messages[topics.SHIELD])
        directive = self._directive(step)
        self._hold, answer = directive.hold, {topics.DIRECTIVE: encode_directive(step, directive)}
        if directive.decision:
            self._obeyed_from, self._state.held_steps = step + 1, 0
        return answer | (encode_route(directive.route, step + 1) if directive.route else {})
