"""The result of a mission: what `result.json` holds, and its summary for a person."""

import math
from typing import Any, NamedTuple

from acres_ros.core.records import values_of
from acres_ros.episode.settings import MODEL, Settings
from acres_ros.missions.arguments import EMBEDDED, EXTERNAL
from acres_ros.missions.mission import Mission
from acres_ros.missions.stopping import Exit
from acres_ros.missions.story import Story
from acres_ros.routing.route import Route
from acres_ros.sim.marks import swept_band_m2
from acres_ros.sim.settings import Mismatch
from acres_ros.sim.state import Truth
from acres_ros.tasks.rewards import objective_j
from acres_ros.tasks.state import MissionState, Status, Tracker
from acres_ros.vehicle.body import STEP_S

FORMAT = "acres-result-1"
INTERRUPTED, CANCELLED, NODE_FAILED, NO_ROUTE = "interrupted", "cancelled", "node_failed", "no_route"
ERROR, DRIVER_FAILED, STOPPED, SHIFT_REJECTED = "error", "driver_failed", "stopped", "shift_rejected"
LOG, RESULT, REPORT = "episode.mcap", "result.json", "report.html"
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

Result = dict[str, Any]


class Ending(NamedTuple):
    """Why a mission stopped, if the tracker has not ended it."""

    status: str = INTERRUPTED
    reason: str = ""


def what_ran(mission: Mission) -> Result:
    arguments, mismatch = mission.arguments, mission.settings.mismatch
    return {
        "task": arguments.TASK,
        "farm": mission.farm.name,
        "farm_hash": mission.farm.hash,
        "config_hash": mission.settings.hash(),
        "model": MODEL,
        "fields": [field.id for field in mission.fields],
        "planner": arguments.planner,
        "driver": arguments.driver,
        "condition": arguments.condition,
        **({"mismatch": dict(mismatch)} if mismatch != Mismatch() else {}),
        "seed": arguments.seed,
        **({name: getattr(arguments, name) for name in ("scenario", "recovery_mode")} if mission.is_shielded else {}),
        **({"language_model": arguments.model} if arguments.model else {}),
        "sim": EXTERNAL if arguments.is_external else EMBEDDED,
        "real_time": arguments.is_real_time,
    }


def result_without_drive(mission: Mission, status: str, reason: str) -> Result:
    """Its scores are absent, not zero."""
    absent: tuple[str, ...] = (
        "time_s",
        "wall_s",
        "distance_m",
        "coverage",
        "fuel_l",
        "objective_j",
        "planned_objective_j",
    )
    absent += ("crop_outside_m2", "collisions", "cross_track_rms_m", "cross_track_max_m", "gear_changes")
    absent += ("assumed_ground_m",)
    return {
        "format": FORMAT,
        "status": status,
        "success": False,
        "reason": reason,
        **what_ran(mission),
    } | dict.fromkeys(absent)


