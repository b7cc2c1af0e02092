# The tunable numbers that hold for every vehicle, with the other files here. vehicle_rules.yaml lists those
# that depend on the vehicle. A file given as `config` may change any of them, and needs only the keys that it changes.
# "Specified" values define the benchmark. "Assumed" values stand in for a data sheet, and "calibrated" ones were set
# to meet the published fuel and ground loss (docs/simulator.md).

soil:  # Silt loam
  water: [0.5, 1.0, 1.15]  # 0 is the wilting point and 1 field capacity
  cone_index_kpa: [2250.0, 1280.0, 1120.0]  # estimated, untilled, at those water levels
  tilled_strength: 0.5  # estimated
  cover_resistance: {lane: 0.015, verge: 0.02, field: 0.03}  # of the load, to press plants down; lane is calibrated
  soft_wheel_numeric: 20.0  # assumed: understeer and side slip double at this Brixius number
  wet_slickness: 2.0  # assumed: on a wet slope the top layer shears, so 1 / grip is at least 1 / 0.88 and this times its tangent
  sinkage_factor: 0.5  # assumed: sinkage is this many tyre diameters over the Brixius number,
  max_sinkage: 0.3  # up to this many
  rut_share: 0.65  # specified: of the sinkage

drive_by_wire:
  grade_lag_s: 0.7  # assumed: with which the speed loop learns the grade, and makes up for it

sensors:  # Noise is one standard deviation.
  position_noise_m: 0.02
  heading_noise_rad: 0.00349  # 0.2 degrees
  speed_noise_mps: 0.01  # assumed
  accel_noise_mps2: 0.03  # assumed, of a MEMS accelerometer
  drift_s: 60.0  # assumed: the correlation time of a degraded receiver's drift
  dropout_every_s: 60.0  # assumed
  lidar_range_m: 40.0  # assumed
  lidar_noise_m: 0.02  # assumed
  obstacle_reach_m: 10.0  # the truth reports obstacle distances up to this

conditions:  # The first three are specified.
  dry: &dry
    soil_water: 0.5
    steering_offset_deg: 0.0
    wheel_speed_scale: 1.0
    gnss_drift_m: 0.0  # one standard deviation, on each axis
    gnss_latency_s: 0.0  # in whole steps, at most 0.5
    gnss_dropout_s: 0.0  # once in each `sensors.dropout_every_s`
  wet: {<<: *dry, soil_water: 1.15}
  hardware_shift: {<<: *dry, steering_offset_deg: 3.0, wheel_speed_scale: 1.1}
  gnss_degraded: {<<: *dry, gnss_drift_m: 0.5, gnss_latency_s: 0.2, gnss_dropout_s: 5.0}

mismatch:  # The simulated Ranger's values over those above. No driver and no rehearsal knows of it.
  mass: 1.0
  steering_lag: 1.0  # the dead time too
  soil_strength: 1.0

