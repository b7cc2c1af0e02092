# Of the combine's driver.
std_msgs/Header header
float64 progress_m  # Along the present route
bool is_done        # With it, and with the unloading at its end
bool is_full        # It has stopped for a full tank
