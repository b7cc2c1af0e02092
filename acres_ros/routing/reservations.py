"""Machines reserve stretches of their routes, so that they neither touch nor lock each other in.

It is the banker's algorithm (Dijkstra 1965). A stretch is granted only if it is free, and if from the ends of their
stretches all machines can still finish, one move at a time. Each move ends at a place that is clear: one that no other
machine still has to pass. So a machine may follow another down a lane, but never enters one that another comes up.
"""

import copy
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from acres_ros.core.compiled import compiled, compiled_allocating, compiled_apart
from acres_ros.core.records import Floats, Ints
from acres_ros.routing.conflicts import PLACE_M, Sweep, conflicts_of

_SHORT = 3  # A machine may come to rest so many places short of the end of its stretch.
SHORT_M = _SHORT * PLACE_M


class Wait(NamedTuple):
    """A machine may not pass a distance along its route before another has reached one along its own."""

    machine: int
    at_m: float
    other: int
    other_m: float


class _Places(NamedTuple):
    """Of all machines, numbered through."""

    firsts: Ints  # Of each machine, and one past the last
    owners: Ints
    starts: Ints  # Of each place's conflicts,
    conflicts: Ints  # which are other places
    waits: Ints  # Rows of two places


@compiled
def _is_clear(places: _Places, at: Ints, ends: Ints, place: int) -> bool:
    for own in range(max(place - _SHORT, at[places.owners[place]]), place + 1):
        for index in range(places.starts[own], places.starts[own + 1]):
            if places.conflicts[index] > ends[places.owners[places.conflicts[index]]]:
                return False
    return True


@compiled_apart
def _reach(places: _Places, at: Ints, ends: Ints, machine: int, have_arrived: bool) -> int:
    """The last place that a machine can get to, past the others' stretches or, if they have arrived, their ends."""
    reach, own = places.firsts[machine + 1] - 1, ends[machine]
    for other in range(len(ends)):
        first = max(ends[other] - _SHORT, at[other]) if have_arrived else at[other]
        for index in range(places.starts[first], places.starts[ends[other] + 1]):
            if own < places.conflicts[index] <= reach:
                reach = places.conflicts[index] - 1
    for row in range(len(places.waits)):
        place, awaited = places.waits[row, 0], places.waits[row, 1]
        if own <= place < reach and (ends if have_arrived else at)[places.owners[awaited]] < awaited:
            reach = place
    return reach


@compiled
def _last_clear(places: _Places, at: Ints, ends: Ints, machine: int, place: int) -> int:
    while place > ends[machine] and not _is_clear(places, at, ends, place):
        place -= 1
    return place


@compiled_allocating
def _furthest(places: _Places, at: Ints, granted: Ints) -> Ints:
    """Where the machines get to, if each in turn goes on to the last clear place that it can reach."""
    ends, has_moved = granted.copy(), True
    while has_moved:
        has_moved = False
        for machine in range(len(ends)):
            place = _last_clear(places, at, ends, machine, _reach(places, at, ends, machine, True))
            has_moved, ends[machine] = has_moved or place > ends[machine], place
    return ends


@compiled_allocating
def _extend(places: _Places, at: Ints, granted: Ints, wanted: Ints) -> None:
    for machine in range(len(granted)):
        if wanted[machine] > granted[machine]:
            trial = granted.copy()
            trial[machine] = place = min(wanted[machine], _reach(places, at, granted, machine, False))
            clear = _last_clear(places, at, granted, machine, place)
            is_safe = clear == place or (_furthest(places, at, trial) == places.firsts[1:] - 1).all()
            granted[machine] = place if is_safe else clear


_Pairs = dict[tuple[int, int], tuple[Ints, Ints]]


class Reservations:
    """A machine whose sweep is None takes no part. `changed` makes those for other routes, and keeps these."""

    def __init__(
        self,
        sweeps: Sequence[Sweep | None],
        gap_m: float,
        waits: Sequence[Wait] = (),
        stretches: Ints | None = None,
        pairs: _Pairs | None = None,
    ) -> None:
        self.sweeps, self.waits, self._gap_m, self._pairs = sweeps, waits, gap_m, dict(pairs or {})
        firsts = np.cumsum([0, *(len(sweep.s_m) if sweep else 1 for sweep in sweeps)])
        own = np.zeros((2, len(sweeps)), np.int64) if stretches is None else stretches
        for (i, one), (j, other) in combinations(enumerate(sweeps), 2):
            if one and other and (i, j) not in self._pairs:
                self._pairs[i, j] = conflicts_of(one, other, (own[0, i], own[0, j]), gap_m)
        found = [np.array(pair) + firsts[[*machines], None] for machines, pair in self._pairs.items()]
        sources, targets = np.hstack([np.empty((2, 0), np.int64), *found, *(pair[::-1] for pair in found)])
        order, owners = np.argsort(sources, kind="stable"), np.repeat(np.arange(len(sweeps)), np.diff(firsts))
        starts, self._firsts = np.searchsorted(sources[order], np.arange(firsts[-1] + 1)), firsts[:-1]
        table = [(self._place(wait.machine, wait.at_m), self._place(wait.other, wait.other_m)) for wait in waits]
        self._places = _Places(firsts, owners, starts, targets[order], np.array(table, np.int64).reshape(-1, 2))
        self._at, self._granted = own + self._firsts
        self._s_m = np.concatenate([sweep.s_m if sweep else [0.0] for sweep in sweeps])
        self._s_m[firsts[1:] - 1] = np.inf

    def _place(self, machine: int, s_m: float) -> int:
        sweep = self.sweeps[machine]
        return int(self._firsts[machine]) + (sweep.index_at(s_m) if sweep else 0)

    def changed(self, sweeps: Mapping[int, tuple[Sweep | None, float]], waits: Sequence[Wait] = ()) -> "Reservations":
        """With new sweeps for some machines, each with the stretch that it needs to stop in, and these waits."""
        stretches = np.array([self._at, self._granted]) - self._firsts
        stretches[:, list(sweeps)] = 0
        pairs = {machines: pair for machines, pair in self._pairs.items() if not sweeps.keys() & set(machines)}
        every = [sweeps[number][0] if number in sweeps else own for number, own in enumerate(self.sweeps)]
        other = Reservations(every, self._gap_m, waits, stretches, pairs)
        for machine, (_, stopping_m) in sweeps.items():
            reach = _reach(other._places, other._at, other._granted, machine, False)
            other._granted[machine] = min(other._place(machine, stopping_m), reach)
        return other

    def locked(self) -> list[int]:
        """The machines that may never get to the ends of their routes."""
        return np.flatnonzero(_furthest(self._places, self._at, self._granted) < self._places.firsts[1:] - 1).tolist()

    def advance(self, machine: int, at_m: float) -> None:
        """It gives up the stretch behind it."""
        self._at[machine] = place = max(self._place(machine, at_m), self._at[machine])
        self._granted[machine] = max(self._granted[machine], place)

    def shortened(self) -> "Reservations":
        """For machines that all stand. Each gives up the stretch ahead of it."""
        other = copy.copy(self)
        other._at, other._granted = self._at.copy(), self._at.copy()
        return other

    def extend(self, wanted_m: Mapping[int, float]) -> None:
        """As far as it is safe. The first machine has the first choice."""
        wanted = self._granted.copy()
        for machine, s_m in wanted_m.items():
            wanted[machine] = self._place(machine, s_m)
        _extend(self._places, self._at, self._granted, wanted)

    @property
    def until_m(self) -> Floats:
        """The end of each machine's stretch. It is infinite if that is the end of its route."""
        return self._s_m[self._granted]
