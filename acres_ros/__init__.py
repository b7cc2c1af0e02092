"""Plans, drives and scores farm missions as a ROS 2 node graph."""
