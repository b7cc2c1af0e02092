"""All settings that the tasks share. A task may add sections of its own in a subclass."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field

from acres_ros.control.settings import (
    DriverSettings,
    GearSettings,
    PreciseSettings,
    RealTimeSettings,
    ShieldSettings,
    ShiftSettings,
    TrafficSettings,
)
from acres_ros.core.cache import Recent
from acres_ros.core.files import digest
from acres_ros.core.plugins import registered
from acres_ros.core.settings import (
    Count,
    Model,
    NonNegative,
    Positive,
    Section,
    Share,
    checked,
    overlay,
    read_shipped,
    read_yaml,
)
from acres_ros.estimation.settings import EstimatorSettings, PerceptionSettings
from acres_ros.farm.settings import Coverage, FarmSettings, Soil
from acres_ros.llm.settings import ModelSettings
from acres_ros.recovery.settings import RecoverySettings
from acres_ros.routing.settings import FleetSettings, PlanningSettings, RoutingSettings
from acres_ros.sim.settings import Condition, DriveByWire, Mismatch, ScenarioSettings, Sensors
from acres_ros.vehicle.body import STEP_S, Chassis, Vehicle, wheel_deg_per_road_rad
from acres_ros.vehicle.files import RANGER, as_settings, shipped, vehicle_values
from acres_ros.vehicle.signals import Lidar

_HASHES = Recent(8)


class RehearsalSettings(Section):
    crop_j_per_m2: NonNegative
    u_turn_cost_m: NonNegative
    turn_cost_m_per_rad: NonNegative
    nose_crop_weight: NonNegative
    rounds: int = Field(ge=1, le=1000)
    reordered_fields: int = Field(ge=1, le=16)
    finalists: int = Field(ge=1, le=100)
    least_room_m: NonNegative
    on_loop_m: NonNegative


class TableSettings(Section):
    flying_start_m: Positive
    slip_over_s: float = Field(ge=0.1)
    max_slip: Positive
    max_rut_m: Positive
    assumed_weight: float = Field(ge=1)
    assumed_entry_m: NonNegative


class TaskSettings(Section):
    corridor_m: Positive
    projection_m: Positive
    entry_reach_m: Positive
    cusp_reach_m: Positive
    moving_mps: Positive
    home_reach_m: Positive
    home_heading_rad: Positive
    home_heading_reversed_ok: bool
    home_speed_mps: Positive
    stuck_m: Positive
    stuck_rad: Positive
    stuck_s: Positive
    deep_in_crop_m: Positive
    lost_m: Positive
    end_when_lost: bool
    time_limit_factor: Positive
    t_ref_factor: Positive


class RewardSettings(Section):
    energy_ref_j: Positive
    ground_loss_weight: NonNegative
    progress_per_m: float
    step: float
    energy: float
    crop: float
    edge_band: float
    pass_speed_mps: Positive
    presence: float
    presence_shrink_m: NonNegative
    entry: float
    field: float
    home: float
    failure: float


MODEL = "acres-model-1"  # Changes when the same farm and settings give other reference runs


class EvaluationSettings(Section):
    seed: int = Field(ge=0)
    conditions: list[str] = Field(min_length=1)
    test_fields: Count
    validation_fields: int = Field(ge=0)
    most_held_out: Share
    lane_share_bounds: tuple[Share, Share]
    reserved_fields: int = Field(ge=0)
    mission_sizes: list[Count] = Field(min_length=1)
    missions_per_size: int = Field(ge=1, le=10_000)
    bootstrap_samples: int = Field(ge=100, le=100_000)
    regret_subsets: Count
    regret_most_fields: int = Field(ge=2, le=9)
    regret_tolerance: Positive
    reward_tolerance: Positive
    crosscheck_fields: Count
    recovery_missions: int = Field(ge=1, le=100_000)
    recovery_sizes: list[Count] = Field(min_length=1)


class ResumeSettings(Section):
    near_m: Positive
    near_rad: Positive
    strayed_m: Positive
    unlogged_m: Positive
    behind_m: float = Field(ge=0.5)
    least_limit_s: NonNegative


class PatternSettings(Section):
    edge_m: NonNegative
    w_lines: int = Field(ge=2, le=100)
    least_step_m: Positive
    grid_spacing_m: float = Field(ge=1)
    transects: int = Field(ge=1, le=100)
    transect_points: int = Field(ge=1, le=500)


class WaySettings(Section):
    follow_rows: bool
    headings: int = Field(ge=4, le=16)
    neighbours: int = Field(ge=1, le=50)
    run_in_lookaheads: Positive
    straight_rad: NonNegative
    approach_mps: Positive
    back_out_m: NonNegative
    loop_spacing_m: float = Field(ge=2)
    loop_slack_m: Positive
    headland_m: NonNegative
    row_rad: Positive
    drift_rad: Positive
    toll_m: Positive
    toll_rounds: int = Field(ge=0)
    full_search_points: Count
    band_weight: NonNegative
    crop_weight: NonNegative
    row_weight: NonNegative
    off_row_weight: NonNegative
    other_crop_weight: float = Field(ge=1)


class SamplingSettings(Section):
    most_points: Count
    dwell_s: NonNegative
    longest_dwell_s: Positive
    reach_m: Positive
    same_place_m: Positive
    settle_s: NonNegative
    release_within_s: Positive
    patterns: PatternSettings
    ways: WaySettings


class BridgeSettings(Section):
    connect_s: Positive
    silence_s: Positive
    settle_s: Positive
    armed_s: Positive
    stamp_tolerance_s: float = Field(gt=0, lt=STEP_S / 2)
    late_s: Positive
    scan_age_s: Positive
    longest_gap_s: Positive
    other_clock_s: Positive
    still_m: Positive
    opposed_rad: Positive
    tilt_s: Positive
    upright_rad: Positive
    start_reach_m: Positive
    start_heading_rad: Positive
    check_speed_mps: Positive
    check_turn_share: Share
    check_tolerance: Share


class GraphSettings(Section):
    repeat_s: Positive
    lead_steps: int = Field(ge=2, le=100)
    shutdown_s: Positive
    feedback_s: Positive
    diagnostics_s: Positive
    patience_s: Positive
    remind_s: Positive
    foxglove_port: int = Field(ge=1024, le=65535)
    shifts: ShiftSettings
    real_time: RealTimeSettings
    bridge: BridgeSettings


_SIZES = ("length_m", "width_m", "min_turn_radius_m")


class Settings(Section):
    vehicle: Vehicle
    chassis: Chassis
    drive_by_wire: DriveByWire
    soil: Soil
    sensors: Sensors
    conditions: dict[str, Condition]
    mismatch: Mismatch
    farm: FarmSettings
    routing: RoutingSettings
    planning: PlanningSettings
    rehearsal: RehearsalSettings
    tables: TableSettings
    driver: DriverSettings
    precise: PreciseSettings
    estimator: EstimatorSettings
    gears: GearSettings
    perception: PerceptionSettings
    shield: ShieldSettings
    recovery: RecoverySettings
    model: ModelSettings
    scenarios: ScenarioSettings
    coverage: Coverage
    task: TaskSettings
    reward: RewardSettings
    resume: ResumeSettings
    traffic: TrafficSettings
    fleet: FleetSettings
    sampling: SamplingSettings
    evaluation: EvaluationSettings
    graph: GraphSettings

    def of_missions(self) -> dict[str, Any]:
        """The settings that can change a mission's result."""
        return self.model_dump(mode="json", exclude={"graph", "evaluation"})

    def for_the_farm(self) -> "Settings":
        """Those with which its farm is built. Vehicles that are no larger than the Ranger all share its farm."""
        if self.vehicle.name == RANGER:
            return self
        ranger = settings_with(self.model_dump(mode="json", include={"farm", "coverage"}))
        is_larger = any(getattr(self.vehicle, size) > getattr(ranger.vehicle, size) for size in _SIZES)
        return self if is_larger or self.farm.turn_radius_m < ranger.vehicle.min_turn_radius_m else ranger

    def hash(self) -> str:
        # The entry holds these settings, so that no others can get their id.
        return _HASHES.get(id(self), lambda: (self, digest(json.dumps(self.of_missions()))))[1]

    @property
    def wheel_deg_per_rad(self) -> float:
        return wheel_deg_per_road_rad(self.vehicle.packed(), self.drive_by_wire.full_lock_deg)

    @property
    def lidar(self) -> Lidar:
        return self.sensors.lidar()

    def of_tours(self) -> tuple[Vehicle, RoutingSettings, PlanningSettings, bool]:
        """What a `TourPlanner` takes after its farm and its prices."""
        return self.vehicle, self.routing, self.planning, self.task.home_heading_reversed_ok

    def nominal(self) -> "Settings":
        """What a planner may know: the soil's water, and no fault of the vehicle or its sensors."""
        conditions = {name: condition.with_sound_vehicle() for name, condition in self.conditions.items()}
        return self.model_copy(update={"conditions": conditions, "mismatch": Mismatch()})


