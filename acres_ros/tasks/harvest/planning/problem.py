"""What the planner of a harvest is given, and what it settles before anything moves."""

import json
import math
from typing import NamedTuple

from acres_ros.tasks.harvest.arguments import Level
from acres_ros.tasks.harvest.fields.job import Job, Site
from acres_ros.tasks.harvest.settings import HarvestSettings
from acres_ros.tasks.harvest.weather import Climate, Day
from acres_ros.tasks.harvest.wheels import CombineWheels


class JobSetup(NamedTuple):
    """What the planner settles before anything moves, for the simulator and the judge."""

    job: Job
    climate: Climate

    def as_json(self) -> str:
        climate = [value if math.isfinite(value) else None for value in self.climate]
        return json.dumps(self.job.as_json() | {"climate": dict(zip(Climate._fields, climate, strict=True))})


class HarvestProblem(NamedTuple):
    """All that the planner may know: the map, the machine's data, the soil as it is now, and the forecast."""

    settings: HarvestSettings
    site: Site
    wheels: CombineWheels
    level: Level
    day: Day

    def forecast_start_s(self, rain_start_s: float) -> float:
        return max(rain_start_s + self.day.forecast_late_s / self.settings.harvest.weather.clock, 0.0)
