# The judge's verdict on a tractor and its grain cart.
std_msgs/Header header
uint8 status      # A constant of MissionState
uint32 unloads    # At the pit
float64 closest_obstacle_m
float64 closest_worker_m
float64 cost_c8   # Seconds with a wheel on ground that is not permitted
float64 cost_c10  # Contacts
