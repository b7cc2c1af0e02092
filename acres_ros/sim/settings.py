"""The simulator's settings. Nothing that steers may read them."""

from typing import Self

from pydantic import Field, model_validator

from acres_ros.core.settings import NonNegative, Positive, Section
from acres_ros.farm.settings import Soil
from acres_ros.vehicle.body import Chassis
from acres_ros.vehicle.signals import Lidar

MAX_DEAD_TIME_S, MAX_LATENCY_S = 0.6, 0.5


class DriveByWire(Section):
    full_lock_deg: Positive
    steering_rate_dps: Positive
    steering_accel_dps2: Positive
    steering_dead_time_s: float = Field(ge=0, le=MAX_DEAD_TIME_S)
    steering_lag_s: NonNegative
    accel_mps2: Positive
    decel_mps2: Positive
    speed_gain_per_s: Positive
    speed_integral_gain_per_s2: NonNegative
    drive_lag_s: NonNegative
    grade_lag_s: NonNegative
    ripple_mps2: NonNegative
    ripple_period_s: Positive
    ripple_full_mps: Positive
    ripple_gone_mps: Positive
    shift_s: NonNegative
    standstill_mps: Positive

    @model_validator(mode="after")
    def _ripple_fades(self) -> Self:
        if self.ripple_gone_mps <= self.ripple_full_mps:
            raise ValueError("ripple_gone_mps must be above ripple_full_mps")
        return self


class Sensors(Section):
    position_noise_m: NonNegative
    heading_noise_rad: NonNegative
    speed_noise_mps: NonNegative
    accel_noise_mps2: NonNegative
    drift_s: Positive
    dropout_every_s: float = Field(ge=1, le=86400)
    lidar_ahead_m: float
    lidar_height_m: Positive
    lidar_range_m: Positive
    lidar_noise_m: NonNegative
    obstacle_reach_m: Positive
    gives_pose: bool
    antenna_ahead_m: float
    antenna_left_m: float
    antenna_height_m: NonNegative
    fix_period_s: float = Field(gt=0, le=2)
    fix_delay_s: float = Field(ge=0, le=MAX_LATENCY_S)
    gyro_bias_radps: float = Field(ge=-0.1, le=0.1)
    gyro_noise_radps: NonNegative
    tilt_noise_rad: NonNegative

    def lidar(self) -> Lidar:
        return Lidar(self.lidar_ahead_m, 0.0, 0.0, self.lidar_range_m, self.lidar_height_m)


class Condition(Section):
    soil_water: NonNegative
    steering_offset_deg: float
    wheel_speed_scale: Positive
    gnss_drift_m: float = Field(0.0, ge=0, le=100)
    gnss_latency_s: float = Field(0.0, ge=0, le=MAX_LATENCY_S)
    gnss_dropout_s: float = Field(0.0, ge=0, le=86400)

    def with_sound_gnss(self) -> "Condition":
        return Condition(**{name: value for name, value in self if not name.startswith("gnss_")})

    def with_sound_vehicle(self) -> "Condition":
        return Condition(soil_water=self.soil_water, steering_offset_deg=0.0, wheel_speed_scale=1.0)


class Mismatch(Section):
    """The truth over what is configured."""

    mass: float = Field(1.0, ge=0.25, le=4)
    steering_lag: float = Field(1.0, ge=0.25, le=4)
    soil_strength: float = Field(1.0, ge=0.25, le=4)

    def chassis(self, chassis: Chassis) -> Chassis:
        return chassis.model_copy(update={"mass_kg": chassis.mass_kg * self.mass})

    def kit(self, kit: DriveByWire) -> DriveByWire:
        dead_s = min(kit.steering_dead_time_s * self.steering_lag, MAX_DEAD_TIME_S)
        lag_s = kit.steering_lag_s * self.steering_lag
        return kit.model_copy(update={"steering_dead_time_s": dead_s, "steering_lag_s": lag_s})

    def soil(self, soil: Soil) -> Soil:
        return soil.model_copy(update={"cone_index_kpa": [kpa * self.soil_strength for kpa in soil.cone_index_kpa]})


class ActorSettings(Section):
    accel_mps2: Positive
    stopped_mps: Positive
    halt_m: Positive
    resume_m: Positive
    side_m: NonNegative


class KindSettings(Section):
    length_m: Positive
    width_m: Positive
    height_m: Positive
    speed_mps: NonNegative


class GeneratorSettings(Section):
    least_things: int = Field(ge=1, le=20)
    gives_way_s: NonNegative
    most_things: int = Field(ge=1, le=20)
    weights: dict[str, NonNegative]
    from_home_m: Positive
    apart_m: Positive
    aside_m: NonNegative
    askew_rad: NonNegative
    scale: tuple[Positive, Positive]
    start_within_m: tuple[Positive, Positive]
    beside_m: Positive
    stays_s: tuple[NonNegative, NonNegative]


class ScenarioSettings(Section):
    actors: ActorSettings
    kinds: dict[str, KindSettings]
    generator: GeneratorSettings
