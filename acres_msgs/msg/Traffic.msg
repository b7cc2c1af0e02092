# The planner's word to the machines of a team. It holds from the next stamp. Each array has one element a machine.
std_msgs/Header header
float64[] until_m       # Its shield stops it at this distance along its present route,
float64[] speed_mps     # and keeps it below this speed.
bool[] auger_on         # Its shield turns the auger on.
bool[] is_followed      # The planner knows where it is, and has it under control. Any other is an obstacle like all others.
float64[] x_m           # Where it will be at the next stamp, by its own odometry
float64[] y_m
float64[] yaw_rad
float64[] cart_yaw_rad  # Of the cart that it tows, if it has one
