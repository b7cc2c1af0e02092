# A Polaris Ranger Crew with a Dataspeed drive-by-wire kit. It gives every value, so that no change to a rule in
# ../vehicle_rules.yaml, which explains them, can move the benchmark. "Specified" values define the benchmark, "assumed"
# ones stand in for a data sheet, and "calibrated" ones were set to meet the published fuel and ground loss.
steering: front
wheelbase_m: 2.87  # assumed
length_m: 3.86  # assumed
width_m: 1.59  # assumed
mass_kg: 1100.0  # assumed, with the kit
max_speed_mps: 25.0  # assumed
min_turn_radius_m: 5.0  # specified
tank_l: 43.0  # assumed

track_m: 1.3  # assumed, as is all that has no other note
front_m: 3.4  # specified: to the brush guard
height_m: 2.0
header_m: 0.0
header_overhang_m: 0.0
spin_radps: 0.0
cg_height_m: 0.75
max_grade_rad: 0.3491  # 20 degrees
max_side_slope_rad: 0.2618  # 15 degrees
tyre_diameter_m: 0.686
tyre_width_m: 0.254
tyre_deflection: 0.2
drag_area_m2: 2.0
understeer_rad_per_g: 0.05
side_slip_rad_per_g: 0.12
lean_rad_per_g: 0.1
skid_yaw_share: 1.0
max_slip: 0.8
driveline_efficiency: 0.7  # a belt transmission
engine_efficiency: 0.33
power_w: 61000.0
idle_fuel_w: 7000.0
churn_fuel_j_per_m: 1430.0  # calibrated
fuel_j_per_l: 32000000.0  # petrol
reserve_share: 0.15

drive_by_wire:
  full_lock_deg: 360.0
  steering_rate_dps: 100.0  # the firmware's default
  steering_accel_dps2: 500.0
  steering_dead_time_s: 0.1
  steering_lag_s: 0.1
  accel_mps2: 1.5
  decel_mps2: 2.5
  speed_gain_per_s: 1.8
  speed_integral_gain_per_s2: 0.7
  drive_lag_s: 0.2
  ripple_mps2: 1.0  # calibrated, for about 0.5 m/s either way
  ripple_period_s: 2.5
  ripple_full_mps: 1.0
  ripple_gone_mps: 2.5
  shift_s: 1.1  # specified
  standstill_mps: 0.1

sensors:
  lidar_ahead_m: 1.5
  lidar_height_m: 0.65
  gives_pose: true  # specified
  antenna_ahead_m: 1.5
  antenna_left_m: 0.0
  antenna_height_m: 2.0
  fix_period_s: 0.2
  fix_delay_s: 0.15
  gyro_bias_radps: 0.0  # specified
  gyro_noise_radps: 0.002
  tilt_noise_rad: 0.002

driver:  # Specified, but for nearest_target_m, creep_mps and refill_s
  cruise_mps: 4.0
  reverse_mps: 1.5
  lookahead_min_m: 4.0
  lookahead_s: 1.2
  lookahead_max_m: 9.0
  reverse_lookahead_m: 3.0
  nearest_target_m: 2.0
  curvature_rate_per_ms: 0.06
  creep_mps: 0.3
  braking_mps2: 1.0
  projection_m: 12.0
  stopped_mps: 0.15
  stop_reach_m: 0.8
  steering_rate_dps: 171.9
  steering_accel_dps2: 1000.0
  refill_s: 300.0

precise:
  cruise_mps: 5.0
  braking_mps2: 0.6
  curvature_rate_per_ms: 0.07
  stop_reach_m: 0.25
  settle_m: 2.0
  settle_s: 1.0
  delay_s: 0.28
  aligned_curvature: 0.02
  lagging_curvature: 0.04
  short_m: 1.5
  accel_mps2: 1.0
  approach_mps: 0.5
  stop_decel_mps2: 3.0
  stop_delay_s: 0.2
  overspeed_gain: 3.0  # since its speed loop overshoots

estimator: {learn_from_mps: 0.8}
shield: {reaction_s: 0.6, braking_mps2: 3.5, max_speed_mps: 9.0, standoff_m: 5.0, creep_mps: 0.3}
recovery: {pass_turn_radii: 1.4}

routing:  # Specified, but for the wary margins, tried_room_m, corner_group_m and the slopes
  u_turn_cost_m: 60.0
  manoeuvre_reach_m: 40.0
  pose_spacing_m: 2.0
  pose_calm_over_m: 3.0
  turnaround_turn_radii: 1.8  # 9 m
  three_point_turn_radii: 1.2  # 6 m
  departure_turn_radii: [1.8, 1.45, 1.1]  # 9, 7.25 and 5.5 m
  departure_nearest_m: 6.0
  cusp_cost_m: 10.0
  obstacle_margin_m: 0.5
  wary_margin_m: 1.5
  unmapped_wary_margin_m: 2.1
  tried_room_m: 0.4
  smoothing_m: 2.0
  corner_group_m: 10.0
  run_in_m: [12.0, 8.0, 5.0]
  home_slow_m: 35.0
  downhill_mps: 2.5

planning:
  stop_allowance_s: 3.0
  tries_plans: false  # The benchmark scores a plan that fails.

rehearsal: {u_turn_cost_m: 120.0, crop_j_per_m2: 500000.0}

reward:
  energy_ref_j: 2568.8  # E_ref: J of a step on a dry grass lane, as `acres eval reward-check` measures it
  pass_speed_mps: 4.0  # specified
