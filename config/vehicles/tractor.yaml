# A row-crop tractor, all assumed.
steering: front
wheelbase_m: 2.9
length_m: 5.2
width_m: 2.5
mass_kg: 9000
max_speed_mps: 11
min_turn_radius_m: 5.5
tank_l: 350

power_w: 160000
height_m: 3.1
cg_height_m: 1.2
