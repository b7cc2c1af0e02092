"""Turns a mission's messages into its log, result and report. The graph and the batch loop both end here."""

import time
from collections.abc import Iterator

from acres_ros.control.plugins import DriverFault
from acres_ros.core.errors import BadInput
from acres_ros.missions.cards import card_of
from acres_ros.missions.logs import MissionLog
from acres_ros.missions.mission import Mission
from acres_ros.missions.results import DRIVER_FAILED, ERROR, LOG, REPORT, RESULT, Ending, Result
from acres_ros.missions.stopping import stop_requests
from acres_ros.wire import topics
from acres_ros.wire.cdr import decode
from acres_ros.wire.routes import decode_route
from acres_ros.wire.topics import Messages


def clear_results(mission: Mission) -> None:
    mission.out.mkdir(parents=True, exist_ok=True)
    for name in (RESULT, REPORT, LOG):
        (mission.out / name).unlink(missing_ok=True)


class Recording:
    def __init__(self, mission: Mission, planned: Messages) -> None:
        """Earlier results in the mission's folder are replaced."""
        clear_results(mission)
        self.log = MissionLog(mission.out / LOG, mission, planned)
        setup, route = decode(topics.SETUP, planned[topics.SETUP]), decode_route(planned[topics.ROUTE])
        self.card = card_of(mission, setup, route, mission.arguments.TASK)
        self.ended, self._started_s = False, time.perf_counter()

    def add(self, messages: Messages) -> None:
        """Takes the next step."""
        self.ended, directive = self.log.add(messages)
        self.card.add(messages, directive)
        self._last, self._last_s = messages, time.perf_counter()

    def finish(self, ending: Ending) -> Result:
        result = self.card.result(self._last, wall_s := self._last_s - self._started_s, ending)
        self.log.close(Ending(result["status"], result.get("reason", "")), wall_s)
        self.card.publish(result)
        return result


def record(mission: Mission, planned: Messages, steps: Iterator[Messages]) -> Result:
    """Until the steps end, or the user stops it."""
    messages, is_writing = next(steps), True
    with stop_requests(lambda: is_writing) as stop:  # A step may wait minutes for a model.
        recording = Recording(mission, planned)
        try:
            while messages:
                recording.add(messages)
                is_writing = False
                messages = {} if stop.is_set() else next(steps, {})
                is_writing = True
        except KeyboardInterrupt:
            pass
        except BadInput as fault:  # A user's own code has raised.
            is_writing = True
            return recording.finish(Ending(DRIVER_FAILED if isinstance(fault, DriverFault) else ERROR, str(fault)))
        return recording.finish(Ending())
