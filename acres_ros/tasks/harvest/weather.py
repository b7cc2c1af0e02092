"""One shower, and what it does to the soil, the grain and the view. All is a closed form of the farm's clock."""

import math
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled
from acres_ros.core.noise import Draws
from acres_ros.tasks.harvest.settings import WeatherSettings
from acres_ros.vehicle.signals import Weather

_DAY_S, _HOUR_S = 86400.0, 3600.0
_RAIN_HAZE = -0.63  # The power of the rain's rate that visibility follows


class Climate(NamedTuple):
    """The weather of one job."""

    start_water: float
    moisture_pct: float
    visibility_m: float
    rain_start_s: float = math.inf  # On the machine's clock
    rain_mm: float = 0.0
    rewet_pct: float = 0.0
    elapsed_s: float = 0.0  # In the missions that this one resumes


class Day(NamedTuple):
    """As drawn, before the rain has its time."""

    climate: Climate
    rain_at_share: float
    forecast_late_s: float  # On the farm's clock
    forecast_mm: float
    has_low_sun: bool  # It is this that limits the view, and no fog.


def draw_day(draw: Draws, settings: WeatherSettings, dry_water: float, rains: bool, is_dim: bool) -> Day:
    moisture_pct, start_water, rain_mm, share = (
        draw.between(*bounds)
        for bounds in (settings.moisture_pct, settings.start_water, settings.rain_mm, settings.rain_at_share)
    )
    late_s, told = settings.forecast_start_s * draw.between(-1, 1), 1 + settings.forecast_share * draw.between(-1, 1)
    is_foggy = draw.between(0, 1) < 0.5
    dim_m = draw.between(*(settings.fog_m if is_foggy else settings.low_sun_m))
    climate = Climate(dry_water, moisture_pct, dim_m if is_dim else settings.clear_m)
    if rains:
        rewet_pct = float(np.interp(rain_mm, settings.rain_mm, settings.rewet_pct))
        climate = climate._replace(start_water=start_water, rain_mm=rain_mm, rewet_pct=rewet_pct)
    return Day(climate, share, late_s, climate.rain_mm * told, is_dim and not is_foggy)


@compiled
def weather_at(settings: WeatherSettings, climate: Climate, most_water: float, time_s: float, weather: Weather) -> None:
    """Fills `weather` for a time on the machine's clock."""
    time_s += climate.elapsed_s
    farm_s, since_s = settings.clock * time_s, settings.clock * (time_s - climate.rain_start_s)
    fallen = min(max(since_s / settings.rain_s, 0.0), 1.0)
    after_s = max(since_s - settings.rain_s, 0.0)
    dried = settings.dry_mm_per_day / settings.layer_mm / _DAY_S
    water = min(
        climate.start_water - dried * (farm_s - after_s) + fallen * climate.rain_mm / settings.layer_mm, most_water
    )
    drained = max(water - 1.0, 0.0) * (1.0 - math.exp(-after_s / settings.drain_s))
    weather.farm_time_s, weather.soil_water = farm_s, max(water - drained - dried * after_s, 0.0)
    weather.rain_mm_per_h = climate.rain_mm * _HOUR_S / settings.rain_s if 0.0 <= since_s < settings.rain_s else 0.0
    weather.grain_moisture_pct = (
        climate.moisture_pct + fallen * climate.rewet_pct - settings.dry_pct_per_day * farm_s / _DAY_S
    )
    weather.visibility_m = min(climate.visibility_m, settings.rain_visibility_m * weather.rain_mm_per_h**_RAIN_HAZE)
