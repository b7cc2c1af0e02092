# How each value that a vehicle file leaves out follows from what the file gives. A file may give any of them instead.
# A rule may use the file's figures, the terms, and any value above it. All are assumptions: no data sheet stands behind them.

terms:
  skid: steering == "skid"
  electric: battery_wh > 0
  turn_m: max(min_turn_radius_m or wheelbase_m, 1.2)  # Routes have a point every 0.5 m, so they bend no tighter.
  lock_s: 0.25 if skid else 0.4 + 0.6 * wheelbase_m  # to steer from straight ahead to the tightest turn
  slow_mps: min(0.3, 0.4 * max_speed_mps)

# Lengths are from base_footprint: the axle that does not steer, or the middle of a skid-steered vehicle.
vehicle:
  min_turn_radius_m: wheelbase_m  # A skid-steered vehicle turns tighter only on the spot. Each "turn_radii" is a multiple of it.
  track_m: 0.82 * width_m
  front_m: (length_m + (0 if skid else wheelbase_m if steering == "front" else -wheelbase_m)) / 2
  height_m: min(0.9 * width_m, 3.5)
  header_m: 0.0  # of the front is a header, which may overhang crop,
  header_overhang_m: 0.0  # and is so much wider than the body on each side
  spin_radps: min(1.0, 2 * min(max_speed_mps, 1.0) / length_m) if skid else 0.0  # on the spot
  cg_height_m: 0.38 * height_m  # of the centre of gravity, which lies midway between the axles
  max_grade_rad: min(atan(wheelbase_m / (2 * cg_height_m)) / 2, 0.3491)  # Half the tipping angle, or the 20 degrees that tyres climb
  max_side_slope_rad: atan(track_m / (2 * cg_height_m)) / 2

chassis:  # Four driven wheels share the mass equally.
  tyre_diameter_m: min(0.1 * mass_kg ** 0.28, 0.9 * wheelbase_m)
  tyre_width_m: 0.37 * tyre_diameter_m
  tyre_deflection: 0.2  # over section height
  drag_area_m2: 0.8 * width_m * height_m
  understeer_rad_per_g: 0.0 if skid else 0.05  # on firm ground
  side_slip_rad_per_g: 0.12  # at base_footprint, on firm ground
  lean_rad_per_g: 0.1  # of the body, in a turn and when the speed changes
  skid_yaw_share: 0.7 if skid else 1.0  # of the yaw rate that the wheels' speeds would give; its controller allows for this
  max_slip: 0.8  # The wheels spin no faster.
  driveline_efficiency: 0.7
  engine_efficiency: 1.0 if electric else 0.33  # of each further watt of fuel
  power_w: 9.81 * mass_kg * (0.4 + 0.15 * max_speed_mps) / driveline_efficiency
  idle_fuel_w: 60.0 if electric else 0.12 * power_w  # An electric vehicle's is for its computers and sensors.
  churn_fuel_j_per_m: 0.0 if electric else 1.0 * mass_kg  # engine and belt friction that grows with speed
  fuel_j_per_l: 36000000.0  # diesel
  reserve_share: 0.15  # of the battery or the tank, which no trip is planned to use

drive_by_wire:
  full_lock_deg: 360.0  # at the steering wheel, which a small robot has in name only
  steering_rate_dps: drive_by_wire.full_lock_deg / lock_s  # when a command gives no limit, as are the other three limits
  steering_accel_dps2: 12 * drive_by_wire.steering_rate_dps / lock_s
  steering_dead_time_s: 0.06 if skid else 0.1  # at most 0.6
  steering_lag_s: 0.1
  accel_mps2: min(1.5, max_speed_mps)
  decel_mps2: 2.5
  speed_gain_per_s: 5.0 if electric else 2.5
  speed_integral_gain_per_s2: 4.0 if electric else 1.2
  drive_lag_s: 0.08 if electric else 0.2
  ripple_mps2: 0.0 if electric else min(0.25, 0.1 * max_speed_mps)  # A clutch grabs at walking pace.
  ripple_period_s: 2.5
  ripple_full_mps: 1.0  # The ripple grows up to this speed,
  ripple_gone_mps: 2.5  # and fades out by this one.
  shift_s: 0.0 if electric else 1.1  # An electric vehicle has no gears, and reverses at once.
  standstill_mps: 0.1  # A shift is refused above it.

sensors:  # Noise is one standard deviation.
  lidar_ahead_m: front_m - length_m / 2
  lidar_height_m: min(height_m, 0.65)  # of its plane, which counts only on hills
  gives_pose: false  # True for a kit that publishes its own pose in the map. Of the rest, only the gyro's bias then counts.
  antenna_ahead_m: front_m - length_m / 2
  antenna_left_m: 0.0
  antenna_height_m: height_m
  fix_period_s: 0.2  # in whole steps
  fix_delay_s: 0.1  # at most 0.5
  gyro_bias_radps: 0.003
  gyro_noise_radps: 0.002
  tilt_noise_rad: 0.002

