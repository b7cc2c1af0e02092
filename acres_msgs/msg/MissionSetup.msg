# What is being run, so that any recording of the topics can be scored again. The stamp is the mission's first.
std_msgs/Header header
string format     # Of the topics and of the JSON objects
string arguments  # JSON
string settings   # JSON
string scenario   # JSON
string job        # JSON: the details of the task's plan. A harvest's are the rows, the start, the pit and the weather.
string farm_hash
string config_hash
string model
