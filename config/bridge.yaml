# How an external simulator names things. Give your own file as bridge:=FILE, with only what differs.
packages:
  drive_by_wire: acres_msgs  # or ds_dbw_msgs
  simulation: acres_msgs  # or simulation_interfaces
steps: 1  # of the simulator's own, in 0.1 s
scan_mount:  # The lidar, from the rear axle's middle, such as {ahead_m: 3.4, left_m: 0, yaw_rad: 0, upside_down: false}
names:  # ours: the simulator's
  vehicle/odom: vehicle/odom
  vehicle/steering/report: vehicle/steering/report
  vehicle/gear/report: vehicle/gear/report
  vehicle/ulc/report: vehicle/ulc/report
  vehicle/brake/report: vehicle/brake/report
  vehicle/steering/cmd: vehicle/steering/cmd
  vehicle/gear/cmd: vehicle/gear/cmd
  vehicle/ulc/cmd: vehicle/ulc/cmd
  vehicle/combine/cmd: vehicle/combine/cmd
  vehicle/enable: vehicle/enable
  vehicle/disable: vehicle/disable
  vehicle/dbw_enabled: vehicle/dbw_enabled
  vehicle/gps/fix: vehicle/gps/fix
  scan: scan
  sim/ledger: sim/ledger
  sim/start_pose: sim/start_pose
  sim/datum: sim/datum
  step_simulation: step_simulation
  reset_simulation: reset_simulation
  set_simulation_state: set_simulation_state
