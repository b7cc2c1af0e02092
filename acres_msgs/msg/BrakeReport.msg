std_msgs/Header header
bool comms_loss_armed  # The kit brakes by itself when its commands stop