farm:
  demo_seed: 1
  demo_hills_seed: 6
  max_extent_km2: 64.0
  margin_m: 40.0  # of map round the fields
  turn_radius_m: 5.0  # Home has room for a vehicle that turns so, whichever drives. The loops suit it, or a wider one.
  map_clearance_m: 6.0  # lanes and loops keep this far inside the map
  edge_band_m: 2.0
  tree_radius_m: 1.5  # of an obstacle mapped as a point
  line_width_m:  # of an obstacle mapped as a line, where the source gives none
    {building: 1.0, tree: 3.0, wood: 3.0, barrier: 0.5, water: 2.0, highway: 9.0, closed: 2.0, no_go: 2.0}
  unmapped: near  # Ground that no source maps. `verge` opens all of it. `blocked` leaves open only
  kept_open_m: 4.0  # this much round fields, tracks and yards,
  apron_m: 15.0  # and this much round a home that is given or lies outside a gate.
  near:  # also opens
    gap_m: 30.0  # narrower gaps between the farm's own fields, and links to fields that no other way reaches.
    link_cost: 20.0  # metres of usable ground that a link would rather cross than one of unmapped ground
    link_width_m: 8.0
    link_turn_m: 8.0  # opened round a link's ends and bends, for the turn
  shortcuts:  # Straight lanes over usable ground, between lanes that are joined only by a long way round
    reach_m: 120.0  # the longest
    detour: 1.05  # One is laid where the way round is this many times as long,
    saving_m: 14.0  # and this much longer still.
  readers:
    name_columns:  # best first; case, spaces and underscores do not count
      [field_name, field, name, paddock, parcel_name, schlagname, schlag, naam, nom, nombre, label, title, field_id,
       field_no, parcel_id, parcel, id]
    crop_words: [crop, gewas, kultur, frucht, cultur, cultivo]  # in the title of the crop column
    kind_words:  # other words for a kind, in a `kind` property or at the end of a layer's or file's name
      field: [boundary, boundaries]
      lane: [road, track, path, way]
      yard: [farmyard]
      open: [open_ground, drivable, driveable]
      building: [obstacle]
      wood: [forest, woodland]
      barrier: [fence, wall, hedge]
      water: [waterway, stream, ditch, ditches, pond]
      highway: [railway]
      no_go: [nogo, no_go_zone, keep_out]
    osm_tags:  # The first kind with a matching tag wins. Ground with none, such as a meadow, is unmapped.
      field: [landuse=farmland]
      lane: [highway=track|service|unclassified|residential|living_street|road|tertiary|tertiary_link|secondary|secondary_link]
      ignored: [tunnel=*, covered=yes, location=underground]
      building: [building=*, power=tower, man_made=tower|mast|silo|storage_tank, generator:source=wind]
      yard: [landuse=farmyard]
      highway: [highway=motorway|motorway_link|trunk|trunk_link|primary|primary_link, railway=rail|light_rail|narrow_gauge|tram]
      water: [natural=water|wetland, waterway=river|stream|canal|ditch|drain|riverbank, landuse=basin|reservoir]
      wood: [landuse=forest|orchard, natural=wood|scrub|tree_row]
      tree: [natural=tree, power=pole]
      closed: [landuse=residential|industrial|commercial|retail|allotments|cemetery|quarry|vineyard, natural=cliff]
      barrier: [barrier=fence|wall|hedge|retaining_wall|guard_rail]
    drainage_columns: [drclassdcd, drainagecl, drainage_class, drainage]
    drainage_strengths:  # assumed: the strength when dry and when wet, as shares of the farm's own soil's
      excessively_drained: [1.0, 1.2]
      somewhat_excessively_drained: [1.0, 1.2]
      well_drained: [1.0, 1.1]
      moderately_well_drained: [1.0, 1.0]
      somewhat_poorly_drained: [0.9, 0.8]
      poorly_drained: [0.8, 0.5]
      very_poorly_drained: [0.5, 0.25]
  names:  # What a feature is, by the noun that its name or class ends in. Case, accents and plurals do not count.
    class_columns: [kind, type, class, category, feature_type, land_use, land_cover, typ, nutzung]
    name_columns: [name, label, title, naam, nom, nombre, bezeichnung]  # not `field_name`, which says it is a field
    group_columns: [polygon, polygon_id, shape, shape_id, plot, block, feld, parcelle, perceel]  # of corners, like names
    nouns:  # beside the kinds themselves and `kind_words`
      field: [plot, trial, paddock, block, strip, acre, piece, meadow, cropland, arable, operation, feld, acker, schlag,
              champ, parcelle, perceel, campo]
      lane: [driveway, drive, laneway, roadway, weg, feldweg, chemin, camino]
      yard: [barnyard, hardstanding, parking, car_park, navigation, hofplatz]
      building: [house, farmhouse, cottage, bungalow, cabin, barn, shed, shop, workshop, garage, stable, silo, bin, tank,
                 greenhouse, glasshouse, polytunnel, office, pylon, tower, mast, turbine, well, pump, manhole, rock,
                 boulder, rock_pile, trough, haus, halle, scheune, stall, schuppen, hindernis, maison, grange, hangar, schuur, casa]
      tree: [pole, oak, baum, arbre, arbol]
      wood: [copse, coppice, spinney, thicket, grove, scrub, wooded, bush, timber, woodlot, windbreak, shelterbelt, shelter_belt,
             tree_row, tree_line, treeline, wald, geholz, bois, foret, bos, bosque]
      barrier: [hedgerow, fence_line, fenceline, zaun, hecke, mauer, haie, cloture, heg]
      water: [lake, pool, dam, dugout, reservoir, lagoon, slough, marsh, swamp, bog, wetland, wet_spot, wet_hole,
              waterhole, water_body, river, creek, brook, canal, gewasser, teich, weiher, tumpel, graben, bach, etang, mare, lac,
              fosse, vijver, sloot, estanque, laguna]
      closed: [garden, farmstead, homestead, cemetery, graveyard, quarry, gravel_pit, slurry_pit, building_site,
               solar_panel, garten, jardin]
      no_go: [exclusion, excluded, keepout, keep_off, no_entry, avoid, hazard, sinkhole, sperrzone]
      gate: [gateway, tor]
      dock: [docking_station]
    endings:  # of the nouns, those that also count at the end of a longer word, as in `Fishpond`
      [pond, shed, barn, teich, weiher, tumpel, haus, halle, stall, scheune, schuppen, vijver, schuur, feld, acker]
    refusals: [do_not, dont, don_t, no_driving, no_drive, no_mow, no_access]  # `Do not drive` is a no-go zone.
    qualifiers:  # may follow the noun, as numbers and single letters may
      [north, south, east, west, ne, nw, se, sw, upper, lower, old, new, big, small, area, zone, edge, outline, boundary,
       nord, sud, ost]
    prepositions:  # The noun comes before these: `Pond in Top Field` is a pond, and `Behind the barn` is not a barn.
      [in, at, by, near, behind, beside, below, above, under, over, opposite, across, along, next, to, from, with, of, "on",
       am, an, im, beim, hinter, hinterm, vor, neben, zum, de, du, des, derriere, sous, bij, achter, del]
    point_nouns: [obstacle, rock, boulder, well, manhole, pylon]  # In a list of points each row is one, as a tree is.
    long_nouns:  # Fields are often named after these, so `Mill Lane` is a lane only if it is narrow.
      [lane, road, track, path, way, drive, highway, railway, hedge, wall, ditch, stream, river, creek, brook, canal, weg,
       graben, bach, chemin, camino]
    narrow_m: 15.0  # twice the area over the perimeter
    small_m2: 20000.0  # A larger polygon called `Barn` or `Creek` is the field beside one.
    outline_words: [property, estate, holding, tract, farm_boundary, farm_outline, farm_perimeter]  # round even one field
    no_crops: [none, "no", na, n_a, "0", ""]
    clu_columns: [cluclscd, clu_classification_code, clu_classi, clu_class_code, clu_class]
    clu_kinds:  # USDA Common Land Units. Rangeland (3) and other agriculture (10) are unmapped ground, as a meadow is.
      field: [2]
      wood: [4]
      water: [5]
      closed: [1, 6, 7, 8, 9]  # urban, mined, barren, tundra, snow and ice
  osm:
    access_keys: [agricultural, motorcar, motor_vehicle, vehicle, access]  # The first that a way or node has decides.
    forbidden: ["no", forestry, emergency, military]  # Not `private`, which a farm's own tracks are.
    allowed: ["yes", designated, permissive, agricultural]  # opens a barrier that is no gate, such as a bollard
    impassable: [locked=yes, impassable=yes, smoothness=impassable]
    gates: [gate, lift_gate, swing_gate, sliding_gate, hampshire_gate, bump_gate, cattle_grid, entrance, toll_booth,
            border_control, sally_port, height_restrictor]  # Any other `barrier` is an obstacle,
    no_barriers: ["no", kerb]  # but for these
    line_tags: [natural=tree_row|cliff, waterway=ditch|drain|stream]  # On a closed way these are its edge, as barriers are.
  layout:  # What a feature is, by where it lies
    inside_share: 0.9  # of a polygon, to count as inside another
    filled_share: 0.25  # A polygon is an outline if two or more fields in it fill this much,
    field_m2: 5000.0  # or are each this large and known to be fields.
    island_m2: 10000.0  # In any other, a polygon under this size that is not known to be one is kept out of.
    min_cells: 20  # So many touching polygons are the cells of one field if they are too small to be fields,
    cell_m2: 1000.0  # or are under this
    cell_words: [yield, yld, swath, moisture, ertrag, rendement]  # and have such a column
    cell_gap_m: 2.0
    dock_reach_m: 500.0  # A dock is home if it is this near the fields,
    dock_clearance_m: 3.0  # and this far from crop and obstacles.
    gate_reach_m: 2.0  # from a gate to the fence that it opens
    solid_barrier_m: 6.0  # A narrower polygon of a barrier is solid, as a hedge is; a wider one is a fence round it.
  guidance:  # Lines that set a field's rows
    words:  # anywhere in the name of a line, its class, its layer or its file; so is `AB` alone
      [guidance, ab_line, a_b_line, abline, ab_curve, curve_line, wayline, ab_linie, spurlinie, leitlinie, ab_lijn]
    min_length_m: 1.0  # A shorter line gives no direction, and points that lie closer are one.
    straight_m: 0.05  # A line is straight if no point strays further.
    crossing_m: 20.0  # A line that runs less far into a field than this, and further in another, only overshoots.
  recordings:  # Lines from a GPS receiver
    zigzag_rad: 0.1  # A line is noisy if it turns this much one way and then the other
    zigzag_step_m: 12.0  # within this distance,
    zigzag_share: 0.2  # at this share of its points,
    min_zigzags: 4  # and this often.
    smoothing_m: 3.0
    same_lane_m: 5.0  # Passes that lie closer are one lane.
    doubled_m: 2.0  # A line that is not noisy is redrawn if it stays this close to itself or another
    doubled_over_m: 20.0  # for this long.
    closing_share: 0.1  # A walk round a field may stop short by this share of its length,
    closing_m: 50.0  # up to this,
    on_edge_share: 0.8  # and this share of it must follow the field's edge.
  terrain:  # How elevation is read. A length for smoothing is one standard deviation.
    read_cell_m: 3.0  # A finer raster is thinned out to cells of up to this size.
    cell_m: [2.0, 15.0]  # The farm keeps cells of half the raster's size, within these bounds,
    most_cells: 1000000  # unless it would have more than so many.
    smoothing_m: 1.5  # against furrows and the survey's noise
    rounded_smoothing_m: 3.0  # Instead, where heights are whole numbers,
    terrace_m: 16.0  # after their terraces have been smoothed over up to this length for each metre of a step
    void_m: 50.0  # A field may reach this far from measured ground, or two cells if that is more.
    level_out_m: 100.0  # A slope goes on into a void, and levels out over this length.
    seam_m: 30.0  # Likewise for the difference between a fine raster and a coarse one round it
    clipped_m: 10.0  # Where all other ground is higher than this, 0 stands for a void.
    tile_gap_m: 10.0  # Tiles of one grid may differ so much where they overlap, and a cell's size more where they touch,
    datum_gap_m: 120.0  # and other rasters so much, as the geoid and the ellipsoid do.
    doubtful_rad: [0.26, 0.7]  # A median slope of 15 degrees gets a note on the heights' unit, and one of 40 is refused.
    home_slope_rad: 0.07  # 4 degrees. A home that is not given lies on gentler ground, even if it has less room there.
  lanes:
    width_m: 3.5  # where the source gives none
    shoulder_m: 2.0  # kept open beside a mapped lane through a wood or over water,
    side_m: 0.5  # and along a stream, fence or highway that it does not cross
    min_gap_m: 3.0  # between fields, for a lane down the middle
    max_gap_m: 16.0  # a wider gap gets a lane along each side; on a farm with shortcuts, one over four offsets does
    offset_m: 3.0  # from a block of fields to the lane round it
    clearance_m: 2.5  # from obstacles, for derived lanes and links
    mapped_clearance_m: 1.3  # a mapped lane is cut where it comes closer to an obstacle
    beside_mapped_m: 6.0  # no lane is derived this close to a mapped one
    min_spur_m: 12.0  # shorter dead ends are dropped
    junction_m: 3.0  # closer junctions become one
    link_band_cost: 3.0  # metres of open ground that a link would rather cross than one of edge band
    link_crop_cost: 25.0  # or than one of crop
    link_crop_depth_m: 3.0
  loops:
    checkpoint_spacing_m: 10.0
    notch_m: 12.0  # narrower notches are closed before checkpoints are set
    min_area_m2: 100.0
    offset_m: 3.0  # outside the boundary, where there is room
    turn_radii: 1.2  # 6 m as drawn,
    min_turn_radii: 1.1  # and no less than 5.5 m after smoothing
    preferred_clearance_m: 3.8  # from obstacles, where that crushes no crop
    clearances_m: [3.0, 2.5]  # at least: the first that lets the loop cover its field
    tracking_allowance_m: 1.2  # a loop must cover its checkpoints with this much to spare
    split_reach_m: 6.0  # specified: lanes are split where they pass this close to a loop,
    split_spacing_m: 50.0  # about this often
    port_reach_m: 8.0  # specified: a loop can be joined from nodes this close
    max_entries: 6
    entry_spacing_m: 25.0
    entry_straight_m: 24.0  # entries and home prefer this much straight way round them

