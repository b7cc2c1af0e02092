# The vehicle stands at a sample point. Its name on mission/release, as a std_msgs/String, sends the vehicle on.
std_msgs/Header header
string name
string field
uint32 number          # Its place in the result's list of points, from 0
float64 x_m            # Of the point, in the frame map
float64 y_m
float64 longitude_deg
float64 latitude_deg
float64 dwell_s        # How long the vehicle stays, unless it is released or the mission has wait_for_release
