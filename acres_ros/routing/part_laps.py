"""Laps of a loop that is too steep in places: each gentle part is driven to both its ends, with a turn at each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from acres_ros.farm.model import Field
from acres_ros.geometry.lines import length_of
from acres_ros.geometry.paths import Stretch, join
from acres_ros.routing.lane_graph import Stop, along_loop
from acres_ros.routing.manoeuvres import Shaper
from acres_ros.routing.route import Blocked
from acres_ros.routing.settings import RoutingSettings
from acres_ros.routing.slopes import Span
from acres_ros.routing.ways import Way


class _End(NamedTuple):
    """The way from a port to one end of a part, and back."""

    out: Stop
    back: Stop
    at_m: float  # Of the port, from the part's beginning
    stretches: list[Stretch]


def _end(
    field: Field, span: Span, sense: int, stops: list[Stop], shaper: Shaper, settings: RoutingSettings
) -> _End | None:
    """It turns as near to the end as there is room and gentle ground."""
    by_port = {(stop.port, stop.sense): stop for stop in stops}
    along_m = np.array([(port.s_m - span.from_m) % length_of(field.loop) for port in field.ports])
    to_end_m = np.where(along_m <= span.length_m, span.length_m - along_m if sense > 0 else along_m, np.inf)
    for short_m in np.arange(0.0, span.length_m, settings.manoeuvre_reach_m / 4):
        port = int(np.argmin(np.where(to_end_m >= short_m + settings.reversal_over_m, to_end_m, np.inf)))
        if not short_m + settings.reversal_over_m <= to_end_m[port] < np.inf:
            break
        out, back = by_port[port, sense], by_port[port, -sense]
        line = along_loop(field, field.ports[port].s_m, sense, to_end_m[port] - short_m)
        try:
            return _End(
                out,
                back,
                along_m[port],
                shaper.shape(Way(out.pose, np.vstack([line, line[::-1]]), back.pose, settings)),
            )
        except Blocked:
            continue
    return None


def part_laps(
    field: Field, span: Span, part: str, stops: list[Stop], shaper: Shaper, settings: RoutingSettings
) -> Iterator[tuple[Stop, list[Stretch]]]:
    """One for each end that it may begin with. `stops` are those of the loop's ports, in both senses."""
    first, last = (_end(field, span, sense, stops, shaper, settings) for sense in (-1, 1))
    if not (first and last and first.at_m <= last.at_m):
        return
    for start, end in ((first, last), (last, first)):
        sense, between_m = start.back.sense, last.at_m - first.at_m
        between = Stretch(along_loop(field, field.ports[start.out.port].s_m, sense, between_m), 1)
        stop = start.out._replace(sense=sense, leaves=end.back.leaves, part=part, exit=end.back.pose)
        yield stop, join([*start.stretches, between, *end.stretches])
