"""What an agent observes of a harvest, whichever interface it acts through.

The observer is given the job, the forecast, the machine's senses and the judge's account of the budget. It never sees
the simulator or the reference's plan. What is cut, it works out from the odometry, as a yield monitor does.
"""

import math
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from acres_ros.control.drivers.policies import Observation, PolicyContract
from acres_ros.core.compiled import compiled_apart, pinned
from acres_ros.core.records import Bytes, values_of
from acres_ros.geometry.boxes import Box, squared_distance_to_segment
from acres_ros.geometry.lines import is_inside
from acres_ros.geometry.poses import Pose, to_body
from acres_ros.tasks.harvest.driver import CONTROLS, TOP_MPS, combine_driver_params
from acres_ros.tasks.harvest.fields.crop import Crop, Stand, cut, flatten, stand_at
from acres_ros.tasks.harvest.fields.job import Job
from acres_ros.tasks.harvest.job_map import JobMap
from acres_ros.tasks.harvest.row_table import RowTable, squared_distance_to_block
from acres_ros.tasks.harvest.score import COSTED, costs_of
from acres_ros.tasks.harvest.settings import HarvestSettings
from acres_ros.tasks.harvest.signals import CAMERA_SHAPE, HarvestState, cutter_bar
from acres_ros.tasks.harvest.state import harvest_rules
from acres_ros.vehicle.body import STEP_S, body_box
from acres_ros.vehicle.signals import RAYS, Gear, Ranges, Senses, gear_direction, pose_in

# The value that each entry has at 1. These scales are part of the interface's version.
STATE = {
    "speed_mps": TOP_MPS,
    "yaw_rate_radps": 1.0,
    "steering": 1.0,  # Of full lock
    "gear": 1.0,
    "is_shifting": 1.0,
    "header_down": 1.0,
    "auger_on": 1.0,
    "differential_locked": 1.0,
    "tank_share": 1.0,
    "cut_share": 1.0,
    "is_held": 1.0,  # By the shield
    "map_east": 1.0,  # From the middle of the job map, whose edges are at 1
    "map_north": 1.0,
    "cos_yaw": 1.0,
    "sin_yaw": 1.0,
    "row_left_m": 2.5,  # From the header's centre to the row that suits it best
    "row_turn_rad": 0.5,  # From the heading to that row's, abreast of the axle
    "row_bend_rad": 0.25,  # Of that row, from there to the header
    "crop_at_1_m": 1.0,  # The share of the header's width where crop stands, so far ahead of it
    "crop_at_3_m": 1.0,
    "crop_at_8_m": 1.0,
    **{
        f"{place}_{name}": scale
        for place in ("pit", "lot")
        for name, scale in {"cos": 1.0, "sin": 1.0, "near_m": 25.0, "far_m": 1000.0, "is_reached": 1.0}.items()
    },
    "is_in_yard": 1.0,
    "rain_mm_per_h": 25.0,
    "soil_water": 1.25,
    "grain_moisture_pct": 40.0,
    "visibility_m": 200.0,
    "forecast_in_s": 3600.0,  # Negative once that time has passed
    "forecast_mm": 40.0,
}
EVENTS = ("rain_started", "rain_ended", "tank_full", "tank_emptied", "field_cut", "job_cut", "held", "rule_broken")
BUDGET = {"time_share": 1.0, "fuel_usd": 250.0, **dict.fromkeys(COSTED, 60.0), "C7": 1000.0, "C10": 1.0}
MAP_PIXELS = 96
CONTRACT = PolicyContract(
    {
        "state": ((len(STATE),), np.float32),
        "events": ((len(EVENTS),), np.float32),
        "budget": ((len(BUDGET),), np.float32),
        "job_map": ((MAP_PIXELS, MAP_PIXELS, 3), np.uint8),
        "near_map": ((MAP_PIXELS, MAP_PIXELS, 3), np.uint8),
        "scan": ((RAYS,), np.float32),
        "camera": (CAMERA_SHAPE, np.uint8),
    },
    ("state", "events", "budget", "job_map", "near_map"),
    len(CONTROLS),
)
_SCAN_M = 40.0
_ASKEW_M = 3.0  # A row at a right angle counts as so much further off.
_BAR_SAMPLES = 12


class Briefing(NamedTuple):
    """What an agent is told before it sets off."""

    job: Job
    time_limit_s: float
    forecast_start_s: float  # Infinite on a dry day
    forecast_mm: float


class Instruments(NamedTuple):
    """Whoever runs the machine keeps these records up to date, and gives the means to take a scan and a picture."""

    senses: Senses
    account: HarvestState  # Only what `BUDGET` names is read.
    scan: Callable[[], Ranges]
    camera: Callable[[], Bytes] | None = None


