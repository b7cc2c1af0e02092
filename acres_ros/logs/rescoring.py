"""A mission's result from its log."""

from collections import deque
from contextlib import suppress
from pathlib import Path

from mcap.reader import make_reader

from acres_ros.control.supervisor import Directive
from acres_ros.core.console import Progress
from acres_ros.core.errors import BadInput
from acres_ros.core.files import write_json
from acres_ros.core.outputs import Output
from acres_ros.core.ownership import read_ledger
from acres_ros.logs.blocks import MessageBlocks
from acres_ros.logs.cdr import step_of
from acres_ros.logs.mission_log import LoggedMission, ending_record
from acres_ros.logs.recording import FILES, Recording, publish
from acres_ros.logs.repair import close_cut_log
from acres_ros.logs.reporting import SHIELD_TOPICS, Reporting, concluded
from acres_ros.logs.team_steps import directive_of, judged_messages, message_judge
from acres_ros.runtime import topics
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.results import LOG, REPORT, RESULT, Result, result_without_drive
from acres_ros.runtime.status import Ending
from acres_ros.runtime.topics import Messages, Topics


def rescore(logged: LoggedMission, out: Path) -> None:
    """Judges the logged truth again. The logged verdicts are not read."""
    with Output(out, (REPORT, RESULT), [logged.log.path]) as output:
        _rescore(logged, output)


def _rescore(logged: LoggedMission, output: Output) -> None:
    mission, directive = logged.writing_to(output.folder), Directive()
    judging, reporter = message_judge(mission, logged.plan), mission.reporter(logged.plan)
    reporter.progress, reporting, blocks = Progress("rescoring"), Reporting(reporter), MessageBlocks()
    shielded = SHIELD_TOPICS if mission.arguments.is_shielded else ()
    wanted = mission.of_each(lambda member: (*member.wiring.truths, topics.DIRECTIVE, *shielded))

    def report() -> None:
        if block := blocks.take():
            reporting.add(concluded(mission, block))

    for messages in (steps := logged.log.steps(mission.step_topic, wanted)):
        judging.take(messages, directive)
        blocks.add(messages | judging.encode(blocks.end), directive := directive_of(mission, messages))
        if judging.judge.has_ended:
            break
        if blocks.is_due:
            report()
    report()
    deque(steps, 0)
    ending, wall_s = logged.ending()
    result = reporting.result(wall_s, ending)
    stored = {"config_hash": logged.setup.config_hash, "model": logged.setup.model}
    publish(reporter, result | stored, output, keep_earlier=bool(logged.log.shortfall()))


def _last_step(path: Path, wanted: Topics) -> Messages:
    found: Messages = {}
    names = {f"/{topic.name}": topic for topic in wanted}
    with path.open("rb") as file:
        for _, channel, message in make_reader(file).iter_messages(names, reverse=True):
            found[names[channel.topic]] = message.data
            if len(found) == len(names) and len({*map(step_of, found.values())}) == 1:
                return found
    raise BadInput(f"{path} has no whole step.")


def _last_verdict(path: Path, task: str, ending: Ending) -> Result:
    close_cut_log(path, ending_record(ending, None))
    logged = LoggedMission(path, task=task)
    judged, reporter = judged_messages(logged.mission), logged.mission.reporter(logged.plan)
    last = _last_step(path, judged.topics)
    return reporter.whole_result(step_of(last[logged.mission.step_topic]), judged.decode(last), None, ending)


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
            result = _last_verdict(log, mission.arguments.task, ending)
        write_json(output.draft / RESULT, result)
        output.commit({LOG: log}, outdated=[REPORT], keep_earlier=True)
