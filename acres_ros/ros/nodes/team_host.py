"""Runs a team's supervisor in the planner's node: what all machines sense in, their directives and clearances out."""

from collections.abc import Callable

from acres_ros.control.supervisor import Directive, TeamSupervisor, View
from acres_ros.core.compiled import pinned
from acres_ros.core.records import new
from acres_ros.estimation.machines import note_neighbours
from acres_ros.logs.messages import Codec, parts_of
from acres_ros.logs.routes import encode_directive, encode_news
from acres_ros.logs.team_steps import encode_traffic
from acres_ros.ros.nodes.session import MissionSession
from acres_ros.ros.nodes.shield import ScanReader
from acres_ros.runtime import topics
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.topics import Messages, Topics, Wiring, named, of_machine
from acres_ros.vehicle.signals import Senses, ShieldState
from acres_ros.vehicle.traffic import Traffic


def _inputs(wiring: Wiring) -> Topics:
    return topics.ODOMETRY, *wiring.reports, topics.SCAN, topics.SHIELD, *filter(None, [wiring.driver_state])


class _Machine:
    """Keeps its `view` as the batch loop would have it."""

    def __init__(self, member: Mission, traffic: Traffic) -> None:
        wiring, params = member.wiring, member.shield_params().perception
        self._member, self._inputs, self._hold = member, _inputs(wiring), False
        self._scans, state = ScanReader(params, member.settings.sensors), wiring.driver_state
        self.view = view = View(new(Senses), new(ShieldState), self._scans.sight, new(state.record) if state else None)
        states = {topics.SHIELD: view.shield} | ({state: view.driver_state} if state else {})
        self._read = Codec(parts_of(view.senses, (topics.ODOMETRY, *wiring.reports)) | states)
        self._near = traffic._replace(number=member.number), params.settings.range_m, self._scans.sight.neighbours
        self._note_neighbours = pinned(note_neighbours)

    def take(self, step: int, messages: Messages) -> None:
        self._read.decode(own := of_machine(self._member.machine, self._inputs, messages))
        self.view.senses.step = step
        self._note_neighbours(*self._near)
        self._scans.take(self.view.senses.odometry, own)

    def encode(self, step: int, directive: Directive | None) -> Messages:
        directive = directive or Directive(hold=self._hold)
        self._hold, messages = directive.hold, {topics.DIRECTIVE: encode_directive(step, directive)}
        return named(self._member.machine, messages | encode_news(step, directive, self._member.farm.terrain))


class TeamHost:
    def __init__(self, session: MissionSession, plan: Callable[[], Plan]) -> None:
        self._session, self._plan = session, plan
        session.node.offer((*session.of_each(lambda _: topics.RECOVERING), topics.TRAFFIC))
        session.join((topics.SETUP, *session.of_each(_inputs)), self._answer, start=self._start)

    def _start(self, _: Messages) -> None:
        supervisor = self._plan().supervisor
        assert isinstance(supervisor, TeamSupervisor)
        self._supervisor = supervisor
        self._machines = [_Machine(member, supervisor.traffic) for member in self._session.mission.members]

    def _answer(self, step: int, messages: Messages) -> Messages:
        for machine in self._machines:
            machine.take(step, messages)
        directives = self._supervisor.answer_all([machine.view for machine in self._machines])
        answer = encode_traffic(step, self._supervisor.traffic.clearances)
        for number, machine in enumerate(self._machines):
            answer |= machine.encode(step, directives.get(number))
        return answer
