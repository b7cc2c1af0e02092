"""The settings with which a cart's tractor is simulated and driven."""

from acres_ros.runtime.settings import settings_with
from acres_ros.tasks.harvest.settings import HarvestSettings
from acres_ros.vehicle.body import Vehicle

TRACTOR = "tractor"
_ITS_OWN = (
    *("vehicle", "chassis", "drive_by_wire", "sensors", "estimator"),
    *("driver", "precise", "shield", "routing", "planning"),
)


def tractor_settings(settings: HarvestSettings) -> HarvestSettings:
    """The harvest's, with the tractor in the combine's place."""
    own = settings_with(settings.harvest.carts.tractor, TRACTOR)
    return settings.model_copy(update={name: getattr(own, name) for name in _ITS_OWN})


def towed_vehicle(tractor: HarvestSettings) -> Vehicle:
    """The cart, as a vehicle with no wheelbase."""
    trailer = tractor.harvest.carts.trailer
    return tractor.vehicle.with_those_of(trailer).model_copy(
        update={"wheelbase_m": 0.0, "front_m": trailer.length_m / 2}
    )
