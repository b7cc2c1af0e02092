uint8 CMD_NONE=0
uint8 CMD_ANGLE=2      # cmd is in degrees at the steering wheel
uint8 CMD_CURVATURE=3  # cmd is in 1/m
uint8 CMD_YAW_RATE=4   # cmd is in rad/s. A skid-steered vehicle follows it at any speed, also at rest.

std_msgs/Header header
float32 cmd        # Positive steers left
float32 cmd_rate   # deg/s; 0 selects the default
float32 cmd_accel  # deg/s^2; 0 selects the default
uint8 cmd_type
bool enable
bool clear   # Clears a driver's override
bool ignore  # Keeps control through a driver's override