routing:  # Specified, unless a line gives another reason.
  max_turn_rad: 2.0944  # 120 degrees, from one edge to the next
  heading_over_m: 4.0
  turn_cost_m_per_rad: 0.0  # ours, for the rehearsed planner
  shortcut_turn_cost_m_per_rad: 3.0  # ours, on a farm that takes shortcuts: a zigzag is often no longer than a straight way,
  roomy_u_turn_share: 0.25  # and a U-turn costs this share of `u_turn_cost_m`
  roomy_turn_width_m: 8.5  # where the ground is free of crop and obstacles for this width.
  reversal_over_m: 6.0
  pose_apart_rad: 1.5708  # 90 degrees
  pose_calm_rad: 0.7854  # 45 degrees
  backward_weight: 2.0
  crop_weight: 25.0
  nose_crop_weight: 0.0  # ours, for the rehearsed planner: added for each front corner over crop
  wary_weight: 800.0  # ours: a metre counts this many times more, times the square of the share of `wary_margin_m` it lacks
  map_margin_m: 2.5
  crop_depth_m: 5.0
  departure_turn_rad: 0.7854  # 45 degrees
  guard_clearance_m: 1.0
  home_short_m: 2.0  # ours: the run-in ends at most this far before home
  home_speed_mps: 2.0
  open_speed_mps: 5.0  # on lane and verge
  field_speed_mps: 3.0  # on the edge band, and in crop
  slope_margin_rad: 0.012  # ours, as are the next three: lanes and turns keep this far within the vehicle's slope limits,
  driven_margin_rad: 0.003  # and a lap this far when it is driven for the cost table.
  steep_rad: 0.2618  # 15 degrees
  slope_turn_mps2: 0.5  # The most sideways acceleration across so steep a slope. Half as steep a one allows twice that.
  corner_rad: 0.45  # ours: the Gaussian alone leaves a sharper corner tighter than the vehicle turns, so it gets a manoeuvre
  cut_tolerance_m: 1.0  # ours: ways out and back this close are the same line
  route_margin_m: 0.25  # ours: the finished route keeps the box this clear of obstacles,
  route_crop_depth_m: 8.0  # and no deeper in crop than a loop can lie

