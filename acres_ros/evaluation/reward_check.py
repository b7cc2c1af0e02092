"""E_ref, and the size of each reward term as the reference driver earns it."""

from dataclasses import replace
from statistics import median

import numpy as np
import shapely

from acres_ros.core.records import Floats
from acres_ros.core.text_tables import TextTable
from acres_ros.evaluation.checks import Check
from acres_ros.farm.ground import CELL_M, GroundClass, classes_at, make_ground
from acres_ros.farm.model import Farm
from acres_ros.farm.shapes import coordinates
from acres_ros.geometry.lines import length_of
from acres_ros.runtime.field_choice import scoutable_fields
from acres_ros.runtime.judge import objective_j
from acres_ros.runtime.results import Result
from acres_ros.runtime.settings import Settings
from acres_ros.tasks.scouting.probes import Probe, probe
from acres_ros.vehicle.body import STEP_S

_LANE_M, _SETTLE_M = 260.0, 60.0  # The speed loop has settled by then.
_ACROSS = np.array([0.96, 0.28])  # Not along the ground's grid, where the width of a pass would be rounded
_TERMS = ("progress", "time", "energy", "crop", "presence")
_MIN_STRETCH_M = 10.0


def _lane_drive(farm: Farm, settings: Settings) -> Probe:
    """On a straight, dry grass lane that belongs to no farm."""
    frame = shapely.box(-50, -50, _LANE_M + 50, 50)
    classes = np.full((round(100 / CELL_M), round((_LANE_M + 100) / CELL_M)), GroundClass.LANE, np.uint8)
    lane = replace(farm, frame=frame, soils=[], ground=make_ground(frame, classes, np.zeros((1, 1), np.uint8), []))
    driven = probe(lane, settings, "dry", np.array([[0.0, 0.0], [_LANE_M, 0.0]]))
    return driven._replace(ends_m=(driven.ends_m[0] + _SETTLE_M, driven.ends_m[1]))


def energy_ref_j(farm: Farm, settings: Settings) -> float:
    """J of one step on that lane, at the reference driver's cruising speed."""
    driven = _lane_drive(farm, settings)
    sums = (driven.gain(driven.truth[name]) for name in ("fuel_j", "compaction_j", "slip_loss_j"))
    fuel_j, compaction_j, slip_loss_j = sums
    return objective_j(fuel_j, compaction_j, slip_loss_j, settings.reward.ground_loss_weight) / driven.steps


def _through_crop(farm: Farm, settings: Settings) -> tuple[str, Floats]:
    """Across the widest corn field, or the widest field where none is known to be corn."""
    fields = scoutable_fields(farm)
    corn = [field for field in fields if any(word in field.crop.lower() for word in ("corn", "maize"))]
    radii = [(shapely.maximum_inscribed_circle(field.shape, 0.5), field.id) for field in corn or fields]
    radius, name = max(radii, key=lambda pair: pair[0].length)
    reach_m = max(radius.length - settings.farm.edge_band_m - settings.vehicle.length_m, 1.0)
    return name, coordinates(radius)[0] + np.outer([-reach_m, reach_m], _ACROSS)


def _longest_on_band(farm: Farm) -> tuple[str, Floats]:
    stretches = [("", np.zeros((1, 2)))]
    for field in scoutable_fields(farm):
        changes = np.flatnonzero(
            np.diff(classes_at(farm.ground, field.loop) == GroundClass.EDGE_BAND, prepend=0, append=0)
        )
        stretches += [(field.id, field.loop[first:end]) for first, end in changes.reshape(-1, 2)]
    return max(stretches, key=lambda stretch: length_of(stretch[1]))


def _per_step(driven: Probe) -> dict[str, float]:
    terms = {name: driven.gain(driven.state[f"reward_{name}"]) / driven.steps for name in _TERMS}
    return {
        "speed_mps": driven.gain(driven.truth["distance_m"]) / driven.steps / STEP_S,
        **terms,
        "step": sum(terms.values()),
    }


def reward_check(farm: Farm, settings: Settings, episodes: list[Result]) -> Check:
    weights, unlimited = settings.reward, {"field_speed_mps": settings.routing.open_speed_mps}
    driver = settings.driver.model_copy(update={"cruise_mps": weights.pass_speed_mps})
    at_pass_speed = settings.model_copy(
        update={"driver": driver, "routing": settings.routing.model_copy(update=unlimited)}
    )
    (crop_field, crop_line), (band_field, band_line) = _through_crop(farm, settings), _longest_on_band(farm)
    places = {
        "lane": ("The E_ref lane", _lane_drive(farm, at_pass_speed)),
        "crop": (f"Through field {crop_field}", probe(farm, at_pass_speed, "dry", crop_line)),
    }
    if length_of(band_line) >= _MIN_STRETCH_M:
        places["edge_band"] = (f"Edge band of {band_field}", probe(farm, settings, "dry", band_line))
    steps = {name: _per_step(driven) for name, (_, driven) in places.items()}
    rows = [[title, *(f"{value:+z.3f}" for value in steps[name].values())] for name, (title, _) in places.items()]
    tables = [TextTable("Reward of a step", ["Place", "Speed (m/s)", *map(str.capitalize, _TERMS), "Step"], rows)]
    terms = [run["reward_terms"] for run in episodes if run["success"]]
    sums = {name: median(each[name] for each in terms) for name in (terms[0] if terms else ())}
    if sums:
        sums["progress over milestones"] = median(each["progress"] / (each["milestones"] or 1.0) for each in terms)
        rows = [[name.capitalize(), f"{value:+z.1f}"] for name, value in sums.items()]
        tables.append(TextTable(f"Sums over an episode, of {len(terms)} complete ones", ["Term", "Median"], rows))
    wanted = weights.progress_per_m * weights.pass_speed_mps * STEP_S + weights.step + weights.energy
    pairs = ((steps["lane"]["step"], wanted), (steps["crop"]["crop"], weights.crop))
    tolerance = settings.evaluation.reward_tolerance
    passed, measured_j = all(abs(got - aim) <= tolerance * abs(aim) for got, aim in pairs), energy_ref_j(farm, settings)
    verdict = (
        f"{'Passed' if passed else 'Failed'}: a step on the lane gives {pairs[0][0]:+.3f} for {wanted:+.2f}, "
        f"and the crop term is {pairs[1][0]:+.2f} for {weights.crop:+g}; each may be {tolerance:.0%} off. "
        f"E_ref measures {measured_j:.1f} J a step, and reward.energy_ref_j is {weights.energy_ref_j:g}."
    )
    return Check(
        "reward-check", passed, verdict, tables, {"energy_ref_j": measured_j, "steps": steps, "episodes": sums}
    )
