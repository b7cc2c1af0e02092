# What really happened in the simulator, for judges only. Sums run from the start of the mission.
std_msgs/Header header
float64 x_m
float64 y_m
float64 yaw_rad
float64 speed_mps            # Over the ground, negative backwards
float64 commanded_speed_mps  # As last received. In a turn on the spot it is that of the wheels.
float64 commanded_curvature  # 1/m, of the steering's last valid command
uint8 gear                   # A constant of Gear
float64 distance_m
float64 fuel_j
float64 compaction_j
float64 slip_loss_j
float64 slip                 # Mean of the wheels over the last step, 0 to 1
float64 rut_m                # Deepest in the last step
float64 crop_crushed_m2      # Outside the edge band
float64 band_crushed_m2
float64 obstacle_distance_m  # From the plan box, up to the configured reach; 0 is a collision
float64 worker_distance_m    # From the plan box; infinite with no worker
