"""The state of one simulated vehicle."""

from typing import Annotated

from acres_ros.core.records import Floats, Record, fixed
from acres_ros.sim.settings import MAX_DEAD_TIME_S, MAX_LATENCY_S
from acres_ros.vehicle.body import STEP_S

SUBSTEPS = 5
SUBSTEP_S = STEP_S / SUBSTEPS
DELAY_SLOTS = round(MAX_DEAD_TIME_S / SUBSTEP_S) + 1
LATENCY_SLOTS = round(2 * MAX_LATENCY_S / STEP_S) + 2  # A condition's latency adds to the receiver's own.


class Truth(Record):
    """The fields of acres_msgs/Truth, which describes them."""

    x_m: float
    y_m: float
    yaw_rad: float
    speed_mps: float
    commanded_speed_mps: float
    commanded_curvature: float
    gear: int
    distance_m: float
    fuel_j: float
    compaction_j: float
    slip_loss_j: float
    slip: float
    rut_m: float
    crop_crushed_m2: float
    band_crushed_m2: float
    obstacle_distance_m: float
    worker_distance_m: float


class Steering(Record):
    delayed_deg: Annotated[Floats, fixed(DELAY_SLOTS)]  # A ring of recent targets
    slot: int
    delay: int  # In substeps
    share: float  # Of the way to its target that the lagging wheel goes in one
    target_deg: float
    servo_deg: float  # After the rate and acceleration limits
    rate_dps: float
    wheel_deg: float  # After the lag: what the sensor reads
    follows_rate: bool  # A skid-steered vehicle was last asked for a yaw rate,
    target_radps: float  # for this one,
    rate_radps: float  # and its wheels now turn for this.


class SpeedLoop(Record):
    """Speeds and accelerations are along the engaged gear."""

    wanted_mps: float
    reference_mps: float
    holding: bool
    is_released: bool
    integral_mps2: float
    push_mps2: float  # The drive or brake force over the mass
    share: float  # Of the way to its demand that the lagging force goes in a substep
    ripple_rad: float
    grade_mps2: float  # What it has learnt that the grade takes, forwards


class Gearbox(Record):
    gear: int
    shifting_to: int
    shift_left_s: float
    reject: int


class Gnss(Record):
    drift_m: float
    latency_steps: int
    dropout_steps: int
    east_m: float  # The present drift
    north_m: float
    x_m: Annotated[Floats, fixed(LATENCY_SLOTS)]  # Rings of recent true poses
    y_m: Annotated[Floats, fixed(LATENCY_SLOTS)]
    yaw_rad: Annotated[Floats, fixed(LATENCY_SLOTS)]
    antenna_x_m: Annotated[Floats, fixed(LATENCY_SLOTS)]
    antenna_y_m: Annotated[Floats, fixed(LATENCY_SLOTS)]
    last_yaw_rad: float


class Body(Record):
    """At the end of the last step. It stands on the ground, and leans out of a turn and back as it speeds up."""

    roll_rad: float
    pitch_rad: float
    roll_radps: float
    pitch_radps: float
    speed_mps: float
    accel_mps2: float


class Plant(Record):
    seed: int
    step: int
    steering_offset_deg: float
    wheel_speed_scale: float
    truth: Truth
    steering: Steering
    speed_loop: SpeedLoop
    gearbox: Gearbox
    gnss: Gnss
    wheel_speed_mps: float  # Unsigned
    yaw_rate_radps: float  # About the body's own axis
    body: Body
    ground_pitch_rad: float  # At the last substep
    slide_mps: float  # To the left, down a slope on which the tyres do not hold
    free_direction: int  # In which it rolls against its gear; else 0
    marked_patches: int
    machine: int  # Its number in a shared world, from 1; else 0
    cart_yaw_rad: float  # If it tows one
    breaks_at_step: int  # From which it stands for good; 0 for never
