std_msgs/Header header
string json  # It names its format, which has a JSON Schema
