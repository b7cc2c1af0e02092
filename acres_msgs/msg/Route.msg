# The path of base_footprint for a whole mission. The four arrays have one element a point.
# Where the direction changes the vehicle stops, and the point is given twice: once with each direction.
# A point with the direction 0 lies between two such points, and makes a stop with no change of direction: for a turn on
# the spot, or at home between two trips.
std_msgs/Header header
float64[] x_m
float64[] y_m
int8[] direction  # 1 forwards, -1 backwards
float32[] speed_limit_mps
RouteLeg[] legs
float64 planned_time_s
float64 planned_objective_j
float64 time_limit_s
