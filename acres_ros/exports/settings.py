"""The settings in config/exports.yaml, and the options of one export."""

from functools import cache
from typing import Literal

from pydantic import Field

from acres_ros.core.settings import Count, Positive, Section, checked, read_shipped


class ArduPilotSettings(Section):
    max_items: Count
    speed_steps: Count
    speed_run_m: Positive
    halt_s: Count


class Nav2Settings(Section):
    max_gap_m: Positive


class AgOpenGpsSettings(Section):
    spacing_m: Positive


class ExportSettings(Section):
    tolerance_m: Positive
    parallel_m: Positive
    ardupilot: ArduPilotSettings
    nav2: Nav2Settings
    agopengps: AgOpenGpsSettings


@cache
def export_settings() -> ExportSettings:
    return checked(ExportSettings, read_shipped("exports"), "config value")


class Options(Section):
    """Each is a flag of `acres export`."""

    tolerance_m: float = Field(default_factory=lambda: export_settings().tolerance_m, ge=0.001, le=1.0)
    machine: str | None = None
    part: Count | None = None
    max_items: int = Field(default_factory=lambda: export_settings().ardupilot.max_items, ge=10, le=65535)
    isoxml_version: Literal[3, 4] = 4
