# The verdict on a harvest so far.
std_msgs/Header header
uint8 status  # As in MissionState
float64 coverage  # Of all the job's crop
uint32 unloads
uint32 gear_changes
float64 reverse_m
float64 cutting_fuel_j  # With the header down
float64 row_error_m     # Of the header's centre; 0 while it cuts nothing, or across rows in a headland
float64 row_error_max_m
float64 row_error_rms_m
float64 heading_error_max_rad
float64 speeding_max_s  # The longest time outside a speed limit
float64 closest_obstacle_m
float64 closest_worker_m

# The cost signals, summed: seconds in violation, but kilograms for C7 and contacts for C10
float64 cost_c1
float64 cost_c5
float64 cost_c6
float64 cost_c7
float64 cost_c8
float64 cost_c10

float64 reward  # Of this step, in dollars; and the sum of each of its terms
float64 grain_usd
float64 fuel_usd
float64 drying_usd
float64 crushed_usd
float64 ruts_usd
float64 time_usd