planning:
  max_exact_fields: 16  # the subset table doubles with each field
  max_brute_force_fields: 8
  max_replans: 60  # times that turns may be found impossible, and closed, before a mission is refused
  start_reaches_m: [7, 15, 30, 60, 120]  # A start joins any lane or loop within the first of these that gives a route.
  range_shares: [1.0, 0.85, 0.7]  # Of what a trip may use: the next is taken if a trial drive runs into the reserve.
  search_solutions: 100  # OR-Tools stops after so many, not after a time, so that its plans repeat
  search_seed: 0
  polish_rounds: 400  # for each field, after OR-Tools
  polish_fields: 20  # the most that a round takes out and puts back
  polish_slack: 0.5  # of a typical leg: how much worse a tour may be at first, and still be kept
  bound_rounds: 100

rehearsal:
  turn_cost_m_per_rad: 5.0  # These two replace those of `routing`. The first is a guess, until a turn is driven.
  nose_crop_weight: 40.0
  rounds: 6  # of solving, and driving the legs that are new
  reordered_fields: 10  # with more, only the first round chooses their order
  finalists: 3  # whole plans that are driven
  least_room_m: 0.15  # a drive that comes nearer to an obstacle has failed
  on_loop_m: 0.3  # crop this near a leg's own loops is crushed by their laps anyway

