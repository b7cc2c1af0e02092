# The section `harvest.carts` of a harvest's settings. The machines' figures are all assumed.

tractor:  # Changes to vehicles/tractor.yaml
  vehicle: {max_grade_rad: 0.2094, max_side_slope_rad: 0.1745}  # 12 and 10 degrees, with a full cart
  precise: {cruise_mps: 6.0}
  driver: {cruise_mps: 6.0}

trailer:
  hitch_m: 1.0  # behind the tractor's rear axle
  drawbar_m: 5.0  # from the hitch to the cart's axle
  length_m: 5.5
  width_m: 3.3
  track_m: 2.5
  height_m: 3.3

cart:
  mass_kg: 4500.0
  tanks: 2.0  # It holds so many of the combine's,
  empties_s: 120.0  # and empties them in this time.
  opening_length_m: 4.0  # over its axle
  opening_width_m: 3.0
  spout_left_m: 6.0  # of the combine's centre line,
  spout_behind_m: 2.0  # and behind its front axle
  tyre_diameter_m: 1.85
  tyre_width_m: 0.9
  hitch_share: 0.15  # of the cart's weight rests on the tractor.
  cg_height_m: 2.0  # when it is full
  stubble_mps: 4.0  # when it is empty,
  road_mps: 6.0
  full_share: 0.75  # and this share of either when it is full
