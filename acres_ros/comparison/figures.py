"""The figures of runs side by side, and which of them may be set against the first run's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np
import shapely
from pyproj import Geod
from shapely import Geometry

from acres_ros.comparison.runs import Kind, Plot, Run, in_metres, is_same_ground, laid_flat
from acres_ros.comparison.settings import compare_settings
from acres_ros.comparison.ways import Way, joined, way_of
from acres_ros.core.errors import BadInput
from acres_ros.farm.source import Datum

LETTERS = ascii_uppercase[:10]
_COMPARED = ("time_s", "distance_m", "fuel_l", "battery_used_wh")  # Of a whole run

Figures = dict[str, float]


class Measured(NamedTuple):
    letter: str
    run: Run
    way: Way | None  # On the field, in metres from its middle
    on_field: Figures


class Changes(NamedTuple):
    """As shares of the first run's figures. Only those that are like for like are there."""

    on_field: Figures
    whole: Figures
    why_not: str = ""  # If there are none


def _shares(first: Figures, other: Figures, names: Sequence[str]) -> Figures:
    return {name: other[name] / first[name] - 1 for name in names if first.get(name) and name in other}


def _have_same_fields(first: Run, other: Run) -> bool:
    return len(first.plots) == len(other.plots) and all(
        any(is_same_ground(plot.shape, own.shape) for own in other.plots) for plot in first.plots
    )


def _have_same_samples(first: Run, other: Run) -> bool:
    if not (first.samples and other.samples):
        return not (first.samples or other.samples)
    points = (shapely.multipoints(in_metres(np.array(run.samples), Datum(*first.samples[0]))) for run in (first, other))
    return bool(shapely.hausdorff_distance(*points) <= compare_settings().same_point_m)


@dataclass(frozen=True)
class Comparison:
    runs: list[Measured]
    plot: Plot | None
    field: Geometry | None  # In metres from its middle

    def widths_differ(self, other: Measured) -> bool:
        first_m, other_m = self.runs[0].run.width_m, other.run.width_m
        return bool(first_m and other_m and abs(other_m / first_m - 1) > compare_settings().same_width_share)

    def _covered_share(self, own: Measured, other: Measured) -> float:
        """A log that tells no width is taken at the other run's."""
        if "covered_share" in own.on_field:
            return own.on_field["covered_share"]
        assert own.way
        assert other.run.width_m
        return own.way.covered_share(self.field, other.run.width_m)

    def _on_field(self, first: Measured, other: Measured) -> tuple[Figures, str]:
        if never := [each.letter for each in (first, other) if not each.on_field.get("distance_m")]:
            return {}, f"{never[0]} never drives inside the field"
        if not (first.run.width_m or other.run.width_m):
            return {}, "without a working width it is not known whether both did the whole field"
        shares = self._covered_share(first, other), self._covered_share(other, first)
        is_shorter = other.on_field["distance_m"] < first.on_field["distance_m"]
        if (shares[0] - shares[1] if is_shorter else shares[1] - shares[0]) > compare_settings().most_covered_gap:
            return (
                {},
                f"{first.letter} passes over {shares[0]:.0%} of the field and {other.letter} over {shares[1]:.0%}",
            )
        names = ["distance_m", "time_s"] if first.run.kind == other.run.kind else ["distance_m"]
        return _shares(first.on_field, other.on_field, names), ""

    def _whole(self, first: Run, other: Run) -> tuple[Figures, str]:
        if Kind.LOGGED in (first.kind, other.kind):
            return {}, "no boundary says what the job was"
        if first.about.get("task") != other.about.get("task") or not _have_same_fields(first, other):
            return {}, "their tasks or their fields differ"
        if not _have_same_samples(first, other):
            return {}, "their sample points differ"
        if "resume" in first.about | other.about:
            return {}, "a resumed mission does only a part of its job"
        return _shares(first.totals, other.totals, _COMPARED), ""

    def _changes(self, other: Measured) -> Changes:
        first = self.runs[0]
        if failed := [each.letter for each in (first, other) if each.run.has_failed]:
            return Changes({}, {}, f"{failed[0]} did not succeed, so it may have stopped early")
        whole, why_not = self._whole(first.run, other.run)
        on_field, why_not = self._on_field(first, other) if self.plot else ({}, why_not)
        return Changes(on_field, whole, why_not)

    @cached_property
    def changes(self) -> list[Changes]:
        """Of each run after the first."""
        return [self._changes(other) for other in self.runs[1:]]


def _require_one_map(runs: Sequence[Run]) -> None:
    for run in (run for run in runs if not len(run.places)):
        raise BadInput(f"{run.name} has no position.")
    most_km = compare_settings().most_apart_km
    for (first, here), (second, there) in combinations([(run, np.median(run.places, axis=0)) for run in runs], 2):
        if (apart_km := Geod(ellps="WGS84").inv(*here, *there)[2] / 1e3) > most_km:
            raise BadInput(
                f"{first.name} and {second.name} lie {apart_km:.0f} km apart, and one map spans {most_km:g} km. "
                "Compare runs of the same farm."
            )


def _on_plot(run: Run, plot: Plot) -> tuple[Way, Figures]:
    field, datum = laid_flat(plot.shape)
    shapely.prepare(field)
    away_m = field.distance(shapely.multipoints(in_metres(run.places, datum)))
    if not away_m <= compare_settings().near_m:
        raise BadInput(f"{run.name} does not work the field {plot.name}: it comes no closer than {away_m:.0f} m.")
    way = joined(way_of(track.logs, datum, field) for track in run.tracks if not track.is_helper)
    figures = {"distance_m": way.distance_m}
    if way.distance_m:
        figures["outside_share"] = way.outside_m(field) / way.distance_m
    if way.distance_m and run.width_m:
        figures |= {"least_m": field.area / run.width_m, "covered_share": way.covered_share(field, run.width_m)}
    return way, figures | ({} if run.kind == Kind.PLANNED else {"time_s": way.time_s, "standing_s": way.standing_s})


def compare(runs: Sequence[Run], plot: Plot | None) -> Comparison:
    """Of at most as many runs as there are `LETTERS`."""
    _require_one_map(runs)
    measured = [
        Measured(letter, run, *(_on_plot(run, plot) if plot else (None, {})))
        for letter, run in zip(LETTERS[: len(runs)], runs, strict=True)
    ]
    return Comparison(measured, plot, laid_flat(plot.shape)[0] if plot else None)