driver:
  cruise_mps: min(4.0, 0.95 * max_speed_mps)
  reverse_mps: min(1.5, 0.6 * max_speed_mps)
  lookahead_min_m: 0.6 * turn_m
  lookahead_s: 0.25 + 0.45 * lock_s
  lookahead_max_m: driver.lookahead_min_m + driver.lookahead_s * driver.cruise_mps
  reverse_lookahead_m: 0.6 * turn_m
  nearest_target_m: 0.4 * turn_m  # A nearer target steers as if it were this far, so a stop gives no full-lock spike.
  curvature_rate_per_ms: 0.6 / (turn_m * max(lock_s, 0.7))  # 1/m each second
  creep_mps: slow_mps  # the least that the rule above asks, since the speed loop hardly starts for less
  braking_mps2: min(1.0, 0.5 * max_speed_mps)
  projection_m: max(2.4 * turn_m, 1.0 * driver.cruise_mps)
  stopped_mps: 0.5 * slow_mps
  stop_reach_m: 0.1 * turn_m
  steering_rate_dps: drive_by_wire.steering_rate_dps
  steering_accel_dps2: drive_by_wire.steering_accel_dps2
  refill_s: 120.0 if electric else 300.0  # at home between two trips, to swap the battery or fill the tank

precise:
  cruise_mps: min(5.0, 0.95 * max_speed_mps)  # These four replace the reference driver's.
  braking_mps2: min(0.6, driver.braking_mps2)  # about as it coasts, which wastes no fuel
  curvature_rate_per_ms: 1.15 * driver.curvature_rate_per_ms
  stop_reach_m: max(0.05 * turn_m, 0.1)
  settle_m: max(0.4 * turn_m, 0.7)  # An error dies away over a few of this length,
  settle_s: max(0.4 + 0.3 * lock_s, 0.8)  # or of this time.
  delay_s: 0.08 + drive_by_wire.steering_dead_time_s + drive_by_wire.steering_lag_s  # from a request to the wheels: a first guess
  aligned_curvature: 0.1 / min_turn_radius_m  # 1/m: it sets off once the steering is this near,
  lagging_curvature: 0.2 / min_turn_radius_m  # and slows down while it is further behind than this.
  short_m: 0.3 * turn_m  # Held this near a stop, it takes the stop as reached.
  accel_mps2: min(1.0, drive_by_wire.accel_mps2)
  approach_mps: min(0.5, 0.25 * turn_m, 0.5 * max_speed_mps)  # the least speed, until it brakes for a stop
  stop_decel_mps2: 1.2 * drive_by_wire.decel_mps2
  stop_delay_s: drive_by_wire.drive_lag_s
  overspeed_gain: 0.8  # It asks so many times less as it is too fast. Above 1, a drive that answers at once would chatter.

estimator:
  learn_from_mps: min(0.8, 0.4 * max_speed_mps)  # The steering is not judged below this speed.

shield:  # stopping distance = reaction * v + v^2 / (2 * braking) + rest
  reaction_s: 0.4 + drive_by_wire.drive_lag_s
  braking_mps2: 0.8 * drive_by_wire.decel_mps2
  max_speed_mps: min(9.0, max_speed_mps)  # It then stops well within what it sees.
  standoff_m: max(turn_m, 2.0)  # It stands this far before a thing on the route, with room to steer round.
  creep_mps: slow_mps  # A lower limit is a stop.

recovery:
  pass_turn_radii: 1.4 * turn_m / min_turn_radius_m

routing:
  u_turn_cost_m: (4 if skid else 12) * turn_m
  manoeuvre_reach_m: max(8 * turn_m, 20.0)
  pose_spacing_m: max(0.4 * turn_m, 1.0)  # between the poses that are tried
  pose_calm_over_m: max(0.6 * turn_m, 1.0)  # the length over which the way may turn `pose_calm_rad` there
  turnaround_turn_radii: 1.8 * turn_m / min_turn_radius_m
  three_point_turn_radii: 1.3 * turn_m / min_turn_radius_m
  departure_turn_radii: "[routing.turnaround_turn_radii, routing.three_point_turn_radii]"
  departure_nearest_m: 1.2 * turn_m
  cusp_cost_m: 2 * turn_m  # and of a turn on the spot
  obstacle_margin_m: 0.25 + 0.05 * turn_m
  wary_margin_m: 0.5 + 0.2 * turn_m  # The driver strays by more than that margin, so a manoeuvre pays for coming this near,
  unmapped_wary_margin_m: 1.4 * routing.wary_margin_m  # or this near where unmapped ground is closed.
  tried_room_m: min(0.4, 0.15 + 0.05 * turn_m)  # A turn that leaves less room when it is tried is avoided.
  smoothing_m: 0.4 * turn_m
  corner_group_m: 2 * turn_m  # Corners this close are turned as one.
  run_in_m: "[2.4 * turn_m, 1.6 * turn_m, 1.0 * turn_m]"
  home_slow_m: 7 * turn_m
  downhill_mps: 0.6 * driver.cruise_mps  # down `routing.steep_rad`. Half as steep a way allows 1.4 times that.

planning:
  stop_allowance_s: 3.0 + (3.0 / spin_radps if skid else 0.0)  # added to the planned time at the start and at each stop
  tries_plans: true  # Each plan is driven in the simulator first, and refused if that fails.

reward:
  energy_ref_j: >-
    0.1 * (idle_fuel_w + driver.cruise_mps * (churn_fuel_j_per_m + 0.6 * mass_kg / (driveline_efficiency * engine_efficiency)))
  pass_speed_mps: driver.cruise_mps

rehearsal:
  u_turn_cost_m: 2 * routing.u_turn_cost_m  # replaces that of `routing`: a guess, until a turn is driven
  crop_j_per_m2: 800 * reward.energy_ref_j / driver.cruise_mps  # the price of crop outside the edge band: 80 m of lane
