"""Turns a mission's messages into its log, result and report. The graph and the batch loop both end here."""

import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from threading import RLock

from acres_ros.control.drivers.base import Playback
from acres_ros.control.supervisor import Directive
from acres_ros.core.console import say, show
from acres_ros.core.errors import BadInput
from acres_ros.core.files import write_json
from acres_ros.core.outputs import CannotWrite, Output, cannot_write, writing_to
from acres_ros.core.stopping import Exit, if_still_running, stop_requests
from acres_ros.logs.blocks import Blocks
from acres_ros.logs.drive import ending_of, whole_episode
from acres_ros.logs.episode_blocks import EpisodeBlocks
from acres_ros.logs.mission_log import MissionLog, decode_plan, encode_plan, encode_setup, topics_of
from acres_ros.logs.reporting import Reporting, concluded
from acres_ros.runtime.episode import ScriptedSupervisor
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.reporter import Reporter
from acres_ros.runtime.results import LOG, REPORT, RESULT, Result, result_without_drive
from acres_ros.runtime.status import Ending
from acres_ros.runtime.topics import Messages

FILES = (LOG, REPORT, RESULT)


def publish(reporter: Reporter, result: Result, output: Output, keep_earlier: bool = False) -> None:
    """Writes the result and the report, and prints the summary."""
    reporter.progress.done()
    page, out = reporter.page(result), output.folder
    with writing_to(out):
        write_json(output.draft / RESULT, result)
        (output.draft / REPORT).write_text(page, "utf-8")
    output.commit(keep_earlier=keep_earlier)
    lines = (f"  {name:<13}{value}" for name, value in (reporter.scores(result) | {"Report": out / REPORT}).items())
    show("\n".join([f"Mission {reporter.verdict(result)}", *lines]), sys.stdout)


class Recording:
    """Holds the mission's folder from before the plan. An earlier mission's files there stay until `finish`."""

    def __init__(self, mission: Mission) -> None:
        self._mission, self._output = mission, Output(mission.out, FILES)
        self.log_path: Path | None = None
        self._blocks: Blocks | None = None
        self._last_s = 0.0  # When it last wrote a step
        self._refusal: CannotWrite | None = None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """After a write has failed, nothing more is tried."""
        if self._refusal:
            raise self._refusal
        try:
            yield
        except (OSError, CannotWrite) as error:
            refusal = cannot_write(error, self._mission.out) if isinstance(error, OSError) else error
            self._refusal = CannotWrite(f"{refusal} The log so far is {self.log_path}.") if self._last_s else refusal
            self.close()
            raise self._refusal from error

    def _open_log(self, first: Messages) -> None:
        path = self._output.growing(LOG)
        try:
            self.log = MissionLog(path, self._mission, first)
        except BaseException:
            path.unlink()
            raise
        self.log_path = path

    def start(self, planned: Messages, blocks: Blocks) -> None:
        self.reporting = Reporting(self._mission.reporter(decode_plan(self._mission, planned)))
        with self._writing():
            self._open_log(planned)
        self._blocks, self._started_s = blocks, time.perf_counter()

    def write(self) -> None:
        """Takes the steps that the blocks have gathered."""
        with self._writing():
            if not (self._blocks and (block := self._blocks.take())):
                return
            self.log.add(block := concluded(self._mission, block))
        self.reporting.add(block)
        self._last_s = time.perf_counter()

    def _finish_without_drive(self, ending: Ending) -> Result:
        """Such a result is no successor to one with scores, so an earlier one is kept aside."""
        if not self.log_path:
            self._open_log(encode_setup(self._mission))
        self.log.close(ending, None)
        write_json(self._output.draft / RESULT, result := result_without_drive(self._mission, *ending))
        self._output.commit(outdated=FILES, keep_earlier=True)
        say(f"Mission {ending.status} before its first step: {self._mission.out / RESULT}")
        return result

    def finish(self, ending: Ending) -> Result:
        self.write()
        with closing(self), self._writing():
            if not self._last_s:
                return self._finish_without_drive(ending)
            result = self.reporting.result(wall_s := self._last_s - self._started_s, ending)
            self.log.close(Ending(result["status"], result.get("reason", "")), wall_s)
            publish(self.reporting.reporter, result, self._output, keep_earlier=bool(self._mission.arguments.resume))
            return result

    def close(self) -> None:
        """Lets go of the folder, with or without a result."""
        if self.log_path:
            self.log.abandon()
        self._output.close()


def run_mission(mission: Mission) -> Result:
    """Plans and drives it in the batch loop, until it ends or the user stops it. Writes its log, result and report."""
    is_writing, writer = True, RLock()

    def end_without_the_plugin() -> None:
        with writer:
            if not is_writing:
                try:
                    recording.finish(Ending())
                except BadInput as error:
                    say(f"error: {error}")
                    os._exit(Exit.BAD_INPUT)
                os._exit(Exit.INTERRUPTED)

    with (
        stop_requests(lambda: is_writing) as stop,  # A step may wait minutes for a model.
        closing(Recording(mission)) as recording,
        if_still_running(end_without_the_plugin),
    ):
        ending = Ending()
        try:
            is_writing = False
            planned = encode_plan(mission, plan := mission.checked_plan())
            blocks = EpisodeBlocks(mission, episode := whole_episode(mission, plan), topics_of(mission))
            while not (blocks.is_over or stop.is_set()):
                blocks.drive()
                is_writing = True
                with writer:
                    if not recording.log_path:
                        recording.start(planned, blocks)
                    recording.write()
                is_writing = False
            ending = episode.ending
        except KeyboardInterrupt:
            pass
        except BadInput as fault:  # A user's own code has raised.
            if isinstance(fault, CannotWrite) or not recording.log_path:
                raise
            ending = ending_of(fault)
        finally:
            is_writing = True
        with writer:
            return recording.finish(ending)


def write_log(
    path: Path, mission: Mission, plan: Plan, playback: Playback, said: Mapping[int, Directive], result: Result
) -> None:
    """Of a drive that is over, from its requests and its directives. The path is a draft's."""
    log = MissionLog(path, mission, encode_plan(mission, plan))
    blocks = EpisodeBlocks(mission, mission.make_episode(plan, playback, ScriptedSupervisor(said)), topics_of(mission))
    while not blocks.is_over:
        blocks.drive()
        if block := blocks.take():
            log.add(concluded(mission, block))
    log.close(Ending(result["status"], result.get("reason", "")), result.get("wall_s"))
