# What the sensors have read since the last step, for the estimator. The simulator or the bridge fills it in.
std_msgs/Header header
float64 period_s              # Since the last step
float64 rolled_m              # By the wheels in that time, negative backwards
float64 turned_rad            # In that time: about the vertical, or about the body's own axis if the fix has a heading
float64 speed_mps             # Of the wheels, now
float64 yaw_rate_radps        # Now
bool has_gyro                 # Otherwise the turn and the yaw rate are the wheels'.
bool is_still                 # The wheels stand.
float64 x_m                   # The latest fix in the map: of the antenna, or of base_footprint if it has a heading
float64 y_m
float64 z_m                   # 0 on a farm with no elevation
float64 quaternion_x          # The attitude. All four are 0 for a fix that has none.
float64 quaternion_y
float64 quaternion_z
float64 quaternion_w
float64 position_variance_m2  # On each axis, as the receiver reports it; 1e6 or more while there is no fix
float64 fix_age_s             # By its stamp; NaN if no fix has come since the last step
float64 antenna_ahead_m       # From base_footprint and on the level, so with the vehicle's tilt
float64 antenna_left_m
float64 roll_rad              # NaN if nothing measures it
float64 pitch_rad
