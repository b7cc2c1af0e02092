# The tracker's verdict after a step. Sums run from the start of the mission.
uint8 RUNNING=0
uint8 COMPLETE=1
uint8 COLLISION=2
uint8 OFF_MAP=3
uint8 STUCK=4
uint8 DEEP_IN_CROP=5
uint8 LOST=6
uint8 TIMEOUT=7
uint8 BLOCKED=8
uint8 LIMIT_STALLED=9
uint8 PARTIAL=10
uint8 EMPTY=11
uint8 TIPPED=12
uint8 FAILED=13  # Of one machine of a team, which the planner has given up

std_msgs/Header header
uint8 status
uint32 leg  # Index into the route's legs
uint32 fields_scouted
uint32 last_scouted  # Once there is one: its number among the fields of the first route
float64 coverage  # Of the worst field, 0 to 1
float64 progress_m  # Along the present route
float64 cross_track_m  # Positive when the vehicle is left of the direction of travel
float64 cross_track_rms_m
float64 cross_track_max_m
float64 closest_obstacle_m
float64 closest_worker_m
float64 reverse_m
uint32 gear_changes  # Between forwards and backwards
float64 curvature_change_rms  # Of the commands, from one step to the next, in 1/m
float64 speed_change_rms_mps
float64 reward       # Of the last step; the terms below are sums
float64 reward_progress
float64 reward_time
float64 reward_energy
float64 reward_crop
float64 reward_presence
float64 reward_milestones
float64 reward_failure
