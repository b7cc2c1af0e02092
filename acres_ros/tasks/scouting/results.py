"""The result of a scouting mission, and its summary for a person."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from acres_ros.control.supervisor import Directive
from acres_ros.core.console import say
from acres_ros.core.records import values_of
from acres_ros.farm.assumed import stretches_on
from acres_ros.geometry.poses import Pose
from acres_ros.recovery.recovery_history import RecoveryHistory, choices_in_words, decision_in_words
from acres_ros.routing.left_out import left_out_by
from acres_ros.routing.route import Leg, LegKind, Route
from acres_ros.runtime.changes import Changes, firsts_of
from acres_ros.runtime.hills import Hills
from acres_ros.runtime.judge import JudgedStep
from acres_ros.runtime.mission import Mission, Plan
from acres_ros.runtime.reporter import Reporter
from acres_ros.runtime.results import (
    Result,
    assumed_scores,
    energy_scores,
    energy_spent,
    energy_unit,
    head_of_result,
    hill_figures,
    hill_scores,
    how_it_ended,
    measured,
    reason_scores,
    wall_time_scores,
)
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.status import Ending, MissionState, Status
from acres_ros.sim.marks import swept_m2
from acres_ros.sim.state import Truth
from acres_ros.tasks.scouting.state import Tracker
from acres_ros.vehicle.body import STEP_S

CROSS_TRACK = 4  # A column of the track
REWARD_TERMS = tuple(name.removeprefix("reward_") for name in MissionState.__annotations__ if "reward_" in name)
_OF_THE_TRACKER = (
    "coverage",
    "fields_scouted",
    "closest_obstacle_m",
    "closest_worker_m",
    "cross_track_rms_m",
    "cross_track_max_m",
    "gear_changes",
    "reverse_m",
    "curvature_change_rms",
    "speed_change_rms_mps",
)


def _scouted(truth: Truth, state: MissionState, assumed_ground_m: float | None) -> Result:
    sums = values_of(state)
    return {
        "assumed_ground_m": assumed_ground_m,
        "crop_outside_m2": float(truth.crop_crushed_m2),
        "crop_edge_band_m2": float(truth.band_crushed_m2),
        **{name: sums[name] for name in _OF_THE_TRACKER},
        "reward_terms": {name: sums[f"reward_{name}"] for name in REWARD_TERMS},
    }


def driven_scores(settings: Settings, step: int, truth: Truth, tracker: Tracker) -> Result:
    """The part of a scouting result that comes from the drive alone."""
    ended = how_it_ended(step, Status(tracker.state.status), Ending())
    scouted = _scouted(truth, tracker.state, float(tracker.assumed_ground_m))
    return ended | energy_spent(settings, truth) | scouted | hill_figures(tracker.hills)


def left_out_of(mission: Mission, route: Route) -> Result:
    """Only a farm with elevation has the key. A resumed route also lacks what was done, so it cannot tell."""
    if not mission.farm.has_elevation or mission.arguments.resume:
        return {}
    names = [field.id for field in mission.fields]
    return {"left_out": left_out_by(route, mission.farm, names, mission.settings.coverage)}


def make_result(
    mission: Mission,
    history: RecoveryHistory,
    step: int,
    truth: Truth,
    state: MissionState,
    assumed_ground_m: float | None,
    hills: Hills | None,
    wall_s: float | None,
    ending: Ending = Ending(),  # noqa: B008
) -> Result:
    status, route, farm, vehicle = Status(state.status), history.routes[0], mission.farm, mission.settings.vehicle
    result = head_of_result(mission, route, step, truth, status, wall_s, ending) | {
        "order": route.fields,
        "trips": 1 + len(route.refills_m),
        "planned_edge_band_m2": route.derived.get(
            (farm.hash, vehicle), lambda: swept_m2(farm.ground, vehicle, route.path)
        )[1],
        **_scouted(truth, state, assumed_ground_m),
        **hill_figures(hills),
        **left_out_of(mission, route),
    }
    return measured(
        result | (history.keys(status in (Status.COMPLETE, Status.PARTIAL)) if mission.arguments.is_shielded else {})
    )


def _recovery_scores(result: Result) -> dict[str, str]:
    lines = {}
    if result["closest_worker_m"] is not None:
        lines["Worker"] = f"{result['closest_worker_m']:.1f} m away at the closest"
    if result.get("recovery_log"):
        lines["Recoveries"] = choices_in_words(result["recovery_log"])
    if result.get("skipped_fields"):
        lines["Not scouted"] = ", ".join(result["skipped_fields"])
    return lines


def scores(result: Result, obstacle_reach_m: float) -> dict[str, str]:
    """The main figures, in words."""
    closest_m = result["closest_obstacle_m"]
    closest = (
        f"closest obstacle {closest_m:.2f} m" if closest_m < obstacle_reach_m else f"no obstacle within {closest_m:g} m"
    )
    spent = result["objective_j"] is not None
    factors = ", ".join(f"{name} times {factor:g}" for name, factor in result.get("mismatch", {}).items())
    unit, unit_j = energy_unit(result["planned_objective_j"])
    objective = f"{result['objective_j'] / unit_j:.2f} {unit}" if spent else "absent"
    return {
        **reason_scores(result),
        **({"Mismatch": factors} if factors else {}),
        "Fields": f"{', '.join(result['order'])} ({result['fields_scouted']} scouted)",
        "Coverage": f"{result['coverage']:.1%} of the worst field",
        "Time": f"{result['time_s']:.1f} s (planned {result['planned_time_s']:.1f} s)",
        "Distance": f"{result['distance_m']:.0f} m, {result['reverse_m']:.1f} m of it backwards",
        **assumed_scores(result),
        **hill_scores(result),
        "Gear changes": str(result["gear_changes"]),
        **({"Trips": str(result["trips"])} if result["trips"] > 1 else {}),
        **energy_scores(result),
        "Objective J": f"{objective} (planned {result['planned_objective_j'] / unit_j:.2f} {unit})",
        "Crop crushed": f"{result['crop_outside_m2']:.1f} m2, and {result['crop_edge_band_m2']:.1f} m2 of edge band",
        "Cross-track": f"{result['cross_track_rms_m']:.2f} m RMS, {result['cross_track_max_m']:.2f} m at most",
        "Collisions": f"{result['collisions']} ({closest})",
        **_recovery_scores(result),
        **wall_time_scores(result),
    }


class ScoutingReporter(Reporter):
    def __init__(self, mission: Mission, plan: Plan) -> None:
        super().__init__(mission, plan)
        order = [field.id for field in mission.fields] if mission.machine else plan.route.fields
        self.history = RecoveryHistory(plan.route, order)
        self.legs = Changes[Leg]()
        self._poses, self._assumed_m = np.empty((0, 4)), 0.0  # The latest, with the odometer
        self.trips, self._leg = 1, 0  # As it has driven them

    def track_columns(self, judged: JudgedStep) -> Sequence[Any]:
        return *super().track_columns(judged), judged.state["cross_track_m"]

    def news_of(self, judged: JudgedStep) -> str:
        legs = self.history.routes[-1].legs
        share, leg = judged.state.progress_m / legs[-1].end_m, legs[judged.state.leg]
        return f"{share:4.0%} at {self.step * STEP_S:.0f} s, {leg.kind.name.lower()} {leg.field}"

    def add(self, judged: JudgedStep, directive: Directive) -> None:
        super().add(judged, directive)
        truth, states, legs = judged.truth, judged.state, self.history.routes[-1].legs
        poses = np.column_stack([truth[name] for name in (*Pose._fields, "distance_m")])
        self._poses = poses = np.vstack([self._poses[-1:], poses])
        assumed, vehicle = self.mission.farm.assumed, self.mission.settings.vehicle
        self._assumed_m = stretches_on(assumed, vehicle, poses[:, :3], poses[:, 3], self._assumed_m).length_m
        for index in firsts_of(states["leg"], states["fields_scouted"], states["last_scouted"]):
            state = states[index]
            self.legs.note(self.step + 1 - len(states) + index, legs[state.leg])
            if state.fields_scouted:
                self.history.note_scouted(state.last_scouted)
            self.trips += int(state.leg > self._leg and legs[self._leg].kind == LegKind.RETURN)
            self._leg = int(state.leg)
        self._leg = 0 if directive.route else self._leg
        self.history.obey(directive)
        if decision := directive.decision:
            self.progress.done()
            say(f"{self.mission.machine} {decision_in_words(decision, self.step * STEP_S)}".lstrip())

    def result(self, step: int, last: JudgedStep, wall_s: float | None, ending: Ending) -> Result:
        mission, history = self.mission, self.history
        result = make_result(
            mission, history, step, last.truth, last.state, self._assumed_m, self.hills, wall_s, ending
        )
        if self.step >= 0:
            return result
        untold = ("assumed_ground_m", *history.keys(False))  # Only the whole log tells them.
        return result | {name: None for name in untold if name in result}

    def scores(self, result: Result) -> dict[str, str]:
        return scores(result, self.mission.settings.sensors.obstacle_reach_m)

    def page(self, result: Result) -> str:
        from acres_ros.tasks.scouting.report import ScoutingPage

        return ScoutingPage(self, result).html()
