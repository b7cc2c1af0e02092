"""Makes a leg drivable: departures, turnarounds, three-point turns, spins, corners and the run-in to home."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from acres_ros.core.records import Bools, Floats, Ints
from acres_ros.geometry.curves import DUBINS, REEDS_SHEPP, sample_curve
from acres_ros.geometry.lines import bearings, even_steps, length_of
from acres_ros.geometry.paths import SPACING_M, Stretch, halt_at, join
from acres_ros.geometry.poses import Pose, along_arc, turn_between
from acres_ros.routing.checks import (
    NO_SPIN_RAD,
    NO_STRAIGHT_M,
    Misfit,
    Room,
    best_curve,
    best_spins,
    curve_score,
    misfit_at,
)
from acres_ros.routing.route import Blocked
from acres_ros.routing.settings import RoutingSettings
from acres_ros.routing.ways import Way

_BACK_OFF_STEP_M = 0.05


class Manoeuvre(NamedTuple):
    score: float
    leaves: int  # The places on the way between which it replaces the line
    rejoins: int
    stretches: list[Stretch]


_NONE = Manoeuvre(math.inf, 0, 0, [])


class Shaper:
    def __init__(self, room: Room, turn_radius_m: float, settings: RoutingSettings, compares: bool = False) -> None:
        """A corner gets the first manoeuvre that fits. With `compares`, a much better one goes before that."""
        self._compares = compares
        self._room, self._turn_radius_m, self._settings = room, turn_radius_m, settings

    def _curve(self, words: Ints, radii: float, starts: Floats, goals: Floats, apart_rad: float) -> Manoeuvre:
        score, start, goal, curve = best_curve(self._room, words, radii * self._turn_radius_m, starts, goals, apart_rad)
        if math.isinf(score):
            return _NONE
        segments = sample_curve(Pose(*starts[start]), curve, SPACING_M / 2)
        return Manoeuvre(score, start, goal, [Stretch(*segment) for segment in segments])

    def _spins(self, starts: Floats, goals: Floats, apart_rad: float) -> Manoeuvre:
        score, first, last = best_spins(self._room, starts, goals, apart_rad)
        if math.isinf(score):
            return _NONE
        start, goal = starts[first], goals[last]
        bearing = bearings(goal[:2] - start[:2]) if math.dist(start[:2], goal[:2]) > NO_STRAIGHT_M else start[2]
        before, after = ([halt_at(end)] if turn_between(end[2], bearing) > NO_SPIN_RAD else [] for end in (start, goal))
        return Manoeuvre(score, first, last, [*before, Stretch(np.array([start[:2], goal[:2]]), 1), *after])

    def _fit(self, words: Ints, radii: float, starts: Floats, goals: Floats, apart_rad: float = 0.0) -> Manoeuvre:
        """A skid-steered vehicle turns on the spot where another would back."""
        if not (self._room.vehicle.skid_steered and words is REEDS_SHEPP):
            return self._curve(words, radii, starts, goals, apart_rad)
        fits = self._curve(DUBINS, radii, starts, goals, apart_rad), self._spins(starts, goals, apart_rad)
        return min(fits, key=lambda manoeuvre: manoeuvre.score)

    def direct_m(self, start: Pose, end: Pose) -> float:
        """The length of the best single manoeuvre from one pose to another, or 0 if none fits."""
        found = self._fit(REEDS_SHEPP, self._settings.three_point_turn_radii, np.array([start]), np.array([end]))
        return sum(length_of(stretch.points) for stretch in found.stretches)

    def _fit_on(
        self, way: Way, words: Ints, radii: float, ends: tuple[Bools, Bools], apart_rad: float = 0.0
    ) -> Manoeuvre:
        starts = np.flatnonzero(ends[0])[::-1]
        goals = np.flatnonzero(ends[1])  # The nearest first: they prune the rest.
        found = self._fit(words, radii, way.poses[starts], way.poses[goals], apart_rad)
        return found if found is _NONE else found._replace(leaves=starts[found.leaves], rejoins=goals[found.rejoins])

    def _attempts(self, way: Way, corner: int, before: Bools, after: Bools) -> Iterator[Manoeuvre]:
        """The ways to take a corner, the specified one first."""
        settings, ends = self._settings, (before, after)
        if way.reverses_at(corner):
            turnaround = self._fit_on(way, DUBINS, settings.turnaround_turn_radii, ends, settings.pose_apart_rad)
            three_point = self._fit_on(way, REEDS_SHEPP, settings.three_point_turn_radii, ends, settings.pose_apart_rad)
            yield min(turnaround, three_point, key=lambda manoeuvre: manoeuvre.score)
        elif before[0] and way.at_m[corner] <= settings.reversal_over_m and way.departs_at_an_angle():
            ahead = after & way.calm_places(settings.departure_nearest_m, settings.manoeuvre_reach_m)
            for radii in () if self._room.vehicle.skid_steered else settings.departure_turn_radii:
                yield self._fit_on(way, DUBINS, radii, (way.at_m == 0, ahead))
        yield self._fit_on(way, REEDS_SHEPP, settings.three_point_turn_radii, ends)

    def _nearly_best(self, way: Way, fits: list[Manoeuvre]) -> Iterator[Manoeuvre]:
        """A wide turn is easier to drive, but not worth a full circle."""
        extras_m = [each.score - (way.at_m[each.rejoins] - way.at_m[each.leaves]) for each in fits]
        limit_m = min(extras_m, default=0.0) + self._settings.cusp_cost_m
        return (each for each, extra_m in zip(fits, extras_m, strict=True) if extra_m <= limit_m)

    def _turn(self, way: Way, corner: int, free_from: int, clear: Bools) -> Manoeuvre:
        corner_m, reach_m = way.at_m[corner], self._settings.manoeuvre_reach_m
        before = way.calm_places(max(corner_m - reach_m, way.at_m[free_from]), corner_m)
        before[free_from] |= corner_m - way.at_m[free_from] <= reach_m
        before[-1] &= way.turns_rad[-1] < self._settings.pose_calm_rad  # No turn can start from where it must end.
        after = way.calm_places(corner_m, corner_m + reach_m)
        after[: min(corner + 1, way.last)] = False
        for goals in (after & clear, after):
            fits = (each for each in self._attempts(way, corner, before, goals) if each is not _NONE)
            if manoeuvre := next(self._nearly_best(way, list(fits)) if self._compares else fits, None):
                return manoeuvre
        raise Blocked(way.poses[corner, :2], "no turn fits")

    def shape(self, way: Way) -> list[Stretch]:
        """The way with a manoeuvre in place of each corner and reversal."""
        stretches, done, clear = [], 0, way.clear_of_corners(1)
        for corner in way.corners.tolist():
            if done == 0 or (done < corner and done < way.last):
                turn = self._turn(way, corner, done, clear)
                stretches += [Stretch(way.between(done, turn.leaves), 1), *turn.stretches]
                done = turn.rejoins
        return join([*stretches, Stretch(way.between(done, way.last), 1)])

    def _parking_pose(self, pose: Pose, direction: int) -> Pose | None:
        """The pose nearest home, on the way in, at which the vehicle keeps its distance from the buildings."""
        room = self._room._replace(obstacle_margin_m=self._settings.guard_clearance_m)
        for short_m in even_steps(self._settings.home_short_m, _BACK_OFF_STEP_M):
            if misfit_at(room, parked := along_arc(pose, 0.0, -direction * short_m)) == Misfit.NONE:
                return parked
        return None

    def shape_return(self, way: Way, either_heading: bool) -> list[Stretch]:
        """As `shape`, ending in a straight run-in along home's heading or, if allowed, against it.

        A vehicle whose nose has no room there backs in.
        """
        settings, home = self._settings, way.end
        headings = [home, home._replace(yaw_rad=home.yaw_rad + math.pi)] if either_heading else [home]
        parked = {each: [pose for end in headings if (pose := self._parking_pose(end, each))] for each in (1, -1)}
        fit_forwards = len(parked[1]) == len(headings) or self._room.vehicle.skid_steered
        for direction, length_m in product((1,) if fit_forwards else (1, -1), settings.run_in_m):
            straight = np.array([[0.0, direction * length_m]])
            gates = [along_arc(pose, 0.0, -direction * length_m) for pose in parked[direction]]
            gates = [gate for gate in gates if math.isfinite(curve_score(self._room, gate, straight, math.inf))]
            near = way.calm_places(way.at_m[-1] - length_m - settings.manoeuvre_reach_m, math.inf)
            near[-1] = False
            for allowed in (near & way.clear_of_corners(-1), near):
                starts, goals = np.flatnonzero(allowed)[::-1], np.array(gates).reshape(-1, 3)
                found = self._fit(REEDS_SHEPP, settings.three_point_turn_radii, way.poses[starts], goals)
                if found is not _NONE:
                    gate = gates[found.rejoins]
                    run_in = Stretch(np.array([gate[:2], along_arc(gate, 0.0, direction * length_m)[:2]]), direction)
                    return join([*self.shape(way.up_to(starts[found.leaves])), *found.stretches, run_in])
        raise Blocked(np.array(home[:2]), "no run-in to home fits")
