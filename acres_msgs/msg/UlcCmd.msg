# A command to the longitudinal controller.
uint8 CMD_NONE=0
uint8 CMD_VELOCITY=1

std_msgs/Header header
float32 cmd          # m/s, negative backwards
float32 limit_accel  # m/s^2, 0.3 to 3; 0 selects the default
float32 limit_decel  # m/s^2, 0.3 to 6; 0 selects the default
uint8 cmd_type
bool enable
bool clear  # Clears a driver's override
