# The part of the defaults for several machines. A file given as `config` changes it in the same way.

traffic:
  gap_m: 2.0  # between the stretches that two machines hold. The reference driver strays by up to 1.2 m in a corner.
  wake_s: 0.5  # between two rounds of clearances
  ahead_m: 45.0  # A machine is cleared so far ahead,
  renew_m: 30.0  # once it has less than this left.
  braking_mps2: 1.5  # With a new route it keeps the stretch in which it can stop so.
  standing_mps: 0.1
  there_m: 2.0  # A machine that stands this near the end of its route has arrived.

fleet:
  search_solutions: 300  # OR-Tools stops after so many, not after a time, so that its plans repeat.
  span_weight: 50  # A second of the longest tour counts as much as so many of any other.
  bay_reach_m: 150.0  # Bays lie within this distance of home,
  bay_spacing_m: 2.0  # on a grid of this spacing.
  on_lane_m: 60.0  # One on a lane or a loop counts as so much further off,
  on_band_m: 120.0  # and one on a field's edge band so much.
  bay_tries: 150  # for each machine
  joint_reach_m: 200.0  # The way to or from a bay meets the route within this distance of its end,
  joints: 24  # at one of so many places that are nearest to the bay.
  failed_s: 15.0  # A machine has failed if for so long it is free to go,
  failed_m: 0.5  # and does not come this far.
  passing_lengths: 2.0  # The lane of one that has failed stays open if there is room beside it for so many lengths each way.
  mate_held_s: 20.0  # Held so long by another of the fleet, it recovers as it would from a thing.
  back_offs_m: [12, 25, 50, 100, 200, 400, 800, 1600]  # Machines that are in each other's way back off so far.
  refusals: 8  # A machine is given up when so many of its new routes in a row would have caused a deadlock.
