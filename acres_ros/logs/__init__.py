"""Records to and from ROS messages, and the MCAP logs of missions: recording, replay and export."""
