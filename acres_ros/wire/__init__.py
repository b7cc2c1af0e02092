"""Records to and from ROS messages, and MCAP logs."""
