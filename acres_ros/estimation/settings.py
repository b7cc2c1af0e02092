"""The settings of perception and of the pose filter."""

from pydantic import Field

from acres_ros.core.settings import Count, NonNegative, Positive, Section


class PerceptionSettings(Section):
    range_m: Positive
    near_m: Positive
    view_spacing_m: Positive
    mapped_reach_m: Positive
    mapped_reach_per_m: Positive
    machine_reach_m: Positive
    motion_range_m: Positive
    see_through_m: Positive
    see_beside_m: Positive
    ground_m: Positive
    ground_per_m: NonNegative
    lowest_thing_m: Positive
    memory_spacing_m: Positive
    person_size_m: Positive
    same_thing_m: Positive
    moving_for_s: Positive
    vehicle_size_m: Positive
    barrier_size_m: Positive
    join_m: Positive


class EstimatorSettings(Section):
    filters_degraded_poses: bool
    most_blind_s: Positive
    position_m: Positive
    scatter_fixes: float = Field(ge=1)
    scatter_share: NonNegative
    heading_rad: Positive
    road_angle_rad: Positive
    road_angle_share: NonNegative
    learn_from_mps: Positive
    along_m: Positive
    along_share: NonNegative
    across_m: Positive
    scuff_m: NonNegative
    yaw_rad: Positive
    gyro_turn_rad: NonNegative
    wheel_turn_rad: NonNegative
    wheel_rad_per_m: NonNegative
    bias_doubt_radps: NonNegative
    bias_walk_radps: NonNegative
    scale_doubt: Positive
    side_slip_rad_per_mps2: NonNegative
    understeer_rad_per_mps2: NonNegative
    offset_doubt_rad: Positive
    latency_doubt_s: Positive
    gain_doubt: NonNegative
    delay_doubt_s: NonNegative
    start_doubt_m: Positive
    start_doubt_rad: Positive
    check_heading_m: Positive
    wrong_heading_rad: Positive
    forget_m: Positive
    drift_s: Positive
    surprise: Positive
    jump_m: Positive
    jump_s: NonNegative
    match_from_m: Positive
    match_steps: Count
    match_rays: Count
    match_range_m: Positive
    match_reach_m: Positive
    match_m: Positive
    match_share: NonNegative
