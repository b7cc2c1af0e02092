# Why the last shift was refused.
uint8 NONE=0
uint8 FAULT=1
uint8 UNSUPPORTED=2
uint8 SHIFT_IN_PROGRESS=3
uint8 OVERRIDE=4
uint8 BRAKE_HOLD=5
uint8 VEHICLE_SPEED=6
uint8 VEHICLE=7

uint8 value
