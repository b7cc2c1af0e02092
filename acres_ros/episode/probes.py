"""Measuring drives: a driver along one line, with a flying start."""

from typing import Any, NamedTuple, cast

import numpy as np

from acres_ros.control.profile import driving_time_s
from acres_ros.core.records import Floats, Rows
from acres_ros.episode.batch import Batch, Start, steps_of
from acres_ros.episode.settings import Settings
from acres_ros.farm.model import Farm
from acres_ros.geometry.lines import length_of, part_of, points_at
from acres_ros.geometry.paths import Stretch
from acres_ros.routing.assembly import DraftLeg, assemble
from acres_ros.routing.route import LegKind, Route
from acres_ros.sim.state import Truth
from acres_ros.tasks.state import MissionState, Status


class Tester(NamedTuple):
    """Who drives, and with what noise."""

    is_precise: bool = False
    seed: int = 0


SPECIFIED = Tester()


def time_of(route: Route, settings: Settings, profile_mps: Floats) -> float:
    stop_s = settings.planning.stop_allowance_s + settings.drive_by_wire.shift_s
    return driving_time_s(route.path, profile_mps) + len(np.unique(route.path["stop"])) * stop_s


def with_times(route: Route, settings: Settings, t_ref_s: float = 0.0, time_s: float = 0.0) -> Route:
    """The route with its time limit, and its time: what the reference driver should need, unless that is given."""
    time_s = time_s or time_of(route, settings, settings.profile_mps(route))
    limit_s = settings.task.t_ref_factor * t_ref_s or settings.task.time_limit_factor * time_s
    return route.with_figures(planned_time_s=time_s, time_limit_s=limit_s)


class Probe(NamedTuple):
    """A drive, from the last stamp before its line to its end."""

    status: Status
    truth: Rows[Truth]
    state: Rows[MissionState]
    ends_m: tuple[float, float]  # Of the line, along the path

    def gain(self, sums: Floats) -> float:
        """How much a sum grew along the line, whose ends fall between stamps."""
        first, last = np.interp(self.ends_m, self.state["progress_m"], sums)
        return float(last - first)

    @property
    def steps(self) -> float:
        return self.gain(np.arange(len(self.truth), dtype=float))


def _straight_on(farm: Farm, settings: Settings, line: Floats) -> Floats:
    """A straight from the line's start, away from it and kept on the map."""
    away = line[0] - points_at(line, [settings.routing.heading_over_m])[0]
    end = line[0] + away * settings.tables.flying_start_m / np.hypot(*away)
    corners, margin_m = np.reshape(farm.frame.bounds, (2, 2)), settings.routing.map_margin_m
    return np.array([line[0], np.clip(end, corners[0] + margin_m, corners[1] - margin_m)])


def probe(
    farm: Farm, settings: Settings, condition: str, line: Floats, field: str = "", tester: Tester = SPECIFIED
) -> Probe:
    """With a field, the line is a lap of its loop: the drive starts and ends on that, and counts its checkpoints."""
    if field:
        lead_m, lap_m = settings.tables.flying_start_m, length_of(line)
        before, after = part_of(line, lap_m - lead_m, lap_m), part_of(line, 0.0, lead_m)
    else:
        before, after = _straight_on(farm, settings, line)[::-1], _straight_on(farm, settings, line[::-1])
    kinds = (LegKind.GOTO, LegKind.SCOUT if field else LegKind.GOTO, LegKind.RETURN)
    legs = [DraftLeg(kind, field, [Stretch(part, 1)]) for kind, part in zip(kinds, (before, line, after), strict=True)]
    route = assemble(legs, farm.ground, settings.routing, ends_at_home=False)
    return probe_route(farm, settings, condition, route, (route.legs[0].end_m, route.legs[1].end_m), tester)


def probe_route(
    farm: Farm, settings: Settings, condition: str, route: Route, ends_m: tuple[float, float], tester: Tester
) -> Probe:
    """From rest at the route's start."""
    (from_m, to_m), pose = ends_m, route.pose_at(0.0)
    start = Start(with_times(route, settings), condition, tester.seed, pose, to_m, is_precise=tester.is_precise)
    batch = Batch(farm, settings, [start])
    steps: Any = np.concatenate(parts := cast(list[Floats], list(steps_of(batch))), dtype=parts[0].dtype)
    truth, state = steps["plant"]["truth"], steps["tracker"]["state"]
    first = max(int(np.searchsorted(state["progress_m"], from_m)) - 1, 0)
    return Probe(Status(state["status"][-1]), truth[first:], state[first:], (from_m, to_m))
