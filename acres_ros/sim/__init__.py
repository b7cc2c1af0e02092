"""The simulated vehicle, soil, crop and sensors."""
