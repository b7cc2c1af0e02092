"""What every result and every plan's files hold, and the lines that every summary has."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, cast

import numpy as np
from shapely import LineString

from acres_ros.core.stopping import Exit
from acres_ros.farm.geojson import Feature
from acres_ros.farm.terrain import attitudes_at, heights_at
from acres_ros.geometry.lines import part_of
from acres_ros.geometry.paths import poses_of
from acres_ros.routing.route import Route
from acres_ros.runtime.hills import HILL_FIGURES, Hills
from acres_ros.runtime.judge import Waiting, objective_j
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.settings import MODEL, Settings
from acres_ros.runtime.status import INTERRUPTED, SHIFT_REJECTED, Ending, Status
from acres_ros.sim.settings import Mismatch
from acres_ros.sim.state import Truth
from acres_ros.vehicle.body import J_PER_WH, STEP_S

FORMAT = "acres-result-1"
LOG, RESULT, REPORT = "episode.mcap", "result.json", "report.html"

Result = dict[str, Any]


def what_ran(mission: Mission) -> Result:
    arguments, mismatch = mission.arguments, mission.settings.mismatch
    return {
        "task": arguments.task,
        "farm": mission.farm.name,
        "farm_hash": mission.farm.hash,
        "config_hash": mission.settings.hash(),
        "model": MODEL,
        "fields": [field.id for field in mission.fields],
        "vehicle": mission.settings.vehicle.name,
        **{name: getattr(arguments, name) for name in ("start", "resume") if getattr(arguments, name)},
        "planner": arguments.planner,
        "driver": arguments.driver,
        "condition": arguments.condition,
        **({"mismatch": dict(mismatch)} if mismatch != Mismatch() else {}),
        "seed": arguments.seed,
        **arguments.in_result(),
        "sim": arguments.sim,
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
    absent += ("assumed_ground_m", *HILL_FIGURES)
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


def machine_entry(mission: Mission, truth: Truth, status: str, waiting: Waiting | None) -> Result:
    """For the key `machines`."""
    spent = energy_spent(mission.settings, truth)
    own: Result = {
        "name": mission.machine or mission.settings.vehicle.name,
        "vehicle": mission.settings.vehicle.name,
        "driver": mission.arguments.driver,
        "status": status,
        **{name: spent[name] for name in ("distance_m", "fuel_l", "battery_used_wh") if name in spent},
        "waiting_s": None if waiting is None else round(int(waiting.steps) * STEP_S, 6),
    }
    return cast(Result, measured(own))


def with_machine(result: Result, mission: Mission, truth: Truth, waiting: Waiting) -> Result:
    """The whole result of one machine, where no reporter has followed it."""
    return result | {"machines": [machine_entry(mission, truth, result["status"], waiting)]}


def energy_spent(settings: Settings, truth: Truth) -> Result:
    chassis = settings.chassis
    return {
        "distance_m": float(truth.distance_m),
        "fuel_l": 0.0 if chassis.battery_wh else float(truth.fuel_j / chassis.fuel_j_per_l),
        **({"battery_used_wh": float(truth.fuel_j / J_PER_WH)} if chassis.battery_wh else {}),
        "fuel_j": float(truth.fuel_j),
        "ground_loss_j": float(truth.compaction_j + truth.slip_loss_j),
        "objective_j": objective_j(
            truth.fuel_j, truth.compaction_j, truth.slip_loss_j, settings.reward.ground_loss_weight
        ),
    }


def hill_figures(hills: Hills | None) -> Result:
    """None stands for steps that have not been read."""
    return {name: None if hills is None else float(getattr(hills, name)) for name in HILL_FIGURES}


def how_it_ended(step: int, status: Status, ending: Ending) -> Result:
    is_unparked = status == Status.COMPLETE and ending.status == SHIFT_REJECTED
    ending = ending if status == Status.RUNNING or is_unparked else Ending(status.name.lower())
    return {
        "status": ending.status,
        "success": status == Status.COMPLETE and not is_unparked,
        **({"reason": ending.reason} if ending.reason else {}),
        "time_s": round(step * STEP_S, 6),
        "collisions": int(status == Status.COLLISION),
    }


def head_of_result(
    mission: Mission, route: Route, step: int, truth: Truth, status: Status, wall_s: float | None, ending: Ending
) -> Result:
    """What every task's result has."""
    return {
        "format": FORMAT,
        **how_it_ended(step, status, ending),
        **what_ran(mission),
        "judged_on": "odometry" if math.isnan(truth.slip) else "truth",  # Only a true pose tells of slip.
        "planned_time_s": route.planned_time_s,
        "time_limit_s": route.time_limit_s,
        "wall_s": wall_s,
        **energy_spent(mission.settings, truth),
        "planned_objective_j": route.planned_objective_j,
    }


