# The recovery harness's answer to a stamp. It holds from the next one.
std_msgs/Header header
bool hold         # The shield keeps the vehicle at rest
bool ends         # The mission is given up
Route[] route     # Empty, or the new route
string decision   # Empty, or JSON: a recovery's report, menu and choice, or an arrival at a sample point
