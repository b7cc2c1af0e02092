# What a grain cart has really done, for judges only. Sums run from the start of the mission.
std_msgs/Header header
float64 cart_yaw_rad
float64 load_kg
float64 unloaded_kg  # Into the pit
float64 lost_kg
float64 crushed_m2   # Of the job's crop, by the tractor or the cart
float64 rut_m2
