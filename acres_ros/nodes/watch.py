"""What a launch makes of the end of its processes."""

import json
import signal
from pathlib import Path

from acres_ros.missions.arguments import GraphArguments
from acres_ros.missions.console import say
from acres_ros.missions.mission import Mission, mission_on
from acres_ros.missions.rescoring import salvage
from acres_ros.missions.results import NODE_FAILED, Ending
from acres_ros.missions.stopping import Exit
from acres_ros.nodes.notes import Notes


class Watch:
    def __init__(self, notes: Notes, last: str, mission: Mission | None) -> None:
        """The last process is the one that ends a graph which has done its work."""
        self._notes, self._last, self._mission = notes, last, mission
        self._code: int | None = None

    def process_ended(self, name: str, code: int) -> None:
        """Call before the others are stopped, so that the recorder can give the reason. Only the first end counts."""
        if self._code is not None:
            return
        if name == self._last and code >= 0 and self._notes.finished:
            self._code = Exit.FAILED if self._notes.failure else code
        elif code == Exit.BAD_INPUT:  # The node has said why.
            self._code = Exit.FAILED if self._notes.mission else code
        else:
            how = (
                f"was killed by signal {-code} ({signal.strsignal(-code)})"
                if code < 0
                else f"ended with exit code {code}"
            )
            self._code, self._notes.failure = Exit.FAILED, f"{name} {how}"
            say(f"error: {name} {how}, so the graph stops.")

    def conclude(self) -> int:
        """Call when all have gone. Returns the exit code, and leaves a result if the recorder could not."""
        notes, mission = self._notes, self._mission
        if mission and notes.mission:
            if getattr(mission.arguments, "serve", False):
                arguments = GraphArguments.parse(json.loads(notes.mission))
                mission = mission_on(mission.farm, mission.settings, arguments, Path(arguments.out))
            salvage(mission, Ending(NODE_FAILED, notes.failure) if notes.failure else Ending(), has_log=True)
        elif mission and self._code == Exit.FAILED:
            salvage(mission, Ending(NODE_FAILED, notes.failure), has_log=False)
        return Exit.INTERRUPTED if self._code is None else self._code
