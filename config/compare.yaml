# How `acres compare` measures runs. docs/compare.md gives the rule in words.
way:
  least_step_m: 0.5  # A fix counts once it is this far from the last that counted, so noise adds nothing to a wait.
  jump_mps: 12.0  # No harvester is faster, so a faster step is a fault of the receiver.
  outside_m: 3.0  # A mapped boundary and a receiver without corrections may differ by this much.
  standing_mps: 0.25  # Slower than this, from one fix to the next, the machine stands.

near_m: 30.0  # A run that comes no closer to a field was not at it. Mapped things this near are in its simulation.
same_ground_share: 0.5  # Two boundaries are of one field if they share this much of the smaller.
most_covered_gap: 0.1  # A shorter run that passes over this much less of the field has not done the same job.
same_width_share: 0.05  # Working widths that differ by less are alike.
same_point_m: 3.0  # Two runs that halt this near each other sample the same point.
most_apart_km: 50.0  # Between runs on one map. The map's scale is then true to 0.003 %.

# The combine of --simulate. A time log does not tell the engine's power, so this is assumed: enough for a 9 m header.
power_w: 400000.0
