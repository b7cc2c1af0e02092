"""The skills of a harvest, as the routes that carry them out. A wait is the time between two routes."""

import copy
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from acres_ros.core.records import Floats
from acres_ros.farm.job import Job
from acres_ros.geometry.curves import sample_curve
from acres_ros.geometry.paths import SPACING_M, Stretch
from acres_ros.geometry.poses import Pose
from acres_ros.planning.harvest.passes import Courses, Pass, sweep
from acres_ros.planning.harvest.settings import PassSettings
from acres_ros.planning.scouting import NoRoute
from acres_ros.routing.assembly import DraftLeg
from acres_ros.routing.hybrid import Found, direct_way, searched_way
from acres_ros.routing.route import LegKind
from acres_ros.routing.space import Space, fit_mask, fitting_run

Position = Pose | Pass  # At rest, or at the end of a pass
_BODY_CLEAR = 1  # Poses past the first crop that is seen. The tip of a wedge may stand a metre before that.
_YARD_HEADINGS = 16
_TYRE_M = 0.8  # Behind the rear axle
_FAR_M, _DETOUR = 3000.0, 4.0  # A way may cost this much, and so many times the straight line.


class Gates(NamedTuple):
    """Where a way may start or end."""

    table: Floats
    indices: list[int]  # Of each gate on the course; none for a pose


class Way(NamedTuple):
    cost: float
    stretches: list[Stretch]
    end: Pose


def _stop_gates(poses: Floats) -> Gates:
    return Gates(np.column_stack([poses, np.zeros((len(poses), 2))]), [])