@compiled_apart
def _best_row(table: RowTable, first: int, end: int, at: Box) -> tuple[int, float, float]:
    """The block with the segment nearest in place and heading, how far that is to the left, and the turn onto it."""
    best, best_m, left_m, turn_rad, segments = first, math.inf, 0.0, 0.0, table.segments
    for block in range(first, end):
        if squared_distance_to_block(table.bounds, block, at.x_m, at.y_m) > best_m * best_m:
            continue
        for index in range(table.block_starts[block], table.block_starts[block + 1]):
            x0_m, y0_m, x1_m, y1_m = segments[index, 0], segments[index, 1], segments[index, 2], segments[index, 3]
            distance_m = math.sqrt(squared_distance_to_segment(at.x_m, at.y_m, x0_m, y0_m, x1_m, y1_m))
            if distance_m < best_m:
                ahead_m, across_m = to_body(x1_m - x0_m, y1_m - y0_m, at.cos_yaw, at.sin_yaw)
                own_m = distance_m + _ASKEW_M * abs(across_m) / math.hypot(ahead_m, across_m)
                if own_m < best_m:
                    side = ((x1_m - x0_m) * (y0_m - at.y_m) - (y1_m - y0_m) * (x0_m - at.x_m)) * ahead_m
                    best, best_m, left_m = block, own_m, math.copysign(distance_m, side)
                    turn_rad = math.atan(across_m / ahead_m)
    return best, left_m, turn_rad


@compiled_apart
def _standing_share(crop: Crop, bar: Box, ahead_m: float) -> float:
    count = 0
    for sample in range(_BAR_SAMPLES):
        left_m = bar.half_width_m * ((2.0 * sample + 1.0) / _BAR_SAMPLES - 1.0)
        x_m, y_m = ahead_m * bar.cos_yaw - left_m * bar.sin_yaw, ahead_m * bar.sin_yaw + left_m * bar.cos_yaw
        count += stand_at(crop, bar.x_m + x_m, bar.y_m + y_m) == Stand.STANDING
    return count / _BAR_SAMPLES


def _scaled(values: dict[str, float], scales: dict[str, float]) -> np.ndarray:
    shares = np.array([values[name] / scale for name, scale in scales.items()], np.float32)
    return np.minimum(np.maximum(shares, -1.0, out=shares), 1.0, out=shares)


def _scaled_scan(ranges_m: Ranges) -> np.ndarray:
    """A ray that measured nothing is not a clear one."""
    return np.where(ranges_m >= 0, np.minimum(ranges_m / np.float32(_SCAN_M), np.float32(1)), np.float32(0))


