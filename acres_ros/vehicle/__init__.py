"""The vehicle's dimensions and limits, and the records of its commands and senses."""
