# The section `harvest.carts` of a harvest's settings. The machines' figures are all assumed.

tractor:  # Changes to vehicles/tractor.yaml
  vehicle: {max_grade_rad: 0.2094, max_side_slope_rad: 0.1745}  # 12 and 10 degrees, with a full cart
  precise: {cruise_mps: 6.0}
  driver: {cruise_mps: 6.0}
  shield: {standoff_m: 12.0}  # It cannot back, so it needs this room to steer round a thing.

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

meetings:
  notice_m: 30.0  # A meeting begins at least so far ahead of the combine.
  tries: 4  # of the planner's offers, if they would lock a machine in
  slowness: 1.3  # With its turns and its giving way, a cart takes so many times as long as its speed limits allow.
  retry_s: 20.0
  room_tanks: 0.9  # A cart with less room goes to the pit.
  behind_m: 3.0  # The cart waits so far short of a meeting,
  lead_m: 8.0  # until the combine is this near it.
  near_m: 6.0  # This near its station it goes by the spout, and else by the two routes.
  gain_per_s: 0.5  # It drives so much faster than the combine for each metre that it lags,
  closing_mps2: 0.4  # and no faster than it can lose at this rate.
  edge_m: 0.3  # The auger runs while the spout is so far within the opening,
  start_m: 0.1  # and so much further before it starts,
  deviations: 3.0  # and so many standard deviations of the two poses,
  auger_s: 0.4  # and will still be after this time.
  standing_mps: 0.1
  empty_kg: 20.0  # of the tank of a combine that goes on cutting. Any other is emptied altogether.
  full_kg: 50.0  # of room in the cart
  missed_s: 30.0  # A combine that stands gives a meeting up after so long if the cart is beside it,
  late_s: 400.0  # and after so long if it is not. A cart that finds no way on is stranded then.
  past_pit_m: 0.7  # A machine stops about so far short of where it is cleared to.
  held_s: 30.0  # A thing that has held a cart for so long stays:
  thing_m: 5.0  # all returns this near,
  hidden_m: 1.0  # and so much round them.

ways:  # How the carts' routes are planned
  apron_m: 20.0  # in place of `site.apron_m`, so that a rig can loop through the pit. The map has 40 m round a field.
  wings_m: 22.0  # The apron is so much wider on either side, since the combine's own turns leave no room for bays.
  turn_radii: 1.2  # which leaves the driver some steering for its errors
  smoothing_m: 1.2
  obstacle_m: 0.55  # The margins: from the rig to an obstacle,
  crop_m: 0.3  # to crop,
  wheel_m: 0.5  # and from the middle of a wheel to ground that it may not use.
  snug_m: 0.3  # They may be so much less
  snug_within_m: 8.0  # this near the start,
  snug_weight: 6.0  # where such a metre counts so many times.
  combine_clear_m: 1.2  # from a combine that stands,
  bay_clear_m: 1.5  # and from another cart's bay.
  drift_m: 0.15  # The search adds this to both, since smoothing moves a route.
  roomy_m: 0.7  # A metre with less room than this beyond the margins
  tight_weight: 1.6  # counts so many times.
  fresh_m: 100.0  # Ground that the combine cuts within this distance before a meeting
  fresh_weight: 2.5  # counts so many times, since the rig would be late.
  steer_cost_m: 1.0  # of a change from straight to the tightest turn
  bend_weight: 0.5  # A metre of the tightest turn counts so much more.
  step_m: 2.1
  greed: 2.0  # the weight of the estimate
  shot_m: 45.0  # From this near a goal, the search tries to reach it with one curve.
  poses: 8000  # It gives up after so many,
  slack_m: 50.0  # and leaves the shortest way over the grid by no more than this.
  escape_m: 42.0  # A place from which the rig cannot drive so far is a dead end.

  meeting_m: 260.0  # empties a tank on the move, with some slack
  least_cut_share: 0.25  # of a trip's crop, before which a meeting would take too little
  shortest_meeting_m: 20.0  # With less room, the combine stands.
  end_m: 8.0  # A meeting ends at least this far before its pass does,
  earlier_m: 24.0  # and up to so much earlier to keep out of a dead end.
  nearer_m: [0.0, 0.3, 0.6]  # The rig runs at the first of these that fits, nearer than the spout's offset.
  across_m: 0.75  # The spout stays this near the middle of the opening,
  along_m: 0.4
  most_curvature: 0.02  # of a pass, during a meeting
  run_in_m: 16.0  # of straight before a meeting,
  straight_rad: 0.06  # which leaves the cart within this angle of its tractor.
  front_m: 20.0  # The way to a meeting keeps off so much of the combine's track on either side of its start.
  near_pit_m: 60.0  # Nearer than this, the combine unloads at the pit.
  stops_apart_m: 30.0  # Standing meetings on the way to the pit are tried so far apart.
  tries: [4, 2, 3]  # meetings on the move, standing on a pass, and standing on the way to the pit
  wait_short_m: 3.0  # The rig waits this far before crop that is still to be cut,
  gate_m: 20.0  # or at its start, if it would stand this near a gate with no way home.

  over_pit_m: 1.3  # from the cart's axle to the pit's middle,
  pit_run_in_m: 8.0  # after this much straight.
  pit_tries: 4  # headings at the pit, if no way leads on from the best
  old_route_tries: 6  # places on its last route from which a rig seeks the pit, if no way leads there from where it stands
  bay_run_in_m: 12.0
  bay_rad: 0.12  # the most between a parked cart and its tractor
  bay_apart_m: 2.0  # from a bay to the combine's ways and to other bays,
  bay_pit_m: 4.0  # and to the pit's middle.
  bay_reach_m: 25.0  # A bay may lie so far outside a yard,
  outside_cost_m: 30.0  # at this cost.
  bay_tries: 400  # places in all
