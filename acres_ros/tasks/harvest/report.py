"""The page of a harvest, with or without carts: the crop, the grain's way, the weather and each constraint."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import cast

import numpy as np

from acres_ros.core.records import Floats, Ints, new
from acres_ros.farm.layers import Layer, Marks
from acres_ros.routing.route import Route
from acres_ros.runtime.reporter import SPEED, Reporter
from acres_ros.runtime.reports.charts import Chart, Curve
from acres_ros.runtime.reports.drives import Drive
from acres_ros.runtime.reports.maps import Data
from acres_ros.runtime.reports.page import MissionPage
from acres_ros.runtime.reports.thinning import spans_of
from acres_ros.runtime.reports.verdicts import Event, duration_in_words
from acres_ros.runtime.results import Result
from acres_ros.tasks.harvest.carts.results import LOAD, CartReporter
from acres_ros.tasks.harvest.crop_layers import crop_layers
from acres_ros.tasks.harvest.results import CRUSHED, ROW_ERROR, TANK, UNLOADED, HarvestReporter, broken_in
from acres_ros.tasks.harvest.score import HARD, TITLES
from acres_ros.tasks.harvest.supervisor import listed_patches
from acres_ros.tasks.harvest.weather import weather_at
from acres_ros.vehicle.body import STEP_S
from acres_ros.vehicle.signals import Weather

_WEATHER_SAMPLES = 600
_KM_PER_H = ("km/h", 3.6)
_AUGER_PAUSE_STEPS = 200  # An auger that stops for less is still at the same unloading.
_MOVING_MPS = 0.2
_PLACES = "#1f6fc4"


def _worded(value: float | None, unit: str) -> str:
    return "reported" if value is None else f"{value:.2%}" if unit == "share" else f"{round(value, 2):g} {unit}"


def _flows(gains_kg: Floats) -> Iterator[tuple[int, int, str]]:
    """From the grain that moves in each step: the first and last step of each unloading, and how much it moved."""
    for first, last in spans_of(gains_kg > 0, _AUGER_PAUSE_STEPS).tolist():
        yield first, last, f"{gains_kg[first:last].clip(0).sum() / 1e3:.1f} t"


class HarvestPage(MissionPage):
    template, noun, track_width = "tasks/harvest/report.html.j2", "combine", 0.6

    def __init__(self, reporter: Reporter, result: Result, turns: Sequence[object]) -> None:
        """`turns` are those of an agent."""
        super().__init__(reporter, result)
        self._own, self._turns = cast(HarvestReporter, reporter.reporters[0]), turns
        self._setup, self._crop = self._own.plan.details, self._own.crop()
        self._combine, *self._carts = self.drives

    @property
    def routes(self) -> tuple[Route, ...]:
        return (self.reporter.plan.route,)

    def work_done(self) -> str:
        area_ha, grain_t = self.result["area_ha"], self.result["grain_kg"]["unloaded"] / 1e3
        share = 1 - self.result["constraints"]["C2"]["value"]
        return f"{share:.1%} of {area_ha:.2f} ha cut and {grain_t:.1f} t of grain unloaded"

    @cached_property
    def _breaches(self) -> list[Event]:
        """The first moment of each hard constraint that is broken. Crop that is not cut has no moment."""
        firsts = [
            (step, name, drive)
            for drive in self.drives
            for name, step in cast(HarvestReporter | CartReporter, drive.reporter).breaches.first_steps.items()
        ]
        allowed_m2 = self.result["constraints"]["C4"]["limit"] * self.result["area_ha"] * 1e4
        crushed_m2 = np.array([drive.track[:, CRUSHED] for drive in self.drives])
        if len(over := np.flatnonzero(crushed_m2.sum(axis=0) > allowed_m2)):
            step = int(over[0])
            firsts.append((step, "C4", self.drives[np.argmax(crushed_m2[:, step] - crushed_m2[:, max(step - 1, 0)])]))
        return sorted(
            Event(step, f"{drive.who} broke {name} ({TITLES[name].lower()})", drive.number, True)
            for step, name, drive in firsts
            if name in broken_in(self.result)
        )

    def _largest_patch(self) -> Event | None:
        """Its moment is that of the nearest recovery, if there was one."""
        mission = self._own.mission
        patches = listed_patches(mission.site, self._crop, mission.settings.harvest.detours.listed_m2)
        if not (patch := max(patches, key=lambda each: each["area_m2"], default=None)):
            return None
        place = patch["x_m"], patch["y_m"]
        steps = (event.step for event in self.recoveries)
        step = min(steps, key=lambda step: math.dist(self._combine.place_at(step), place), default=self.end)
        return Event(step, f"{self._combine.who} left a patch of {patch['area_m2']} m² standing", 0, True, place)

    def flaw(self) -> Event | None:
        broken = [name for name in broken_in(self.result) if name in HARD]
        if self.result["status"] == "partial":
            return (self._largest_patch() if "C2" in broken else None) or super().flaw()
        if not broken:
            return super().flaw()
        untimed = Event(self.end, f"{broken[0]} ({TITLES[broken[0]].lower()}) was found broken", is_trouble=True)
        return next(iter(self._breaches), untimed)

    def work_events(self) -> Iterator[Event]:
        combine = self._combine
        to_pit_kg = np.diff(combine.track[:, UNLOADED])
        for cart in self._carts:
            gains_kg = np.diff(cart.track[:, LOAD])
            for first, last, grain in _flows(gains_kg):
                to_pit_kg[max(first - 1, 0) : last + 1] = 0
                how = "on the move" if combine.track[first:last, SPEED].mean() > _MOVING_MPS else "standing"
                took = duration_in_words((last - first) * STEP_S)
                yield Event(first, f"{cart.who} took {grain} from the combine in {took}, {how},", cart.number)
            for first, _, grain in _flows(-gains_kg):
                yield Event(first, f"{cart.who} unloaded {grain}", cart.number)
        yield from (Event(first, f"{combine.who} unloaded {grain}") for first, _, grain in _flows(to_pit_kg))
        yield from self._breaches

    def work_layers(self) -> Iterator[Layer | Data]:
        return crop_layers(self._own, self._combine, self._crop)

    def marks(self) -> Iterator[Layer]:
        yield Marks("start", np.array([drive.place_at(0) for drive in self.drives]), _PLACES, "square", 8)
        yield Marks("pit", np.array([self._setup.job.pit[:2]]), _PLACES, "triangle-down", 11)

    def around(self) -> list[Floats]:
        return [np.reshape(shape.bounds, (2, 2)) for shape in self._own.mission.site.shapes]

    @cached_property
    def _weather(self) -> list[Chart]:
        settings, weather, skies = self._own.mission.settings, new(Weather), []
        steps: Ints = np.unique(np.linspace(0, self.end, _WEATHER_SAMPLES).astype(int))
        rules = settings.harvest.weather.packed()
        for step in steps.tolist():
            weather_at(rules, self._setup.climate, settings.soil.water[-1], step * STEP_S, weather)
            skies.append((weather.rain_mm_per_h, weather.soil_water))
        rain, water = np.array(skies).T
        return [Curve("Rain", "mm/h", rain, steps=steps), Curve("Soil water", "", water, decimals=2, steps=steps)]

    def charts(self, drive: Drive) -> list[Chart]:
        track = drive.track
        if drive is self._combine:
            return [
                *drive.charts(track[:, ROW_ERROR], _KM_PER_H),
                Curve("Tank", "t", track[:, TANK] / 1e3),
                *self._weather,
            ]
        return [
            *drive.charts(drive.cross_track_m(), _KM_PER_H),
            Curve("Load", "t", track[:, LOAD] / 1e3),
            *self._weather,
        ]

    def values(self) -> Data:
        verdicts = [
            (name, TITLES[name], _worded(each["value"], each["unit"]), _worded(each["limit"], each["unit"]), each["ok"])
            for name, each in self.result["constraints"].items()
        ]
        return {"verdicts": verdicts, "turns": self._turns, "recoveries": [*map(self.jump_to, self.recoveries)]}
