"""A mission's result from its log."""

from collections import deque
from contextlib import suppress
from pathlib import Path

from mcap.reader import make_reader

from acres_ros.core.errors import BadInput
from acres_ros.core.files import write_json
from acres_ros.missions.cards import card_of
from acres_ros.missions.judging import Judging, judged_topics
from acres_ros.missions.logs import LoggedMission, ending_record
from acres_ros.missions.mission import Mission
from acres_ros.missions.recording import clear_results
from acres_ros.missions.results import LOG, RESULT, Ending, Result, result_without_drive
from acres_ros.recovery.directive import Directive
from acres_ros.wire import topics
from acres_ros.wire.cdr import restamped, step_of
from acres_ros.wire.log_repair import close_cut_log
from acres_ros.wire.routes import directive_in
from acres_ros.wire.topics import Messages, Topic


def rescore(logged: LoggedMission, out: Path) -> None:
    """Judges the logged truth again. The logged verdicts are not read."""
    mission, route = logged.writing_to(out), logged.route
    judging, card = Judging(mission, logged.setup, route), card_of(mission, logged.setup, route, "rescoring")
    steps, directive = logged.log.steps(topics.TRUTH, [*judged_topics(mission), topics.DIRECTIVE]), Directive()
    for step, messages in enumerate(steps):
        last = {topic: restamped(data, step) for topic, data in messages.items()}  # A bag's stamps may start anywhere.
        last |= judging.verdict(last, directive)
        directive = Directive() if judging.judge.has_ended else directive_in(messages)
        card.add(last, directive)
        if judging.judge.has_ended:
            break
    deque(steps, 0)
    ending, wall_s = logged.ending()
    stored = {"config_hash": logged.setup.config_hash, "model": logged.setup.model}
    card.publish(card.result(last, wall_s, ending) | stored)


def _last_step(path: Path, wanted: list[Topic]) -> Messages:
    found: Messages = {}
    names = {f"/{topic.name}": topic for topic in wanted}
    with path.open("rb") as file:
        for _, channel, message in make_reader(file).iter_messages(names, reverse=True):
            found[names[channel.topic]] = message.data
            if len(found) == len(names) and len({*map(step_of, found.values())}) == 1:
                return found
    raise BadInput(f"{path} has no whole step.")


def _last_verdict(path: Path, ending: Ending) -> Result:
    close_cut_log(path, ending_record(ending, None))
    logged = LoggedMission(path)
    last = _last_step(path, [*judged_topics(logged.mission), logged.mission.WIRING.state])
    card = card_of(logged.mission, logged.setup, logged.route, "")
    result = card.result(last, None, ending)
    return result | {name: None for name in card.story.keys(False) if name in result}  # Only the whole log tells them.


def salvage(mission: Mission, ending: Ending, has_log: bool) -> None:
    """Leaves a readable log and a result, for a mission whose recorder did not. It is quick at any length."""
    result = result_without_drive(mission, *ending)
    if not has_log:
        clear_results(mission)
    elif (mission.out / RESULT).exists():
        return
    else:
        with suppress(BadInput, OSError):
            result = _last_verdict(mission.out / LOG, ending)
    write_json(mission.out / RESULT, result)
