# How to talk to an outside simulator or vehicle. Give your own file as bridge:=FILE, with only what differs.
interface: drive_by_wire  # or twist, for one that takes cmd_vel
packages:
  drive_by_wire: acres_msgs  # or ds_dbw_msgs
  simulation: acres_msgs  # or simulation_interfaces
steps: 1  # of the simulator's own, in 0.1 s
# Mounts are from base_footprint. One that is left out comes from tf_static, or else from the vehicle file.
scan_mount:  # such as {ahead_m: 3.4, left_m: 0, yaw_rad: 0, upside_down: false}
antenna_mount:  # such as {ahead_m: 1.5, left_m: 0, height_m: 2}
imu_mount:  # such as {roll_rad: 1.5708, pitch_rad: 0, yaw_rad: 0}
imu_has_heading: true  # Its orientation has yaw 0 in the east. Only start:=here reads it.
names:  # ours: the simulator's
  vehicle/odom: vehicle/odom  # With the interface twist it is odom, unless you name it.
  cmd_vel: cmd_vel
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
  vehicle/imu: vehicle/imu
  scan: scan
  sim/true_pose: sim/true_pose
  sim/ledger: sim/ledger
  sim/start_pose: sim/start_pose
  sim/datum: sim/datum
  step_simulation: step_simulation
  reset_simulation: reset_simulation
  set_simulation_state: set_simulation_state
