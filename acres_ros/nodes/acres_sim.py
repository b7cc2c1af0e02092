"""The simulator's node. With sim:=external it stands alone, as another graph's external simulator."""

import time
from functools import partial
from typing import Any

from acres_msgs.msg import Result, SimulationState
from acres_msgs.srv import ResetSimulation, SetSimulationState, StepSimulation
from acres_ros.missions.simulating import RangerSimulation, Simulation, simulation_of
from acres_ros.nodes.vehicle_node import VehicleNode
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Gear
from acres_ros.wire import topics
from acres_ros.wire.cdr import decode, encode, step_of
from acres_ros.wire.routes import decode_route
from acres_ros.wire.topics import Messages, Topic

_STEPS_AT_ONCE = 100


def _answer(response: Any, result: int = Result.RESULT_OK, why: str = "") -> Any:
    response.result.result, response.result.error_message = result, why
    return response


class AcresSim(VehicleNode):
    def __init__(self) -> None:
        super().__init__("acres_sim")
        real_time, self._is_alone = self.arguments.is_real_time, self.arguments.is_external
        self._is_paused, self._granted_steps = self._is_alone and not real_time, 0
        self._is_enabled = not real_time  # The system enable, which lockstep does without
        self._plan = dict.fromkeys((topics.SETUP, topics.ROUTE), b"")
        self._needs_plan = self.mission.WIRING == topics.HARVEST or (
            bool(self.arguments.scenario) and not self._is_alone
        )
        for topic in self._plan if self._needs_plan else ():
            self.subscribe(topic, partial(self._plan.__setitem__, topic))
        self.create_service(StepSimulation, topics.STEP_SERVICE, self._on_step)
        self.create_service(ResetSimulation, topics.RESET_SERVICE, self._on_reset)
        self.create_service(SetSimulationState, topics.STATE_SERVICE, self._on_state)
        if real_time:
            self.offer((topics.DBW_ENABLED, *(() if self._is_alone else topics.APPLIED)))
            self.subscribe(topics.ENABLE, lambda _: setattr(self, "_is_enabled", True))
            self.subscribe(topics.DISABLE, lambda _: setattr(self, "_is_enabled", False))
        if not self.is_in_lockstep:
            self.every(STEP_S / (self.arguments.rate or 1), self._on_tick)

    @property
    def is_in_lockstep(self) -> bool:
        return super().is_in_lockstep and not self.arguments.is_external

    @property
    def has_started(self) -> bool:
        return self._is_alone or super().has_started

    def name_of(self, topic: Topic) -> str:
        return topics.LEDGER.name if topic == topics.TRUTH and self.arguments.is_external else topic.name

    def begin(self) -> None:
        super().begin()
        self._is_set = not self._needs_plan
        if self._is_set:
            self._simulation: Simulation = RangerSimulation(self.mission, None)
            self.sensed()  # Compiles the scan.

    def is_ready(self) -> bool:
        """Things may be placed along the route, and a harvest's rain is timed by its plan."""
        if not self._is_set and all(data and step_of(data) == self.first_step for data in self._plan.values()):
            setup, route = decode(topics.SETUP, self._plan[topics.SETUP]), decode_route(self._plan[topics.ROUTE])
            self._simulation, self._is_set = simulation_of(self.mission, setup, route), True
        return self._is_set

    def sensed(self) -> Messages:
        messages = self._simulation.sensed()
        if self.arguments.is_real_time:
            messages[topics.DBW_ENABLED] = encode(topics.DBW_ENABLED, data=self._is_enabled)
        return messages

    def may_move(self) -> bool:
        return not self._is_paused or self._granted_steps > 0

    def move(self) -> None:
        self._granted_steps = max(self._granted_steps - 1, 0)
        self._simulation.step(self.commands, self.answers)

    def _move_on_latest(self) -> None:
        """A command that is too old, or comes while the system is disabled, is not carried out. The vehicle coasts."""
        timeout_s, now_s = self.settings.graph.real_time.command_timeout_s, time.monotonic()
        commands, senses = self.commands, self._simulation.senses
        for topic, command, report in (
            (topics.COMMANDS.steering, commands.steering, senses.steering),
            (topics.COMMANDS.ulc, commands.ulc, senses.ulc),
        ):
            report.timeout = not self._is_paused and now_s - self.heard_s[topic] > timeout_s
            if report.timeout or not self._is_enabled:
                command.enable, command.cmd = False, 0.0
        if not self._is_enabled or (not self._is_paused and now_s - self.heard_s[topics.COMMANDS.gear] > timeout_s):
            commands.gear.cmd = Gear.NONE
        self.move()
        self.step += 1
        self.publish(commands)

    def _on_tick(self) -> None:
        if self._is_paused:
            self._take_granted_steps()
        elif self.has_started:
            self._move_on_latest()

    def _take_granted_steps(self) -> None:
        if not self.is_active:
            return
        if self.is_in_lockstep:
            self.advance()
        elif self.has_started:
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
        self.begin()
        self.publish(self.commands)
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
