"""The two nodes that may run a mission's supervisor: the route planner and the recovery harness."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from acres_ros.control.supervisor import Directive, View, is_ringing
from acres_ros.core.console import say
from acres_ros.core.errors import BadInput
from acres_ros.core.records import copy_of, new
from acres_ros.geometry.poses import Pose
from acres_ros.logs.cdr import decode, step_of
from acres_ros.logs.messages import Codec, decode_start, encode_outcome, parts_of
from acres_ros.logs.mission_log import encode_plan
from acres_ros.logs.routes import encode_arrival, encode_directive, encode_documents, encode_route
from acres_ros.ros.nodes.base import AcresNode
from acres_ros.ros.nodes.lockstep import are_stamped
from acres_ros.ros.nodes.session import MissionSession
from acres_ros.ros.nodes.shield import ScanReader
from acres_ros.ros.nodes.team_host import TeamHost
from acres_ros.runtime import topics
from acres_ros.runtime.arguments import HERE
from acres_ros.runtime.mission import Plan
from acres_ros.runtime.results import result_without_drive
from acres_ros.runtime.status import NO_ROUTE
from acres_ros.runtime.topics import Messages, Topic, Topics
from acres_ros.vehicle.signals import Senses, ShieldState


class SupervisorHost:
    """Answers each step with a directive. Lockstep waits for a decision; in real time the vehicle is held meanwhile."""

    def __init__(self, session: MissionSession, latched: Topics, plan_of: Callable[[Messages], Plan]) -> None:
        self._session, self._plan_of, self._senses = session, plan_of, new(Senses)
        wiring, arguments = session.wiring, session.arguments
        session.node.offer(topics.RECOVERING if arguments.is_shielded else (topics.DIRECTIVE,))
        self._sensed = Codec(parts_of(self._senses, (topics.ODOMETRY, *wiring.reports)))
        self._answered = tuple(filter(None, (wiring.driver_state, topics.SHIELD if arguments.is_shielded else None)))
        inputs = (*latched, *self._sensed.topics, *(session.scanned if arguments.is_shielded else ()))
        if arguments.is_real_time:  # It goes on when the driver does not, and so do the tracker and the log.
            for topic in self._answered:
                session.listen(topic, partial(self._take, topic))
        else:
            inputs += self._answered
        session.join(inputs, self._answer, may_skip=True, start=self._start, skip=self._skip)
        session.beginners.append(partial(self._forget_states, 0))
        self._release: Callable[[str], bool] = lambda _: False
        if arguments.visits_points:
            session.node.offer((topics.ARRIVAL,))
            session.node.subscribe(topics.RELEASE, self._on_release)

    def _on_release(self, data: bytes) -> None:
        if not self._release(name := decode(topics.RELEASE, data).data):
            say(f"note: the release of {name!r:.80} is ignored, since the vehicle is not waiting at that point")

    def _forget_states(self, until_step: int) -> None:
        """The shield's and the driver's, which are outdated once a directive has changed the course."""
        state_topic, self._shield, self._obeyed_from = self._session.wiring.driver_state, new(ShieldState), until_step
        self._driver_state = new(state_topic.record) if state_topic else None
        self._states = Codec({topics.SHIELD: self._shield} | ({state_topic: self._driver_state} if state_topic else {}))

    def _take(self, topic: Topic, data: bytes) -> None:
        if step_of(data) >= self._obeyed_from:
            self._states.take(topic, data)

    def _start(self, latched: Messages) -> None:
        session, mission = self._session, self._session.mission
        supervisor = mission.make_supervisor(self._plan_of(latched))
        assert supervisor, "the arguments say that this mission has a supervisor"
        self._supervisor, self._release, self._hold = supervisor, supervisor.release, False
        self._deciding: Future[Directive] | None = None
        self._scans: ScanReader | None = None
        if session.arguments.is_shielded:
            self._scans = ScanReader(mission.shield_params().perception, session.settings.sensors)

    def _decide(self, view: View) -> Directive:
        def announce(report: dict[str, Any], menu: dict[str, Any]) -> None:
            self._session.send(encode_documents(view.step, report, menu))

        self._supervisor.announce = announce  # type: ignore[method-assign]
        return self._supervisor.decide(view)

    def _decide_aside(self, view: View, future: Future[Directive]) -> None:
        try:
            future.set_result(self._decide(view))
        except Exception as error:
            future.set_exception(error)

    def _directive(self, step: int, messages: Messages) -> Directive:
        if self._deciding and self._deciding.done():
            deciding, self._deciding = self._deciding, None
            return deciding.result()
        if self._deciding or not is_ringing(self._supervisor.alarm, step, self._shield.held_steps):
            return Directive(hold=self._hold)
        self._senses.step = step
        self._sensed.decode(messages)
        view = View(self._senses, self._shield, self._scans.sight if self._scans else None, self._driver_state)
        if directive := self._supervisor.notice(view):
            return directive
        if not self._session.arguments.is_real_time:
            return self._decide(view)
        self._deciding, view = Future(), View._make(None if part is None else copy_of(part) for part in view)
        threading.Thread(target=self._decide_aside, args=(view, self._deciding), daemon=True).start()
        return Directive(hold=True)

    def _skip(self, step: int, messages: Messages) -> None:
        self._session.send({topics.DIRECTIVE: encode_directive(step, Directive(hold=self._hold))})

    def _answer(self, step: int, messages: Messages) -> Messages:
        if self._scans:
            self._sensed.take(topics.ODOMETRY, messages[topics.ODOMETRY])
            self._scans.take(self._senses.odometry, messages)
        for topic in self._answered:
            if topic in messages:
                self._take(topic, messages[topic])
        directive = self._directive(step, messages)
        self._hold, answer = directive.hold, {topics.DIRECTIVE: encode_directive(step, directive)}
        answer |= encode_arrival(step, directive)
        if directive.decision or directive.route:
            self._forget_states(step + 1)
        return answer | (
            encode_route(directive.route, step + 1, self._session.mission.farm.terrain) if directive.route else {}
        )


class RoutePlannerNode(AcresNode):
    """Plans each mission, and latches its first route. A supervisor that goes on from the plan runs here too."""

    def __init__(self) -> None:
        super().__init__("route_planner")
        self._session = session = MissionSession(self, self._begin)
        self._plan: Plan
        self._start, self._is_waiting = b"", False
        self.subscribe(topics.START, self._on_start)
        self.offer((*session.of_each(lambda _: topics.PLANNED), topics.OUTCOME))
        if session.traffic:
            TeamHost(session, lambda: self._plan)
        elif session.arguments.is_supervised and not session.arguments.recovers:
            SupervisorHost(session, (topics.SETUP,), lambda _: self._plan)

    def _begin(self) -> None:
        self._is_waiting = self._session.mission.arguments.start == HERE
        if self._is_waiting:
            self._on_start(self._start)
        else:
            self._plan_from(None)

    def _on_start(self, data: bytes) -> None:
        """It may come before the news of its mission does."""
        self._start = data
        if self._is_waiting and are_stamped({topics.START: data}, self._session.first_step):
            self._is_waiting = False
            self._plan_from(decode_start(data))

    def _plan_from(self, found: Pose | None) -> None:
        session, mission = self._session, self._session.mission
        try:
            self._plan = (mission.found_at(found) if found else mission).checked_plan()
        except BadInput as refusal:
            if not session.arguments.serve:
                raise
            session.send(encode_outcome(result_without_drive(mission, NO_ROUTE, str(refusal))))
        else:
            session.send(encode_plan(mission, self._plan))


class RecoveryHarnessNode(AcresNode):
    def __init__(self) -> None:
        super().__init__("recovery_harness")
        session = MissionSession(self)
        self.offer((topics.ROUTE, topics.PATH))
        SupervisorHost(session, (topics.SETUP, topics.ROUTE), session.plan_in)
