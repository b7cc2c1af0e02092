"""The result of a harvest, and its summary for a person."""

from typing import NamedTuple

from acres_ros.core.records import values_of
from acres_ros.missions.harvest.mission import HarvestMission
from acres_ros.missions.results import Ending, Result, head_of_result, measured
from acres_ros.routing.route import Route
from acres_ros.sim.combine import Yield
from acres_ros.sim.state import Truth
from acres_ros.tasks.harvest.monitors import crushed_m2
from acres_ros.tasks.harvest.score import HARD, TITLES, constraints, score_terms
from acres_ros.tasks.harvest.state import HarvestState
from acres_ros.tasks.state import Status
from acres_ros.vehicle.body import STEP_S


class End(NamedTuple):
    """The last step."""

    step: int
    truth: Truth
    crop: Yield
    state: HarvestState


def harvest_result(mission: HarvestMission, route: Route, end: End, wall_s: float | None, ending: Ending) -> Result:
    """`route` is the first, which has the whole plan's figures."""
    (step, truth, crop, state), settings, site = end, mission.settings, mission.site
    area_m2 = site.crop.standing_m2()
    verdicts = constraints(settings.harvest.limits, area_m2, truth, crop, state)
    sums = values_of(state)
    grain = values_of(crop)
    litres_per_ha = 1e4 / settings.chassis.fuel_j_per_l / max(grain["cut_m2"], 1.0)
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


def harvest_scores(result: Result) -> dict[str, str]:
    """The main figures, in words."""
    grain, worker_m, wall_s = result["grain_kg"], result["closest_worker_m"], result["wall_s"]
    return {
        **({"Reason": result["reason"]} if "reason" in result else {}),
        "Fields": f"{', '.join(result['fields'])} ({result['area_ha']:.2f} ha, level {result['level']})",
        "Yards": f"parks in {result['lot']}, unloads in {result['pit']}",
        "Score": f"{result['score']:.3f}",
        "Constraints": f"{', '.join(broken_in(result))} not met" if broken_in(result) else "all met",
        "Grain": f"{grain['cut'] / 1e3:.2f} t, {grain['lost']:.0f} kg lost; unloads: {result['unloads']}",
        "Coverage": f"{result['coverage']:.1%} of the worst field",
        "Time": f"{result['time_s'] / 60:.1f} min (planned {result['planned_time_s'] / 60:.1f} min)",
        "Distance": f"{result['distance_m']:.0f} m, {result['reverse_m']:.0f} m of it backwards",
        "Fuel": f"{result['fuel_l']:.1f} L; cutting took {result['cutting_fuel_l_per_ha']:.1f} L/ha",
        "Money": f"{result['reward_usd']:.2f} USD",
        **({"Model": f"{result['language_model']}, {result['tokens']} tokens"} if "tokens" in result else {}),
        **({"Turns": f"{result['turns']}, {result['refused_turns']} of them refused"} if "turns" in result else {}),
        **({"Worker": f"{worker_m:.1f} m away at the closest"} if worker_m is not None else {}),
        **({"Wall time": f"{wall_s:.1f} s, {result['time_s'] / wall_s:.0f} times real time"} if wall_s else {}),
    }