@cache
def defaults() -> dict[str, Any]:
    files = (read_shipped(name) for name in ("defaults", "recovery", "traffic", "sampling"))
    return {name: section for sections in files for name, section in sections.items()}


def _with_vehicle(usual: dict[str, Any], vehicle: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    """A vehicle file may have a section for a task that is not this one."""
    own, others = as_settings(vehicle, vehicle_values(vehicle, changes))
    whole = usual | {name: usual.get(name, {}) | section for name, section in own.items()}
    others = {name: each for name, each in others.items() if name in whole or name not in registered("acres_ros.tasks")}
    return overlay(whole, others, what="vehicle file")


def layered(kind: type[Model], usual: dict[str, Any], vehicle: str, changes: Mapping[str, Any]) -> Model:
    """The defaults, then the vehicle's values, then a config file's changes."""
    if vehicle not in shipped():
        checked(kind, _with_vehicle(usual, vehicle, {}), f"vehicle file {vehicle}:")
    return checked(kind, overlay(_with_vehicle(usual, vehicle, changes), changes), "config value")


def settings_with(changes: Mapping[str, Any], vehicle: str = RANGER) -> Settings:
    return layered(Settings, defaults(), vehicle, changes)


def load_settings(config: Path | None = None, vehicle: str = RANGER) -> Settings:
    """The defaults, with a user's file laid over them."""
    return settings_with(read_yaml(config) if config else {}, vehicle)
