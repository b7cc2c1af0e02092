"""The result of a fleet's mission. Its figures are those of the whole job."""

import math
from typing import cast

from acres_ros.routing.left_out import left_out_by
from acres_ros.runtime.judge import JudgedStep
from acres_ros.runtime.results import Result
from acres_ros.runtime.status import Ending
from acres_ros.runtime.team_reporter import TeamReporter, extreme, machine_scores, summed
from acres_ros.tasks.scouting.results import ScoutingReporter, scores
from acres_ros.vehicle.body import STEP_S

_SUMS = (
    *("planned_objective_j", "planned_edge_band_m2", "crop_outside_m2", "crop_edge_band_m2", "gear_changes"),
    *("reverse_m", "recoveries", "fallbacks"),
)
_ROOT_MEAN_SQUARES = ("cross_track_rms_m", "curvature_change_rms", "speed_change_rms_mps")


class FleetReporter(TeamReporter):
    @property
    def scouts(self) -> list[ScoutingReporter]:
        return cast(list[ScoutingReporter], self.reporters)

    def news_of(self, judged: JudgedStep) -> str:
        return f"{judged.state.fields_scouted} of {len(self.mission.fields)} fields at {self.step * STEP_S:.0f} s"

    def _history(self, own: list[Result]) -> Result:
        """Only the whole log tells it."""
        if self.step < 0:
            return {"skipped_fields": None, "recovery_log": None}
        scouted = {name for scout in self.scouts for name in scout.history.scouted}
        log = [
            entry | {"machine": member.machine}
            for member, each in zip(self.members, own, strict=True)
            for entry in each["recovery_log"]
        ]
        return {
            "trips": max(scout.trips for scout in self.scouts),
            "skipped_fields": [field.id for field in self.mission.fields if field.id not in scouted],
            "recovery_log": sorted(log, key=lambda entry: entry["time_s"]),
        }

    def result(self, step: int, last: JudgedStep, wall_s: float | None, ending: Ending) -> Result:
        mission, routes = self.mission, self.plan.routes
        own = [scout.result(step, each, wall_s, ending) for scout, each in zip(self.scouts, last.machines, strict=True)]
        result = self.of_the_job(own, step, last, ending) | summed(own, *_SUMS)
        result |= extreme(max, own, "planned_time_s", "trips", "cross_track_max_m") | self._history(own)
        result |= {name: math.hypot(*(each[name] for each in own)) / math.sqrt(len(own)) for name in _ROOT_MEAN_SQUARES}
        if mission.farm.has_elevation:
            planned = {name: route for route in routes for name in route.fields}
            parts = (
                left_out_by(planned.get(each.id, routes[0]), mission.farm, [each.id], mission.settings.coverage)
                for each in mission.fields
            )
            result["left_out"] = [part for each in parts for part in each]
        return result | {
            "order": [name for route in routes for name in route.fields],
            "coverage": float(last.state.coverage),
            "fields_scouted": int(last.state.fields_scouted),
            "reward_terms": summed([each["reward_terms"] for each in own], *own[0]["reward_terms"]),
        }

    def machines(self, last: JudgedStep, ending: Ending) -> list[Result]:
        """Each with the fields that it has scouted, in order."""
        fields = ([*scout.history.scouted] if self.step >= 0 else None for scout in self.scouts)
        return [each | {"fields": own} for each, own in zip(super().machines(last, ending), fields, strict=True)]

    def scores(self, result: Result) -> dict[str, str]:
        return scores(result, self.mission.settings.sensors.obstacle_reach_m) | machine_scores(result)

    def page(self, result: Result) -> str:
        from acres_ros.tasks.scouting.report import ScoutingPage

        return ScoutingPage(self, result).html()
