"""The arguments of a scouting mission."""

from typing import Self

from pydantic import Field
from pydantic.fields import FieldInfo

from acres_ros.runtime.arguments import Arguments, TeamArguments

SCOUTING = "scouting"


class ScoutingArguments(TeamArguments):
    task: str = Field(SCOUTING, description=Arguments.model_fields["task"].description)
    planner: str = Field(
        "optimal",
        description="optimal, rehearsed, nearest_first, as_listed, exact, brute_force, or_tools or module:Class",
    )
    t_ref_s: float = Field(0.0, ge=0, description="The reference time, which sets the time limit; 0 if there is none")
    recovery_mode: str = Field("", description="classical, menu, a plugin's, or none for the shield alone")
    fleet: int = Field(1, ge=1, le=20, description="So many vehicles share the fields: scout_1, scout_2 and so on")
    points: str = Field("", description="A file of places to halt at, in place of laps: CSV, GPX or any farm format")
    pattern: str = Field("", description="w, grid or transects: lays such places out in the fields")
    wait_for_release: bool = Field(False, description="Never leave a point before its name comes on mission/release")
    model: str = Field("", description="The language model's name")
    model_url: str = Field("", description="Its OpenAI-compatible address. A key comes from OPENAI_API_KEY.")

    @classmethod
    def offered_in_batch(cls) -> dict[str, FieldInfo]:
        return {name: field for name, field in super().offered_in_batch().items() if name != "wait_for_release"}

    @property
    def visits_points(self) -> bool:
        return bool(self.points or self.pattern)

    def machine_names(self) -> list[str]:
        return [f"scout_{number}" for number in range(1, self.fleet + 1) if self.fleet > 1]

    @property
    def is_shielded(self) -> bool:
        """Each of these implies a recovery mode."""
        return super().is_shielded or bool(self.recovery_mode or self.model or self.model_url)

    @property
    def is_supervised(self) -> bool:
        return self.is_shielded or self.visits_points

    @property
    def recovers(self) -> bool:
        return self.is_shielded and self.fleet == 1

    def in_result(self) -> dict[str, object]:
        named = super().in_result()
        if self.is_shielded:
            named["recovery_mode"] = self.recovery_mode
        if self.fleet > 1:
            named["fleet"] = self.fleet
        if self.visits_points:
            named |= {"pattern": self.pattern} if self.pattern else {"points_file": self.points}
        if self.model:
            named["language_model"] = self.model
        return named

    def of_equipment(self) -> dict[str, object]:
        return {"wait_for_release": True} if self.wait_for_release else {}

    def for_another_mission(self) -> Self:
        return super().for_another_mission().model_copy(update={"t_ref_s": 0.0})
