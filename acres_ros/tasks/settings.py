"""The rules and rewards of the scouting task."""

from acres_ros.core.settings import NonNegative, Positive, Section


class TaskSettings(Section):
    corridor_m: Positive
    projection_m: Positive
    entry_reach_m: Positive
    cusp_reach_m: Positive
    moving_mps: Positive
    home_reach_m: Positive
    home_heading_rad: Positive
    home_heading_reversed_ok: bool
    home_speed_mps: Positive
    stuck_m: Positive
    stuck_s: Positive
    deep_in_crop_m: Positive
    lost_m: Positive
    end_when_lost: bool
    time_limit_factor: Positive
    t_ref_factor: Positive


class RewardSettings(Section):
    energy_ref_j: Positive
    ground_loss_weight: NonNegative
    progress_per_m: float
    step: float
    energy: float
    crop: float
    edge_band: float
    pass_speed_mps: Positive
    presence: float
    presence_shrink_m: NonNegative
    entry: float
    field: float
    home: float
    failure: float
