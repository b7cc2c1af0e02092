# A tree lies across the first field's loop.
format: acres-scenario-1
things:
  - kind: fallen_tree
    at: {leg: scout, share: 0.4, left_m: 0.5}
    yaw_rad: 0.2
