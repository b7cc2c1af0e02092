"""The harvest task."""

from typing import TYPE_CHECKING, Any, ClassVar

from acres_ros.runtime.task import Task
from acres_ros.runtime.topics import Wiring
from acres_ros.tasks.harvest.arguments import COMBINE, HarvestArguments
from acres_ros.tasks.harvest.carts.signals import CART_WIRING
from acres_ros.tasks.harvest.carts.tractor import tractor_settings
from acres_ros.tasks.harvest.settings import HarvestSettings, harvest_settings_with, stored_harvest_settings
from acres_ros.tasks.harvest.signals import HARVEST_STATE, HARVEST_TRUTH, WEATHER, WIRING, HarvestState, HarvestTruth
from acres_ros.vehicle.signals import Weather

if TYPE_CHECKING:
    from acres_ros.runtime.mission import Mission


class Harvest(Task):
    summary = "Harvest fields with the combine."
    arguments = HarvestArguments
    wiring = WIRING
    exported: ClassVar = {
        HARVEST_TRUTH: tuple(HarvestTruth.__annotations__),
        WEATHER: tuple(Weather.__annotations__),
        HARVEST_STATE: tuple(HarvestState.__annotations__),
    }

    def mission_type(self) -> "type[Mission]":
        from acres_ros.tasks.harvest.mission import HarvestMission

        return HarvestMission

    def settings_with(self, changes: dict[str, Any], vehicle: str) -> HarvestSettings:
        return harvest_settings_with(changes, vehicle)

    def wiring_of(self, machine: str) -> Wiring:
        return self.wiring if machine in ("", COMBINE) else CART_WIRING

    def settings_of(self, machine: str, settings: Any) -> HarvestSettings:
        return settings if machine in ("", COMBINE) else tractor_settings(settings)

    def stored_settings(self, stored: dict[str, Any]) -> HarvestSettings:
        return stored_harvest_settings(stored)

    def share_done(self, state: Any, route_m: float) -> float:
        return float(state.coverage)
