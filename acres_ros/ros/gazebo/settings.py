"""The adapter's settings. `config/gazebo.yaml` gives each value, its unit and its reason."""

from typing import Literal

from pydantic import Field

from acres_ros.core.settings import Count, NonNegative, Positive, Section, Share, checked, read_shipped
from acres_ros.runtime.settings import Settings
from acres_ros.vehicle.body import STEP_S

SAMPLES = 5  # Of Gazebo's state, in each control step
SAMPLE_S = STEP_S / SAMPLES


class Physics(Section):
    steps_per_sample: Literal[4, 5, 8, 10, 20]  # Gazebo's clock counts whole nanoseconds.
    settle_s: float = Field(ge=STEP_S)
    friction: Positive
    ground_margin_m: NonNegative
    wall_height_m: Positive
    facet_m: Positive
    most_facets: Count

    @property
    def step_s(self) -> float:
        return SAMPLE_S / self.steps_per_sample

    @property
    def steps(self) -> int:
        """In each control step."""
        return SAMPLES * self.steps_per_sample


class Body(Section):
    """Within these bounds a spring and its damper are not too stiff for the wheel that they hold."""

    centre_height_share: Share
    wheel_mass_share: float = Field(ge=0.03, le=0.1)
    carrier_mass_share: float = Field(gt=0, le=0.05)
    spring_hz: float = Field(gt=0, le=3)
    damping_ratio: float = Field(gt=0, le=0.6)


class Tyres(Section):
    rolling_slip: NonNegative
    front_slip_rad: NonNegative
    rear_slip_rad: NonNegative
    skid_along_mps: Positive
    skid_across_mps: Positive
    spin_softness: float = Field(ge=1)


class Drive(Section):
    push_g: Positive
    coasting_g: Positive
    steering_gain_per_s: float = Field(gt=0, le=50)
    steering_lever_share: Positive
    skid_yaw_accel_radps2: Positive


class SensorFigures(Section):
    yaw_noise_rad: NonNegative
    least_speed_mps: Positive


class Waits(Section):
    start_s: Positive
    step_s: Positive
    commands_s: Positive


class GazeboSettings(Section):
    physics: Physics
    body: Body
    tyres: Tyres
    drive: Drive
    sensors: SensorFigures
    waits: Waits


def read_gazebo_settings() -> GazeboSettings:
    return checked(GazeboSettings, read_shipped("gazebo"), "Gazebo value")


def patient_for_gazebo(settings: Settings) -> Settings:
    """The bridge must wait for it to start, and a reset may start it again."""
    bridge, start_s = settings.graph.bridge, read_gazebo_settings().waits.start_s
    bridge = bridge.model_copy(
        update={"connect_s": bridge.connect_s + start_s, "silence_s": bridge.silence_s + start_s}
    )
    return settings.model_copy(update={"graph": settings.graph.model_copy(update={"bridge": bridge})})
