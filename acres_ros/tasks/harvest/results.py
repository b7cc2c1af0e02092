"""The result of a harvest, and its summary for a person."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from acres_ros.control.supervisor import Directive
from acres_ros.core.console import say
from acres_ros.core.records import new, values_of
from acres_ros.recovery.recovery_history import choices_in_words, decision_in_words
from acres_ros.routing.route import Route
from acres_ros.runtime.episode import Episode
from acres_ros.runtime.hills import Hills
from acres_ros.runtime.judge import JudgedStep
from acres_ros.runtime.mission import Plan
from acres_ros.runtime.reporter import YAW, Reporter, X, Y
from acres_ros.runtime.results import (
    Result,
    assumed_scores,
    energy_scores,
    head_of_result,
    hill_figures,
    hill_scores,
    measured,
    reason_scores,
    wall_time_scores,
    with_machine,
)
from acres_ros.runtime.status import Ending, Status
from acres_ros.sim.state import Truth
from acres_ros.tasks.harvest.breaches import Breaches, crushed_by
from acres_ros.tasks.harvest.fields.crop import Crop
from acres_ros.tasks.harvest.judge import crushed_m2
from acres_ros.tasks.harvest.mission import HarvestMission
from acres_ros.tasks.harvest.planning.survey import JobSetup
from acres_ros.tasks.harvest.recovering.judge import RecoveryJudge
from acres_ros.tasks.harvest.resuming import drive_again
from acres_ros.tasks.harvest.score import HARD, TITLES, constraints, score_terms
from acres_ros.tasks.harvest.signals import HarvestState, HarvestTruth
from acres_ros.tasks.harvest.state import Tally, allowance_m2
from acres_ros.tasks.harvest.supervisor import listed_patches
from acres_ros.tasks.harvest.world import HarvestWorld
from acres_ros.vehicle.body import STEP_S

CRUSHED, HEADER, TANK, ROW_ERROR, CUT, UNLOADED = range(4, 10)  # Columns of the track
_NAMED = 4  # Patches of standing crop, in the summary
_OF_RECOVERIES = ("recoveries", "fallbacks", "recovery_log")


class End(NamedTuple):
    """The last step."""

    step: int
    truth: Truth
    crop: HarvestTruth
    state: HarvestState
    tally: Tally | None  # None if the steps before it have not been read
    hills: Hills | None
    recovery: Result  # The keys that a shielded harvest adds


def _recovery_keys(mission: HarvestMission, judge: RecoveryJudge, status: int, crop: Callable[[], Crop]) -> Result:
    if not mission.arguments.is_shielded:
        return {}
    told = judge.history.keys(status in (Status.COMPLETE, Status.PARTIAL))
    patches = listed_patches(mission.site, crop(), mission.settings.harvest.detours.listed_m2)
    return {name: told[name] for name in _OF_RECOVERIES} | {"standing": list(patches)}


def _field_work(tally: Tally, cut_m2: float) -> Result:
    sums = values_of(tally)
    steps = sums["field_steps"]
    return {
        "ha_per_h": cut_m2 / 1e4 / (steps * STEP_S / 3600) if steps else None,
        "field_efficiency": sums["working_steps"] / steps if steps else None,
        **{name: sums[name] for name in ("headland_turns", "idle_m", "off_row_m2", "assumed_ground_m")},
    }


def harvest_result(
    mission: HarvestMission, setup: JobSetup, route: Route, end: End, wall_s: float | None, ending: Ending
) -> Result:
    """`route` is the first, which has the whole plan's figures. The grain and the crop include what was resumed."""
    (step, truth, crop, state, tally, hills, recovery), settings, site = end, mission.settings, mission.site
    area_m2 = site.crop.standing_m2()
    verdicts = constraints(settings.harvest.limits, area_m2, truth, crop, state)
    sums = values_of(state)
    grain = values_of(crop)
    cut_m2 = grain["cut_m2"] - (setup.earlier.sums["cut_m2"] if setup.earlier else 0.0)
    work = dict.fromkeys(_field_work(new(Tally), 0.0)) if tally is None else _field_work(tally, cut_m2)
    verdicts["C1"] |= {
        "off_row_m2": work["off_row_m2"],
        "off_row_limit_m2": allowance_m2(settings.harvest.limits, setup.job, area_m2),
    }
    litres_per_ha = 1e4 / settings.chassis.fuel_j_per_l / max(cut_m2, 1.0)
    measures = {
        "fuel_l_per_ha": float(truth.fuel_j) * litres_per_ha,
        "row_error_rms_m": sums["row_error_rms_m"],
        "crushed_share": verdicts["C4"]["value"],
        "rut_share": grain["rut_m2"] / area_m2,
        "time_share": step * STEP_S / route.time_limit_s,
    }
    score, terms = score_terms(settings.harvest.score, verdicts, measures)
    money = {name.removesuffix("_usd"): value for name, value in sums.items() if name.endswith("_usd")}
    result: Result = head_of_result(mission, route, step, truth, Status(state.status), wall_s, ending) | {
        "level": mission.arguments.level,
        **site.yard_names(),
        "score": score,
        "score_terms": terms,
        "constraints": verdicts,
        "area_ha": area_m2 / 1e4,
        **work,
        **hill_figures(hills),
        **({"left_out": list(setup.left_out)} if mission.farm.has_elevation else {}),
        **recovery,
        "coverage": grain["worst_coverage"],
        "grain_kg": {name.removesuffix("_kg"): value for name, value in grain.items() if name.endswith("_kg")},
        "fuel_l_per_ha": measures["fuel_l_per_ha"],
        "cutting_fuel_l_per_ha": sums["cutting_fuel_j"] * litres_per_ha,
        "reward_usd": sum(money.values()),
        "reward_terms": money,
        "crop_outside_m2": crushed_m2(truth, crop),
        "cross_track_rms_m": sums["row_error_rms_m"],
        "cross_track_max_m": sums["row_error_max_m"],
        **{
            name: sums[name]
            for name in ("unloads", "gear_changes", "reverse_m", "closest_obstacle_m", "closest_worker_m")
        },
    }
    if result["status"] == "partial" and result.get("recoveries"):
        result["reason"] = "things that are not on the map kept the machine from too much of the crop"
    if result["status"] == "blocked":
        result["reason"] = "something stayed in the way, or no way was found on from there"
    result["success"] &= not any(name in HARD for name in broken_in(result))
    return measured(result)


