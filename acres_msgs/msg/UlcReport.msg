std_msgs/Header header
float32 vel_ref   # m/s: the command after its acceleration limits
float32 vel_meas  # m/s: the wheel speed, negative backwards
bool enabled
bool override_active
bool timeout
