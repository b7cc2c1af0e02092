# A small electric robot that steers by the speeds of its two sides, and can turn on the spot.
steering: skid
wheelbase_m: 0.65
length_m: 1.0
width_m: 0.75
mass_kg: 70
max_speed_mps: 1.5
battery_wh: 900
