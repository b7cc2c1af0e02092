"""The messages of one step of a team. Each machine's are those of one that works alone, under its own name."""

from acres_ros.control.supervisor import Directive
from acres_ros.core.records import Rows, dtype_of, new
from acres_ros.logs.cdr import decode, encode, header
from acres_ros.logs.messages import Codec
from acres_ros.logs.routes import directive_in
from acres_ros.logs.steps import JudgedMessages, MessageJudge
from acres_ros.runtime import topics
from acres_ros.runtime.judge import JudgedStep
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.status import MissionState
from acres_ros.runtime.team import Team, TeamJudge
from acres_ros.runtime.topics import MAP_FRAME, Messages, named, of_machine
from acres_ros.vehicle.traffic import Clearance

_COLUMNS = dtype_of(Clearance).names or ()


def encode_traffic(step: int, clearances: Rows[Clearance]) -> Messages:
    columns = {name: clearances[name].copy() for name in _COLUMNS}
    return {topics.TRAFFIC: encode(topics.TRAFFIC, header=header(step, MAP_FRAME), **columns)}


def decode_traffic(messages: Messages, clearances: Rows[Clearance]) -> None:
    """Step 0 has none."""
    if topics.TRAFFIC in messages:
        message = decode(topics.TRAFFIC, messages[topics.TRAFFIC])
        for name in _COLUMNS:
            clearances[name] = getattr(message, name)


def directive_of(mission: Mission, messages: Messages) -> Directive:
    """A team's holds one for each machine."""
    if not mission.team:
        return directive_in(messages)
    own = (of_machine(name, (topics.DIRECTIVE,), messages) for name in mission.team.names)
    return Directive(machines=tuple(map(directive_in, own)))


class TeamJudgedMessages:
    """As `JudgedMessages`."""

    def __init__(self, team: Team) -> None:
        self._parts = {member.machine: JudgedMessages(member.wiring) for member in team.members}
        machines = tuple(own.step for own in self._parts.values())
        self.step = JudgedStep(*machines[0][:2], new(MissionState), machines)
        self._state = Codec({topics.STATE: self.step.state})
        self.topics = (topics.STATE, *(topic.of(name) for name, own in self._parts.items() for topic in own.topics))

    def decode(self, messages: Messages) -> JudgedStep:
        self._state.decode(messages)
        for name, own in self._parts.items():
            own.decode(of_machine(name, own.topics, messages))
        return self.step


class TeamMessageJudge:
    """As `MessageJudge`."""

    def __init__(self, team: Team, plan: Plan) -> None:
        self._members = team.members
        self._parts = [MessageJudge(member, plan.of(member.number)) for member in team.members]
        self.judge = TeamJudge(team, [own.judge for own in self._parts])
        self.step = JudgedStep(*self._parts[0].step[:2], self.judge.state, tuple(own.step for own in self._parts))
        self._state = Codec({topics.STATE: self.judge.state})

    def take(self, messages: Messages, directive: Directive) -> None:
        for member, own in zip(self._members, self._parts, strict=True):
            told = directive.machines[member.number] if directive.machines else directive
            own.take(of_machine(member.machine, member.wiring.truths, messages), told)
        self.judge.step()

    def encode(self, step: int) -> Messages:
        messages = self._state.encode(step)
        for member, own in zip(self._members, self._parts, strict=True):
            messages |= named(member.machine, own.encode(step))
        return messages


def judged_messages(mission: Mission) -> JudgedMessages | TeamJudgedMessages:
    return TeamJudgedMessages(mission.team) if mission.team else JudgedMessages(mission.wiring)


def message_judge(mission: Mission, plan: Plan) -> MessageJudge | TeamMessageJudge:
    return TeamMessageJudge(mission.team, plan) if mission.team else MessageJudge(mission, plan)