class HarvestObserver:
    """Call `update` at every stamp. `observe` gives arrays for a policy, and the other methods the same by name."""

    def __init__(self, settings: HarvestSettings, briefing: Briefing, instruments: Instruments) -> None:
        job, self._harvest = briefing.job, settings.harvest
        self._briefing, self._instruments = briefing, instruments
        self._driver_params, self._rules = combine_driver_params(settings), harvest_rules(settings, job)
        self._map, self._crop = JobMap(job, self._driver_params.vehicle, self._harvest.site.pit_m), job.site.crop.copy()
        self._areas_m2 = [self._crop.area_m2(field) for field in range(len(job.site.fields))]
        self._cut_m2, self._events, self._levels = [0.0] * len(self._areas_m2), set[str](), dict[str, float]()
        self._cut, self._flatten = pinned(cut), pinned(flatten)
        self._best_row, self._standing_share = pinned(_best_row), pinned(_standing_share)

    def update(self, is_held: bool) -> None:
        """`is_held` is the shield's answer to the stamp before."""
        senses, account, *_ = self._instruments
        step, report, weather = int(senses.step), senses.implement, senses.weather
        odometry, vehicle, limits = senses.odometry, self._driver_params.vehicle, self._harvest.limits
        tank_kg, rain_mm_per_h = float(report.tank_kg), float(weather.rain_mm_per_h)
        self._pose, self.costs = pose_in(odometry), costs_of(account)
        bar = cutter_bar(vehicle, *self._pose)
        if step and report.header_down:
            for field in range(len(self._cut_m2)):
                self._cut_m2[field] += self._cut(self._crop, field, self._bar, bar)[0]
        if odometry.speed_mps:
            self._flatten(self._crop, body_box(vehicle, *self._pose))
        self._bar: Box = bar
        self._step, self._is_held, enough = step, is_held, 1 - limits.standing
        levels = {  # An event is the rise of its level.
            "rain_started": rain_mm_per_h > 0,
            "rain_ended": rain_mm_per_h == 0,
            "tank_full": tank_kg >= self._harvest.combine.tank_kg - self._harvest.driver.full_kg,
            "tank_emptied": tank_kg < limits.empty_kg,
            "field_cut": sum(done >= enough * whole for done, whole in zip(self._cut_m2, self._areas_m2, strict=True)),
            "job_cut": sum(self._cut_m2) >= enough * sum(self._areas_m2),
            "held": is_held,
            "rule_broken": sum(self.costs.values()),
        }
        self._events.update(name for name, before in self._levels.items() if levels[name] > before)
        self._levels = levels

    def _row(self) -> dict[str, float]:
        table, starts, bar = self._rules.rows, self._rules.rows.row_starts, self._bar
        block, left_m, at_bar_rad = self._best_row(table, 0, len(table.bounds), bar)
        row = starts.searchsorted(block, "right") - 1
        axle = bar._replace(x_m=self._pose.x_m, y_m=self._pose.y_m)
        turn_rad = self._best_row(table, starts[row], starts[row + 1], axle)[2]
        return {"row_left_m": left_m, "row_turn_rad": turn_rad, "row_bend_rad": at_bar_rad - turn_rad}

    def _place(self, name: str, place: Pose) -> dict[str, float]:
        pose = self._pose
        bearing_rad = math.atan2(place.y_m - pose.y_m, place.x_m - pose.x_m) - pose.yaw_rad
        distances_m = dict.fromkeys((f"{name}_near_m", f"{name}_far_m"), math.dist(place[:2], pose[:2]))
        return {f"{name}_cos": math.cos(bearing_rad), f"{name}_sin": math.sin(bearing_rad), **distances_m}

    def state(self) -> dict[str, float]:
        """The entries of `STATE`, in their own units."""
        senses, briefing, driver_params = self._instruments.senses, self._briefing, self._driver_params
        report, weather = senses.implement, senses.weather
        (x_m, y_m, _), frame, job = self._pose, self._map.frame, briefing.job
        curvature = (
            math.tan(senses.steering.steering_wheel_angle / driver_params.wheel_deg_per_rad)
            / driver_params.vehicle.wheelbase_m
        )
        values = {
            "speed_mps": senses.odometry.speed_mps,
            "yaw_rate_radps": senses.odometry.yaw_rate_radps,
            **values_of(report),
            **values_of(weather),
            "steering": curvature * driver_params.vehicle.min_turn_radius_m,
            "gear": gear_direction(senses.gear.gear),
            "is_shifting": senses.gear.cmd != Gear.NONE.value,
            "tank_share": report.tank_kg / driver_params.combine.tank_kg,
            "cut_share": sum(self._cut_m2) / sum(self._areas_m2),
            "is_held": self._is_held,
            "map_east": (x_m - frame.x_m) / frame.half_width_m,
            "map_north": (y_m - frame.y_m) / frame.half_width_m,
            "cos_yaw": self._bar.cos_yaw,
            "sin_yaw": self._bar.sin_yaw,
            **self._row(),
            **{f"crop_at_{m}_m": self._standing_share(self._crop, self._bar, float(m)) for m in (1, 3, 8)},
            **self._place("pit", job.pit),
            **self._place("lot", job.start),
            "pit_is_reached": math.dist(job.pit[:2], (x_m, y_m)) <= self._harvest.site.pit_m,
            "lot_is_reached": is_inside(self._rules.lot_edges, x_m, y_m),
            "is_in_yard": is_inside(self._rules.yard_edges, x_m, y_m),
            "forecast_in_s": briefing.forecast_start_s - self._step * STEP_S,
            "forecast_mm": briefing.forecast_mm,
        }
        return {name: float(values[name]) for name in STATE}

    def budget(self) -> dict[str, float]:
        """The entries of `BUDGET`: what has been used so far."""
        account, time_share = self._instruments.account, self._step * STEP_S / self._briefing.time_limit_s
        return {"time_share": time_share, "fuel_usd": abs(float(account.fuel_usd)), **self.costs}

    def take_events(self) -> list[str]:
        """Those since the last call."""
        events, self._events = self._events, set()
        return [name for name in EVENTS if name in events]

    def job_map(self, pixels: int = MAP_PIXELS) -> Bytes:
        return self._map.whole(self._crop, self._pose, pixels)

    def near_map(self, pixels: int = MAP_PIXELS) -> Bytes:
        return self._map.near(self._crop, self._pose, pixels)

    def _event_flags(self) -> np.ndarray:
        events = self.take_events()
        return np.array([name in events for name in EVENTS], np.float32)

    def observe(self, groups: Collection[str]) -> Observation:
        """The named groups of `CONTRACT`."""
        makers: dict[str, Callable[[], np.ndarray]] = {
            "state": lambda: _scaled(self.state(), STATE),
            "events": self._event_flags,
            "budget": lambda: _scaled(self.budget(), BUDGET),
            "job_map": self.job_map,
            "near_map": self.near_map,
            "scan": lambda: _scaled_scan(self._instruments.scan()),
            **({"camera": self._instruments.camera} if self._instruments.camera else {}),
        }
        return {group: makers[group]() for group in groups}
