std_msgs/Header header
Gear cmd  # NONE asks for no shift
