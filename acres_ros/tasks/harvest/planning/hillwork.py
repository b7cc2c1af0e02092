"""A harvest on hills: what the slopes add to the cost of rows, and how much grain the machine can carry up them."""

import math
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled_allocating
from acres_ros.core.records import Bools, Floats, Ints
from acres_ros.farm.ground import Ground
from acres_ros.farm.terrain import steepness, tilts_at
from acres_ros.geometry.lines import bearings, length_of, resample
from acres_ros.geometry.tilt import Tilt
from acres_ros.routing.assembly import DraftLeg
from acres_ros.routing.route import CUTTING
from acres_ros.tasks.harvest.planning.climbs import Laden, climb_table
from acres_ros.tasks.harvest.planning.power import surfaces_at
from acres_ros.tasks.harvest.planning.slope_table import Gait, strain
from acres_ros.tasks.harvest.settings import HarvestSettings
from acres_ros.tasks.harvest.wheels import CombineWheels, combine_footing

_SAMPLE_M = 2.0
_EXCESS, _STRAIN, _CRAB = range(3)


class _Samples(NamedTuple):
    lengths_m: Floats  # That each stands for
    surfaces: Ints
    tilts: Floats
    gaits: Ints


@compiled_allocating
def _demands(laden: Laden, table: Floats, surfaces: Ints, tilts: Floats, gaits: Ints) -> Floats:
    """For each place: how far it is past a slope limit, the strain of the way up, and the crab angle."""
    demands = np.empty((len(tilts), 3))
    for index in range(len(tilts)):
        tilt, own = Tilt(tilts[index, 0], tilts[index, 1], tilts[index, 2]), surfaces[index]
        footing, _ = combine_footing(
            laden.wheels, laden.vehicle, laden.tank_kg, laden.level, (own, own, own, own), tilt, False
        )
        demands[index, _EXCESS] = steepness(laden.vehicle, tilt)
        demands[index, _STRAIN] = strain(table, own, gaits[index], tilt)
        demands[index, _CRAB] = laden.wheels.chassis.side_slip_rad_per_g * footing.softness * abs(tilt.left)
    return demands


class Hillwork:
    """On the wettest soil that the forecast allows. Loads are shares of the tank; `loads` has the heaviest first."""

    def __init__(
        self, settings: HarvestSettings, wheels: CombineWheels, ground: Ground, level: int, has_tank: bool
    ) -> None:
        self._settings, self._own, self._vehicle = settings, settings.harvest.hills, settings.vehicle.packed()
        self._wheels, self._ground, self._level = wheels, ground, level
        self._tank_kg = settings.harvest.combine.tank_kg * has_tank
        self.loads = sorted({1.0, *self._own.loads}, reverse=True) if has_tank else [1.0]
        self.table = cache(self._table)

    def _laden(self, load: float) -> Laden:
        return Laden(self._wheels, self._vehicle, load * self._tank_kg, self._level)

    def _table(self, load: float) -> Floats:
        chassis, combine, crop = self._settings.chassis, self._settings.harvest.combine, self._settings.harvest.crop
        grain_kg_per_s = crop.heaviest_kg_per_m2 * self._settings.vehicle.width_m * self._own.slowest_mps
        cutting_w = combine.thresher_w + combine.thresh_j_per_kg * grain_kg_per_s
        spare_w = np.array([chassis.power_w - cutting_w * (gait == Gait.CUTTING) for gait in Gait])
        return climb_table(self._laden(load), self._own.packed(), spare_w * chassis.driveline_efficiency)

    def _sampled(self, lines: Iterable[tuple[Floats, Gait]]) -> _Samples:
        parts = [np.empty((0, 5))]
        for line, gait in (each for each in lines if length_of(each[0])):
            steps = np.diff(points := resample(line, _SAMPLE_M), axis=0)
            yaws_rad = bearings(steps) + math.pi * (gait == Gait.BACKING)
            parts.append(np.column_stack([points[1:] - steps / 2, yaws_rad, np.hypot(*steps.T), [gait] * len(steps)]))
        table = np.vstack(parts)
        tilts = tilts_at(self._ground.terrain, self._vehicle, table[:, :3].copy())
        return _Samples(table[:, 3], surfaces_at(self._ground, table[:, :2].copy()), tilts, table[:, 4].astype(int))

    def _uphill(self, rows: list[Floats]) -> _Samples:
        """As if each place of these rows were cut on the way up."""
        samples = self._sampled((row, Gait.CUTTING) for row in rows)
        samples.tilts[:, 0] = np.abs(samples.tilts[:, 0])
        return samples

    def _demands(self, samples: _Samples, load: float) -> Floats:
        return _demands(self._laden(load), self.table(load), *samples[1:])

    def _is_steep(self, demands: Floats) -> Bools:
        return demands[:, _EXCESS] > -self._settings.routing.slope_margin_rad

    def _is_hard(self, samples: _Samples, demands: Floats) -> Bools:
        """Where the machine would not get up, or would crab too far off its row."""
        crabs = (samples.gaits == Gait.CUTTING) & (demands[:, _CRAB] > self._own.most_crab_rad)
        return (demands[:, _STRAIN] > 1) | crabs

    def _most_load(self, samples: _Samples) -> float:
        def hard_m(load: float) -> float:
            return float(samples.lengths_m @ self._is_hard(samples, self._demands(samples, load)))

        least_m = hard_m(self.loads[-1])
        return next(load for load in self.loads if hard_m(load) <= least_m)

    def load_for(self, rows: list[Floats]) -> float:
        """The greatest with which it can cut as much of these rows, either way, as with the least. It is hauled."""
        return max(self._most_load(self._uphill(rows)), self._own.least_haul)

    def table_for(self, load: float) -> Floats:
        """For a draft that hauls this load. Where a row takes less, the machine comes to it with less."""
        table = self.table(load).copy()
        table[:, Gait.CUTTING] = self.table(self.loads[-1] if load <= self._own.least_haul else load)[:, Gait.CUTTING]
        return table

    def load_along(self, legs: list[DraftLeg]) -> float:
        """The greatest with which it can drive as much of these legs as with the least."""
        return self._most_load(
            self._sampled(
                (points, Gait.BACKING if direction < 0 else Gait.CUTTING if leg.kind in CUTTING else Gait.DRIVING)
                for leg in legs
                for points, direction in leg.stretches
            )
        )

    def is_beyond(self, rows: list[Floats]) -> bool:
        """Whether a part of these rows passes a slope limit, or is hard even with the least load."""
        demands = self._demands(samples := self._uphill(rows), self.loads[-1])
        return bool((self._is_steep(demands) | self._is_hard(samples, demands)).any())

    def cost_m(self, rows: list[Floats]) -> float:
        """What the slopes add to these rows. A tail that hangs downhill by more than the overhang crushes crop."""
        own, vehicle, samples = self._own, self._settings.vehicle, self._uphill(rows)
        demands = self._demands(samples, self.loads[-1])
        crushed_m = np.maximum(demands[:, _CRAB] * vehicle.length_m - vehicle.header_overhang_m, 0.0)
        more = own.climb_weight * samples.tilts[:, 0] / 2 + own.crush_m_per_m2 * crushed_m
        more += own.steep_weight * self._is_steep(demands) + own.steep_weight * self._is_hard(samples, demands)
        return float(samples.lengths_m @ more)
