# The part of the defaults for the shield, recovery and scenarios. A file given as `config` changes it in the same way.

perception:
  range_m: 30.0  # or the scan's own range, if that is less
  near_m: 1.0  # the way must be in view from this far beyond the bumper: most lidars miss what is nearer
  view_spacing_m: 2.0  # between the scans that are kept, as the memory of free ground
  mapped_reach_m: 0.3  # a return this near a mapped outline is the map's,
  mapped_reach_per_m: 0.02  # and so much more for each metre of range: six times the heading's noise
  machine_reach_m: 0.5  # Likewise, a return this near where the planner has another machine is that machine's.
  motion_range_m: 20.0  # further off, a worker can pass between two rays
  see_through_m: 0.3  # a ray must end this far behind a place to prove it empty,
  see_beside_m: 0.15  # and so must all that pass this near it, or the pose's noise would look like motion
  ground_m: 0.12  # On hills, a return is the ground's if its ray runs no higher above that than this,
  ground_per_m: 0.008  # and so much for each metre of range: four times the tilt's noise.
  lowest_thing_m: 1.2  # Where a ray runs higher than this, or than the lidar by `ground_m`, it shows nothing.
  memory_spacing_m: 0.2
  person_size_m: 1.1  # returns that all lie this close together are taken for a person,
  same_thing_m: 2.5  # among those this near
  moving_for_s: 0.8  # after the last sign of motion
  vehicle_size_m: 1.7  # anything wider is taken for a vehicle,
  barrier_size_m: 7.0  # and anything longer for a barrier
  join_m: 1.5  # remembered returns this close are one thing

shield:  # Its stopping distance depends on the vehicle.
  slope_grip: 0.5  # of the weight, as on wet grass. Downhill it reckons with what the grade leaves of this for braking.
  rest_m: 0.15
  stop_decel_mps2: 6.0  # commanded in a hard stop
  gain_mps: 0.3  # the most that a step can add to the speed
  max_lateral_accel_mps2: 4.0  # beyond this the tyres would leave the predicted arc
  mapped_margin_m: 0.15
  thing_margin_m: 0.3  # on the arcs of the present and the requested steering,
  route_margin_m: 0.5  # and on the route
  backing_margin_m: 0.15  # while it backs out past a thing that is nearer than that
  person_margin_m: 2.0
  person_came_m: 1.85  # a person who stands nearer has come up by themselves,
  person_beside_m: 1.0  # and is left with this margin
  mover_margin_m: 1.5  # and the way that it can go while the vehicle stops:
  person_speed_mps: 1.8
  mover_speed_mps: 3.5
  gentle_braking_mps2: 1.0  # towards a thing on the route
  resume_m: 1.0  # of more room than `standoff_m`, before it sets off again
  wary_reach_m: 1.5  # with anything unmapped this near its margin,
  wary_speed_mps: 1.5  # it goes no faster
  unseen_speed_mps: 0.5  # over ground that is out of view and was seen free, as behind a front lidar
  standstill_mps: 0.1
  corridor_m: 3.0  # further from the route, only the arcs count
  projection_m: 12.0
  spin_ahead_rad: 0.8  # of a turn on the spot must be free
  release_s: 1.0  # of free way, to end a hold

recovery:
  held_s: 3.0  # then the skill has ended blocked
  waits_s: [60, 180]  # specified
  pass_speed_mps: 1.2
  pass_margin_m: 0.6
  pass_offsets_m: [0, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9]
  pass_leads_m: [4, 2, 0]  # before the thing, where the pass is at its widest,
  pass_tails_m: [-1, 1, 3]  # and after it
  pass_rejoins_m: [8, 11, 14, 18, 23, 30, 40]
  pass_detour: 1.5  # a curve of a pass is at most so many times its chord
  hidden_depth_m: 5.0  # of a vehicle, behind the side that is seen
  pass_reverses_m: [6, 12, 20]
  escape_reverses_m: [0, 6, 12, 20, 35, 60, 100, 160]
  attach_m: 7.0  # a new route may start on any lane or loop this near
  close_margin_m: 0.8  # a lane that passes a thing with less room is closed,
  close_entries_m: 15.0  # and so is an entry this near it
  turn_gap_m: 3.0  # between the guard and the thing, where the other way round a loop ends
  same_place_m: 12.0  # a stop this near the last one,
  same_place_driven_m: 120.0  # after no more driving than this, is at the same thing
  recent_motion_s: 30.0
  reopen_s: 240.0  # specified, for the flexible harness
  risk_room_m: 1.5  # the judge's risk is 0 with this much room, and 1 with none
  view_m: 30.0  # the radius of the pictures
  time_limit_t_refs: 3.0
  time_limit_extra_s: 600.0
  stall_s: 600.0  # a scenario may set another
  stall_m: 50.0  # specified

model:
  timeout_s: 180.0  # of one try. A reasoning model may think for minutes.
  max_tokens: null  # of a reply, its reasoning included; null leaves it to the server
  temperature: null  # null leaves it to the server. Hosted reasoning models refuse any other.
  max_replies: 8  # for one decision
  max_faults: 2  # retries of a request that fails, and bad replies that one decision may take

scenarios:
  actors:
    accel_mps2: 1.0
    stopped_mps: 0.1  # actors do not run into a vehicle slower than this:
    halt_m: 1.5  # they halt this far before it,
    resume_m: 6.0  # and go on when so much of their way is clear
    side_m: 0.3
  kinds:  # assumed
    parked_vehicle: {length_m: 5.5, width_m: 2.1, height_m: 1.9, speed_mps: 0}
    bale: {length_m: 1.5, width_m: 1.2, height_m: 1.2, speed_mps: 0}
    fallen_tree: {length_m: 0.9, width_m: 9.0, height_m: 1.2, speed_mps: 0}  # the width lies across the way
    closed_gate: {length_m: 0.2, width_m: 26.0, height_m: 1.2, speed_mps: 0}  # with its fence
    worker: {length_m: 0.45, width_m: 0.55, height_m: 1.7, speed_mps: 1.3}
    tractor: {length_m: 4.4, width_m: 2.3, height_m: 2.8, speed_mps: 3.0}
  generator:
    least_things: 1
    most_things: 3
    gives_way_s: 0.0  # for which an actor halts before the vehicle, and then turns back; 0 is for ever
    weights: {parked_vehicle: 3, bale: 2, fallen_tree: 2, closed_gate: 2, worker: 2, tractor: 1}
    from_home_m: 40.0
    apart_m: 45.0
    aside_m: 0.8  # the most that a thing is off the route's line,
    askew_rad: 0.5  # and turned against it
    scale: [0.8, 1.25]
    start_within_m: [25.0, 40.0]  # of the vehicle, an actor sets off,
    beside_m: 9.0  # from so far beside the route,
    stays_s: [20.0, 120.0]  # and stands on it so long
