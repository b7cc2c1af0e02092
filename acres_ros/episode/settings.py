"""All settings of a run, and their packed forms for compiled code."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field

from acres_ros.control.observations import Lens, palette_of
from acres_ros.control.perception import Eyes
from acres_ros.control.precise_driver import Helm, precise_profile
from acres_ros.control.profile import speed_profile
from acres_ros.control.settings import (
    DriverSettings,
    EstimatorSettings,
    GearSettings,
    PerceptionSettings,
    PreciseSettings,
    RealTimeSettings,
    ShieldSettings,
    ShiftSettings,
)
from acres_ros.control.shield import Guard
from acres_ros.core.files import CONFIG, digest
from acres_ros.core.records import Bytes, Floats, Rows
from acres_ros.core.settings import Count, Positive, Section, Share, checked, overlay, read_yaml
from acres_ros.farm.model import Farm
from acres_ros.farm.settings import Coverage, FarmSettings
from acres_ros.llm.settings import ModelSettings
from acres_ros.planning.scouting import ScoutingPlanner
from acres_ros.planning.settings import PlanningSettings, RehearsalSettings, TableSettings
from acres_ros.recovery.settings import RecoverySettings
from acres_ros.routing.lane_graph import Prices
from acres_ros.routing.route import Route
from acres_ros.routing.settings import RoutingSettings
from acres_ros.sim.drive_by_wire import wheel_deg_per_road_rad
from acres_ros.sim.dynamics import World
from acres_ros.sim.settings import Chassis, Condition, DriveByWire, Mismatch, ScenarioSettings, Sensors, Soil
from acres_ros.sim.soil import Surface, surfaces, zone_strengths
from acres_ros.tasks.settings import RewardSettings, TaskSettings
from acres_ros.tasks.state import Rules
from acres_ros.tasks.tracker import following_of
from acres_ros.vehicle.body import STEP_S, Vehicle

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


class BridgeSettings(Section):
    connect_s: Positive
    silence_s: Positive
    settle_s: Positive
    armed_s: Positive
    stamp_tolerance_s: float = Field(gt=0, lt=STEP_S / 2)
    start_reach_m: Positive
    start_heading_rad: Positive
    check_speed_mps: Positive
    check_curvature: Positive
    check_tolerance: Share


class GraphSettings(Section):
    repeat_s: Positive
    lead_steps: int = Field(ge=2, le=100)
    shutdown_s: Positive
    feedback_s: Positive
    diagnostics_s: Positive
    foxglove_port: int = Field(ge=1024, le=65535)
    shifts: ShiftSettings
    real_time: RealTimeSettings
    bridge: BridgeSettings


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
    evaluation: EvaluationSettings
    graph: GraphSettings

    def of_missions(self) -> dict[str, Any]:
        """The settings that can change a mission's result."""
        return self.model_dump(mode="json", exclude={"graph", "evaluation"})

    def for_the_farm(self) -> "Settings":
        """Those with which its farm is built."""
        return self

    def hash(self) -> str:
        return digest(json.dumps(self.of_missions()))

    @property
    def wheel_deg_per_rad(self) -> float:
        return wheel_deg_per_road_rad(self.drive_by_wire.packed(), self.vehicle.packed())

    def world(self, farm: Farm) -> World:
        return World(
            farm.ground,
            self.vehicle.packed(),
            self.mismatch.chassis(self.chassis).packed(),
            self.mismatch.kit(self.drive_by_wire).packed(),
            self.sensors.packed(),
            self.scenarios.actors.packed(),
            self.wheel_deg_per_rad,
        )

    def nominal(self) -> "Settings":
        """What a planner may know: the soil's water, and no fault of the vehicle or its sensors."""
        conditions = {name: condition.with_sound_vehicle() for name, condition in self.conditions.items()}
        return self.model_copy(update={"conditions": conditions, "mismatch": Mismatch()})

    def helm(self, farm: Farm) -> Helm:
        sections = self.driver.with_those_of(self.precise).packed(), self.precise.packed(), self.estimator.packed()
        return Helm(*sections, self.guard(farm).eyes, self.vehicle.packed(), self.wheel_deg_per_rad)

    def profile_mps(self, route: Route, is_precise: bool = False) -> Floats:
        if is_precise:
            return precise_profile(route, self.driver.with_those_of(self.precise))
        return speed_profile(route.path, route.limits_on_path(), self.driver)

    def guard(self, farm: Farm) -> Guard:
        vehicle = self.vehicle.packed()
        eyes = Eyes(farm.ground, self.perception.packed(), vehicle, self.sensors.lidar())
        return Guard(eyes, vehicle, self.shield.packed(), self.wheel_deg_per_rad)

    def lens(self, farm: Farm) -> Lens:
        vehicle, following = self.vehicle.packed(), following_of(self.task.packed())
        return Lens(farm.ground, vehicle, following, self.wheel_deg_per_rad, self.sensors.lidar_range_m)

    def palette(self, farm: Farm, condition: str) -> Bytes:
        water = self.conditions[condition].soil_water
        return palette_of(water, zone_strengths(farm.soils, water, self.soil))

    def rules(self, farm: Farm) -> Rules:
        vehicle, coverage = self.vehicle.packed(), self.coverage.packed()
        return Rules(farm.ground, farm.assumed, farm.home, vehicle, coverage, self.task.packed(), self.reward.packed())

    def planner(self, farm: Farm, prices: Prices) -> ScoutingPlanner:
        return ScoutingPlanner(
            farm, prices, self.vehicle, self.routing, self.planning, self.task.home_heading_reversed_ok
        )

    def surfaces(self, farm: Farm, condition: str) -> Rows[Surface]:
        chassis, soil = self.mismatch.chassis(self.chassis), self.mismatch.soil(self.soil)
        return surfaces(farm.soils, self.conditions[condition].soil_water, chassis, soil)


@cache
def defaults() -> dict[str, Any]:
    return read_yaml(CONFIG / "defaults.yaml") | read_yaml(CONFIG / "recovery.yaml")


def settings_with(changes: dict[str, Any]) -> Settings:
    return checked(Settings, overlay(defaults(), changes), "config value")


def load_settings(config: Path | None = None) -> Settings:
    """The defaults, with a user's file laid over them."""
    return settings_with(read_yaml(config) if config else {})
