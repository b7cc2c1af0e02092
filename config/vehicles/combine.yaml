# A six-row combine, all assumed. Lengths are from the front axle. ../harvest.yaml has its grain tank and its thresher.
like: ranger  # for its kit, its sensors and its planners' margins
steering: rear
wheelbase_m: 3.6
length_m: 9.5
width_m: 4.57  # specified: of the header
mass_kg: 17000.0  # with the header, and an empty grain tank
max_speed_mps: 8.5
min_turn_radius_m: 7.0
tank_l: 750.0

track_m: 3.0
front_m: 3.5  # to the cutter bar
height_m: 3.8
cg_height_m: 1.7  # with an empty tank
max_grade_rad: 0.2967  # 17 degrees
max_side_slope_rad: 0.2793  # 16 degrees
header_m: 2.5
header_overhang_m: 0.385
tyre_diameter_m: 1.82  # at the front, which drives
tyre_width_m: 0.8
drag_area_m2: 12.0
power_w: 220000.0
driveline_efficiency: 0.72  # hydrostatic
engine_efficiency: 0.41
idle_fuel_w: 60000.0
churn_fuel_j_per_m: 8000.0
fuel_j_per_l: 36000000.0  # diesel

drive_by_wire: {accel_mps2: 1.0, decel_mps2: 1.5, ripple_mps2: 0.25}  # A hydrostat grabs less than a belt.
sensors: {lidar_ahead_m: 0.5, antenna_ahead_m: 0.5, antenna_height_m: 3.8}
routing: {smoothing_m: 1.2, backward_weight: 1.8, cusp_cost_m: 8.0, route_margin_m: 0.15,  # A cusp costs about its fuel.
          downhill_mps: 1.5, slope_turn_mps2: 0.3}
planning: {stop_allowance_s: 6.0, tries_plans: true}  # It turns its wheels at rest.

driver: {cruise_mps: 5.0, lateral_accel_mps2: 0.8, curvature_rate_per_ms: 0.045, creep_mps: 0.5, braking_mps2: 0.6,
         stop_reach_m: 0.04, projection_m: 6.0}  # At a cusp, each 0.1 m short turns the tail 0.15 m off its path.

shield:
  reaction_s: 0.8
  braking_mps2: 2.0
  stop_decel_mps2: 3.0
  max_speed_mps: 7.0
  route_margin_m: 0.35
  gentle_braking_mps2: 0.7
  creep_mps: 0.9  # above the least harvest speed
