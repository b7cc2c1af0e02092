"""Gazebo as an external simulator: its world and vehicle, its process, and the controllers and sensors round it."""
