"""Turns a mission's messages into its log, result and report. The graph and the batch loop both end here."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import RLock

from acres_ros.control.plugins import DriverFault
from acres_ros.core.errors import BadInput
from acres_ros.core.files import write_json
from acres_ros.core.outputs import CannotWrite, Output, cannot_write
from acres_ros.missions.cards import card_of
from acres_ros.missions.console import say
from acres_ros.missions.hangs import if_still_running
from acres_ros.missions.logs import MissionLog, encode_setup
from acres_ros.missions.mission import Mission
from acres_ros.missions.results import DRIVER_FAILED, ERROR, LOG, REPORT, RESULT, Ending, Result, result_without_drive
from acres_ros.missions.stopping import Exit, stop_requests
from acres_ros.wire import topics
from acres_ros.wire.cdr import decode
from acres_ros.wire.routes import decode_route
from acres_ros.wire.topics import Messages

FILES = (LOG, REPORT, RESULT)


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
        setup, route = decode(topics.SETUP, planned[topics.SETUP]), decode_route(planned[topics.ROUTE])
        self.card = card_of(self._mission, setup, route, self._mission.arguments.TASK)
        with self._writing():
            self._open_log(planned)
        self._started_s = time.perf_counter()

    def add(self, messages: Messages) -> None:
        """Takes the next step."""
        with self._writing():
            self.ended, directive = self.log.add(messages)
        self.card.add(messages, directive)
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
            result = self.card.result(self._last, wall_s := self._last_s - self._started_s, ending)
            self.log.close(Ending(result["status"], result.get("reason", "")), wall_s)
            self.card.publish(result, self._output)
            return result

    def close(self) -> None:
        """Lets go of the folder, with or without a result."""
        if self.log_path:
            self.log.abandon()
        self._output.close()


def record(mission: Mission, prepare: Callable[[], tuple[Messages, Iterator[Messages]]]) -> Result:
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
            ending = Ending(DRIVER_FAILED if isinstance(fault, DriverFault) else ERROR, str(fault))
        finally:
            is_writing = True
        with writer:
            return recording.finish(ending)
