"""Turns skills into routes that have been checked: a trip's legs, or one order after another from an agent."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import shapely

from acres_ros.geometry.lines import distances_along, points_at
from acres_ros.geometry.paths import SPACING_M, Place, Stretch, points_of, poses_of
from acres_ros.geometry.poses import Pose, along_arc
from acres_ros.routing.assembly import DraftLeg, assemble, blockages
from acres_ros.routing.checks import Room
from acres_ros.routing.route import LegKind, NoRoute, Route
from acres_ros.routing.settings import RoutingSettings
from acres_ros.tasks.harvest.fields.crop import Crop
from acres_ros.tasks.harvest.planning.approach import approach, entrances
from acres_ros.tasks.harvest.planning.passes import RowPass
from acres_ros.tasks.harvest.planning.power import Power
from acres_ros.tasks.harvest.planning.skills import Skills
from acres_ros.tasks.harvest.planning.space import fit_mask


def route_of(skills: Skills, routing: RoutingSettings, power: Power) -> Route:
    space, settings = skills.space, skills.settings
    route = assemble(skills.legs, space.ground, routing, ends_at_home=False)
    yards = skills.job.yards.buffer(settings.yard_reach_m)
    limits_mps = np.minimum(
        route.speed_limits_mps, np.where(shapely.contains_xy(yards, *route.points.T), settings.yard_speed_mps, np.inf)
    )
    along_m = distances_along(route.points)
    is_cutting = (
        route.is_cutting_at(along_m)
        | route.is_cutting_at(along_m + settings.lead_m)
        | route.is_cutting_at(along_m - settings.exit_m)
    )
    limits_mps[is_cutting] = np.minimum(limits_mps[is_cutting], settings.speed_mps)
    limits_mps = np.minimum(limits_mps, power.limits_mps(space.ground, route, is_cutting))
    route = replace(route, speed_limits_mps=limits_mps.astype(np.float32))
    room = Room(space.ground, space.vehicle, space.rules, routing.route_margin_m, routing.route_crop_depth_m)
    for _, blocked in blockages(route, room):
        raise NoRoute(f"The harvest cannot be driven: {blocked}.")
    return route


_BEHIND_M = 1.0  # A route that replaces another on the move begins so far behind the machine.
_SHORTEST_M = 1e-3


def _standing_at(pose: Pose, kind: LegKind) -> DraftLeg:
    """A leg that a machine at this pose has already driven."""
    return DraftLeg(kind, "", [Stretch(np.array([along_arc(pose, 0.0, -SPACING_M)[:2], pose[:2]]), 1)])


def _ahead(route: Route, place: Place, to_m: float) -> list[DraftLeg]:
    """The legs from the machine's place up to this distance along the route."""
    path, legs = route.path, []
    parts = [path[path["stop"] == stop] for stop in np.unique(path["stop"][place.index :])]
    from_m = place.s_m - _BEHIND_M
    for leg in route.legs:
        stretches = []
        for part in parts:
            s_m = part["s_m"]
            low_m, high_m = max(from_m, s_m[0]), min(to_m, leg.end_m, s_m[-1])
            if high_m - low_m > _SHORTEST_M:
                at_m = np.array([low_m, *s_m[(low_m + _SHORTEST_M < s_m) & (s_m < high_m - _SHORTEST_M)], high_m])
                stretches.append(Stretch(points_at(points_of(part), at_m - s_m[0]), int(part[0].direction)))
        legs += [DraftLeg(leg.kind, leg.field, stretches)] if stretches else []
        from_m = max(from_m, leg.end_m)
    return legs