def broken_in(result: Result) -> list[str]:
    return [name for name, verdict in result["constraints"].items() if not verdict["ok"]]


def harvest_verdict(result: Result) -> str:
    """How it ended, with each hard constraint that it broke."""
    broken = ", ".join(f"{name} ({TITLES[name].lower()})" for name in broken_in(result) if name in HARD)
    if not broken:
        return str(result["status"])
    return f"{'failed' if result['status'] == 'complete' else result['status']}: it broke {broken}"


def _work_words(result: Result) -> str:
    if result["ha_per_h"] is None:
        return "no time in a field"
    return f"{result['ha_per_h']:.2f} ha/h, field efficiency {result['field_efficiency']:.0%}"


def _fuel_and_money(result: Result) -> dict[str, str]:
    return {
        "Fuel": f"{result['fuel_l']:.1f} L; cutting took {result['cutting_fuel_l_per_ha']:.1f} L/ha",
        "Money": f"{result['reward_usd']:.2f} USD",
    }


def _standing_words(standing: list[Result]) -> str:
    largest = sorted(standing, key=lambda patch: -patch["area_m2"])
    words = ["{area_m2} m2 of {field} at ({x_m:g}, {y_m:g}) m".format(**patch) for patch in largest[:_NAMED]]
    if rest := largest[_NAMED:]:
        words.append(f"{sum(patch['area_m2'] for patch in rest)} m2 in smaller patches")
    return "; ".join(words) or "no patch worth listing"


def _recovery_scores(result: Result) -> dict[str, str]:
    if not result.get("recovery_log"):
        return {}
    return {"Recoveries": choices_in_words(result["recovery_log"]), "Standing": _standing_words(result["standing"])}


