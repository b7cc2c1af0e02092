"""The edges of the transit graph as they were before being split near loops."""

from collections import defaultdict

import numpy as np

from acres_ros.core.records import Floats
from acres_ros.farm.model import Farm
from acres_ros.geometry.lines import points_at
from acres_ros.routing.lane_graph import lane_headings, turn_size
from acres_ros.routing.settings import RoutingSettings

Edge = list[int]  # Its directed lanes: twice the lane's number, and one more if it is driven against its line


def directed_edges(farm: Farm, settings: RoutingSettings) -> list[Edge]:
    """An edge ends at home, at a junction, at a dead end and at a turn that is too sharp to take."""
    headings, leaving = lane_headings(farm, settings), defaultdict(list)
    for index, lane in enumerate(farm.lanes):
        leaving[lane.start].append(2 * index)
        leaving[lane.end].append(2 * index + 1)
    following = {}
    for node, lanes in leaving.items():
        if len(lanes) == 2 and node != farm.home_node:
            first, second = lanes
            if turn_size(headings[first ^ 1][1], headings[second][0]) <= settings.max_turn_rad:
                following[first ^ 1], following[second ^ 1] = second, first
    edges = [[lane] for lane in sorted(set(range(len(headings))) - set(following.values()))]
    for edge in edges:
        while edge[-1] in following:
            edge.append(following[edge[-1]])
    return [edge for edge in edges if _leads_somewhere(line_of(farm, edge), settings)]


def _leads_somewhere(line: Floats, settings: RoutingSettings) -> bool:
    """A curl that is back at its start within a vehicle's length has no heading. It gets no price, so it is closed."""
    chords = (points_at(way, [settings.heading_over_m])[0] - way[0] for way in (line, line[::-1]))
    return all(chord.any() for chord in chords)


def line_of(farm: Farm, edge: Edge) -> Floats:
    return np.vstack([farm.lanes[lane // 2].line[:: -1 if lane % 2 else 1] for lane in edge])
