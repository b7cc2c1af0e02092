"""The folder of a plan that is not driven: what its task shows of it, and the itinerary from which it is exported."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from acres_ros.core.files import write_json
from acres_ros.core.outputs import Output
from acres_ros.exports.gathering import itinerary_of
from acres_ros.exports.itinerary import ITINERARY
from acres_ros.farm.geojson import geojson_text
from acres_ros.routing.route import Route
from acres_ros.runtime.farms import source_paths
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.results import GEOJSON, PICTURE, PLAN_FILES, PLAN_FORMAT, SUMMARY, leg_features, what_ran


@runtime_checkable
class ShowsPlans(Protocol):
    def write_plan(self, output: Output) -> str:
        """For `acres plan`: writes the mission's `plan_files`, and returns the text for the terminal."""


def keep_plan(mission: Mission, output: Output, plan: Plan, later: Sequence[Route] = ()) -> None:
    """For `write_plan`, before it commits. `later` are the trips that the plan expects after its route."""
    itinerary_of(mission, plan, [later] if later else ()).write(output.draft / ITINERARY)


class _PlanOutput(Output):
    """A task that has not kept its plan is asked for it again."""

    def __init__(self, mission: Mission, names: Sequence[str]) -> None:
        super().__init__(mission.out, (ITINERARY, *names), source_paths(mission.arguments.farm))
        self._mission = mission

    def commit(
        self, more: Mapping[str, Path] | None = None, outdated: Iterable[str] = (), keep_earlier: bool = False
    ) -> None:
        if not (self.draft / ITINERARY).exists():
            keep_plan(self._mission, self, self._mission.checked_plan())
        super().commit(more, outdated, keep_earlier)


def write_plain_plan(mission: Mission, output: Output) -> str:
    """`PLAN_FILES` for a task that has nothing of its own to show."""
    from acres_ros.runtime.figures import map_round  # Matplotlib would delay a mission's start.

    plan = mission.checked_plan()
    route, legs = plan.route, list(leg_features(plan.route))
    length_m = route.legs[-1].end_m
    figures = {"planned_time_s": route.planned_time_s, "length_m": length_m, "legs": [values for _, values in legs]}
    write_json(output.draft / SUMMARY, {"format": PLAN_FORMAT, **what_ran(mission), **figures})
    (output.draft / GEOJSON).write_text(geojson_text(legs, mission.farm.datum), "utf-8")
    figure, axes = map_round(mission.farm, route.points)
    axes.plot(*route.points.T, linewidth=1.2)
    figure.savefig(output.draft / PICTURE, dpi=130)
    keep_plan(mission, output, plan)
    output.commit()
    return (
        f"{length_m:.0f} m in {route.planned_time_s:.0f} s.\n"
        f"Picture: {mission.out / PICTURE}\nFor QGIS: {mission.out / GEOJSON}"
    )


def write_plan_folder(mission: Mission) -> str:
    """Plans the mission of any task and writes its folder. Returns the text for the terminal."""
    with _PlanOutput(mission, mission.plan_files or PLAN_FILES) as output:
        return mission.write_plan(output) if isinstance(mission, ShowsPlans) else write_plain_plan(mission, output)