class Orders:
    """`skills` stands where `route` ends. An order that raises `NoRoute` changes nothing.

    An order takes the machine's place on the route if it is still moving, and else None.
    """

    def __init__(self, skills: Skills, routing: RoutingSettings, power: Power) -> None:
        self.skills = self._before = skills
        skills.let_back_far()  # An agent may drive itself into a dead end.
        self.power = power
        self._routing, self._starts_m = routing, 0.0  # Before that, the route is the end of the last order's.
        self.cutting: RowPass | None = None
        self._give(lambda trial: trial.legs.append(_standing_at(trial.pose, LegKind.GOTO)), None)

    @property
    def crop(self) -> Crop:
        """As it stands once the orders before the present one have been carried out."""
        return self._before.space.crop

    def standing(self, row: int, sense: int) -> list[RowPass]:
        """In a field that is still whole, the part that starts at the gate comes first."""
        skills = self.skills
        from_gate = [each for each in entrances(skills, skills.courses.rows[row].field) if each[:2] == (row, sense)]
        return [*dict.fromkeys([*from_gate, *skills.courses.standing(skills.space.crop, row, sense)])]

    def _give(self, skill: Callable[[Skills], None], place: Place | None, cutting: RowPass | None = None) -> None:
        trial, starts_m = self.skills.fork(), 0.0
        if place is not None:
            trial.legs = _ahead(self.route, place, math.inf)
            starts_m = self.route.legs[-1].end_m - place.s_m + _BEHIND_M
        skill(trial)
        self.route: Route = route_of(trial, self._routing, self.power)
        self._before, self.skills, self.cutting, self._starts_m, trial.ways = self.skills, trial, cutting, starts_m, {}

    def harvest_pass(self, each: RowPass, place: Place | None) -> None:
        found = approach(self.skills, each) or each
        self._give(lambda trial: trial.harvest_pass(found), place, found)

    def drive_to(self, spot: Pose, what: str, place: Place | None) -> None:
        self._give(lambda trial: trial.drive_to(spot, what), place)

    def unload(self, is_at_pit: bool, place: Place | None) -> None:
        if is_at_pit and place is None:
            self._give(lambda trial: trial.legs.append(_standing_at(trial.pose, LegKind.UNLOAD)), None)
        else:
            self._give(Skills.unload, place)

    def _ended_at(self, pose: Pose, is_on_pass: bool) -> Skills:
        skills = self._before.fork()
        skills.ways, skills.at = {}, pose
        if self.cutting and is_on_pass:
            skills.note_cut(self.cutting._replace(last=skills.courses.index_near(self.cutting, *pose[:2]) - 1))
        return skills

    def halted(self, at_m: float) -> None:
        """The machine has stopped with a full tank, on its pass or in the opening before that."""
        is_on_pass = at_m + _BEHIND_M >= self.route.spans_of(LegKind.CUT)[-1][0]
        self.skills, self.cutting = self._ended_at(self.route.pose_at(at_m), is_on_pass), None
        if not is_on_pass:
            self.skills.note_halt(self.route, at_m)

    def stop(self, place: Place, braking_m: float) -> None:
        """Cuts the route short, at the first place beyond the braking distance from which a way can start."""
        path = self.route.path
        poses = poses_of(path)
        is_on_pass = np.zeros(len(path), bool)
        for from_m, to_m in self.route.spans_of(LegKind.CUT):
            is_on_pass |= (from_m + _BEHIND_M < path["s_m"]) & (path["s_m"] <= to_m)
        may_stop = is_on_pass | fit_mask(self._before.space, poses, 0.0, False)
        may_stop &= path["s_m"] >= max(place.s_m + braking_m, self._starts_m + _BEHIND_M + SPACING_M)
        may_stop &= path["stop"] == np.roll(path["stop"], round(_BEHIND_M / SPACING_M))  # Not just after a cusp
        if may_stop.any():
            end = int(np.argmax(may_stop))
            skills = self._ended_at(Pose(*poses[end].tolist()), bool(is_on_pass[end]))
            skills.legs = [
                leg._replace(kind=LegKind.GOTO) if leg.kind == LegKind.UNLOAD else leg
                for leg in _ahead(self.route, place, float(path["s_m"][end]))
            ]
            self.route, self.skills = route_of(skills, self._routing, self.power), skills
            self.cutting = self.cutting if is_on_pass[end] else None
