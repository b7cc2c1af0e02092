# For crop_saver.py.
things:
  - kind: fallen_tree
    at: {leg: scout, share: 0.5}
local_planner: crop_judge
recovery: {mode: crop_saver, options: {max_risk: 0.15}}
