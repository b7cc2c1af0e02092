"""The arguments of a harvest, and its levels."""

from typing import NamedTuple, Self

from pydantic import Field

from acres_ros.runtime.arguments import Arguments, TeamArguments


class Level(NamedTuple):
    has_tank: bool = True
    rains: bool = False
    is_busy: bool = False  # Traffic, workers, and low sun or fog
    is_held_out: bool = False


LEVELS = {
    "L0": Level(has_tank=False),
    "L1": Level(),
    "L2": Level(rains=True),
    "L3": Level(rains=True, is_busy=True),
    "held_out": Level(rains=True, is_held_out=True),
}


HARVEST, COMBINE = "harvest", "combine"
PLANNERS = OPTIMAL, BASELINE = "optimal", "baseline"
_CARTS_REFERENCE = "acres_ros.control.drivers.reference:ReferenceDriver"
ROWS = AUTO, CONTOUR = "auto", "contour"


class HarvestArguments(TeamArguments):
    task: str = Field(HARVEST, description=Arguments.model_fields["task"].description)
    fields: str = Field("", description="Field names, comma-separated; by default the level's, or those nearest home")
    vehicle: str = Field(COMBINE, min_length=1, description="combine, or the file of a vehicle with a header")
    planner: str = Field(OPTIMAL, description="optimal, or baseline for the naive harvest")
    driver: str = Field("reference", description="reference, module:Class, an entry point's name or policy.onnx")
    seed: int = Field(0, ge=0, lt=2**63, description="Seed of the weather, the yield, the traffic and the sensor noise")
    scenario: str = Field("", description="A file of bales, workers and other unmapped things")
    level: str = Field("L1", description="L0, L1, L2, L3 or held_out")
    rows: str = Field(AUTO, description="auto for the farmer's line or else the cheapest, or contour")
    recovery_mode: str = Field("", description="classical, a plugin's, or none to give up at a thing that stays")
    carts: int = Field(0, ge=0, le=4, description="So many tractors with grain carts: cart_1, cart_2 and so on")

    def machine_names(self) -> list[str]:
        return [COMBINE, *(f"cart_{number}" for number in range(1, self.carts + 1))] if self.carts else []

    def breakable_names(self) -> list[str]:
        return []

    def usual_driver(self, name: str) -> str:
        return self.driver if name == COMBINE else "precise"

    def of_machine(self, name: str) -> Self:
        """In a harvest the name `reference` stands for the combine's driver, so a cart's is spelt out."""
        own = super().of_machine(name)
        return (
            own.model_copy(update={"driver": _CARTS_REFERENCE})
            if name != COMBINE and own.driver == "reference"
            else own
        )

    @property
    def is_shielded(self) -> bool:
        return super().is_shielded or bool(self.recovery_mode) or LEVELS.get(self.level, Level()).is_busy

    @property
    def is_supervised(self) -> bool:
        return True

    def in_result(self) -> dict[str, object]:
        shielded = {"scenario": self.scenario, "recovery_mode": self.recovery_mode} if self.is_shielded else {}
        carts = {"carts": self.carts} if self.carts else {}
        return {**shielded, **carts, **({"rows": self.rows} if self.rows != AUTO else {})}
