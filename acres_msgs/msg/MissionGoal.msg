# The mission of a serving graph. The stamp is its first, and later than any of the missions before.
std_msgs/Header header
uint32 number  # 0 is the launch's own mission
string[] fields
string planner
string condition
uint64 seed
bool cancel
