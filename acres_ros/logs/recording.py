"""Turns a mission's messages into its log, result and report. The graph and the batch loop both end here."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from threading import RLock

from acres_ros.control.drivers.base import DriverFault, Playback
from acres_ros.control.supervisor import Directive
from acres_ros.core.console import say, show
from acres_ros.core.errors import BadInput
from acres_ros.core.files import write_json
from acres_ros.core.outputs import CannotWrite, Output, cannot_write, writing_to
from acres_ros.core.stopping import Exit, if_still_running, stop_requests
from acres_ros.logs.messages import values_in
from acres_ros.logs.mission_log import MissionLog, decode_plan, encode_plan, encode_setup
from acres_ros.logs.steps import EpisodeMessages
from acres_ros.logs.team_steps import TeamEpisodeMessages, judged_messages
from acres_ros.runtime.changes import shield_in_words
from acres_ros.runtime.drive import ending_of
from acres_ros.runtime.episode import Episode, ScriptedSupervisor
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.reporter import Reporter
from acres_ros.runtime.results import LOG, REPORT, RESULT, Result, result_without_drive
from acres_ros.runtime.status import Ending
from acres_ros.runtime.team import TeamEpisode
from acres_ros.runtime.topics import REQUESTS, SHIELD, Messages

FILES = (LOG, REPORT, RESULT)
SHIELD_TOPICS = (SHIELD, REQUESTS.ulc)  # What `note_shields` reads


def note_shields(reporter: Reporter, messages: Messages) -> None:
    """For the step that the reporter took last. In real time a step may have no answer, and the last never has."""
    for own in reporter.reporters:
        name = own.mission.machine
        if (state := messages.get(SHIELD.of(name))) and (request := messages.get(REQUESTS.ulc.of(name))):
            blocked, cause, limit_mps = values_in(SHIELD, state, ("blocked", "cause", "limit_mps"))
            (asked_mps,) = values_in(REQUESTS.ulc, request, ("cmd",))
            own.shield.note(own.step, shield_in_words(blocked, cause, limit_mps, asked_mps))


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
        self.ended, self._last = False, Messages()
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
            self._refusal = CannotWrite(f"{refusal} The log so far is {self.log_path}.") if self._last else refusal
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

    def start(self, planned: Messages) -> None:
        self.reporter = self._mission.reporter(decode_plan(self._mission, planned))
        self._judged = judged_messages(self._mission)
        with self._writing():
            self._open_log(planned)
        self._started_s = time.perf_counter()

    def add(self, messages: Messages) -> None:
        """Takes the next step."""
        with self._writing():
            self.ended, directive = self.log.add(messages)
        self.reporter.add(self._judged.decode(messages), directive)
        note_shields(self.reporter, messages)
        self._last, self._last_s = messages, time.perf_counter()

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
        with closing(self), self._writing():
            if not self._last:
                return self._finish_without_drive(ending)
            wall_s = self._last_s - self._started_s
            result = self.reporter.whole_result(self.reporter.step, self._judged.step, wall_s, ending)
            self.log.close(Ending(result["status"], result.get("reason", "")), wall_s)
            publish(self.reporter, result, self._output, keep_earlier=bool(self._mission.arguments.resume))
            return result

    def close(self) -> None:
        """Lets go of the folder, with or without a result."""
        if self.log_path:
            self.log.abandon()
        self._output.close()


def _record(mission: Mission, prepare: Callable[[], tuple[Messages, Iterator[Messages]]]) -> Result:
    """Until the steps end, or the user stops it. `prepare` gives the plan's messages, and the steps."""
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
            planned, steps = prepare()
            for messages in steps:
                is_writing = True
                with writer:
                    if not recording.log_path:
                        recording.start(planned)
                    recording.add(messages)
                is_writing = False
                if stop.is_set():
                    break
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


def messages_of(mission: Mission, episode: Episode | TeamEpisode) -> Iterator[Messages]:
    """Drives an episode to its end, and gives what the graph would publish at each stamp."""
    messages = TeamEpisodeMessages(episode) if isinstance(episode, TeamEpisode) else EpisodeMessages(mission, episode)
    running = True
    while running:
        episode.answer_next()
        yield messages.encode()
        running = episode.running
    if fault := episode.ending.reason:
        raise DriverFault(fault)


def run_mission(mission: Mission) -> Result:
    """Plans and drives it in the batch loop, and writes its log, its result and its report."""

    def prepare() -> tuple[Messages, Iterator[Messages]]:
        plan = mission.checked_plan()
        planned = encode_plan(mission, plan)
        return planned, messages_of(mission, TeamEpisode(mission.team, plan) if mission.team else mission.episode(plan))

    return _record(mission, prepare)


def write_log(
    path: Path, mission: Mission, plan: Plan, playback: Playback, said: Mapping[int, Directive], result: Result
) -> None:
    """Of a drive that is over, from its requests and its directives. The path is a draft's."""
    log = MissionLog(path, mission, encode_plan(mission, plan))
    for messages in messages_of(mission, mission.make_episode(plan, playback, ScriptedSupervisor(said))):
        log.add(messages)
    log.close(Ending(result["status"], result.get("reason", "")), result.get("wall_s"))
