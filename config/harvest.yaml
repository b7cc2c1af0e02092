# A harvest mission's settings. The first section is laid over recovery.yaml, and a file given as `config` over both.
# The machine is vehicles/combine.yaml. The farm itself is always built for the Ranger.

traffic: {gap_m: 1.0}  # The drivers of a combine and a cart hold their paths within 0.1 m.

scenarios:
  generator: {least_things: 3, most_things: 6, gives_way_s: 15.0, beside_m: 14.0, start_within_m: [30.0, 45.0],
              weights: {parked_vehicle: 0, bale: 0, fallen_tree: 0, closed_gate: 0, worker: 3, tractor: 2}}

harvest:
  combine:
    tank_kg: 8000.0  # specified
    unload_kg_per_s: 100.0  # specified
    header_s: 0.5  # assumed, as is the rest: to lower or raise it
    front_share: 0.75  # of the weight
    full_cg_rise_m: 0.4  # by which a full tank lifts the centre of gravity
    rear_tyre_diameter_m: 1.4
    rear_tyre_width_m: 0.5
    thresher_w: 40000.0  # with the header down,
    thresh_j_per_kg: 8500.0  # calibrated: and for the grain
    auger_w: 30000.0
    locked_turn_share: 0.6

  crop:
    yield_kg_per_m2: 1.1  # specified, and what the planner expects
    field_spread: 0.03  # assumed: a field's own yield is within this share of it,
    patch_spread: 0.08  # and varies so much
    patch_m: 70.0  # over this length

  site:
    lot_words: [lot]  # that begin a word in the name of the yard where the machine parks,
    pit_words: [pit, bin, silo]  # and of the one where it unloads
    apron_m: 15.0  # the radius of the yard at home, where the source names none
    pit_m: 3.0  # from the pit's middle to the front axle
    max_fields: 20
    max_area_ha: 400.0
    blocks:  # The jobs that these farms give with no `fields`. Others give the fields nearest home.
      demo: &demo {usual: [F53, F54, F49], held_out: [F43, F44, F45]}
      demo_hills: *demo
    block_fields: 3

  gates:
    clearance_m: 0.4  # beside the header
    approach_m: 9.0  # of free ground straight outside a gate
    gateway_m: 10.0  # A wheel may cross the boundary this near a gate.
    mapped_m: 5.0  # from a mapped gate or a way to the boundary
    gap_m: 30.0  # A longer opening in a fence is its end, and no gate.
    open_weight: 1.5  # A metre off the mapped ways counts so many times,
    unmapped_weight: 40.0  # and one that needs a link so many.
    link_room_m: 3.0  # beside the header, along a link

  rows:
    angle_rad: null  # of the rows inside the headland, from east; by default the farmer's line, or else the cheapest
    overlap_m: 0.015  # of neighbouring passes
    max_rounds: 6
    tolerance_m: 0.1  # of the boundary
    obstacle_m: 0.38  # from the header to an obstacle or a hole, and from a wheel to the boundary
    swing_m: 0.07  # On the tightest row, the tail swings this far beyond the swath.
    turn_radii: 1.15  # of a turn at a row's end,
    lead_m: 1.5  # and the straight after it, for the depth of the headland
    corner_rad: 0.75  # A boundary has a corner where it turns so much
    corner_m: 12.0  # between chords of this length,
    corner_m2: 35.0  # and where a bend would leave so much crop.
    bend_m2: 20.0  # A round leaves so much crop to bend a radian less.
    min_side_m: 6.0
    island_m: 14.0  # a smaller hole gets a rectangle of rows
    sliver_m: 0.5  # narrower crop gets no row of its own
    turn_costs_m: [35.0, 65.0, 250.0]  # Estimates: a turn in one go, with backing, and with no room to line up;
    corner_cost_m: 45.0  # a corner of a round;
    twice_weight: 1.5  # and how many times more a metre counts that is cut twice.
    risk_share: 0.2  # The harvest counts up to so much longer as the share that is cut twice
    twice_shares: [0.04, 0.07]  # goes from one of these to the other,
    opening_m2: 130.0  # with so much for the gate and for each corner.
    headings: 12  # On hills, straight rows are also tried in so many directions.
    contours: 5  # With `rows:=contour`, rows are tried beside so many contours,
    contour_smoothings_m: [20.0, 50.0]  # each smoothed over these lengths,
    contour_weight: 40.0  # and a metre's climb along a row counts as so many metres more.

  hills:
    loads: [0.85, 0.7, 0.55, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05]  # The shares of the tank for climbs that take no full one
    least_haul: 0.15  # Ground from which this share cannot be hauled to the pit is left out.
    spare_grip: 0.01  # of the weight, that spinning wheels must still have to spare on a way up
    slowest_mps: 0.9  # that the engine must hold there
    most_crab_rad: 0.075  # on a row, which leaves the driver 0.7 degrees of C1's limit
    climb_weight: 6.0  # A metre's climb takes the fuel of about so many level metres.
    crush_m_per_m2: 10.0  # For the choice of rows: the price of crop that the tail would crush,
    steep_weight: 30.0  # and of a metre that cannot be cut both ways.
    listed_m2: 50.0  # A smaller patch of crop that stays is not listed.

  weather:  # Specified, unless a line gives another reason.
    clock: 1.0  # farm seconds in a second of the machine's
    start_water: [0.3, 0.8]
    rain_s: 3600.0
    rain_mm: [5.0, 25.0]
    rain_at_share: [0.3, 0.6]  # of the job, as the reference does it in the dry
    forecast_start_s: 600.0  # the most by which the forecast is off,
    forecast_share: 0.5  # in time and in amount
    layer_mm: 30.0  # assumed, as is the rest: the rain that takes the top soil from wilting point to field capacity
    drain_s: 21600.0  # the time constant above field capacity
    dry_mm_per_day: 4.0
    moisture_pct: [20.0, 25.0]
    dry_pct_per_day: 0.75
    rewet_pct: [0.5, 2.0]  # by the lightest and the heaviest rain
    clear_m: 10000.0  # the visibility;
    rain_visibility_m: 6000.0  # at 1 mm/h
    fog_m: [25.0, 60.0]
    low_sun_m: [60.0, 150.0]

  search:  # for ways over open ground and stubble
    turn_radii: 1.15  # which leaves the driver some steering for its errors
    obstacle_m: 0.45  # The margins: from the machine to an obstacle,
    crop_m: 0.22  # from its body to crop,
    wheel_m: 0.55  # and from the middle of a wheel to ground that it may not use.
    snug_m: 0.15  # They may be so much less on a row, and elsewhere
    snug_weight: 6.0  # if a metre counts so many times.
    travel_weight: 1.3  # of a metre outside the fields and off the mapped ways
    backing_m: 15.0  # No curve backs further, and beyond that a search counts a metre
    backing_weight: 8.0  # so many times more,
    longest_backing_m: 60.0  # up to this.
    roomy_m: 0.35  # a metre with less room than this beyond those margins
    tight_weight: 1.8  # counts so many times
    steer_cost_m: 1.0  # of a change from straight to the tightest turn
    min_stretch_m: 0.6
    step_m: 1.6
    greed: 1.6  # the weight of the estimate
    shot_m: 35.0
    near_nodes: 5000  # The search gives up after so many poses from each end within a job's fields,
    far_nodes: 40000  # and so many to or from a yard.
    slack_m: 60.0  # It leaves the shortest way over the grid by no more.
    direct_detour: 1.5  # One curve will do if it costs at most so many times the distance,
    direct_m: 70.0  # and this.
    strain_weight: 1.0  # A metre up the steepest way that the machine can climb counts so much more,
    steep_weight: 3.0  # and in the estimate a steeper one so much.
    steep_cusps: 2  # in a way, on such ground. With more it would shunt its way up, and slide back in each stroke.
    max_rut_m: 0.2  # softer ground is closed

  opening:  # for ways that cut their own room, at a gate or a corner
    crop_m: 0.05  # from the body to crop
    brush_m: 0.5  # Where that cannot be had, a side may go so far into crop,
    brush_weight: 15.0  # at this cost for a square metre.
    region_m: 2.5  # For each pose that has been tried in a region of this size
    region_rad: 0.17  # and range of headings,
    crowd_m: 150.0  # the others there wait as if they cost so much more.
    hope: 0.4  # A pose is dropped if with this share of the estimate it is no better than a way that is known.
    inset_m: 0.15  # Crop this near an end of the header does not lower it.
    lift_m: 0.6  # Nothing is cut this near a stop.
    off_row_weight: 1.5  # A metre counts so much more if the whole header cuts across rows,
    twice_weight: 2.0  # or is down over stubble.
    left_weight: 3.0  # of a metre of its row that the way leaves behind it
    backing_m: 35.0  # Beyond this, backing costs as it does in the search over stubble.
    rank_m: 30.0  # for each round by which the row that it joins lies further in
    joining_m: 3.0  # for joining the row by the tightest turn
    join_within_m: 60.0  # of the row's start
    shot_detour: 1.3  # of the last curve
    turning_m_per_rad: 50.0  # for the estimate,
    greed: 2.0  # which has this weight
    patience: 400  # poses after the first way, for a better one
    tries: 4000  # poses in all, onto a long side of the outer round,
    inner_tries: 900  # and onto any other pass
    plain_m: 45.0  # A way over stubble that costs no more is taken as it is.
    near_m: 60.0  # To a row that is further off, the machine first drives.
    stubble_widths: 3.0  # An opening is sought only if there is stubble within so many headers of the pass's start.

  passes:
    speed_mps: 2.0  # 7.2 km/h
    least_speed_mps: 1.2
    yard_speed_mps: 2.4
    yard_reach_m: 3.0
    lead_m: 1.5  # of straight before the crop,
    exit_m: 1.0  # and after it
    run_m: 16.0  # A turn may leave or join a row's line this far beyond the row,
    run_step_m: 1.5
    hairline_m: 0.1  # crop this near a swath is taken to be cut
    min_area_m2: 3.0
    min_width_m: 0.25
    speck_m2: 0.6  # A few stalks that stand alone block no row.
    scrap_m2: 70.0  # A smaller pass is a scrap, which waits until the end,
    scrap_m_per_m2: 11.0  # and is left if the way to it costs more than this, unless the job needs it.
    scrap_twice_weight: 0.25  # of stubble under the header against crop, in choosing the line over a scrap
    backing_m: 45.0  # the furthest along a swath
    # To meet C3, each of these drafts is tried in turn. It leaves the ends of passes that fill less than the first
    # number's share of the header, if C2 allows, and has the second as its `opening.twice_weight`.
    thrifts: [[0.4, 7.0], [0.25, 12.0], [0.55, 7.0]]
    thrifty_twice: 0.08  # A plan that cuts more than this share twice is too far off for that.
    gap_m: 3.0  # the header stays down over less stubble
    round_cost_m: 50.0  # prefers outer rounds,
    about_cost_m: 60.0  # and going on the same way round
    next_m: 70.0  # to a side that starts so near, before any other
    dead_ends: 16  # So many passes may be taken back, since no way led on from them,
    dead_end_m: 20.0  # and each then ends so much earlier.
    misses: [3, 14]  # After so many failed searches from one place it checks for a dead end; and it gives up there.
    unseen_shares: [0.002, 0.0013, 0.0015]  # that the errors of driving may leave, cut twice and crush in a small field
    cares: [1.0, 2.0, 1.5, 2.5, 1.25, 4.5]  # One draft for each (see `OpeningSettings.with_care`), until one leaves
    safe_strain: 0.9  # and crushes no more than this share of what a plan may.
    hopeless_strain: 2.0  # On hills, other care does not help a draft that leaves so many times too much.
    left_aim: 0.88  # of what a plan may leave: scraps are cut at any cost down to this
    land_rows: 15  # the most in one land
    detour: 1.2  # of a haul against the straight line, for the estimate
    unload_cost_m: 90.0  # of turning and stopping at the pit
    hemmed_cost_m: 100000.0  # and of backing out of a single swath to get there, which is the last resort
    reserve: 0.025  # of the tank, left free in a plan
    trip_s: 1500.0  # A trip is paced for the soil as it will be so long after its start.
    stage_share: 0.4  # of the tank, after which a first round that would not fit in it turns back
    staged_load: 0.7  # On hills, stages need a load of at least this share of the tank,
    hemmed_share: 0.9  # and a way to the pit before this share of the tank is cut.
    stage_scales: [1.0, 0.75]  # They are tried at these shares of their length.
    abreast_m: 110.0  # Otherwise all rounds are cut abreast, so far at a time,
    careful_backing_m: 320.0  # and the machine may back so far out of a swath.
    joining_m: 120.0  # Its way home from a pass joins the last one after this distance,
    joined_ways: 10  # so many times before it is sought afresh.
    bay_m: 30.0  # the length of the swaths that it cuts side by side there, if it needs room to turn
    replan_gain_m: 60.0
    waits_s: [0, 600, 1800, 3600]  # that are weighed, beside one until the rain has ended
    max_permuted_fields: 4
    wake_s: 1.0
    blocked_s: 600.0  # held so long by the shield, the mission ends

  detours:  # round things that are not on the map
    held_s: 10.0  # The harness takes over after this long at a bale, or at a thing that has stopped the machine before,
    patience_s: 180.0  # and after this long at anything else, which may leave by itself.
    bale_m: 1.9  # A still thing, larger than a person, is a bale if its span less half its depth is at most this.
    margin_m: 0.3  # round a thing's outline. With the search's own margin, it keeps the machine clear of the shield's.
    nose_m: 0.25  # A pass ends this much further from a thing, since the shield adds the stopping distance.
    rough_m: 0.3  # The margin is so much wider until the machine has been round the thing,
    growth_m: 0.4  # and grows by this each time that the thing stops the machine anew.
    stubble_widths: 6.0  # replaces the opening's, since a pass starts a machine's length beyond the thing
    retraces_m: [15.0, 50.0]  # If no plan starts where the machine stands, it first backs so far along its route.
    unload_share: 0.8  # With more of the tank filled, it unloads before it follows a new plan.
    enough_share: 0.04  # A new plan that leaves no more than this, beside the rows that it puts off, is taken at once.
    cares: [2.0, 1.0, 1.5]  # See `passes.cares`. A plan tries the first two, and it comes back once with each.
    left_aim: 0.005  # When it comes back, it cuts scraps at any cost down to this share of a field.
    leads_m: [3.0, 7.0, 12.0]  # Between two things, it may line up on so much more of a row than its own length,
    wading_gain: 1.5  # if the pass then cuts so many times what that crushes.
    off_row_share: 1.0  # of C1's allowance, that the plans may use by their own count, which errs on the high side
    crushed_share: 0.0044  # of the crop, that they may crush,
    stray_share: 0.008  # counting this share of what they cut across the rows for the errors of driving
    extra_s: 600.0  # Each recovery adds this to the time limit,
    most_extras: 30  # up to so many times.
    listed_m2: 10.0  # A smaller patch of standing crop is not listed in the result.

  power:  # The route's speed is one that the engine holds in the heaviest crop, with a full tank, on the soil that is forecast.
    reserve: 0.05  # of the engine's power, left unused
    slowest_mps: 0.92  # over the ground. A slower pass draws on the reserve, to keep clear of `driver.crawl_mps`.
    climbing_slip: 0.35  # is reckoned with at most. Where a full tank would slip more, the plan carries less.

  driver:
    settle_m: 2.6  # The length over which an error decays. With less, the steering's rate can make it swing.
    settle_s: 1.3  # Or this time, if that is longer
    delay_s: 0.3  # of the steering, by which the path's curvature is previewed
    aligned_curvature: 0.015  # it sets off when the steering is this near its command,
    lagging_curvature: 0.02  # and slows down when it is further off than this
    early_m: 0.12  # the header is down this much before and after a pass,
    lift_m: 0.4  # but goes up this far before a stop
    short_m: 0.55  # held this near a stop
    short_s: 6.0  # for so long, it has arrived
    crawl_mps: 0.85  # kept slower than this
    crawl_s: 1.45  # for so long, it lifts the header
    stroke_m: 2.0  # This near a stop,
    stroke_mps: 0.95  # it crawls under this, since in a short stroke the wheels pass `crawl_mps` only by their slip.
    start_mps: 1.8  # asked for while it crawls in crop, since the speed loop would take too long to reach a low speed
    standing_mps: 0.04  # If it is this slow just short of a stop,
    nudge_mps: 0.3  # it asks for this, since the speed that is left there would not move it.
    full_kg: 40.0  # it stops with this room left in the tank
    lock_curvature: 0.004  # the differential is locked while it cuts straighter than this
    crab_rad_per_g: 0.27  # by which it crabs across a slope: a first guess,
    crab_learning_m: 20.0  # which follows what it measures over this distance
    slip_learning_m: 2.0  # and likewise for its wheels' slip
    fast_mps: 2.05  # On hills it brakes a faster cut,
    overspeed_gain: 3.0  # by asking for so many times the excess less.
    understeer_share: 0.4  # of the crab angle is steered uphill, or it would turn down
    sight_share: 0.3  # of the visibility, within which it can stop

  waypoints:  # The way to a target pose
    turn_radii: 1.28  # of the tightest, which leaves the driver some steering for its errors
    same_m: 0.5  # A target this near the last one,
    same_rad: 0.1  # in place and heading, is the same.

  skills:  # The interface for language models
    wake_s: 180.0  # The agent is woken at least so often,
    waking_events: [rain_started, rain_ended, held, rule_broken]  # and by these. It hears of the others then.
    handover_m: 6.0  # and this far before a pass ends, so that the machine need not stop there
    handover_kg: 100.0  # unless the tank has less room than this
    there_m: 1.0  # A place this near has been reached.
    listed_passes: 12  # in one answer
    map_pixels: 384
    camera_zoom: 2
    max_turns: 600  # calls, refused ones included
    max_tokens: 8000000  # of a run, sent and received
    kept_turns: 8  # of the conversation
    max_faults: 5  # tries of a request that fails, and replies in a row that are of no use
    retry_s: 2.0  # after an answer that is empty or no chat completion

  camera:  # assumed
    height_m: 3.6
    ahead_m: 0.3  # of the front axle
    view_rad: 1.5708  # from side to side
    horizon: 0.25  # of the picture's height, from the top
    range_m: 300.0
    sun_rad: -0.35  # from east, where a low sun stands
    low_sun_light: 0.7  # the share of the light that is left then,
    rain_light: 0.55  # and in rain
    heavy_rain_mm_per_h: 25.0  # as heavy as this

  limits:  # Specified, unless a line gives another reason.
    row_m: 0.25
    row_rad: 0.087266  # 5 degrees
    standing: 0.02
    twice: 0.05
    crushed: 0.005
    row_overrun_m: 1.0  # ours: a row counts so far past its ends
    off_row_share: 0.02  # ours: of the fields' area may be cut across rows in the headlands,
    off_row_place_m2: 300.0  # and so much more for each gate and each corner that is too sharp to follow
    header_reach_m: 1.0  # ours: a cutter bar this near a field is in it
    least_harvest_mps: 0.83333
    most_harvest_mps: 2.22222
    standstill_mps: 0.05  # ours: a machine that stands is not too slow
    road_mps: 6.94444
    yard_mps: 2.77778
    speed_grace_s: 2.0
    rut_m: 0.05
    wet_water: 0.7  # ours: soil is wet above it
    empty_kg: 1.0  # ours
    time_limit_factor: 2.0

  prices:  # specified, in dollars
    grain_per_kg: 0.18
    fuel_per_l: 1.0
    drying_per_kg_point: 0.0016
    dry_pct: 15.5
    crushed_per_m2: 0.2
    rut_per_m2: 0.05
    time_per_s: 0.04

  score:  # ours
    gate: 0.5  # after the least violation. It halves again with each further
    gate_scales: {C5: 10.0, C7: 100.0, C8: 10.0}  # so many seconds or kilograms. A contact gives 0.
    qualities:  # each is 1 at `best` and 0 at `worst`
      fuel_l_per_ha: {weight: 4, best: 15.0, worst: 75.0}
      row_error_rms_m: {weight: 2, best: 0.0, worst: 0.25}
      crushed_share: {weight: 2, best: 0.0, worst: 0.01}
      rut_share: {weight: 1, best: 0.0, worst: 0.5}
      time_share: {weight: 1, best: 0.4, worst: 1.0}  # of the limit

  seeds: 20  # of an evaluation
