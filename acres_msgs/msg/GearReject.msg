# Why the last shift was refused.
uint8 NONE=0
uint8 SHIFT_IN_PROGRESS=3
uint8 VEHICLE_SPEED=6

uint8 value
