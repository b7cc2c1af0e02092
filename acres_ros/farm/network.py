"""The transit graph while it is being built: lines that meet only at their ends."""

from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, dijkstra
from shapely import Geometry, LineString

from acres_ros.core.records import Bools, Floats, Ints
from acres_ros.farm.shapes import coordinates, lines_of
from acres_ros.geometry.lines import length_of, part_of

_GRID_M = 0.01


def _groups(count: int, pairs: Ints) -> Ints:
    return connected_components(coo_array((np.ones(len(pairs)), pairs.T), (count, count)), directed=False)[1]


def _from_junction(line: Floats, junctions: set[tuple[float, ...]], joined: Geometry | None) -> Floats:
    """Normalising starts a ring at its lowest point, which parts it from a line that it meets."""
    if (line[0] != line[-1]).any() or not joined or not joined.intersects(LineString(line)):
        return line
    start = next((index for index, point in enumerate(line.tolist()) if tuple(point) in junctions), 0)
    return np.vstack([line[start:-1], line[: start + 1]])


def _has_length(line: Floats) -> bool:
    return length_of(line) > _GRID_M / 2


class _Line(NamedTuple):
    points: Floats
    ends: Floats
    shape: LineString
    is_settled: bool  # Neither rounding it again nor taking the whole of it as a part would change it.


def _made(line: Floats) -> _Line:
    line = line.round(3)
    is_settled = (line[0] != line[1]).any() and (line[-2] != line[-1]).any() and _has_length(line)
    return _Line(line, line[[0, -1]], LineString(line), bool(is_settled))


class Network:
    """A value: every change gives a new network."""

    def __init__(self, lines: list[Floats], earlier: "Network | None" = None) -> None:
        """Lines that come unchanged from the `earlier` one cost next to nothing."""
        known = earlier._settled if earlier else {}
        made = [known.get(id(line)) or _made(line) for line in lines if id(line) in known or _has_length(line)]
        self.lines = [each.points for each in made]
        self._settled: dict[int, _Line] = {id(each.points): each for each in made if each.is_settled}
        ends = np.array([each.ends for each in made]).reshape(-1, 2)
        self.nodes, numbers = np.unique(ends + 0.0, axis=0, return_inverse=True)
        self.ends: Ints = numbers.reshape(-1, 2)
        self.tree = shapely.STRtree([each.shape for each in made])

    @classmethod
    def noded(cls, shapes: list[Geometry], joined: Geometry | None = None) -> "Network":
        """Lines cut where they cross and joined where only two meet. A ring on `joined` keeps its junction."""
        merged = shapely.line_merge(shapely.union_all(shapes, grid_size=_GRID_M))
        ends = Counter(point for line in lines_of(merged) for point in (line.coords[0], line.coords[-1]))
        junctions = {point for point, count in ends.items() if count > 2}
        return cls(
            [_from_junction(coordinates(line), junctions, joined) for line in lines_of(shapely.normalize(merged))]
        )

    @property
    def shapes(self) -> list[LineString]:
        return list(self.tree.geometries)

    def degrees(self) -> Ints:
        return np.bincount(self.ends.ravel(), minlength=len(self.nodes))

    def parts(self, lines: Bools | slice = slice(None)) -> Ints:
        """For each node, a number that the nodes connected to it by these lines share."""
        return _groups(len(self.nodes), self.ends[lines])

    def drives_m(self, starts: Ints) -> Floats:
        """The shortest way from each of these nodes to every node."""
        lengths_m = shapely.length(self.tree.geometries)
        by_length = np.argsort(lengths_m, kind="stable")
        pairs, shortest = np.unique(self.ends[by_length], axis=0, return_index=True)
        graph = coo_array((lengths_m[by_length][shortest], pairs.T), (len(self.nodes),) * 2)
        return dijkstra(graph, directed=False, indices=starts)

    def node_at(self, point: Floats) -> int:
        return int(np.argmin(np.hypot(*(self.nodes - point).T)))

    def only(self, keep: Ints) -> "Network":
        return Network([self.lines[index] for index in keep], self)

    def without_spurs(self, shorter_than_m: float, joined: Geometry | None = None) -> "Network":
        network = self
        while True:
            dangling = (network.degrees()[network.ends] == 1).any(axis=1) | (network.ends[:, 0] == network.ends[:, 1])
            spur = dangling & (shapely.length(network.tree.geometries) < shorter_than_m)
            if not spur.any():
                return network
            network = Network.noded(list(network.tree.geometries[~spur]), joined)

    def with_junctions_merged(self, within_m: float) -> "Network":
        """Junctions joined by a shorter line become one, at their middle."""
        short = shapely.length(self.tree.geometries) < within_m
        groups = _groups(len(self.nodes), self.ends[short])
        middles = np.column_stack([np.bincount(groups, axis) / np.bincount(groups) for axis in self.nodes.T])
        moved = np.bincount(groups)[groups] > 1
        lines = []
        for index in np.flatnonzero(~short):
            line, (start, end) = self.lines[index], self.ends[index]
            length_m = length_of(line)
            give_m = min(within_m, length_m / 3)
            inner = part_of(line, give_m * moved[start], length_m - give_m * moved[end])
            head = [middles[groups[start]]] if moved[start] else []
            tail = [middles[groups[end]]] if moved[end] else []
            lines.append(np.vstack([*head, inner, *tail]))
        return Network(lines)

    def split_near(self, points: Floats, apart_m: float) -> "Network":
        """With a node at the nearest place to each point, unless that line has one within `apart_m`."""
        places = shapely.points(points)
        cuts_m = defaultdict(list)
        for place, index in zip(places, self.tree.nearest(places), strict=True):
            cuts_m[index].append(self.tree.geometries[index].project(place))
        lines = []
        for index, line in enumerate(self.lines):
            if index not in cuts_m and id(line) in self._settled:
                lines.append(line)
                continue
            length_m = length_of(line)
            at_m = [0.0]
            for cut_m in sorted(cuts_m[index]):
                if at_m[-1] + apart_m < cut_m < length_m - apart_m:
                    at_m.append(cut_m)
            lines += [part_of(line, start_m, end_m) for start_m, end_m in pairwise([*at_m, length_m])]
        return Network(lines, self)
