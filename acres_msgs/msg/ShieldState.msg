uint8 NOTHING=0
uint8 THING=1
uint8 PERSON=2
uint8 MOVING_THING=3
uint8 MOVING_PERSON=4
uint8 MAPPED=5
uint8 UNSEEN=6  # The lidar has not looked at the way
uint8 NO_POSE=7
uint8 MACHINE=8  # Another of its team

std_msgs/Header header
bool blocked       # Motion is asked for and refused
uint32 held_steps  # For which it has stood so
uint8 cause        # Of the last refusal,
float64 x_m        # and where that is
float64 y_m
float64 limit_mps
float64 progress_m  # The shield's own place on the route
uint32 index
