# A truck is parked on the way to the first field.
format: acres-scenario-1
things:
  - kind: parked_vehicle
    at: {leg: goto, share: 0.6, left_m: -0.4}
