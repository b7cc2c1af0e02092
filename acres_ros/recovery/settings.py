"""The recovery harness's settings."""

from typing import Annotated

from pydantic import Field

from acres_ros.core.settings import NonNegative, Positive, Section

Lengths = Annotated[list[NonNegative], Field(min_length=1, max_length=50)]
Offsets = Annotated[list[float], Field(min_length=1, max_length=50)]


class RecoverySettings(Section):
    held_s: Positive
    waits_s: Lengths
    pass_speed_mps: Positive
    pass_margin_m: Positive
    pass_turn_radii: Positive
    pass_offsets_m: Lengths
    pass_leads_m: Offsets
    pass_tails_m: Offsets
    pass_rejoins_m: Lengths
    pass_detour: Positive
    hidden_depth_m: Positive
    pass_reverses_m: Lengths
    escape_reverses_m: Lengths
    attach_m: Positive
    close_margin_m: Positive
    close_entries_m: Positive
    turn_gap_m: Positive
    same_place_m: Positive
    same_place_driven_m: Positive
    recent_motion_s: Positive
    reopen_s: Positive
    risk_room_m: Positive
    view_m: Positive
    time_limit_t_refs: Positive
    time_limit_extra_s: Positive
    stall_s: Positive
    stall_m: Positive
