"""The reward of a step, term by term."""

from acres_ros.core.compiled import compiled
from acres_ros.farm.ground import touches_crop
from acres_ros.geometry.boxes import Box
from acres_ros.sim.state import Truth
from acres_ros.tasks.state import Rules, Status, Tracker
from acres_ros.vehicle.body import STEP_S


@compiled
def objective_j(fuel_j: float, compaction_j: float, slip_loss_j: float, ground_loss_weight: float) -> float:
    """J: the fuel's energy and the soil's share of the losses."""
    return fuel_j + ground_loss_weight * (compaction_j + slip_loss_j)


@compiled
def add_rewards(rules: Rules, tracker: Tracker, truth: Truth, box: Box, gained_m: float, milestones: float) -> None:
    """Sets the step's reward and adds each term to its sum. The status must be this step's already."""
    weights, state, before = rules.reward, tracker.state, tracker.previous
    spent_j = objective_j(
        truth.fuel_j - before.fuel_j,
        truth.compaction_j - before.compaction_j,
        truth.slip_loss_j - before.slip_loss_j,
        weights.ground_loss_weight,
    )
    crushed = weights.crop * (truth.crop_crushed_m2 - before.crop_crushed_m2)
    crushed += weights.edge_band * (truth.band_crushed_m2 - before.band_crushed_m2)
    failed = (
        Status.COMPLETE < state.status < Status.PARTIAL and state.status != Status.TIMEOUT
    )  # A time-out only truncates.

    progress = weights.progress_per_m * gained_m
    energy = weights.energy * spent_j / weights.energy_ref_j
    crop = crushed / (rules.vehicle.width_m * weights.pass_speed_mps * STEP_S)
    presence = weights.presence if touches_crop(rules.ground, box, -weights.presence_shrink_m) else 0.0
    milestones += weights.home if state.status == Status.COMPLETE or state.status == Status.PARTIAL else 0.0
    failure = weights.failure if failed else 0.0

    state.reward = progress + weights.step + energy + crop + presence + milestones + failure
    state.reward_progress += progress
    state.reward_time += weights.step
    state.reward_energy += energy
    state.reward_crop += crop
    state.reward_presence += presence
    state.reward_milestones += milestones
    state.reward_failure += failure
