# What only the scorers may know of a harvest. All but the first two and the last two are sums since the start.
std_msgs/Header header
bool header_down
float64 tank_kg
float64 cut_kg  # In the tank, unloaded or lost
float64 unloaded_kg
float64 lost_kg
float64 cut_m2
float64 twice_m2
float64 crushed_m2      # Of the job's crop. Other crop is in Truth.
float64 rut_m2          # Under the conditions of C9
float64 worst_coverage  # Of any field
float64 grain_moisture_pct
