"""Joins home and every loop to the lanes, and finds where each loop can be entered."""

import numpy as np
import shapely
from shapely import Geometry, LineString, Point

from acres_ros.core.records import Floats
from acres_ros.farm.home import STRAIGHT_RAD, bend_at
from acres_ros.farm.links import LinkFinder
from acres_ros.farm.model import Port
from acres_ros.farm.network import Network
from acres_ros.farm.settings import FarmSettings, LoopSettings
from acres_ros.farm.shapes import Nearby, coordinates
from acres_ros.geometry.lines import even_steps, length_of, points_at

_SAME_NODE_M = 0.05
_PROBE_SPACING_M = 5.0


class Access:
    def __init__(self, links: LinkFinder, obstacles: Nearby, crop: Nearby, settings: FarmSettings) -> None:
        self._links, self._obstacles, self._crop, self._settings = links, obstacles, crop, settings
        self.over_unmapped: list[Floats] = []  # The links that it has laid there

    def connect(self, network: Network, home: Floats, loops: list[Floats]) -> Network:
        """The part of the network that holds home, linked to every loop that can be reached and split near them."""
        network = self._with_home(network, home)
        if not network.lines:
            return network
        splits = [self._split_points(network, loop) for loop in loops]
        network = network.split_near(np.vstack([home, *splits]), self._settings.loops.entry_spacing_m / 2)
        for loop in sorted(loops, key=lambda loop: Point(home).distance(LineString(loop))):
            network = self._with_loop(network, home, loop)
        return _part_with(self._without_needless_links(_part_with(network, home), home, loops), home)

    def _link(self, starts: list[Geometry], goals: list[Geometry]) -> Floats | None:
        link = self._links.link(starts, goals)
        if link is None and self._settings.unmapped == "near":
            link = self._links.over_unmapped(self._settings.near.link_cost).link(starts, goals)
            if link is not None:
                self.over_unmapped.append(link)
        return link

    def _without_needless_links(self, network: Network, home: Floats, loops: list[Floats]) -> Network:
        """A link goes to the nearest lanes, and those may turn out to lead nowhere."""
        if not self.over_unmapped:
            return network
        ports = [[port.node for port in self._near_nodes(network, loop)] for loop in loops]
        middles = shapely.line_interpolate_point(network.shapes, 0.5, normalized=True)
        is_kept, needed = np.ones(len(network.lines), bool), []
        for link in sorted(self.over_unmapped, key=length_of, reverse=True):
            without = is_kept & ~shapely.dwithin(middles, LineString(link), _SAME_NODE_M)
            parts = network.parts(without)
            if all(parts[network.node_at(home)] in parts[nodes] for nodes in ports if nodes) and without.any():
                is_kept = without
            else:
                needed.append(link)
        self.over_unmapped = needed
        return network.only(np.flatnonzero(is_kept))

    def _with_home(self, network: Network, home: Floats) -> Network:
        if len(network.tree.query(Point(home), "dwithin", _SAME_NODE_M)):
            return network.split_near(home[None], _SAME_NODE_M)
        link = self._link([Point(home)], network.shapes)
        return Network([]) if link is None else _with_link(network, link, from_lane=False)

    def _with_loop(self, network: Network, home: Floats, loop: Floats) -> Network:
        """Links the loop, and then the lanes at it, to the nearest other lanes until home is among them."""
        for _ in range(len(network.lines) + 1):
            parts = network.parts()
            ours = [parts[port.node] for port in self._near_nodes(network, loop)]
            if parts[network.node_at(home)] in ours:
                break
            is_ours = np.isin(parts[network.ends[:, 0]], ours)
            starts = list(network.tree.geometries[is_ours]) or [LineString(loop)]
            link = self._link(starts, list(network.tree.geometries[~is_ours]))
            if link is None:
                break
            network = _with_link(network, link, from_lane=bool(ours))
        return network

    def _split_points(self, network: Network, loop: Floats) -> Floats:
        """Places on the loop with a lane beside them: one for each part of the loop, straight if it can be."""
        settings = self._settings.loops
        length_m = length_of(loop)
        at_m = even_steps(length_m, _PROBE_SPACING_M)[:-1]
        points = points_at(loop, at_m)
        beside = np.unique(network.tree.query(shapely.points(points), "dwithin", settings.split_reach_m)[0])
        bent = bend_at(loop, at_m, settings.entry_straight_m, closed=True) > STRAIGHT_RAD
        part, within = np.divmod(at_m / min(settings.split_spacing_m, length_m / settings.max_entries), 1.0)
        order = beside[np.lexsort((np.abs(within - 0.5)[beside], bent[beside], part[beside]))]
        return points[order[np.unique(part[order], return_index=True)[1]]]

    def _near_nodes(self, network: Network, loop: Floats) -> list[Port]:
        line = LineString(loop)
        shapely.prepare(line)
        reach_m, ports = self._settings.loops.port_reach_m, []
        is_near = (network.nodes > loop.min(axis=0) - 2 * reach_m) & (network.nodes < loop.max(axis=0) + 2 * reach_m)
        places = shapely.points(network.nodes[nodes := np.flatnonzero(is_near.all(axis=1))])
        for index in np.flatnonzero(shapely.dwithin(line, places, reach_m)):
            link = shapely.shortest_line(place := places[index], line)
            if self._drivable(link):
                ports.append(Port(int(nodes[index]), round(line.project(place), 3), round(link.length, 3), False))
        return sorted(ports, key=lambda port: port.s_m)

    def _drivable(self, link: LineString) -> bool:
        """Clear of obstacles, and not across a crop that neither end stands in."""
        ends: list[Geometry] = list(shapely.points(coordinates(link)))
        if link.length < _SAME_NODE_M:
            return True
        across_crop = self._crop.touches(link, 0.0) and not any(self._crop.touches(end, 0.0) for end in ends)
        return not across_crop and not self._obstacles.touches(link, self._settings.lanes.mapped_clearance_m)

    def ports(self, network: Network, loop: Floats) -> list[Port]:
        ports = self._near_nodes(network, loop)
        entries = _entries(ports, network, loop, self._settings.loops) if ports else []
        return [port._replace(is_entry=index in entries) for index, port in enumerate(ports)]


def _part_with(network: Network, place: Floats) -> Network:
    parts = network.parts()
    return network.only(np.flatnonzero(parts[network.ends[:, 0]] == parts[network.node_at(place)]))


def _with_link(network: Network, link: Floats, from_lane: bool) -> Network:
    ends = [0, -1] if from_lane else [-1]
    network = network.split_near(link[ends], _SAME_NODE_M)
    link[ends] = network.nodes[[network.node_at(point) for point in link[ends]]]
    return Network([*network.lines, link], network)


def _entries(ports: list[Port], network: Network, loop: Floats, settings: LoopSettings) -> list[int]:
    """Ports spread round the loop. Those on a straight and away from junctions come first: no turn crowds them."""
    at_m, length_m = np.array([port.s_m for port in ports]), length_of(loop)
    calm = bend_at(loop, at_m, settings.entry_straight_m, closed=True) < STRAIGHT_RAD
    calm &= network.degrees()[[port.node for port in ports]] == 2
    chosen = [min(range(len(ports)), key=lambda index: (not calm[index], ports[index].link_m))]
    while len(chosen) < settings.max_entries:
        apart_m = np.abs((at_m[:, None] - at_m[chosen] + length_m / 2) % length_m - length_m / 2).min(axis=1)
        free = apart_m >= settings.entry_spacing_m
        if not free.any():
            break
        chosen.append(int(np.argmax(free * (apart_m + calm * length_m))))
    return chosen
