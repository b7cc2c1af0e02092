"""The settings in config/compare.yaml."""

from functools import cache

from acres_ros.core.settings import Positive, Section, Share, checked, read_shipped


class WaySettings(Section):
    least_step_m: Positive
    jump_mps: Positive
    outside_m: Positive
    standing_mps: Positive


class CompareSettings(Section):
    way: WaySettings
    near_m: Positive
    same_ground_share: Share
    most_covered_gap: Share
    same_width_share: Share
    same_point_m: Positive
    most_apart_km: Positive
    power_w: Positive


@cache
def compare_settings() -> CompareSettings:
    return checked(CompareSettings, read_shipped("compare"), "config value")
