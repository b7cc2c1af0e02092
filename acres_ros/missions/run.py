"""One mission in the batch loop, recorded as the graph would record it."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from acres_ros.control.pilots import Pilot, Playback
from acres_ros.control.plugins import DriverFault
from acres_ros.core.records import Rows
from acres_ros.episode.batch import STEPS_AT_ONCE, Batch, PilotedBatch, Start, steps_of
from acres_ros.episode.loop import Episode
from acres_ros.missions.logs import MissionLog, encode_plan
from acres_ros.missions.mission import Mission
from acres_ros.missions.recording import record
from acres_ros.missions.results import Ending, Result
from acres_ros.recovery.directive import Directive, is_ringing
from acres_ros.recovery.harness import Harness
from acres_ros.recovery.scene import View
from acres_ros.routing.route import Route
from acres_ros.vehicle.signals import Commands
from acres_ros.wire import topics
from acres_ros.wire.cdr import MAP_FRAME
from acres_ros.wire.messages import encode_commands, encode_record
from acres_ros.wire.outputs import SimulatorOutputs
from acres_ros.wire.routes import encode_directive
from acres_ros.wire.topics import Messages


def start_of(mission: Mission, route: Route) -> Start:
    arguments, things = mission.arguments, mission.things(route)
    shielded, precise = mission.is_shielded, mission.is_precise
    return Start(route, arguments.condition, arguments.seed, None, 0.0, things, shielded, mission.stall, precise)


def batch_of(mission: Mission, route: Route, pilot: Pilot | None = None) -> Batch:
    farm, settings, start, pilot = mission.farm, mission.settings, start_of(mission, route), pilot or mission.pilot()
    return PilotedBatch(farm, settings, start, pilot) if pilot else Batch(farm, settings, [start])


def _answer(batch: Batch, harness: Harness | None) -> Directive:
    """To the stamp that is due."""
    episode = batch.episodes[0]
    step, state = int(episode.plant.step), episode.shield.state
    if harness and is_ringing(harness.alarm, state, step):
        return harness.wake(View(step, episode.senses.odometry, state, batch.sight(0)))
    return Directive(hold=bool(episode.shield.hold))


def drive_mission(mission: Mission, batch: Batch, route: Route, said: dict[int, Directive]) -> Iterator[Rows[Episode]]:
    """At full speed. Gives the episode as it was at every stamp, some at a time, and fills `said` by stamp."""
    if not mission.is_shielded:
        yield from steps_of(batch)
        return
    harness, episode = mission.harness(route), batch.episodes[0]
    while batch.running:
        episode.alarm = harness.alarm
        yield batch.traced(STEPS_AT_ONCE)[0]
        if episode.is_due:
            batch.obey(0, said.setdefault(int(episode.plant.step), _answer(batch, harness)))
    yield batch.episodes[:1]


def _messages(batch: Batch, episode: Episode, outputs: SimulatorOutputs) -> Messages:
    step = int(episode.plant.step)
    return {
        **outputs.encode(episode.plant, episode.senses, batch.scan(0, episode.plant)),
        topics.STATE: encode_record(topics.STATE, step, episode.tracker.state, MAP_FRAME),
        **encode_commands(topics.REQUESTS, step, episode.request),
        **encode_commands(topics.COMMANDS, step, episode.commands),
    }


def messages_of(
    mission: Mission, route: Route, said: Mapping[int, Directive] | None = None, pilot: Pilot | None = None
) -> Iterator[Messages]:
    """Drives the mission, and gives what the graph would publish at each stamp.

    `said` and `pilot` repeat an earlier drive without its harness and driver, which need not answer the same twice.
    """
    batch, outputs = batch_of(mission, route, pilot), SimulatorOutputs(mission.settings.sensors, mission.farm.datum)
    if mission.is_shielded:
        yield from _shielded_messages(mission, route, said, batch, outputs)
    elif isinstance(batch, PilotedBatch):  # Step by step, so that a driver which hangs takes no step with it.
        while batch.running:
            yield from (_messages(batch, episode, outputs) for episode in batch.traced(1)[0])
        yield _messages(batch, batch.episodes[0], outputs)
    else:
        yield from (_messages(batch, episode, outputs) for part in steps_of(batch) for episode in part)
    if batch.fault:
        raise DriverFault(batch.fault)


def _shielded_messages(
    mission: Mission, route: Route, said: Mapping[int, Directive] | None, batch: Batch, outputs: SimulatorOutputs
) -> Iterator[Messages]:
    harness, episode = mission.harness(route) if said is None else None, batch.episodes[0]
    episode.alarm.step = 0  # Things move, so each scan is taken at its own step.
    while True:
        batch.advance(2)
        step, messages = int(episode.plant.step), _messages(batch, episode, outputs)
        if not episode.is_due:
            yield messages
            return
        messages |= encode_commands(topics.ALLOWED, step, episode.allowed)
        messages[topics.SHIELD] = encode_record(topics.SHIELD, step, episode.shield.state, MAP_FRAME)
        directive = said[step] if said and step in said else _answer(batch, harness)
        batch.obey(0, directive)
        yield messages | {topics.DIRECTIVE: encode_directive(step, directive)}


def run_mission(mission: Mission) -> Result:
    def prepare() -> tuple[Messages, Iterator[Messages]]:
        route = mission.plan()
        return encode_plan(mission, route), messages_of(mission, route)

    return record(mission, prepare)


def write_log(
    path: Path, mission: Mission, route: Route, said: Mapping[int, Directive], requests: Rows[Commands], result: Result
) -> None:
    """Of a drive that is over, from its requests. The path is a draft's."""
    log = MissionLog(path, mission, encode_plan(mission, route))
    for messages in messages_of(mission, route, said, Playback(requests)):
        log.add(messages)
    log.close(Ending(result["status"], result.get("reason", "")), result.get("wall_s"))
