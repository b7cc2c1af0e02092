std_msgs/Header header  # With the stamp of the goal
string result           # The JSON of result.json
