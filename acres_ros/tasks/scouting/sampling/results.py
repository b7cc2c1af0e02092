"""What a sampling mission's result says of each point."""

from typing import Any

from acres_ros.control.supervisor import Directive
from acres_ros.runtime.judge import JudgedStep
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.results import Result
from acres_ros.runtime.status import Ending, Status
from acres_ros.tasks.scouting.results import ScoutingReporter
from acres_ros.tasks.scouting.sampling.judge import miss_m
from acres_ros.tasks.scouting.sampling.point_plan import PointPlan
from acres_ros.vehicle.body import STEP_S

_NAMED = 5  # Of the points that are left out, in a summary


def planned_points(plan: PointPlan) -> list[dict[str, Any]]:
    """In the order of the file or the pattern. `visit` is each one's place in the plan, from 1."""
    visits = {number: visit for visit, number in enumerate(plan.order, start=1)}
    return [
        point._asdict() | {"visit": visits.get(number), "reason": reason or None}
        for number, (point, reason) in enumerate(zip(plan.points, plan.reasons, strict=True))
    ]


def left_out_in_words(points: list[dict[str, Any]]) -> dict[str, str]:
    missed = [f"{point['name']}: {point['reason']}" for point in points if point["reason"]]
    more = [f"and {len(missed) - _NAMED} more"] * (len(missed) > _NAMED)
    return {"Not reached": "; ".join(missed[:_NAMED] + more)} if missed else {}


class SamplingReporter(ScoutingReporter):
    def __init__(self, mission: Mission, plan: Plan) -> None:
        super().__init__(mission, plan)
        self._details: PointPlan = plan.details
        self._arrivals: dict[int, tuple[float | None, float]] = {n: (None, m) for n, m in self._details.earlier}
        self._waits_at = ""

    def news_of(self, judged: JudgedStep) -> str:
        return f"{judged.state.fields_scouted} of {len(self._details.points)} points at {self.step * STEP_S:.0f} s"

    def add(self, judged: JudgedStep, directive: Directive) -> None:
        super().add(judged, directive)
        if arrival := directive.arrival:
            self._arrivals[arrival.number] = round(self.step * STEP_S, 6), miss_m(arrival, judged.truth[-1])
        self._waits_at = arrival.name if arrival else "" if directive.route else self._waits_at

    def _points(self, is_home: bool) -> list[dict[str, Any]]:
        points, reach_m = planned_points(self._details), self.mission.settings.sampling.reach_m
        last = max((points[number]["visit"] or 0 for number in self._arrivals), default=0)
        for number, point in enumerate(points):
            point["arrival_s"], point["miss_m"] = self._arrivals.get(number, (None, None))
            if point["miss_m"] is None and not point["reason"]:
                is_passed = is_home or point["visit"] < last
                point["reason"] = "a recovery left it out" if is_passed else "the mission ended before it"
            elif (point["miss_m"] or 0.0) > reach_m:
                point["reason"] = f"the vehicle halted {point['miss_m']:.1f} m from it, and {reach_m:g} m count"
        return points

    def result(self, step: int, last: JudgedStep, wall_s: float | None, ending: Ending) -> Result:
        result = super().result(step, last, wall_s, ending)
        if self.step < 0:  # Only the whole log tells of the points.
            return result | {"fields_scouted": None, "points": None}
        points = self._points(last.state.status in (Status.COMPLETE, Status.PARTIAL))
        order = dict.fromkeys(points[number]["field"] for number in self._details.order)
        lacking = list(dict.fromkeys(point["field"] for point in points if point["reason"] and point["field"]))
        result |= {"order": list(order), "fields_scouted": len(self.mission.fields) - len(lacking)}
        if "skipped_fields" in result:
            result["skipped_fields"] = lacking
        if last.state.status == Status.BLOCKED and self._waits_at:
            result["reason"] = f"no release came for the point {self._waits_at!r}"
        return result | {"points": points}

    def scores(self, result: Result) -> dict[str, str]:
        points = result["points"] or []
        misses_m = [point["miss_m"] for point in points if not point["reason"]]
        missed = f", missed by {max(misses_m):.2f} m at most" if misses_m else ""
        own = {"Points": f"{len(misses_m)} of {len(points)} reached{missed}", **left_out_in_words(points)}
        others = {
            name: words for name, words in super().scores(result).items() if name not in ("Coverage", "Not scouted")
        }
        return own | others | {"Fields": ", ".join(result["order"])}
