# Waypoint tasks on a budget of replies. A change here makes another task, whose scores are not comparable.

harness:
  par_share: 0.9  # specified: of the scripted controller's return, and of its pace, for a full score
  reply_chars: 8000  # only so much of a reply's end is read and kept
  most_turns: 300  # that a user may ask for
  hold_shares: [0.1, 0.4, 0.667, 1.0, 2.0, 2.667]  # the rows of the first table, in longest holds
  turn_shares: [0.25, 0.5, 0.75, 0.875, 1.0, 1.25]  # and of the second, in budgets

ranger:
  budget: {turns: 32, max_hold: 12, default_hold: 6}  # from `acres eval budget`
  max_steps: 400
  reach_m: 2.5
  course_m: [45.0, 55.0]  # along a field's loop
  askew_rad: [0.2, 0.35]  # at the start
  straight_rad: 0.2  # a lane turns less,
  corner_rad: [1.2, 1.9]  # and a corner so much,
  corner_crop_m: 6.0  # with this much crop on the straight line to the waypoint
  clear_m: 3.0  # between a course and mapped obstacles
  bale_at_m: [13.0, 16.0]  # before the waypoint,
  bale_straight_m: 24.0  # on a straight end this long
  bale_aside_m: 0.4
  draws: 4000  # for each episode, before a farm is refused
  fan:
    spacing_deg: 10
    reach_deg: 90
    range_m: 30.0
    half_width_m: 1.6
  reward:
    progress: 3.0  # for the whole straight distance to the waypoint
    arrival: 3.0
    failure: -4.0
    step: -0.003
    crop_per_m2: -0.15
    edge_band_per_m2: -0.003
  scripted:
    speed_mps: 3.5
    positions: 17  # of the steering that it tries,
    each_m: 4  # each for so far,
    look_m: 16  # and then straight on up to here
    steer_per_m: 0.15  # how fast the wheels follow
    steer_cost_m: 0.5
    blocked_cost_m: 12.0  # for each point that is not free, over its distance
