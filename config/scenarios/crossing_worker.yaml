# A worker steps onto the first field's loop as the vehicle comes, stands there for a while, and leaves.
format: acres-scenario-1
things:
  - kind: worker
    at: {leg: scout, share: 0.35, left_m: 5}
    start_within_m: 30
    path:
      - {left_m: -5, wait_s: 25}
      - {left_m: -10}
    leaves: true
