"""Gazebo's node: an external simulator by the bridge contract, with raw sensors."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from shapely import Point

from acres_msgs.msg import Result, SimulationState
from acres_msgs.srv import ResetSimulation, SetSimulationState, StepSimulation
from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import as_refusal
from acres_ros.core.stopping import Exit
from acres_ros.geometry.poses import Pose
from acres_ros.logs.cdr import decode, step_of
from acres_ros.logs.messages import fill_record
from acres_ros.ros.gazebo.drives import SkidBase
from acres_ros.ros.gazebo.process import State
from acres_ros.ros.gazebo.sensors import SENSOR_TOPICS, GazeboSensors
from acres_ros.ros.gazebo.settings import read_gazebo_settings
from acres_ros.ros.gazebo.simulation import Simulation
from acres_ros.ros.nodes.base import AcresNode
from acres_ros.ros.nodes.session import MissionSession
from acres_ros.runtime import topics
from acres_ros.runtime.topics import TWIST, Topic
from acres_ros.vehicle.body import STEP_S

_POLL_S, _STEPS_AT_ONCE = 0.05, 10


class GazeboNode(AcresNode):
    def __init__(self) -> None:
        super().__init__("gazebo_sim")
        session = MissionSession(self)
        self.renamed = {}  # The external simulator has the usual names.
        self._settings, self._farm, self._seed = session.settings, session.mission.farm, session.arguments.seed
        self._gazebo, self._start = read_gazebo_settings(), self._farm.home
        self._is_paused, skids = not session.arguments.is_real_time, self._settings.vehicle.skid_steered
        self._commands: tuple[Topic, ...] = (TWIST,) if skids else topics.COMMANDS
        self._simulation = Simulation(self._farm, self._settings, self._gazebo, self._start)
        self.offer((*SENSOR_TOPICS, *(() if skids else topics.REPORTS)))
        self._begin()
        for topic in self._commands:
            self.subscribe(topic, partial(self._on_command, topic))
        self.subscribe(topics.START_POSE, self._on_start_pose)
        self.create_service(StepSimulation, topics.STEP_SERVICE, partial(self._serve, self._on_step))
        self.create_service(ResetSimulation, topics.RESET_SERVICE, partial(self._serve, self._on_reset))
        self.create_service(SetSimulationState, topics.STATE_SERVICE, partial(self._serve, self._on_state))
        self.every(_POLL_S, self._take_granted_steps)
        self.every(STEP_S / (session.arguments.rate or 1), self._on_tick)

    def _begin(self) -> None:
        self._step, self._granted_steps, self._wait_until_s, self._commanded_s = 0, 0, 0.0, -math.inf
        self._commanded_steps: dict[Topic, int] = {}  # The latest stamp of each command
        self._sensors = GazeboSensors(
            self._farm, self._settings, self._gazebo.sensors, self._seed, self._simulation.drive
        )
        self._publish([self._simulation.state])

    def _publish(self, states: list[State]) -> None:
        for topic, data in self._sensors.messages(self._step, states):
            self.send({topic: data})

    def _move(self) -> None:
        if self.exit is None:
            self._step += 1
            self._publish(self._simulation.step())

    def _on_start_pose(self, data: bytes) -> None:
        pose = decode(topics.START_POSE, data).pose
        self._start = Pose(pose.position.x, pose.position.y, 2 * math.atan2(pose.orientation.z, pose.orientation.w))

    def _on_command(self, topic: Topic, data: bytes) -> None:
        drive, message = self._simulation.drive, decode(topic, data)
        if isinstance(drive, SkidBase):
            drive.command(message.twist.linear.x, message.twist.angular.z)
        else:
            fill_record(getattr(drive.commands, topic.part), message)
        if topic is self._commands[-1]:
            self._commanded_s = time.monotonic()
        self._commanded_steps[topic] = step_of(data)
        self._take_granted_steps()

    def _take_granted_steps(self) -> None:
        """The executor may run a request before the commands that preceded it, so a step waits for their stamp."""
        has_commands = all(self._commanded_steps.get(topic) == self._step for topic in self._commands)
        if has_commands or time.monotonic() > self._wait_until_s:
            for _ in range(min(self._granted_steps, _STEPS_AT_ONCE)):
                self._granted_steps, self._wait_until_s = self._granted_steps - 1, 0.0
                self._move()

    def _on_tick(self) -> None:
        if not self._is_paused:
            if time.monotonic() - self._commanded_s > self._settings.graph.real_time.command_timeout_s:
                self._simulation.drive.time_out()
            self._move()

    def _serve(self, handler: Callable[[Any], tuple[int, str]], request: Any, response: Any) -> Any:
        """A handler returns a result's code and its message. If Gazebo fails, the client is told and the node ends."""
        try:
            response.result.result, response.result.error_message = handler(request)
        except (BadInput, OSError) as error:
            self.fail(refusal := as_refusal(error))
            response.result.result, response.result.error_message = Result.RESULT_OPERATION_FAILED, str(refusal)
        return response

    def _on_step(self, request: Any) -> tuple[int, str]:
        """It may answer before the steps are done."""
        if not self._is_paused:
            return Result.RESULT_INCORRECT_STATE, "Pause the simulation first."
        self._granted_steps += request.steps
        self._wait_until_s = time.monotonic() + self._gazebo.waits.commands_s
        self._take_granted_steps()
        return Result.RESULT_OK, ""

    def _on_reset(self, _: Any) -> tuple[int, str]:
        x_m, y_m, yaw_rad = self._start
        if not (math.isfinite(x_m + y_m + yaw_rad) and self._farm.frame.covers(Point(x_m, y_m))):
            return Result.RESULT_OPERATION_FAILED, f"The start at x {x_m:g} m, y {y_m:g} m is not a pose on the map."
        self._simulation.reset(self._start)
        self._begin()
        return Result.RESULT_OK, ""

    def _on_state(self, request: Any) -> tuple[int, str]:
        state = request.state.state
        if state not in (SimulationState.STATE_STOPPED, SimulationState.STATE_PLAYING, SimulationState.STATE_PAUSED):
            return Result.RESULT_FEATURE_UNSUPPORTED, f"There is no state {state}."
        self._is_paused, self._granted_steps = state != SimulationState.STATE_PLAYING, 0
        return self._on_reset(request) if state == SimulationState.STATE_STOPPED else (Result.RESULT_OK, "")

    def finish(self) -> Exit:
        self._simulation.close()
        return super().finish()
