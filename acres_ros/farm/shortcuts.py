"""Shortcuts: straight lanes over usable ground, where the other lanes lead only a long way round.

The shortest are laid first, and each only if it still saves enough beside those before it (a greedy spanner).
"""

import heapq
import math
from collections import defaultdict

import numpy as np
import scipy
import shapely
from shapely import Geometry

from acres_ros.core.records import Bools, Floats, Ints
from acres_ros.farm.network import Network
from acres_ros.farm.settings import FarmSettings
from acres_ros.farm.source import Source
from acres_ros.farm.unmapped import split_obstacles
from acres_ros.geometry.lines import bearings, even_steps, length_of, points_at
from acres_ros.geometry.poses import turn_between

_CORNER_RAD, _CORNER_OVER_M = math.pi / 4, 5.0  # A lane has a corner where it turns so much between two such chords.
_PROBE_M = 0.5
_SAME_PLACE_M = 4.0
_SAME_NODE_M = 0.05
_CROP_CLEARANCE_M = 0.5
_SLACK_M = 0.5  # A lane beside unmapped ground is so much nearer to it than a link may be to an obstacle.


def _corners(line: Floats) -> Floats:
    if len(line) == 2:
        return line[:0]
    at_m = even_steps(length_of(line), _PROBE_M)
    before, here, after = (points_at(line, at_m + side * _CORNER_OVER_M) for side in (-1, 0, 1))
    turns_rad = turn_between(bearings(here - before), bearings(after - here))
    turns_rad[[0, -1]] = 0.0
    return here[scipy.signal.find_peaks(turns_rad, height=_CORNER_RAD, distance=_CORNER_OVER_M / _PROBE_M)[0]]


def _blocked_ground(source: Source, settings: FarmSettings) -> Geometry:
    mapped, unmapped = split_obstacles(source)
    clearance_m = settings.lanes.clearance_m
    margins = ((source.crops, _CROP_CLEARANCE_M), (mapped, clearance_m), (unmapped, clearance_m - _SLACK_M))
    ground = shapely.union_all(
        [shape.buffer(margin_m, quad_segs=3) for shapes, margin_m in margins for shape in shapes]
    )
    shapely.prepare(ground)
    return ground


def _are_clear(ends: Floats, blocked: Geometry, network: Network) -> Bools:
    """A line that crosses a lane is no use: the two parts on either side of that are."""
    are_clear = ~shapely.intersects(blocked, shapely.linestrings(ends))
    inner = ends + 0.01 * (ends[:, ::-1] - ends)
    rest = np.flatnonzero(are_clear)
    are_clear[rest[network.tree.query(shapely.linestrings(inner[rest]), "intersects")[0]]] = False
    return are_clear


def _ways_across(network: Network, blocked: Geometry, reach_m: float) -> Floats:
    """The two ends of each clear line from a node to the nearest place on a lane."""
    nodes = shapely.points(network.nodes)
    node, line = network.tree.query(nodes, "dwithin", reach_m)
    ways = shapely.shortest_line(nodes[node], network.tree.geometries[line])
    ends = shapely.get_coordinates(ways[shapely.length(ways) > _SAME_PLACE_M]).reshape(-1, 2, 2)
    return ends[_are_clear(ends, blocked, network)]


class _ShortcutGraph:
    def __init__(self, network: Network) -> None:
        self._neighbours: dict[int, list[tuple[int, float]]] = defaultdict(list)
        for (start, end), length_m in zip(network.ends.tolist(), shapely.length(network.shapes), strict=True):
            self.join(start, end, length_m)

    def join(self, start: int, end: int, length_m: float) -> None:
        self._neighbours[start].append((end, length_m))
        self._neighbours[end].append((start, length_m))

    def leads(self, start: int, end: int, within_m: float) -> bool:
        heap, seen = [(0.0, start)], set()
        while heap and heap[0][0] <= within_m:
            way_m, node = heapq.heappop(heap)
            if node == end:
                return True
            if node not in seen:
                seen.add(node)
                for neighbour, length_m in self._neighbours[node]:
                    heapq.heappush(heap, (way_m + length_m, neighbour))
        return False


def _nodes_at(network: Network, points: Floats) -> Ints:
    return scipy.spatial.KDTree(network.nodes).query(points)[1]


def with_shortcuts(network: Network, source: Source, settings: FarmSettings) -> Network:
    """They join nodes and corners to each other, or straight across to another lane."""
    rules, blocked = settings.shortcuts, _blocked_ground(source, settings)
    corners = np.vstack([_corners(line) for line in network.lines])
    coarse = network.split_near(corners, _SAME_PLACE_M)
    across = _ways_across(coarse, blocked, rules.reach_m / 2)
    fine = coarse.split_near(across[:, 1], _SAME_PLACE_M)
    nearby = scipy.spatial.KDTree(coarse.nodes).query_pairs(rules.reach_m, output_type="ndarray")
    pairs = np.unique(np.sort(_nodes_at(fine, np.vstack([across, coarse.nodes[nearby]])), axis=1), axis=0)
    pairs = pairs[_are_clear(fine.nodes[pairs], blocked, fine) & (pairs[:, 0] != pairs[:, 1])]
    lengths_m = np.linalg.norm(np.diff(fine.nodes[pairs], axis=1)[:, 0], axis=1).round(1)
    # Lines from corner to corner carry a lane straight on, so they go before others that are nearly as short.
    is_corner = np.isin(pairs, _nodes_at(fine, corners)).all(axis=1)
    graph, laid = _ShortcutGraph(fine), []
    for index in np.argsort(lengths_m - rules.saving_m * is_corner, kind="stable"):
        (start, end), length_m = pairs[index].tolist(), lengths_m[index]
        if not graph.leads(start, end, rules.detour * length_m + rules.saving_m):
            graph.join(start, end, length_m)
            laid.append(fine.nodes[[start, end]])
    if not laid:
        return network
    network = network.split_near(np.vstack(laid), _SAME_NODE_M)
    return Network([*network.lines, *network.nodes[_nodes_at(network, np.array(laid))]])