def measured(value: Any) -> Any:
    """What no simulator has reported is NaN or infinite on the wire, and null in a result."""
    if isinstance(value, dict):
        return {name: measured(inner) for name, inner in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _spent(settings: Settings, truth: Truth) -> Result:
    return {
        "distance_m": float(truth.distance_m),
        "fuel_l": float(truth.fuel_j / settings.chassis.fuel_j_per_l),
        "fuel_j": float(truth.fuel_j),
        "ground_loss_j": float(truth.compaction_j + truth.slip_loss_j),
        "objective_j": objective_j(
            truth.fuel_j, truth.compaction_j, truth.slip_loss_j, settings.reward.ground_loss_weight
        ),
    }


def _how_it_ended(step: int, status: Status, ending: Ending) -> Result:
    is_unparked = status == Status.COMPLETE and ending.status == SHIFT_REJECTED
    ending = ending if status == Status.RUNNING or is_unparked else Ending(status.name.lower())
    return {
        "status": ending.status,
        "success": status == Status.COMPLETE and not is_unparked,
        **({"reason": ending.reason} if ending.reason else {}),
        "time_s": round(step * STEP_S, 6),
        "collisions": int(status == Status.COLLISION),
    }


def _scouted(truth: Truth, state: MissionState, assumed_ground_m: float | None) -> Result:
    sums = values_of(state)
    return {
        "assumed_ground_m": assumed_ground_m,
        "crop_outside_m2": float(truth.crop_crushed_m2),
        "crop_edge_band_m2": float(truth.band_crushed_m2),
        **{name: sums[name] for name in _OF_THE_TRACKER},
        "reward_terms": {name: sums[f"reward_{name}"] for name in REWARD_TERMS},
    }


def head_of_result(
    mission: Mission, route: Route, step: int, truth: Truth, status: Status, wall_s: float | None, ending: Ending
) -> Result:
    """What every task's result has."""
    return {
        "format": FORMAT,
        **_how_it_ended(step, status, ending),
        **what_ran(mission),
        "planned_time_s": route.planned_time_s,
        "time_limit_s": route.time_limit_s,
        "wall_s": wall_s,
        **_spent(mission.settings, truth),
        "planned_objective_j": route.planned_objective_j,
    }


def driven_scores(settings: Settings, step: int, truth: Truth, tracker: Tracker) -> Result:
    """The part of a scouting result that comes from the drive alone."""
    ended = _how_it_ended(step, Status(tracker.state.status), Ending())
    return ended | _spent(settings, truth) | _scouted(truth, tracker.state, float(tracker.assumed_ground_m))


def make_result(
    mission: Mission,
    story: Story,
    step: int,
    truth: Truth,
    state: MissionState,
    assumed_ground_m: float | None,
    wall_s: float | None,
    ending: Ending = Ending(),  # noqa: B008
) -> Result:
    status, route = Status(state.status), story.routes[0]
    result = head_of_result(mission, route, step, truth, status, wall_s, ending) | {
        "order": route.fields,
        "planned_edge_band_m2": swept_band_m2(mission.farm.ground, mission.settings.vehicle, route.path),
        **_scouted(truth, state, assumed_ground_m),
    }
    return measured(result | (story.keys(status in (Status.COMPLETE, Status.PARTIAL)) if mission.is_shielded else {}))


def exit_code(result: Result) -> Exit:
    if result["status"] == INTERRUPTED:
        return Exit.INTERRUPTED
    return Exit.SUCCESS if result["success"] else Exit.FAILED


def _recovery_scores(result: Result) -> dict[str, str]:
    lines = {}
    if result["closest_worker_m"] is not None:
        lines["Worker"] = f"{result['closest_worker_m']:.1f} m away at the closest"
    if result.get("recovery_log"):
        choices = (entry["choice"] + " (fallback)" * bool(entry["fallback"]) for entry in result["recovery_log"])
        lines["Recoveries"] = ", ".join(choices)
    if result.get("skipped_fields"):
        lines["Not scouted"] = ", ".join(result["skipped_fields"])
    return lines


def assumed_scores(result: Result) -> dict[str, str]:
    length_m = result["assumed_ground_m"]
    return {"Assumed": f"{length_m:.0f} m on ground that no source maps"} if length_m else {}


def scores(result: Result, obstacle_reach_m: float) -> dict[str, str]:
    """The main figures, in words."""
    closest_m = result["closest_obstacle_m"]
    closest = (
        f"closest obstacle {closest_m:.2f} m" if closest_m < obstacle_reach_m else f"no obstacle within {closest_m:g} m"
    )
    spent, wall_s = result["objective_j"] is not None, result["wall_s"]
    factors = ", ".join(f"{name} times {factor:g}" for name, factor in result.get("mismatch", {}).items())
    objective = f"{result['objective_j'] / 1e6:.2f} MJ" if spent else "absent"
    return {
        **({"Reason": result["reason"]} if "reason" in result else {}),
        **({"Mismatch": factors} if factors else {}),
        "Fields": f"{', '.join(result['order'])} ({result['fields_scouted']} scouted)",
        "Coverage": f"{result['coverage']:.1%} of the worst field",
        "Time": f"{result['time_s']:.1f} s (planned {result['planned_time_s']:.1f} s)",
        "Distance": f"{result['distance_m']:.0f} m, {result['reverse_m']:.1f} m of it backwards",
        **assumed_scores(result),
        "Gear changes": str(result["gear_changes"]),
        "Fuel": f"{result['fuel_l']:.3f} L" if spent else "absent: the simulator has no energy ledger",
        "Objective J": f"{objective} (planned {result['planned_objective_j'] / 1e6:.2f} MJ)",
        "Crop crushed": f"{result['crop_outside_m2']:.1f} m2, and {result['crop_edge_band_m2']:.1f} m2 of edge band",
        "Cross-track": f"{result['cross_track_rms_m']:.2f} m RMS, {result['cross_track_max_m']:.2f} m at most",
        "Collisions": f"{result['collisions']} ({closest})",
        **_recovery_scores(result),
        **({"Wall time": f"{wall_s:.1f} s, {result['time_s'] / wall_s:.0f} times real time"} if wall_s else {}),
    }