tables:  # specified
  flying_start_m: 15.0
  slip_over_s: 1.0
  max_slip: 0.3  # an edge or a loop with more sustained slip is removed,
  max_rut_m: 0.08  # and so is one with a deeper rut
  assumed_weight: 1.1  # ours: under `farm.unmapped: near`, a plan counts a metre of assumed ground as this many,
  assumed_entry_m: 25.0  # and on a farm with mapped tracks it would rather drive this much further than enter it.

driver:  # Specified, unless a line gives another reason.
  lateral_accel_mps2: 1.5
  preview_s: 0.5
  spin_from_rad: 0.15  # ours: a skid-steered vehicle that stands so far off its path's heading turns on the spot,
  spun_rad: 0.04  # until it is this near,
  spin_gain_per_s: 2.0  # and slows down for the last of the turn.

precise:
  settle_per_error: 2.0  # `settle_m` is lengthened by so many times the error, lest a large one outrun the steering
  settle_delays: 3.2  # and `settle_s` is at least so many times the steering's delay, as that is learnt
  short_s: 3.0  # held near a stop for this long, it takes the stop as reached
  scale_share: 0.1  # of a step in the mean of the true speed over the measured
  least_scale: 0.8  # it makes up for no lower estimate of the true speed over the measured, as spinning wheels give

