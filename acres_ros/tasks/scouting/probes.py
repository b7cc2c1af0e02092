"""Measuring drives: a driver along one line, with a flying start."""

import math
from typing import Any, NamedTuple

import numpy as np

from acres_ros.control.drivers.base import REFERENCE, DriverStart, route_follower
from acres_ros.control.gears import GearManager
from acres_ros.core.records import Floats, Rows, joined
from acres_ros.farm.model import Farm
from acres_ros.geometry.lines import length_of, part_of, points_at
from acres_ros.geometry.paths import Stretch
from acres_ros.geometry.poses import Pose
from acres_ros.routing.assembly import DraftLeg, assemble
from acres_ros.routing.route import Blocked, LegKind, Route
from acres_ros.runtime.episode import Episode
from acres_ros.runtime.settings import Settings
from acres_ros.runtime.stages import estimator_for, needs_estimator, simulated_world, with_times
from acres_ros.runtime.status import MissionState, Status
from acres_ros.sim.state import Truth
from acres_ros.tasks.scouting.arguments import SCOUTING
from acres_ros.tasks.scouting.judge import ScoutingJudge


class Start(NamedTuple):
    """A drive that needs no `Mission`: a probe, a rehearsal or an episode of training."""

    route: Route
    condition: str
    seed: int
    pose: Pose | None = None  # Home, unless given
    probe_end_m: float = 0.0  # See `Tracker`
    driver: str = REFERENCE
    capacity_j: float = math.inf  # Of the battery or the tank. A tour that is too long for it is split after its trial.
    used_j: float = 0.0


def episode_of(farm: Farm, settings: Settings, start: Start) -> Episode:
    kind = route_follower(start.driver, SCOUTING)
    assert kind, "a policy is driven through a mission"
    (driver := kind(settings, farm.ground)).start(DriverStart(start.route))
    world = simulated_world(settings, farm, start.condition, start.seed, [start.pose or farm.home])
    judge, estimator = ScoutingJudge(settings, farm, start.route, (0.0, 0.0), start.probe_end_m), None
    judge.tracker.capacity_j, judge.tracker.filled_at_j = start.capacity_j, -start.used_j
    if needs_estimator(settings, start.condition, driver.needs_filter):
        estimator = estimator_for(settings, farm.ground, start.condition, driver.needs_filter, world.starts[0])
    return Episode(world, driver, GearManager(settings.gears), judge, estimator=estimator)


def failure_of(episode: Episode, route: Route, what: str) -> tuple[int, Blocked]:
    """The leg to blame for a whole drive that has failed, and the place."""
    state, truth = episode.judge.state, episode.truth
    is_unscouted = state.status == Status.TIMEOUT and state.leg == len(route.legs) - 1
    missed = [number for number, field in enumerate(episode.judge.compiled.course.fields) if not field.scouted]
    blocked = Blocked(np.array([truth.x_m, truth.y_m]), f"{what} ended in {Status(state.status).name.lower()}")
    return 2 * missed[0] + 1 if is_unscouted and missed else int(state.leg), blocked


class ProbeDriver(NamedTuple):
    """Who drives, and with what noise."""

    name: str = REFERENCE
    seed: int = 0


SPECIFIED = ProbeDriver()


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
    farm: Farm, settings: Settings, condition: str, line: Floats, field: str = "", probe_driver: ProbeDriver = SPECIFIED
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
    return probe_route(farm, settings, condition, route, (route.legs[0].end_m, route.legs[1].end_m), probe_driver)


def probe_route(
    farm: Farm, settings: Settings, condition: str, route: Route, ends_m: tuple[float, float], probe_driver: ProbeDriver
) -> Probe:
    """From rest at the route's start."""
    (from_m, to_m), pose = ends_m, route.pose_at(0.0)
    start = Start(with_times(route, settings), condition, probe_driver.seed, pose, to_m, probe_driver.name)
    steps: Any = joined(episode_of(farm, settings, start).traces("truth", "state"))
    truth, state = steps["truth"], steps["state"]
    first = max(int(np.searchsorted(state["progress_m"], from_m)) - 1, 0)
    return Probe(Status(state["status"][-1]), truth[first:], state[first:], (from_m, to_m))
