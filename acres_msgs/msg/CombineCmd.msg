std_msgs/Header header
bool header_down
bool auger_on
bool differential_locked
