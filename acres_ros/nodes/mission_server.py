"""The run_mission action of a serving graph."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.serialization import deserialize_message
from rclpy.task import Future

from acres_msgs.action import RunMission
from acres_msgs.msg import MissionGoal, MissionState
from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import as_refusal, writing_to
from acres_ros.missions.console import say
from acres_ros.missions.results import CANCELLED, NO_ROUTE
from acres_ros.nodes.mission_node import MissionNode
from acres_ros.vehicle.body import STEP_S
from acres_ros.wire import topics
from acres_ros.wire.cdr import STEP_NS, decode, step_of

_ANSWER = RunMission.Result
_GAP_STEPS = 600  # Between missions: more than the simulator can have gone on unheard


def _new_number(out: Path, least: int) -> int:
    """After those of every earlier server. Making its folder takes it from any other that serves into `out`."""
    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
        taken = (re.fullmatch(r"mission-([0-9]{1,9})", path.name) for path in out.iterdir())
        number = max([least, *(int(found[1]) + 1 for found in taken if found)])
        while True:
            with suppress(FileExistsError):
                (out / f"mission-{number}").mkdir()
                return number
            number += 1


class MissionServer(MissionNode):
    def __init__(self) -> None:
        super().__init__("mission_server")
        self.offer((topics.GOAL,))
        self._goal, self._handle, self._outcome = MissionGoal(), None, Future()
        self._is_busy, self._last_step, self._length_m, self._state = False, 0, 0.0, b""
        self.subscribe(topics.OUTCOME, self._on_outcome)
        self.subscribe(topics.CLOCK, lambda data: setattr(self, "_last_step", max(self._last_step, step_of(data))))
        self.subscribe(topics.ROUTE, lambda data: setattr(self, "_length_m", decode(topics.ROUTE, data).legs[-1].end_m))
        self.listen(topics.STATE, lambda data: setattr(self, "_state", data))
        self.every(self.settings.graph.feedback_s, self._attend)
        self._server = ActionServer(
            self, RunMission, topics.RUN_ACTION, self._execute, cancel_callback=lambda _: CancelResponse.ACCEPT
        )

    def open(self) -> None:
        say(f"serving missions on {self.resolve_topic_name(topics.RUN_ACTION)}; Ctrl-C ends the graph")
        if self.arguments.fields:
            self._start(RunMission.Goal(fields=self.arguments.field_names(), seed=self.arguments.seed), 0)

    def _start(self, asked: Any, number: int) -> None:
        planner, condition = asked.planner or self.arguments.planner, asked.condition or self.arguments.condition
        goal = MissionGoal(number=number, fields=asked.fields, planner=planner, condition=condition, seed=asked.seed)
        self.mission = self.mission_of(goal)
        if number:  # The other nodes find the folder by the goal's number.
            goal.number = _new_number(self.mission.out.parent, number)
            self.mission = self.mission_of(goal)
        self.notes.mission = self.mission.arguments.model_dump_json()
        self.first_step = self._last_step = (self._last_step // _GAP_STEPS + 2) * _GAP_STEPS if number else 0
        goal.header.stamp.sec = self.first_step * STEP_NS // 10**9
        self._goal, self._outcome, self._state, self._is_busy, self.is_active = goal, Future(), b"", True, True
        self.outputs[topics.GOAL].publish(goal)

    def _on_outcome(self, data: bytes) -> None:
        if self._is_busy and step_of(data) == self.first_step:
            self._is_busy, text = False, decode(topics.OUTCOME, data).result
            self.notes.mission = ""
            if (result := json.loads(text))["status"] == NO_ROUTE:
                say(f"error: {result['reason']}")
            self._outcome.set_result(text)

    def _attend(self) -> None:
        if self._handle is None or not self._is_busy:
            return
        if self._handle.is_cancel_requested and not self._goal.cancel:
            self._goal.cancel = True
            self.outputs[topics.GOAL].publish(self._goal)
        if self._state and self._length_m:
            state, time_s = deserialize_message(self._state, MissionState), step_of(self._state) * STEP_S
            share = state.progress_m / self._length_m
            self._handle.publish_feedback(RunMission.Feedback(time_s=time_s, share=share, state=state))

    async def _execute(self, handle: Any) -> Any:
        if self._is_busy or self._handle:
            handle.abort()
            return _ANSWER(error_code=_ANSWER.BUSY, error_msg="Another mission is running.")
        try:
            self._start(handle.request, self._goal.number + 1)
        except (BadInput, OSError) as error:
            handle.abort()
            return _ANSWER(error_code=_ANSWER.BAD_GOAL, error_msg=str(as_refusal(error)))
        self._handle = handle
        result = json.loads(text := await self._outcome)
        self._handle, status = None, result["status"]
        answer = _ANSWER(result=text, out="" if result["time_s"] is None else str(self.mission.out.absolute()))
        if result["success"]:
            handle.succeed()
            return answer
        (handle.canceled if status == CANCELLED else handle.abort)()
        answer.error_code, answer.error_msg = getattr(_ANSWER, status.upper()), result.get("reason") or status
        return answer
