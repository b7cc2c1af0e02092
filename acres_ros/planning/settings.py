"""The settings of planners and cost tables."""

from pydantic import Field

from acres_ros.core.settings import Count, NonNegative, Positive, Section


class PlanningSettings(Section):
    max_exact_fields: int = Field(ge=1, le=20)
    max_brute_force_fields: int = Field(ge=1, le=10)
    max_replans: int = Field(ge=0)
    stop_allowance_s: NonNegative
    search_solutions: Count
    search_seed: int = Field(ge=0)
    polish_rounds: int = Field(ge=0)
    polish_fields: Count
    polish_slack: NonNegative
    bound_rounds: Count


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
