"""The scouting task."""

from typing import TYPE_CHECKING

from acres_ros.runtime.task import Task
from acres_ros.tasks.scouting.arguments import ScoutingArguments

if TYPE_CHECKING:
    from acres_ros.runtime.mission import Mission


class Scouting(Task):
    summary = "Scout fields with the Ranger, or another vehicle."
    arguments = ScoutingArguments
    plan_ignores = ("seed", "scenario")

    def mission_type(self) -> "type[Mission]":
        from acres_ros.tasks.scouting.mission import ScoutMission

        return ScoutMission

    def mission_type_for(self, arguments: ScoutingArguments) -> "type[Mission]":
        if not arguments.visits_points:
            return self.mission_type()
        from acres_ros.tasks.scouting.sampling.mission import SamplingMission

        return SamplingMission