def exit_code(result: Result) -> Exit:
    if result["status"] == INTERRUPTED:
        return Exit.INTERRUPTED
    return Exit.SUCCESS if result["success"] else Exit.FAILED


def energy_unit(whole_j: float) -> tuple[str, float]:
    """The name and the size of one that suits a mission of this J."""
    return ("MJ", 1e6) if whole_j >= 1e6 else ("kJ", 1e3)


def energy_scores(result: Result) -> dict[str, str]:
    name = "Battery" if "battery_used_wh" in result else "Fuel"
    if result["fuel_j"] is None:
        return {name: "absent: the vehicle or its simulator does not report it"}
    return {name: f"{result['battery_used_wh']:.1f} Wh" if name == "Battery" else f"{result['fuel_l']:.3f} L"}


def assumed_scores(result: Result) -> dict[str, str]:
    length_m = result["assumed_ground_m"]
    return {"Assumed": f"{length_m:.0f} m on ground that no source maps"} if length_m else {}


def hill_scores(result: Result) -> dict[str, str]:
    """With what the plan leaves out, since it is too steep."""
    climb_m, roll_rad, pitch_rad = (result[name] for name in HILL_FIGURES)
    left_out = {"Left out": left_out_in_words(result["left_out"])} if result.get("left_out") else {}
    if not (roll_rad or pitch_rad):
        return left_out
    slopes = f"{math.degrees(roll_rad):.1f} degrees of side slope and {math.degrees(pitch_rad):.1f} of grade at most"
    return {"Hills": f"{climb_m:.0f} m climbed; {slopes}", **left_out}


def left_out_in_words(left_out: list[dict[str, Any]]) -> str:
    """The sum for each field, and where its largest part lies."""
    words = []
    for name in dict.fromkeys(part["field"] for part in left_out):
        parts = [part for part in left_out if part["field"] == name]
        key, unit = ("length_m", "m of the boundary of") if "length_m" in parts[0] else ("area_m2", "m2 of")
        largest = max(parts, key=lambda part: part[key])
        count = f"in {len(parts)} parts, the largest " * (len(parts) > 1)
        where = f"{count}round ({largest['x_m']:.0f}, {largest['y_m']:.0f}) m"
        words.append(f"{sum(part[key] for part in parts):.0f} {unit} {name}, {where}")
    return f"too steep or beyond steep ground: {'; '.join(words)}"


def wall_time_scores(result: Result) -> dict[str, str]:
    wall_s = result["wall_s"]
    return {"Wall time": f"{wall_s:.1f} s, {result['time_s'] / wall_s:.0f} times real time"} if wall_s else {}


def reason_scores(result: Result) -> dict[str, str]:
    """With what else a reader must know before the figures."""
    lines = {
        "Reason": result.get("reason"),
        "Resumes": result.get("resume"),
        "Judged on": "the vehicle's own odometry, since it gives no true pose" * (result["judged_on"] == "odometry"),
    }
    return {name: text for name, text in lines.items() if text}


PLAN_FORMAT = "acres-plan-1"
PICTURE, GEOJSON, SUMMARY = PLAN_FILES = ("plan.png", "plan.geojson", "plan.json")


def planned_hills(mission: Mission, routes: list[Route]) -> Result:
    """The figures of a drive that holds these routes exactly."""
    poses = np.vstack([poses_of(route.path) for route in routes])
    terrain, vehicle = mission.farm.terrain, mission.settings.vehicle.packed()
    climb_m = np.maximum(np.diff(heights_at(terrain, poses[:, :2].copy())), 0.0).sum()
    figures = climb_m, *np.abs(attitudes_at(terrain, vehicle, poses)).max(axis=1)
    return dict(zip(HILL_FIGURES, map(float, figures), strict=True))


def leg_features(route: Route) -> Iterator[Feature]:
    ends_m = pairwise([0.0, *(leg.end_m for leg in route.legs)])
    for number, (leg, (from_m, to_m)) in enumerate(zip(route.legs, ends_m, strict=True)):
        values = {"leg": number, "kind": leg.kind.name.lower(), "field": leg.field, "length_m": round(to_m - from_m, 1)}
        yield LineString(part_of(route.points, from_m, to_m)), values
