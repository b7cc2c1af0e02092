"""What the results and reports of all teams share: a reporter and a line for each machine."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from acres_ros.control.supervisor import Directive
from acres_ros.runtime.judge import JudgedStep
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.reporter import Reporter
from acres_ros.runtime.results import Result, how_it_ended, what_ran
from acres_ros.runtime.status import Ending, Status

if TYPE_CHECKING:
    from acres_ros.runtime.team import Team


def summed(results: Sequence[Result], *names: str) -> Result:
    """A sum is absent if any of its terms is."""
    columns = {name: [result[name] for result in results] for name in names if name in results[0]}
    return {name: None if None in values else sum(values) for name, values in columns.items()}


def extreme(choose: Any, results: Sequence[Result], *names: str) -> Result:
    """The `min` or the `max` of those that are there."""
    return {
        name: choose((result[name] for result in results if result[name] is not None), default=None) for name in names
    }


def machine_scores(result: Result) -> dict[str, str]:
    lines = {}
    for machine in result["machines"]:
        energy = (
            f"{machine['battery_used_wh']:.0f} Wh" if "battery_used_wh" in machine else f"{machine['fuel_l']:.2f} L"
        )
        waiting = "" if machine["waiting_s"] is None else f", waited {machine['waiting_s']:.0f} s"
        lines[machine["name"]] = f"{machine['status']}, {machine['distance_m']:.0f} m, {energy}{waiting}"
    return lines


class TeamReporter(Reporter):
    """It passes each step on to a reporter for each machine."""

    def __init__(self, team: "Team", plan: Plan) -> None:
        super().__init__(team.mission, plan)
        self.members: list[Mission] = team.members
        self.reporters = [member.make_reporter(plan.of(member.number)) for member in team.members]

    def track_columns(self, judged: JudgedStep) -> Sequence[Any]:
        return ()

    def add(self, judged: JudgedStep, directive: Directive) -> None:
        for reporter, own, told in zip(self.reporters, judged.machines, directive.machines, strict=True):
            reporter.add(own, told)
        super().add(judged, directive)

    def of_the_job(self, own: list[Result], step: int, last: JudgedStep, ending: Ending) -> Result:
        """The first machine's result, with those figures of all machines that every task has."""
        first = {name: value for name, value in own[0].items() if name != "reason"}
        return (
            first
            | how_it_ended(step, Status(last.state.status), ending)
            | what_ran(self.mission)
            | summed(own, "distance_m", "fuel_l", "battery_used_wh", "fuel_j", "ground_loss_j", "objective_j")
            | summed(own, "assumed_ground_m", "climb_m")
            | extreme(max, own, "max_roll_rad", "max_pitch_rad")
            | extreme(min, own, "closest_obstacle_m", "closest_worker_m")
        )

    def machines(self, last: JudgedStep, ending: Ending) -> list[Result]:
        return [
            machine
            for reporter, own in zip(self.reporters, last.machines, strict=True)
            for machine in reporter.machines(own, ending)
        ]
