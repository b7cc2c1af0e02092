"""Our simulator as the graph and a log have it: commands in and messages out, for one machine or a team."""

from collections.abc import Sequence

from acres_ros.logs.steps import WorldMessages
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.topics import Messages, named
from acres_ros.sim.shared_world import SharedWorld
from acres_ros.sim.world import World


def whole_world(mission: Mission, plan: Plan | None) -> World | SharedWorld:
    return mission.team.make_world(plan) if mission.team and plan else mission.make_world(plan)


class Simulation:
    """Fill in the `commands` of its `vehicles`, and call `step`."""

    def __init__(self, mission: Mission, world: World | SharedWorld, are_estimated: Sequence[bool]) -> None:
        self._world, self.worlds = world, world.worlds if isinstance(world, SharedWorld) else [world]
        self._are_estimated, self.vehicles = are_estimated, [own.vehicles[0] for own in self.worlds]
        parts = zip(mission.members, self.worlds, are_estimated, strict=True)
        self._messages = {
            member.machine: WorldMessages(member, own, is_estimated) for member, own, is_estimated in parts
        }
        self._sense()

    def _sense(self) -> None:
        for world, is_estimated in zip(self.worlds, self._are_estimated, strict=True):
            world.sense(0)
            if is_estimated:
                world.read(0)

    def step(self) -> None:
        self._world.step()
        self._sense()

    def encode(self) -> Messages:
        messages = Messages()
        for name, own in self._messages.items():
            messages |= named(name, own.encode())
        return messages
