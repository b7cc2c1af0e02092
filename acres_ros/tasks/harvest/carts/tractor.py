"""The settings with which a cart's tractor is simulated and driven."""

from acres_ros.runtime.settings import settings_with
from acres_ros.tasks.harvest.settings import HarvestSettings

TRACTOR = "tractor"
_ITS_OWN = (
    *("vehicle", "chassis", "drive_by_wire", "sensors", "estimator"),
    *("driver", "precise", "shield", "routing", "planning"),
)


def tractor_settings(settings: HarvestSettings) -> HarvestSettings:
    """The harvest's, with the tractor in the combine's place."""
    own = settings_with(settings.harvest.carts.tractor, TRACTOR)
    return settings.model_copy(update={name: getattr(own, name) for name in _ITS_OWN})
