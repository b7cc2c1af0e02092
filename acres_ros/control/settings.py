"""The settings of the drivers, the gear manager and the shield."""

from typing import Protocol

from pydantic import Field

from acres_ros.core.settings import NonNegative, Positive, Section, Share
from acres_ros.estimation.settings import EstimatorSettings, PerceptionSettings
from acres_ros.vehicle.body import Vehicle
from acres_ros.vehicle.signals import Lidar


class DriverSettings(Section):
    lookahead_min_m: Positive = Field(description="The distance to the pure pursuit target, at rest")
    lookahead_max_m: Positive = Field(description="The longest distance to that target")
    lookahead_s: NonNegative = Field(description="The distance to the target grows by this time at the present speed")
    reverse_lookahead_m: Positive = Field(description="The distance to the target when reversing")
    nearest_target_m: Positive = Field(description="A nearer target steers as if it were this far away")
    cruise_mps: Positive = Field(description="The top speed forwards")
    reverse_mps: Positive = Field(description="The top speed backwards")
    lateral_accel_mps2: Positive = Field(description="The most sideways acceleration in a bend")
    curvature_rate_per_ms: Positive = Field(description="The fastest change of curvature, in 1/m each second")
    creep_mps: Positive = Field(description="The vehicle never goes slower than this for the steering's sake")
    braking_mps2: Positive = Field(description="The deceleration before a bend or a stop")
    preview_s: NonNegative = Field(description="The speed is taken from the path this far ahead")
    projection_m: Positive = Field(description="How far along the path the vehicle's place is searched for")
    stopped_mps: Positive = Field(description="Below this speed the vehicle counts as stopped")
    stop_reach_m: Positive = Field(description="A stop counts as reached within this distance")
    steering_rate_dps: NonNegative = Field(description="The steering wheel's rate limit; 0 selects the kit's own")
    steering_accel_dps2: NonNegative = Field(description="Its acceleration limit; 0 selects the kit's own")
    spin_from_rad: Positive = Field(description="A skid-steered vehicle that stands this far off turns on the spot")
    spun_rad: Positive = Field(description="The turn on the spot ends this near the path's heading")
    spin_gain_per_s: Positive = Field(description="Its yaw rate, for each radian that is left")
    refill_s: NonNegative = Field(description="The wait at home between two trips, for a new battery or a full tank")


class GearSettings(Section):
    standstill_mps: Positive = Field(description="Gears are shifted only below this speed")
    driver_has_estimator: bool = Field(description="Whether a user's driver may go on while the pose is lost")


class ShiftSettings(Section):
    rejected_s: Positive
    within_s: Positive


class RealTimeSettings(Section):
    command_period_s: Positive
    command_timeout_s: Positive
    request_timeout_s: Positive
    request_lag_s: Positive
    sense_timeout_s: Positive
    stop_decel_mps2: Positive
    stop_within_s: Positive
    enable_at_start: bool


class ShieldSettings(Section):
    reaction_s: Positive
    braking_mps2: Positive
    slope_grip: Positive
    rest_m: Positive
    stop_decel_mps2: Positive
    gain_mps: Positive
    max_speed_mps: Positive
    max_lateral_accel_mps2: Positive
    mapped_margin_m: Positive
    thing_margin_m: Positive
    route_margin_m: Positive
    backing_margin_m: Positive
    person_margin_m: Positive
    person_came_m: Positive
    person_beside_m: Positive
    mover_margin_m: Positive
    person_speed_mps: Positive
    mover_speed_mps: Positive
    gentle_braking_mps2: Positive
    standoff_m: Positive
    resume_m: Positive
    wary_reach_m: Positive
    wary_speed_mps: Positive
    unseen_speed_mps: Positive
    creep_mps: Positive
    standstill_mps: Positive
    corridor_m: Positive
    projection_m: Positive
    spin_ahead_rad: Positive
    release_s: Positive


class TrackingSettings(Section):
    settle_m: Positive = Field(description="The length over which a cross-track error decays")
    settle_s: Positive = Field(description="The time over which it decays, if that is the longer way")
    delay_s: NonNegative = Field(description="The steering's delay, by which the path's curvature is previewed")
    aligned_curvature: Positive = Field(description="The vehicle sets off once the steering is this near, in 1/m")
    lagging_curvature: Positive = Field(description="It slows down while the steering is further behind, in 1/m")
    short_m: Positive = Field(description="A vehicle that is held this near a stop takes the stop as reached")
    short_s: Positive = Field(description="How long it must be held there first")


class PreciseSettings(TrackingSettings):
    cruise_mps: Positive = Field(description="Replaces driver.cruise_mps")
    braking_mps2: Positive = Field(description="Replaces driver.braking_mps2")
    curvature_rate_per_ms: Positive = Field(description="Replaces driver.curvature_rate_per_ms")
    stop_reach_m: Positive = Field(description="Replaces driver.stop_reach_m")
    settle_per_error: NonNegative = Field(description="settle_m is lengthened by this many times the error")
    accel_mps2: Positive = Field(description="The acceleration limit that is sent to the speed loop")
    overspeed_gain: NonNegative = Field(description="The request is lowered by this many times any excess of speed")
    approach_mps: Positive = Field(description="The least speed before braking for a stop")
    stop_decel_mps2: Positive = Field(description="The deceleration at a stop")
    stop_delay_s: NonNegative = Field(description="The time before the brakes act")
    settle_delays: NonNegative = Field(description="settle_s is at least this many times the steering's delay")
    scale_share: Share = Field(description="How far each step moves the ratio of true to measured speed")
    least_scale: Positive = Field(description="The lowest ratio of true to measured speed that is made up for")


class ControlSettings(Protocol):
    """The part of a mission's settings that its controllers may read."""

    @property
    def vehicle(self) -> Vehicle: ...
    @property
    def lidar(self) -> Lidar: ...
    @property
    def wheel_deg_per_rad(self) -> float: ...
    @property
    def driver(self) -> DriverSettings: ...
    @property
    def precise(self) -> PreciseSettings: ...
    @property
    def estimator(self) -> EstimatorSettings: ...
    @property
    def perception(self) -> PerceptionSettings: ...
    @property
    def shield(self) -> ShieldSettings: ...


class TrafficSettings(Section):
    gap_m: Positive
    wake_s: Positive
    ahead_m: Positive
    renew_m: Positive
    braking_mps2: Positive
    standing_mps: Positive
    there_m: Positive
