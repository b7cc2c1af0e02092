# Missions that visit points. docs/points.md explains them. All these figures are ours.

sampling:
  most_points: 500
  dwell_s: 10.0  # at a point that gives none
  longest_dwell_s: 86400.0
  reach_m: 2.0  # A point counts if the vehicle halts this near, which is what a handheld receiver can mark.
  same_place_m: 0.2  # Points this close share one halt, and rows this close one pass.
  settle_s: 0.5  # The vehicle has arrived when it has stood for this long.
  release_within_s: 3600.0  # With `wait_for_release`, the mission ends where it stands if no release comes in this time.
  patterns:
    edge_m: 15.0  # Headlands are not typical of a field, so points keep this far inside, where it is wide enough.
    w_lines: 5  # Each stroke of the W has a point on each of these lines, which makes 17 points.
    least_step_m: 12.0  # A field gets fewer lines of a W, or fewer transects, where they would be closer than this.
    grid_spacing_m: 100.0  # One point a hectare
    transects: 3
    transect_points: 5
  ways:
    follow_rows: true  # of a field that has a guidance line
    headings: 8  # that are tried at each point
    neighbours: 6  # A point gets direct ways to so many of the nearest others.
    run_in_lookaheads: 2.5  # The straight before a point, in the driver's least look-ahead. It takes out the error of the turn.
    straight_rad: 0.15  # A way that turns less needs no such straight.
    approach_mps: 1.0  # on that straight. From 3 m/s the Ranger's reference driver stops up to 0.6 m short.
    back_out_m: 40.0  # The vehicle may reverse this far out of the crop along its own track. 0 forbids that.
    loop_spacing_m: 10.0  # between the places at which it may leave a field's loop
    loop_slack_m: 30.0  # Those that are this much further from a point than the nearest are tried too.
    headland_m: 12.0  # Rows need not be followed this near the boundary, or within two turning radii if that is more.
    row_rad: 0.09  # Within this angle of the rows, a way pays `off_row_weight` only for the metres that it drifts sideways.
    drift_rad: 0.02  # A plan's `off_row_m` counts what is driven at a larger angle.
    toll_m: 100.0  # A turn between lanes that proves to crush so much is priced, and the points are ordered again,
    toll_rounds: 3  # up to so many times.
    full_search_points: 60  # With more, the solver's rounds stay at the number for so many.
    # A metre counts so many times more than one on a lane:
    band_weight: 3.0  # on the edge band,
    crop_weight: 25.0  # in crop that has no rows, or on the headland,
    row_weight: 4.0  # along rows, where the wheels run between the plants,
    off_row_weight: 200.0  # across them,
    other_crop_weight: 100.0  # and in a field that has no point.
