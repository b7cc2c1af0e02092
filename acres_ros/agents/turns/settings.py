"""The settings in config/turns.yaml."""

from functools import cache

from acres_ros.agents.turns.body import Budget
from acres_ros.core.settings import Count, Positive, Section, Share, checked, read_shipped

Range = tuple[Positive, Positive]


class HarnessSettings(Section):
    par_share: Share
    reply_chars: Count
    most_turns: Count
    hold_shares: list[Positive]
    turn_shares: list[Positive]


class Fan(Section):
    spacing_deg: Count
    reach_deg: Count
    range_m: Positive
    half_width_m: Positive


class RangerReward(Section):
    progress: float
    arrival: float
    failure: float
    step: float
    crop_per_m2: float
    edge_band_per_m2: float


class Scripted(Section):
    speed_mps: Positive
    positions: Count
    each_m: Count
    look_m: Count
    steer_per_m: Positive
    steer_cost_m: Positive
    blocked_cost_m: Positive


class RangerSettings(Section):
    budget: Budget
    max_steps: Count
    reach_m: Positive
    course_m: Range
    askew_rad: Range
    straight_rad: Positive
    corner_rad: Range
    corner_crop_m: Positive
    clear_m: Positive
    bale_at_m: Range
    bale_aside_m: Positive
    bale_straight_m: Positive
    draws: Count
    fan: Fan
    reward: RangerReward
    scripted: Scripted


class TurnSettings(Section):
    harness: HarnessSettings
    ranger: RangerSettings


@cache
def turn_settings() -> TurnSettings:
    return checked(TurnSettings, read_shipped("turns"), "config value")
