"""The simulator's node. With sim:=external it stands alone, as another graph's external simulator."""

import time
from typing import Any

from acres_msgs.msg import Result, SimulationState
from acres_msgs.srv import ResetSimulation, SetSimulationState, StepSimulation
from acres_ros.geometry.poses import Pose
from acres_ros.logs.cdr import encode
from acres_ros.logs.simulation import Simulation
from acres_ros.ros.nodes.base import AcresNode
from acres_ros.ros.nodes.session import MissionSession
from acres_ros.ros.nodes.vehicle_stepper import VehicleStepper
from acres_ros.runtime import topics
from acres_ros.runtime.topics import Messages
from acres_ros.sim.drive_by_wire import drop_commands
from acres_ros.sim.shared_world import SharedWorld
from acres_ros.sim.world import World
from acres_ros.vehicle.body import STEP_S

_STEPS_AT_ONCE = 100


def _answer(response: Any, result: int = Result.RESULT_OK, why: str = "") -> Any:
    response.result.result, response.result.error_message = result, why
    return response


class SimulatorNode(AcresNode):
    def __init__(self) -> None:
        super().__init__("acres_sim")
        self._session = session = MissionSession(self)
        real_time, self._is_alone = session.arguments.is_real_time, session.arguments.is_external
        self._is_paused, self._granted_steps = self._is_alone and not real_time, 0
        self._is_enabled = not real_time  # The system enable, which lockstep does without
        if self._is_alone:  # The bridge of the other graph publishes the truth.
            self.renamed = dict.fromkeys(session.wiring.truths, f"{topics.LEDGER.name}/work")
            self.renamed[topics.TRUTH] = topics.LEDGER.name
        self._stepper = VehicleStepper(session, self, self._is_alone)
        self.offer(session.mission.of_each(lambda own: own.imu_topics))
        self.create_service(StepSimulation, topics.STEP_SERVICE, self._on_step)
        self.create_service(ResetSimulation, topics.RESET_SERVICE, self._on_reset)
        self.create_service(SetSimulationState, topics.STATE_SERVICE, self._on_state)
        if real_time:
            self.offer((topics.DBW_ENABLED,))
            self.subscribe(topics.ENABLE, lambda _: setattr(self, "_is_enabled", True))
            self.subscribe(topics.DISABLE, lambda _: setattr(self, "_is_enabled", False))
        if not self._stepper.is_in_lockstep:
            self.every(STEP_S / (session.arguments.rate or 1), self._on_tick)

    def prepare(self, world: World | SharedWorld) -> list[Pose]:
        self._simulation = Simulation(self._session.mission, world, self._stepper.are_estimated)
        for own in self._simulation.worlds:
            own.compile()
        return [own.starts[0] for own in self._simulation.worlds]

    def locate(self) -> Pose:
        return self._session.mission.farm.home

    def sensed(self) -> Messages:
        messages = self._simulation.encode()
        if self._session.arguments.is_real_time:
            messages[topics.DBW_ENABLED] = encode(topics.DBW_ENABLED, data=self._is_enabled)
        return messages

    def may_move(self) -> bool:
        return not self._is_paused or self._granted_steps > 0

    def move(self) -> None:
        self._granted_steps = max(self._granted_steps - 1, 0)
        for vehicle, commands in zip(self._simulation.vehicles, self._stepper.all_commands, strict=True):
            vehicle.commands = commands
        self._simulation.step()

    def _move_on_latest(self) -> None:
        stepper, timeout_s = self._stepper, self._session.settings.graph.real_time.command_timeout_s
        ages_s = {topic.part: time.monotonic() - heard_s for topic, heard_s in stepper.heard_s.items()}
        stale = [] if self._is_paused else [part for part, age_s in ages_s.items() if age_s > timeout_s]
        drop_commands(stepper.commands, self._simulation.vehicles[0].senses, stale, self._is_enabled)
        self.move()
        stepper.step += 1
        stepper.publish()

    def _on_tick(self) -> None:
        if self._is_paused:
            self._take_granted_steps()
        elif self._stepper.has_started:
            self._move_on_latest()

    def _take_granted_steps(self) -> None:
        if not self._session.is_active:
            return
        if self._stepper.is_in_lockstep:
            self._stepper.advance()
        elif self._stepper.has_started:
            for _ in range(min(self._granted_steps, _STEPS_AT_ONCE if self._is_alone else 1)):
                self._move_on_latest()

    def _on_step(self, request: Any, response: Any) -> Any:
        """It may answer before the steps are done: in a graph each waits for its commands."""
        if not self._is_paused:
            return _answer(response, Result.RESULT_INCORRECT_STATE, "Pause the simulation first.")
        self._granted_steps += request.steps
        self._take_granted_steps()
        return _answer(response)

    def _on_reset(self, _: Any, response: Any) -> Any:
        if not self._is_alone:
            return _answer(
                response, Result.RESULT_INCORRECT_STATE, "In a graph, only a new mission resets the vehicle."
            )
        self._granted_steps = 0
        self._stepper.begin()
        self._stepper.publish()
        return _answer(response)

    def _on_state(self, request: Any, response: Any) -> Any:
        state = request.state.state
        if state == SimulationState.STATE_STOPPED:
            self._is_paused |= self._is_alone
            return self._on_reset(request, response)
        if state not in (SimulationState.STATE_PLAYING, SimulationState.STATE_PAUSED):
            return _answer(response, Result.RESULT_FEATURE_UNSUPPORTED, f"There is no state {state}.")
        self._is_paused, self._granted_steps = state == SimulationState.STATE_PAUSED, 0
        self._take_granted_steps()
        return _answer(response)
