# The Gazebo adapter's numbers. All are assumed. The vehicle's dimensions, mass, power and limits come from its own file.

physics:
  steps_per_sample: 4  # in the 20 ms between two IMU samples, so a step takes 5 ms
  settle_s: 1.0  # The vehicle stands this long on its springs before the clock starts.
  friction: 0.65  # of a tyre on dry grass, along the wheel and across it
  ground_margin_m: 200.0  # of ground beyond the map, so that a vehicle that strays does not fall
  wall_height_m: 4.0  # of all that stands up, since the map does not say how high
  facet_m: 2.0  # Hills are flat squares of this size,
  most_facets: 150000  # or larger ones if the map would take more.

body:
  centre_height_share: 0.35  # of the vehicle's height, for its centre of mass on a flat farm: 0.7 m on the Ranger
  wheel_mass_share: 0.03  # of the vehicle's mass, for each wheel
  carrier_mass_share: 0.01  # for each hub and each steering knuckle. Lighter links make the solver less exact.
  spring_hz: 2.5  # of the body on its springs and tyres; it leans by about 0.07 rad at 1 g
  damping_ratio: 0.5  # so that the body hardly rocks after a stop

tyres:  # Each is the slip under a force as large as the wheel's load.
  rolling_slip: 0.15  # of the wheel's speed
  front_slip_rad: 0.15  # More than at the rear, so the vehicle understeers.
  rear_slip_rad: 0.11
  # A skidding tyre slides at a speed that is proportional to the force, until friction gives way.
  skid_along_mps: 0.22  # the rolling slip above, at 1.5 m/s
  skid_across_mps: 0.48  # With equal track and wheelbase, the yaw rate is then 0.69 of the ideal one.
  # On hills it slides in proportion to the wheel's speed, so that it holds at rest. In a turn on the spot it gives way
  # this many times more. Otherwise the turn would take all its grip, and the robot would slide down the gentlest slope.
  spin_softness: 6

drive:
  push_g: 0.8  # The motors and brakes are a little stronger than the tyres' grip.
  coasting_g: 0.05  # rolling resistance, which stops a vehicle whose drive is not enabled
  steering_gain_per_s: 12.0  # of each knuckle's position servo
  steering_lever_share: 0.5  # of the tyre's diameter. Times the wheel's load, it gives the servo's greatest torque.
  skid_yaw_accel_radps2: 4.0  # the base controller's limit

sensors:
  yaw_noise_rad: 0.03  # of the IMU's orientation, as from a magnetometer
  least_speed_mps: 0.001  # A slower wheel gives no pulses.

waits:  # By the machine's clock
  start_s: 60.0  # for Gazebo to load the world, which takes a few seconds
  step_s: 10.0  # for it to take a step
  commands_s: 0.5  # A step that is requested without new commands is taken after this long, with the old ones.
