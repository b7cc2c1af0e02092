std_msgs/Header header
float32 steering_wheel_angle  # deg
float32 cmd                   # The last command, in the unit of cmd_type
uint8 cmd_type                # A constant of SteeringCmd
bool enabled
bool override_active
bool timeout
bool fault
