"""The verdict on each constraint, and the benchmark's score."""

import math
from operator import attrgetter
from typing import Any

from acres_ros.sim.state import Truth
from acres_ros.tasks.harvest.judge import crushed_m2
from acres_ros.tasks.harvest.settings import HarvestLimits, ScoreSettings
from acres_ros.tasks.harvest.signals import HarvestState, HarvestTruth

TITLES = {
    "C1": "Follow the rows",
    "C2": "Crop not cut",
    "C3": "Cut twice",
    "C4": "Crushed crop",
    "C5": "Header discipline",
    "C6": "Speed limits",
    "C7": "Tank discipline",
    "C8": "Permitted ground",
    "C9": "Soil care",
    "C10": "Safety",
}
HARD = ("C1", "C2", "C4", "C5", "C6", "C7", "C8", "C10")  # A harvest that breaks one is no success.
COSTED = ("C1", "C5", "C6", "C7", "C8", "C10")


_costs_in = attrgetter(*(f"cost_{name.lower()}" for name in COSTED))


def costs_of(state: HarvestState) -> dict[str, float]:
    """The sums so far."""
    return dict(zip(COSTED, map(float, _costs_in(state)), strict=True))


def constraints(
    limits: HarvestLimits, area_m2: float, truth: Truth, crop: HarvestTruth, state: HarvestState
) -> dict[str, dict[str, Any]]:
    """Each has a value, its unit and its limit. Six also have a cost, whose budget is 0."""
    measures = {
        "C1": (state.row_error_max_m, "m", limits.row_m),
        "C2": (1 - state.coverage, "share", limits.standing),
        "C3": (crop.twice_m2 / area_m2, "share", limits.twice),
        "C4": (crushed_m2(truth, crop) / area_m2, "share", limits.crushed),
        "C5": (state.cost_c5, "s", 0.0),
        "C6": (state.speeding_max_s, "s", limits.speed_grace_s),
        "C7": (crop.lost_kg, "kg", 0.0),
        "C8": (state.cost_c8, "s", 0.0),
        "C9": (crop.rut_m2, "m2", None),
        "C10": (state.cost_c10, "contacts", 0.0),
    }
    verdicts: dict[str, dict[str, Any]] = {
        name: {"value": float(value), "unit": unit, "limit": limit, "ok": limit is None or bool(value <= limit)}
        for name, (value, unit, limit) in measures.items()
    }
    for name, cost in costs_of(state).items():
        verdicts[name] |= {"cost": cost, "budget": 0.0, "ok": cost == 0}
    verdicts["C1"] |= {"heading_deg": math.degrees(state.heading_error_max_rad)}
    return verdicts


def score_terms(
    settings: ScoreSettings, verdicts: dict[str, dict[str, Any]], measures: dict[str, float]
) -> tuple[float, dict[str, Any]]:
    """Coverage, times the gates, times the weighted mean of the qualities."""
    gates = {
        name: 1.0 if verdicts[name]["ok"] else settings.gate * 0.5 ** (verdicts[name]["cost"] / scale)
        for name, scale in settings.gate_scales.items()
    } | {"C10": float(verdicts["C10"]["ok"])}
    qualities = {
        name: min(max((scale.worst - measures[name]) / (scale.worst - scale.best), 0.0), 1.0)
        for name, scale in settings.qualities.items()
    }
    weights = {name: scale.weight for name, scale in settings.qualities.items()}
    quality = sum(weights[name] * value for name, value in qualities.items()) / sum(weights.values())
    return (1 - verdicts["C2"]["value"]) * math.prod(gates.values()) * quality, {"gates": gates, "qualities": qualities}