estimator:  # What the filters assume. Each is one standard deviation, unless the line says otherwise.
  filters_degraded_poses: true  # false gives every driver but `precise` the receiver's pose as it is
  most_blind_s: 8.0  # with no fix, before the pose counts as lost and the vehicle stops to wait for one
  position_m: 0.025  # of a fix. What the receiver reports beyond it is drift,
  scatter_fixes: 100.0  # but for what so many of the last coordinates show to be noise.
  scatter_share: 0.3  # of that noise's variance is added to the position's, for each fix
  heading_rad: 0.004
  road_angle_rad: 0.01  # as the yaw rate gives it,
  road_angle_share: 0.1  # and this share of the angle
  along_m: 0.01  # dead reckoning after a metre,
  along_share: 0.03  # and this share of a step for each m/s2, at which the wheels slip
  across_m: 0.003
  scuff_m: 0.01  # after a radian's turn
  yaw_rad: 0.001  # after a second,
  gyro_turn_rad: 0.005  # and after a radian by the gyro,
  wheel_turn_rad: 0.1  # or by the wheels,
  wheel_rad_per_m: 0.01  # for which a straight metre counts as so much of a turn
  bias_doubt_radps: 0.02  # of the gyro,
  bias_walk_radps: 0.00002  # and its change in a second
  scale_doubt: 0.1
  side_slip_rad_per_mps2: 0.01  # a first guess, and its doubt
  understeer_rad_per_mps2: 0.005  # likewise
  offset_doubt_rad: 0.01
  gain_doubt: 0.15  # of the steering,
  delay_doubt_s: 0.15  # and of its delay
  latency_doubt_s: 0.2  # of a fix, beyond what its stamp says
  start_doubt_m: 0.15
  start_doubt_rad: 0.1
  check_heading_m: 1.0  # After so far, one antenna has shown the heading.
  wrong_heading_rad: 0.6  # If the start's was this wrong, the vehicle stops.
  forget_m: 1000000.0  # each of those doubts grows back over this distance
  drift_s: 60.0  # the correlation time
  surprise: 6.0  # a fix so many deviations off moves the position, and teaches nothing
  jump_m: 1.0  # If it is also this far off, it is ignored,
  jump_s: 2.0  # until the fixes have said so for this long.
  match_from_m: 0.1  # with more drift, the scan is matched to the map:
  match_steps: 3  # at every third step,
  match_rays: 3  # every third ray,
  match_range_m: 30.0  # up to this range,
  match_reach_m: 2.0  # to an outline this near its return
  match_m: 0.1  # the noise of a match,
  match_share: 3.0  # and so many times its error

gears:
  standstill_mps: 0.05  # the gear manager shifts below it
  driver_has_estimator: false  # true lets a driver of your own go on while the pose is lost

coverage:
  radius_m: 8.0  # a checkpoint is covered within it
  share: 0.95  # of its checkpoints, for a field to be scouted

task:
  corridor_m: 3.0
  projection_m: 12.0
  entry_reach_m: 2.0
  cusp_reach_m: 3.0  # a change of direction this close to a cusp takes it
  moving_mps: 0.1
  home_reach_m: 2.5
  home_heading_rad: 0.3491  # 20 degrees
  home_heading_reversed_ok: true
  home_speed_mps: 0.3
  stuck_m: 0.5
  stuck_rad: 0.5  # ours: a turn on the spot counts as moving
  stuck_s: 20.0
  deep_in_crop_m: 10.0
  lost_m: 15.0
  end_when_lost: false  # an aid for training
  t_ref_factor: 1.5  # the time limit, in T_ref,
  time_limit_factor: 2.0  # or in planned times where there is no T_ref

