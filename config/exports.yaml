# The numbers of `acres export --format`. docs/exports.md says where each target's limits come from.
tolerance_m: 0.08  # A thinned route strays no further from the plan. ArduPilot's whole 1e-7 degrees add under 0.02 m.
parallel_m: 0.05  # A row that strays further from the parallels of its field's reference line needs a line of its own.
ardupilot:
  max_items: 655  # A board with 16 KB of storage keeps 9,842 bytes for a mission: 4 of header, and 15 for each item.
  speed_steps: 4  # Each change of speed takes an item, so speeds are rounded down to a quarter of the highest.
  speed_run_m: 10.0  # A shorter run takes the speed of a slower neighbour.
  halt_s: 1  # A rover stops only at a waypoint that has a hold time, and the time is in whole seconds.
nav2:
  max_gap_m: 20.0  # The tutorial's costmap reaches 25 m from the robot, and must hold the next waypoint.
agopengps:
  spacing_m: 1.0  # Of the points of boundaries and curves. It finds its place on them by the nearest points.