class Skills:
    """Each adds legs, and moves on what is believed of the machine and the crop. One that fails changes nothing."""

    def __init__(self, job: Job, space: Space, settings: PassSettings) -> None:
        self.job, self.settings, self.space = job, settings, space._replace(crop=space.crop.copy())
        self.courses, self.legs = Courses(job.rows, space, settings), list[DraftLeg]()
        self.at: Position = job.start
        self.ways: dict[tuple[Position, Position], Way] = {}  # They stay drivable for as long as the order stays.
        self._span_m = max(math.dist(shape.bounds[:2], shape.bounds[2:]) for shape in job.site.shapes)

    def fork(self) -> "Skills":
        """To try things out, with no legs yet."""
        other = copy.copy(self)
        other.space, other.legs = self.space._replace(crop=self.space.crop.copy()), []
        return other

    @property
    def pose(self) -> Pose:
        return Pose(*self.courses.poses_of(self.at)[-1]) if isinstance(self.at, Pass) else self.at

    def _gates(self, poses: Floats, indices: list[int], costs: list[float], directions: list[int]) -> Gates:
        return Gates(np.column_stack([poses[indices], costs, directions]), indices)

    def _steps(self, run: int, first_m: float) -> range:
        """Counts of poses from a pass's end, within a run of them that fit."""
        return (
            range(min(round(first_m / SPACING_M), run - 1), run, round(self.settings.run_step_m / SPACING_M))
            if run
            else range(0)
        )

    def room_after(self, each: Pass) -> int:
        poses = self.courses.course(each.row, each.sense).poses[each.last + 1 :]
        return fitting_run(self.space, poses[: round(self.settings.run_m / SPACING_M)])

    def _exits(self) -> Gates:
        """Straight on, or back along the swath."""
        if not isinstance(self.at, Pass):
            return _stop_gates(np.array([self.at]))
        poses, end, rules = self.courses.course(self.at.row, self.at.sense).poses, self.at.last + 1, self.space.rules
        behind = fit_mask(self.space, poses[: end + 1][::-1].copy(), -self.settings.snug_m, False)
        behind[: max(end - self.at.first, 1)] = True
        on = self._steps(self.room_after(self.at), self.settings.exit_m)
        back = self._steps(int(np.cumprod(behind).sum()), self.settings.run_step_m)
        costs = [count * SPACING_M for count in on] + [
            count * SPACING_M * rules.backward_weight + rules.cusp_cost_m for count in back
        ]
        indices = [end + count for count in on] + [end - count for count in back]
        return self._gates(poses, indices, costs, [1] * len(on) + [-1] * len(back))

    def entries(self, each: Pass) -> Gates:
        """None at all if the machine would have to stand on crop to line up."""
        poses, start = self.courses.course(each.row, each.sense).poses, each.first - 1
        run = fitting_run(self.space, poses[: each.first + _BODY_CLEAR + 1][::-1].copy()) - _BODY_CLEAR - 1
        back = self._steps(run if run > 1 else 0, self.settings.lead_m)
        return self._gates(
            poses, [start - count for count in back], [count * SPACING_M for count in back], [1] * len(back)
        )

    def can_line_up(self, each: Pass) -> bool:
        return self._goes_on_with(each) or bool(self.entries(each).indices)

    def with_scraps(self, each: Pass) -> Pass:
        """Begun earlier, if scraps keep the machine from lining up with it."""
        return each if self.entries(each).indices else self.courses.begun_earlier(self.space.crop, each)

    def is_dead_end(self, each: Pass) -> bool:
        """Judged before the pass is cut, by the ground that lies a machine's length beyond it."""
        return self.room_after(each._replace(last=each.last + round(self.settings.dead_end_m / SPACING_M))) == 0

    def let_tail_swing(self) -> None:
        """Over crop, from now on. A wheel still never touches it."""
        self.space = self.space._replace(tail_m=self.space.vehicle.wheelbase_m + _TYRE_M)

    def _way(self, goals: Gates, find: Callable[[Floats], Found | None]) -> Way | None:
        exits = self._exits()
        if not (len(goals.table) and len(exits.table) and (found := find(exits.table))):
            return None
        stretches, start = [], Pose(*exits.table[found.start, :3])
        if isinstance(self.at, Pass):
            poses = self.courses.course(self.at.row, self.at.sense).poses
            end = self.at.last + 1
            gate = exits.indices[found.start]
            stretches = [
                Stretch(poses[end : gate + 1, :2], 1) if gate >= end else Stretch(poses[gate : end + 1, :2][::-1], -1)
            ]
        stretches += [Stretch(*segment) for segment in sample_curve(start, found.curve, SPACING_M)]
        return Way(found.cost, stretches, Pose(*goals.table[found.goal, :3]))

    def _find(self, goals: Floats, to_pass: bool, searches: bool) -> Callable[[Floats], Found | None]:
        def find(starts: Floats) -> Found | None:
            if (found := direct_way(self.space, starts, goals)) or not searches:
                return found
            search, is_near = self.space.search, to_pass and isinstance(self.at, Pass)
            most = _DETOUR * math.dist(starts[0, :2], goals[0, :2]) + (_DETOUR * self._span_m if is_near else _FAR_M)
            if is_near:
                return searched_way(self.space, starts, goals, True, search.near_nodes, most)
            ways = (
                searched_way(self.space, starts, goals, end, search.far_nodes, most) for end in (to_pass, not to_pass)
            )
            return next(filter(None, ways), None)

        return find

    def _goes_on_with(self, each: Pass) -> bool:
        at = self.at
        return isinstance(at, Pass) and at[:2] == each[:2] and at.first < each.first <= at.last + 2 < each.last + 2

    def way_to(self, each: Pass, searches: bool = True) -> Way | None:
        """Up to where the header goes down."""
        if self._goes_on_with(each):
            return Way(0.0, [], self.pose)
        if (self.at, each) not in self.ways:
            entries = self.entries(each)
            if not (way := self._way(entries, self._find(entries.table, True, searches))):
                return None
            gate = entries.indices[int(np.argmax((entries.table[:, :3] == way.end).all(axis=1)))]
            run_in = Stretch(self.courses.course(each.row, each.sense).poses[gate : each.first, :2], 1)
            self.ways[self.at, each] = way._replace(stretches=[*way.stretches, run_in])
        return self.ways[self.at, each]

    def note_cut(self, each: Pass) -> None:
        sweep(self.space.crop, self.space.vehicle, self.courses.poses_of(each), self.settings.hairline_m)
        self.at = each

    def harvest_pass(self, each: Pass) -> None:
        name, poses = self.job.site.fields[self.courses.rows[each.row].field].id, self.courses.poses_of(each)
        if not (way := self.way_to(each)):
            raise NoRoute(f"No way leads from {self._here()} to the pass in field {name!r} at {_place(poses[0])}.")
        if isinstance(self.at, Pass) and self._goes_on_with(each):
            poses = poses[self.at.last + 2 - each.first :]
        self.legs += [DraftLeg(LegKind.GOTO, name, way.stretches)] * bool(way.stretches)
        self.legs.append(DraftLeg(LegKind.CUT, name, [Stretch(poses[:, :2], 1)]))
        self.note_cut(each)

    def poses_at(self, spot: Pose) -> Floats:
        """Those in which the machine fits there."""
        yaws_rad = spot.yaw_rad + np.arange(_YARD_HEADINGS) * 7 % _YARD_HEADINGS * math.tau / _YARD_HEADINGS
        poses = np.column_stack([np.tile(spot[:2], (_YARD_HEADINGS, 1)), yaws_rad])
        return poses[fit_mask(self.space, poses, 0.0, False)]

    def drive_to(self, spot: Pose, what: str, kind: LegKind = LegKind.RETURN) -> None:
        """It stops there, at any heading."""
        if (self.at, spot) not in self.ways:
            gates = _stop_gates(self.poses_at(spot))
            if not (way := self._way(gates, self._find(gates.table, False, True))):
                raise NoRoute(f"No way that is wide enough leads from {self._here()} to {what}.")
            self.ways[self.at, spot] = way
        way = self.ways[self.at, spot]
        self.at, self.legs = way.end, [*self.legs, DraftLeg(kind, "", way.stretches)]

    def unload(self) -> None:
        self.drive_to(self.job.pit, "the pit", LegKind.UNLOAD)

    def _here(self) -> str:
        return _place(np.array(self.pose))


def _place(pose: Floats) -> str:
    return f"({pose[0]:.0f}, {pose[1]:.0f}) m"