reward:
  ground_loss_weight: 1.0  # in the objective J
  progress_per_m: 2.5
  step: -0.25
  energy: -0.3  # times E / E_ref
  crop: -5.0  # for a step of a full-width pass,
  edge_band: -0.2  # at `pass_speed_mps`
  presence: -1.0
  presence_shrink_m: 0.5
  entry: 10.0
  field: 40.0
  home: 50.0
  failure: -100.0

evaluation:  # Specified, unless a line gives another reason.
  seed: 20260930
  conditions: [dry, wet, hardware_shift]  # of the suite and the cross-check
  test_fields: 10
  validation_fields: 6
  most_held_out: 0.5  # ours: on a smaller farm both splits shrink, to this share of its fields together
  lane_share_bounds: [0.5, 0.9]  # of the strata
  reserved_fields: 2  # below the first bound, for the test split
  mission_sizes: [1, 2, 3, 5, 8]
  missions_per_size: 40
  bootstrap_samples: 2000  # ours
  regret_subsets: 60
  regret_most_fields: 7
  regret_tolerance: 1.0e-12  # ours: relative
  reward_tolerance: 0.1  # ours: relative
  crosscheck_fields: 5
  recovery_missions: 200
  recovery_sizes: [1, 2, 3]

resume:
  near_m: 1.0  # A vehicle that stands this near where its log ends,
  near_rad: 0.5  # in place and heading, goes on along its route,
  strayed_m: 2.0  # unless it had strayed further than this from it.
  unlogged_m: 60.0  # So it does if it stands that near the route up to so far on, since a log that is cut lacks its last seconds.
  behind_m: 1.0  # The rest of a route begins so far behind the vehicle.
  least_limit_s: 120.0  # of the time for what is left

graph:
  repeat_s: 0.1  # the first step is repeated this often until every node has answered
  lead_steps: 60  # how far the simulator may run ahead of the recorder
  shutdown_s: 7.0  # a process that has not ended by then is killed
  feedback_s: 0.1  # between the action's feedback messages
  diagnostics_s: 1.0
  patience_s: 5.0  # A node that has waited so long for a message says why,
  remind_s: 30.0  # and again after this.
  foxglove_port: 8765
  shifts:
    rejected_s: 1.0  # a shift that is still rejected after so long ends the mission,
    within_s: 3.0  # and so does one that has not happened after so long
  real_time:
    command_period_s: 0.02  # the vendor's driver does not repeat commands
    command_timeout_s: 0.1  # of the drive-by-wire kit, which the simulator enforces
    request_timeout_s: 0.15  # a step and a half: the stop then reaches the vehicle before the second step
    request_lag_s: 0.3  # a request that answers an older stamp does not count
    sense_timeout_s: 0.25  # of odometry and reports
    stop_decel_mps2: 6.0  # the most that the firmware takes
    stop_within_s: 6.0  # how long an ending graph waits for the vehicle to stand in PARK
    enable_at_start: true  # false leaves the first vehicle/enable to the operator
  bridge:
    connect_s: 30.0  # for an external simulator to appear
    silence_s: 5.0  # for each of its answers
    settle_s: 0.5  # for messages that are under way
    armed_s: 2.0  # for a kit to report comms_loss_armed, which it sends five times a second
    stamp_tolerance_s: 0.002
    late_s: 0.1  # for a scan that is due in lockstep
    scan_age_s: 0.45  # An older scan measures nothing, so a lidar needs 2.5 Hz.
    longest_gap_s: 0.5  # between two messages of the wheels or the gyro
    other_clock_s: 60.0  # A sensor's stamp that is this far from the odometry's is not believed.
    still_m: 0.0001  # of the wheels in a step, with their turn in radians
    opposed_rad: 0.3  # If the gyro and the wheels turn so far against each other, one has the wrong sign.
    tilt_s: 0.5  # over which an IMU that gives no orientation finds the vertical
    upright_rad: 0.5  # An IMU with no known mount that leans less is taken to be level on the vehicle.
    start_reach_m: 1.0  # from the start, or three deviations of the fix if that is more
    start_heading_rad: 0.17
    check_speed_mps: 2.0  # of the test drive of `acres bridge check`
    check_turn_share: 0.25  # of the tightest turn's curvature
    check_tolerance: 0.3  # of its speed and curvature
