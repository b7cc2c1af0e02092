"""What a launch makes of the end of its processes."""

import json
import signal
from contextlib import suppress
from pathlib import Path

from acres_ros.core.console import say
from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import as_refusal
from acres_ros.core.stopping import Exit
from acres_ros.logs.recording import Recording
from acres_ros.logs.rescoring import salvage
from acres_ros.ros.launch_state import LaunchState
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.resolving import mission_on
from acres_ros.runtime.status import NODE_FAILED, Ending


class LaunchMonitor:
    def __init__(self, launch_state: LaunchState, last: str, mission: Mission | None) -> None:
        """The last process is the one that ends a graph which has done its work."""
        self._launch_state, self._last, self._mission = launch_state, last, mission
        self._code: int | None = None
        self._is_serving = bool(mission and mission.arguments.serve)
        if mission and not self._is_serving:
            Recording(mission).close()  # A folder that cannot be used is refused before any node starts.

    def process_ended(self, name: str, code: int) -> None:
        """Call before the others are stopped, so that the recorder can give the reason. Only the first end counts."""
        if self._code is not None:
            return
        if self._launch_state.cannot_write:
            self._code = Exit.BAD_INPUT
        elif name == self._last and code >= 0 and self._launch_state.finished:
            self._code = Exit.FAILED if self._launch_state.failure else code
        elif code == Exit.BAD_INPUT:  # The node has said why.
            self._code = Exit.FAILED if self._launch_state.log else code
        else:
            how = (
                f"was killed by signal {-code} ({signal.strsignal(-code)})"
                if code < 0
                else f"ended with exit code {code}"
            )
            self._code = Exit.FAILED
            with suppress(OSError):
                self._launch_state.failure = f"{name} {how}"
            say(f"error: {name} {how}, so the graph stops.")

    def _without_result(self) -> Mission | None:
        launch_state, mission = self._launch_state, self._mission
        if mission is None or launch_state.finished or self._code == Exit.BAD_INPUT:
            return None
        if not self._is_serving:
            return mission
        if not launch_state.mission:
            return None
        arguments = mission.arguments.parse(json.loads(launch_state.mission))
        return mission_on(mission.farm, mission.settings, arguments, Path(arguments.out))

    def conclude(self) -> int:
        """Call when all have gone. Returns the exit code, and leaves a result if the recorder could not."""
        launch_state = self._launch_state
        if launch_state.cannot_write:
            return Exit.BAD_INPUT
        if mission := self._without_result():
            ending = Ending(NODE_FAILED, launch_state.failure) if launch_state.failure or self._code else Ending()
            try:
                salvage(mission, ending, Path(launch_state.log) if launch_state.log else None)
            except (BadInput, OSError) as error:
                say(f"error: {as_refusal(error)}")
                return Exit.BAD_INPUT
        return Exit.INTERRUPTED if self._code is None else self._code