def harvest_scores(result: Result) -> dict[str, str]:
    """The main figures, in words."""
    grain, worker_m = result["grain_kg"], result["closest_worker_m"]
    allowed_m2 = result["constraints"]["C1"]["off_row_limit_m2"]
    alone = " without carts" if result.get("carts") else ""
    return {
        **reason_scores(result),
        "Fields": f"{', '.join(result['fields'])} ({result['area_ha']:.2f} ha, level {result['level']})",
        "Yards": f"parks in {result['lot']}, unloads in {result['pit']}",
        "Score": "none, since the fuel is not known" if result["score"] is None else f"{result['score']:.3f}",
        "Constraints": f"{', '.join(broken_in(result))} not met" if broken_in(result) else "all met",
        "Grain": f"{grain['cut'] / 1e3:.2f} t, {grain['lost']:.0f} kg lost; unloads: {result['unloads']}",
        "Coverage": f"{result['coverage']:.1%} of the worst field",
        "Time": f"{result['time_s'] / 60:.1f} min (planned {result['planned_time_s'] / 60:.1f} min{alone})",
        "Field work": f"{_work_words(result)}; headland turns: {result['headland_turns']}",
        "Off the rows": f"{result['off_row_m2']:.0f} m2 cut in the headlands, of {allowed_m2:.0f} m2 allowed",
        "Distance": (
            f"{result['distance_m']:.0f} m, {result['reverse_m']:.0f} m of it backwards"
            f" and {result['idle_m']:.0f} m without cutting"
        ),
        **assumed_scores(result),
        **hill_scores(result),
        **(_fuel_and_money(result) if result["fuel_j"] is not None else energy_scores(result)),
        **({"Model": f"{result['language_model']}, {result['tokens']} tokens"} if "tokens" in result else {}),
        **({"Turns": f"{result['turns']}, {result['refused_turns']} of them refused"} if "turns" in result else {}),
        **({"Worker": f"{worker_m:.1f} m away at the closest"} if worker_m is not None else {}),
        **_recovery_scores(result),
        **wall_time_scores(result),
    }


def episode_result(
    mission: HarvestMission, plan: Plan, episode: Episode, wall_s: float | None, ending: Ending | None = None
) -> Result:
    """Of a harvest in the batch loop that has no log."""
    judge, world = cast(RecoveryJudge, episode.judge), cast(HarvestWorld, episode.world)
    recovery = _recovery_keys(mission, judge, judge.state.status, lambda: world.compiled.land.crop)
    end = End(episode.step, *episode.judged()[:3], judge.tally, judge.watchdog.hills, recovery)
    result = harvest_result(mission, plan.details, plan.route, end, wall_s, ending or episode.ending)
    return with_machine(result, mission, episode.truth, judge.watchdog.waiting)


class HarvestReporter(Reporter):
    mission: HarvestMission

    def __init__(self, mission: HarvestMission, plan: Plan) -> None:
        super().__init__(mission, plan)
        self.breaches = Breaches(HarvestState)

    @cached_property
    def _judge(self) -> RecoveryJudge:
        """For its tally and its recoveries, which no topic carries."""
        return self.mission.make_judge(self.plan)

    def track_columns(self, judged: JudgedStep) -> Sequence[Any]:
        truth, work = judged.truth, judged.work
        own = work["header_down"], work["tank_kg"], judged.state["row_error_m"], work["cut_m2"], work["unloaded_kg"]
        return *super().track_columns(judged), crushed_by(truth, work), *own

    def news_of(self, judged: JudgedStep) -> str:
        minutes, tank_t = self.step * STEP_S / 60, judged.work.tank_kg / 1e3
        return f"{judged.state.coverage:4.0%} at {minutes:.0f} min, {tank_t:.1f} t in the tank"

    def add(self, judged: JudgedStep, directive: Directive) -> None:
        self._judge.step_through(judged.truth, judged.work)
        self._judge.obey(directive)
        super().add(judged, directive)
        self.breaches.note(self.step, judged.state)
        if directive.decision:
            self.progress.done()
            say(decision_in_words(directive.decision, self.step * STEP_S))

    def crop(self) -> Crop:
        """As the driven track has left it."""
        crop, track = self.plan.details.crop(), self.track
        drive_again(crop, self.mission.settings.vehicle.packed(), np.ascontiguousarray(track[:, [X, Y, YAW, HEADER]]))
        return cast(Crop, crop)

    def result(self, step: int, last: JudgedStep, wall_s: float | None, ending: Ending) -> Result:
        if self.step >= 0:
            recovery = _recovery_keys(self.mission, self._judge, last.state.status, self.crop)
        else:
            recovery = dict.fromkeys((*_OF_RECOVERIES, "standing") if self.mission.arguments.is_shielded else ())
        end = End(step, *last[:3], self._judge.tally if self.step >= 0 else None, self.hills, recovery)
        return harvest_result(self.mission, self.plan.details, self.plan.route, end, wall_s, ending)

    def verdict(self, result: Result) -> str:
        return harvest_verdict(result)

    def scores(self, result: Result) -> dict[str, str]:
        return harvest_scores(result)

    def page(self, result: Result, turns: Sequence[object] = ()) -> str:
        """`turns` are those of an agent."""
        from acres_ros.tasks.harvest.report import HarvestPage

        return HarvestPage(self, result, turns).html()
