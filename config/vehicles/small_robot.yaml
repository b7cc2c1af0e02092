# A small electric robot that steers with its front wheels.
steering: front
wheelbase_m: 0.65
length_m: 1.0
width_m: 0.75
mass_kg: 70
max_speed_mps: 1.5
min_turn_radius_m: 1.6
battery_wh: 900
