"""A mission's result from its log."""

from collections import deque
from contextlib import suppress
from pathlib import Path

from mcap.reader import make_reader

from acres_ros.core.errors import BadInput
from acres_ros.core.files import write_json
from acres_ros.core.outputs import Output
from acres_ros.core.ownership import read_ledger
from acres_ros.missions.cards import card_of
from acres_ros.missions.judging import Judging, judged_topics
from acres_ros.missions.logs import LoggedMission, ending_record
from acres_ros.missions.mission import Mission
from acres_ros.missions.recording import FILES, Recording
from acres_ros.missions.results import LOG, REPORT, RESULT, Ending, Result, result_without_drive
from acres_ros.recovery.directive import Directive
from acres_ros.wire import topics
from acres_ros.wire.cdr import restamped, step_of
from acres_ros.wire.log_repair import close_cut_log
from acres_ros.wire.routes import directive_in
from acres_ros.wire.topics import Messages, Topic


def rescore(logged: LoggedMission, out: Path) -> None:
    """Judges the logged truth again. The logged verdicts are not read."""
    with Output(out, (REPORT, RESULT), [logged.log.path]) as output:
        _rescore(logged, output)


def _rescore(logged: LoggedMission, output: Output) -> None:
    mission, route = logged.writing_to(output.folder), logged.route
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
    card.publish(card.result(last, wall_s, ending) | stored, output, keep_earlier=bool(logged.log.shortfall()))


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


def salvage(mission: Mission, ending: Ending, log: Path | None) -> None:
    """Leaves a readable log and a result, for a mission whose recorder did not. It is quick at any length.

    `log` is the one that the recorder had begun. There is no report, so an earlier result is kept aside.
    """
    if log is None:
        Recording(mission).finish(ending)
        return
    with Output(mission.out, FILES) as output:
        if not log.exists() or (log.name in read_ledger(mission.out) and (mission.out / RESULT).exists()):
            return  # The recorder has finished after all.
        result = result_without_drive(mission, *ending)
        with suppress(BadInput):
            result = _last_verdict(log, ending)
        write_json(output.draft / RESULT, result)
        output.commit({LOG: log}, outdated=[REPORT], keep_earlier=True)
