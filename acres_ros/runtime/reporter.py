"""A reporter follows a mission step by step, shows how far it has come, and makes its result and its report."""

from array import array
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from acres_ros.control.supervisor import Directive
from acres_ros.core.compiled import pinned
from acres_ros.core.console import Progress
from acres_ros.core.records import Floats, new
from acres_ros.runtime.hills import Hills, note_hills
from acres_ros.runtime.judge import JudgedStep, Waiting, note_waiting
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.results import (
    Result,
    energy_scores,
    head_of_result,
    hill_figures,
    hill_scores,
    how_it_ended,
    machine_entry,
    measured,
    reason_scores,
    wall_time_scores,
)
from acres_ros.runtime.status import Ending, Status
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.stability import Balance

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PROGRESS_STEPS = 10


class Reporter:
    """A task may use it as it is, or override what it wants to add. It keeps a few numbers for each step."""

    def __init__(self, mission: Mission, plan: Plan) -> None:
        self.mission, self.plan = mission, plan
        self.progress, self.step, self.news = Progress(mission.arguments.task), -1, ""
        self._track, self._hills, vehicle = array("f"), new(Hills), mission.settings.vehicle.packed()
        self._note_hills = partial(pinned(note_hills), self._hills, mission.farm.terrain, vehicle, Balance(0.5, 0.0))
        self._is_hilly = mission.farm.has_elevation
        self._waiting, self._note_waiting = new(Waiting), pinned(note_waiting)

    @property
    def hills(self) -> Hills | None:
        """None if they are not known, since no step has been added."""
        return self._hills if self.step >= 0 or not self._is_hilly else None

    def track_row(self, judged: JudgedStep) -> Sequence[float]:
        """What `track` keeps of a step."""
        truth = judged.truth
        return truth.x_m, truth.y_m, truth.yaw_rad, truth.speed_mps

    def news_of(self, judged: JudgedStep) -> str:
        """For the progress line."""
        return f"{judged.state.coverage:4.0%} at {self.step * STEP_S:.0f} s"

    def add(self, judged: JudgedStep, directive: Directive) -> None:
        """Takes the next step."""
        self.step += 1
        self._track.extend(self.track_row(judged))
        if self._is_hilly:
            self._note_hills(judged.truth)
        self._note_waiting(self._waiting, judged.truth)
        if self.step % _PROGRESS_STEPS == 0 and not self.mission.machine:
            self.news = self.news_of(judged)
            self.progress(self.news)

    @property
    def track(self) -> Floats:
        return np.array(self._track, float).reshape(self.step + 1, -1)

    @property
    def motion(self) -> Floats:
        """Rows of x, y, yaw and speed. A reporter whose `track_row` starts otherwise overrides this."""
        return self.track[:, :4]

    def result(self, step: int, last: JudgedStep, wall_s: float | None, ending: Ending) -> Result:
        """Of a log that was cut short, this may be called with no step added."""
        status = Status(last.state.status)
        head = head_of_result(self.mission, self.plan.route, step, last.truth, status, wall_s, ending)
        return measured(head | hill_figures(self.hills) | {"coverage": float(last.state.coverage)})

    def machines(self, last: JudgedStep, ending: Ending) -> list[Result]:
        status = how_it_ended(0, Status(last.state.status), ending)["status"]
        return [machine_entry(self.mission, last.truth, status, self._waiting if self.step >= 0 else None)]

    def whole_result(self, step: int, last: JudgedStep, wall_s: float | None, ending: Ending) -> Result:
        result = self.result(step, last, wall_s, ending)
        return result | {"machines": self.machines(last, Ending(result["status"]))}

    def verdict(self, result: Result) -> str:
        return str(result["status"])

    def scores(self, result: Result) -> dict[str, str]:
        """The main figures, in words."""
        return {
            **reason_scores(result),
            "Fields": ", ".join(result["fields"]),
            "Coverage": f"{result['coverage']:.1%}",
            "Time": f"{result['time_s']:.1f} s (planned {result['planned_time_s']:.1f} s)",
            "Distance": f"{result['distance_m']:.0f} m",
            **hill_scores(result),
            **energy_scores(result),
            **wall_time_scores(result),
        }

    def draw(self, axes: "Axes") -> None:
        """Adds to the report's map."""

    def page(self, result: Result) -> str:
        """The report, as one HTML file."""
        # Matplotlib would delay the start of a mission.
        from acres_ros.core.pages import data_url, render_page
        from acres_ros.runtime.figures import draw_track, height_profile, map_round

        mission, route, track = self.mission, self.plan.route, self.track
        figure, axes = map_round(mission.farm, np.vstack([route.points, track[:, :2]]))
        self.draw(axes)
        draw_track(axes, mission, route, track[:, :3], track[:, 3])
        figure.legend(loc="outside lower center", ncols=7, frameon=False, fontsize=8)
        values = {"scores": self.scores(result), "map": data_url(figure), "command": mission.arguments.command()}
        values["profile"] = height_profile(mission, track[:, :3])
        return render_page("runtime/report.html.j2", result=result, title=mission.arguments.task, **values)
