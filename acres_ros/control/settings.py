"""The settings of the drivers, the gear manager, perception and the shield."""

from acres_ros.core.settings import Count, NonNegative, Positive, Section


class DriverSettings(Section):
    lookahead_min_m: Positive
    lookahead_max_m: Positive
    lookahead_s: NonNegative
    reverse_lookahead_m: Positive
    nearest_target_m: Positive
    cruise_mps: Positive
    reverse_mps: Positive
    lateral_accel_mps2: Positive
    curvature_rate_per_ms: Positive
    creep_mps: Positive
    braking_mps2: Positive
    preview_s: NonNegative
    projection_m: Positive
    stopped_mps: Positive
    stop_reach_m: Positive
    steering_rate_dps: NonNegative
    steering_accel_dps2: NonNegative


class GearSettings(Section):
    standstill_mps: Positive
    driver_has_estimator: bool


class ShiftSettings(Section):
    rejected_s: Positive
    within_s: Positive


class RealTimeSettings(Section):
    command_period_s: Positive
    command_timeout_s: Positive
    request_timeout_s: Positive
    request_lag_s: Positive
    sense_timeout_s: Positive
    stop_decel_mps2: Positive
    stop_within_s: Positive
    enable_at_start: bool


class PerceptionSettings(Section):
    range_m: Positive
    near_m: Positive
    view_spacing_m: Positive
    mapped_reach_m: Positive
    mapped_reach_per_m: Positive
    motion_range_m: Positive
    see_through_m: Positive
    see_beside_m: Positive
    memory_spacing_m: Positive
    person_size_m: Positive
    same_thing_m: Positive
    moving_for_s: Positive
    vehicle_size_m: Positive
    barrier_size_m: Positive
    join_m: Positive


class ShieldSettings(Section):
    reaction_s: Positive
    braking_mps2: Positive
    rest_m: Positive
    stop_decel_mps2: Positive
    gain_mps: Positive
    max_speed_mps: Positive
    max_lateral_accel_mps2: Positive
    mapped_margin_m: Positive
    thing_margin_m: Positive
    route_margin_m: Positive
    backing_margin_m: Positive
    person_margin_m: Positive
    person_came_m: Positive
    person_beside_m: Positive
    mover_margin_m: Positive
    person_speed_mps: Positive
    mover_speed_mps: Positive
    gentle_braking_mps2: Positive
    standoff_m: Positive
    resume_m: Positive
    wary_reach_m: Positive
    wary_speed_mps: Positive
    unseen_speed_mps: Positive
    creep_mps: Positive
    standstill_mps: Positive
    corridor_m: Positive
    projection_m: Positive
    release_s: Positive


class TrackingSettings(Section):
    settle_m: Positive
    settle_s: Positive
    delay_s: NonNegative
    aligned_curvature: Positive
    lagging_curvature: Positive
    short_m: Positive
    short_s: Positive


class PreciseSettings(TrackingSettings):
    cruise_mps: Positive
    braking_mps2: Positive
    curvature_rate_per_ms: Positive
    stop_reach_m: Positive
    settle_per_error: NonNegative
    accel_mps2: Positive
    overspeed_gain: NonNegative
    approach_mps: Positive
    stop_decel_mps2: Positive
    stop_delay_s: NonNegative
    most_blind_s: Positive
    least_scale: Positive


class EstimatorSettings(Section):
    position_m: Positive
    heading_rad: Positive
    road_angle_rad: Positive
    road_angle_share: NonNegative
    learn_from_mps: Positive
    along_m: Positive
    along_share: NonNegative
    across_m: Positive
    yaw_rad: Positive
    scale_doubt: Positive
    side_slip_rad_per_mps2: NonNegative
    understeer_rad_per_mps2: NonNegative
    offset_doubt_rad: Positive
    latency_doubt_s: Positive
    start_doubt_m: Positive
    forget_m: Positive
    drift_s: Positive
    surprise: Positive
    match_from_m: Positive
    match_steps: Count
    match_rays: Count
    match_range_m: Positive
    match_reach_m: Positive
    match_m: Positive
    match_share: NonNegative


class CombineDriverSettings(TrackingSettings):
    early_m: NonNegative
    lift_m: NonNegative
    crawl_mps: Positive
    crawl_s: Positive
    stroke_m: NonNegative
    stroke_mps: Positive
    start_mps: Positive
    standing_mps: Positive
    nudge_mps: Positive
    full_kg: Positive
    lock_curvature: NonNegative
    sight_share: Positive
