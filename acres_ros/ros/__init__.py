"""The ROS 2 graph. This is the only package that imports rclpy."""
