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
from acres_ros.logs.cdr import STEP_NS, decode, step_of
from acres_ros.ros.nodes.base import AcresNode, interface
from acres_ros.ros.nodes.session import MissionSession
from acres_ros.runtime import topics
from acres_ros.runtime.status import CANCELLED, NO_ROUTE, Status
from acres_ros.vehicle.body import STEP_S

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


def _as_mission_state(state: Any) -> Any:
    """The feedback has those fields of a task's state that a `MissionState` has too."""
    names = MissionState.get_fields_and_field_types().keys() & state.get_fields_and_field_types().keys()
    return MissionState(**{name: getattr(state, name) for name in names})


class MissionServerNode(AcresNode):
    def __init__(self) -> None:
        super().__init__("mission_server")
        self._session = session = MissionSession(self)
        self.arguments, self.on_open = session.arguments, self._open
        self.offer((topics.GOAL,))
        self._goal, self._handle, self._outcome = MissionGoal(), None, Future()
        self._is_busy, self._last_step, self._length_m, self._state = False, 0, 0.0, b""
        self.subscribe(topics.OUTCOME, self._on_outcome)
        self.subscribe(topics.CLOCK, lambda data: setattr(self, "_last_step", max(self._last_step, step_of(data))))
        self.subscribe(topics.ROUTE, lambda data: setattr(self, "_length_m", decode(topics.ROUTE, data).legs[-1].end_m))
        session.listen(session.wiring.state, lambda data: setattr(self, "_state", data))
        self.every(session.settings.graph.feedback_s, self._look_for_cancel)
        self.every_ros_time(session.settings.graph.feedback_s, self._give_feedback)
        self._server = ActionServer(
            self, RunMission, topics.RUN_ACTION, self._execute, cancel_callback=lambda _: CancelResponse.ACCEPT
        )

    def _open(self) -> None:
        self.log(f"serving missions on {self.resolve_topic_name(topics.RUN_ACTION)}; Ctrl-C ends the graph")
        if self.arguments.fields:
            self._start(RunMission.Goal(fields=self.arguments.field_names(), seed=self.arguments.seed), 0)

    def _start(self, asked: Any, number: int) -> None:
        planner, condition = asked.planner or self.arguments.planner, asked.condition or self.arguments.condition
        goal = MissionGoal(number=number, fields=asked.fields, planner=planner, condition=condition, seed=asked.seed)
        self._mission = self._session.mission_of(goal)
        if number:  # The other nodes find the folder by the goal's number.
            goal.number = _new_number(self._mission.out.parent, number)
            self._mission = self._session.mission_of(goal)
        self.launch_state.mission = self._mission.arguments.model_dump_json()
        self._session.first_step = self._last_step = (self._last_step // _GAP_STEPS + 2) * _GAP_STEPS if number else 0
        goal.header.stamp.sec = self._session.first_step * STEP_NS // 10**9
        self._goal, self._outcome, self._state, self._is_busy, self._session.is_active = goal, Future(), b"", True, True
        self.outputs[topics.GOAL].publish(goal)

    def _on_outcome(self, data: bytes) -> None:
        if self._is_busy and step_of(data) == self._session.first_step:
            self._is_busy, text = False, decode(topics.OUTCOME, data).result
            self.launch_state.mission = ""
            if (result := json.loads(text))["status"] == NO_ROUTE:
                self.get_logger().error(result["reason"])
            self._outcome.set_result(text)

    def _look_for_cancel(self) -> None:
        if self._handle and self._is_busy and self._handle.is_cancel_requested and not self._goal.cancel:
            self._goal.cancel = True
            self.outputs[topics.GOAL].publish(self._goal)

    def _give_feedback(self) -> None:
        if self._handle and self._is_busy and self._state and self._length_m:
            state = deserialize_message(self._state, interface(self._session.wiring.state.type))
            time_s, share = step_of(self._state) * STEP_S, self._session.task.share_done(state, self._length_m)
            self._handle.publish_feedback(
                RunMission.Feedback(time_s=time_s, share=share, state=_as_mission_state(state))
            )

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
        answer = _ANSWER(result=text, out="" if result["time_s"] is None else str(self._mission.out.absolute()))
        if result["success"]:
            handle.succeed()
            return answer
        (handle.canceled if status == CANCELLED else handle.abort)()
        if status == Status.COMPLETE.name.lower():
            answer.error_code, answer.error_msg = _ANSWER.RULE_BROKEN, "It broke a hard constraint: see the result."
        else:
            answer.error_code, answer.error_msg = getattr(_ANSWER, status.upper()), result.get("reason") or status
        return answer
