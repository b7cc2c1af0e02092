"""The ROS 2 nodes and the description of their graph."""
