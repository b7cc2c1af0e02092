"""The simulated world: vehicles, their drive-by-wire kit and sensors, crushed crop, and things in the way."""
