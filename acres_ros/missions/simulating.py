"""The simulator of either task, from messages to messages."""

from typing import Any

from acres_ros.missions.harvest.mission import HarvestMission
from acres_ros.missions.mission import Mission
from acres_ros.routing.route import Route
from acres_ros.vehicle.signals import Commands
from acres_ros.wire import topics
from acres_ros.wire.messages import decode_record
from acres_ros.wire.outputs import SimulatorOutputs
from acres_ros.wire.topics import Messages


class RangerSimulation:
    def __init__(self, mission: Mission, route: Route | None) -> None:
        self._simulator = mission.simulator(route)
        self._outputs = SimulatorOutputs(mission.settings.sensors, mission.farm.datum)
        self.senses = self._simulator.senses

    def step(self, commands: Commands, answers: Messages) -> None:
        self._simulator.commands = commands
        self._simulator.step()

    def sensed(self) -> Messages:
        return self._outputs.encode(self._simulator.plant, self.senses, self._simulator.scan())


class CombineSimulation:
    def __init__(self, mission: HarvestMission, setup: Any, route: Route) -> None:
        self._harvester = mission.harvester(mission.sheet_in(setup.job), route)
        self._outputs = SimulatorOutputs(mission.settings.sensors, mission.farm.datum)
        self.senses = self._harvester.own.senses

    def step(self, commands: Commands, answers: Messages) -> None:
        self._harvester.own.commands = commands
        decode_record(topics.COMBINE_CMD, answers[topics.COMBINE_CMD], self._harvester.own.tools)
        self._harvester.step()

    def sensed(self) -> Messages:
        return self._outputs.encode_harvester(self._harvester.own, self._harvester.scan())


Simulation = RangerSimulation | CombineSimulation


def simulation_of(mission: Mission, setup: Any, route: Route) -> Simulation:
    return (
        CombineSimulation(mission, setup, route)
        if isinstance(mission, HarvestMission)
        else RangerSimulation(mission, route)
    )
