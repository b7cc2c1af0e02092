"""The skills of a harvest, as the routes that carry them out. A wait is the time between two routes."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from acres_ros.core.records import Floats
from acres_ros.geometry.curves import sample_curve
from acres_ros.geometry.paths import SPACING_M, Stretch
from acres_ros.geometry.poses import Pose
from acres_ros.routing.assembly import DraftLeg
from acres_ros.routing.route import LegKind, NoRoute, Route
from acres_ros.tasks.harvest.fields.crop import Crop
from acres_ros.tasks.harvest.fields.job import Job
from acres_ros.tasks.harvest.fields.planting import RowKind
from acres_ros.tasks.harvest.planning.hybrid import Found, direct_way, searched_way
from acres_ros.tasks.harvest.planning.passes import RowCourses, RowPass, brush, cut_along, forget_specks, sweep
from acres_ros.tasks.harvest.planning.settings import OpeningSettings, PassSettings
from acres_ros.tasks.harvest.planning.slope_table import Gait
from acres_ros.tasks.harvest.planning.space import COST, Space, climb_mask, fit_mask, fitting_run

if TYPE_CHECKING:
    from acres_ros.tasks.harvest.planning.damage import Caution

Position = Pose | RowPass  # At rest, or at the end of a pass
_BODY_CLEAR = 1  # Poses past the first crop that is seen. The tip of a wedge may stand a metre before that.
_YARD_HEADINGS = 16
_ALONG_SHARES = np.array([0.25, 0.5, 0.75])
_TYRE_M = 0.8  # Behind the rear axle
_FAR_M, _DETOUR = 3000.0, 4.0  # A way may cost this much, and so many times the straight line.


class Ends(NamedTuple):
    """Where a way may start or end."""

    table: Floats
    indices: list[int]  # Of each on the course; none for a pose


class HarvestWay(NamedTuple):
    cost: float
    stretches: list[Stretch]
    end: Pose


def _stops(poses: Floats) -> Ends:
    return Ends(np.column_stack([poses, np.zeros((len(poses), 2))]), [])


class Skills:
    """Each adds legs, and moves on what is believed of the machine and the crop. One that fails changes nothing."""

    def __init__(self, job: Job, space: Space, settings: PassSettings, opening: OpeningSettings) -> None:
        self.job, self.settings, self.space = job, settings, space._replace(crop=space.crop.copy())
        self.courses, self.legs = RowCourses(job.rows, space, settings), list[DraftLeg]()
        self.at: Position = job.start
        self.opening, self.begun = opening, frozenset[int]()
        self.ways: dict[
            tuple[Position, Position], HarvestWay
        ] = {}  # They stay drivable for as long as the order stays.
        self.caution: Caution | None = None  # For the drafts of a detour
        self._span_m = max(math.dist(shape.bounds[:2], shape.bounds[2:]) for shape in job.site.shapes)

    def fork(self) -> "Skills":
        """To try things out, with no legs yet."""
        other = copy.copy(self)
        other.space, other.legs = self.space._replace(crop=self.space.crop.copy()), []
        return other

    @property
    def pose(self) -> Pose:
        return Pose(*self.courses.poses_of(self.at)[-1]) if isinstance(self.at, RowPass) else self.at

    def away_m(self, each: RowPass) -> float:
        return math.dist(self.pose[:2], self.courses.poses_of(each)[0, :2])

    def longest_way(self, place: Floats, is_near: bool) -> float:
        """The cost at which the search for a way to there gives up. A near one stays within the job's fields."""
        return _DETOUR * math.dist(self.pose[:2], place[:2]) + (_DETOUR * self._span_m if is_near else _FAR_M)

    def _ends(self, poses: Floats, indices: list[int], costs: list[float], directions: list[int]) -> Ends:
        return Ends(np.column_stack([poses[indices], costs, directions]), indices)

    def _steps(self, run: int, first_m: float) -> range:
        """Counts of poses from a pass's end, within a run of them that fit."""
        return (
            range(min(round(first_m / SPACING_M), run - 1), run, round(self.settings.run_step_m / SPACING_M))
            if run
            else range(0)
        )

    def room_after(self, each: RowPass) -> int:
        poses = self.courses.course(each.row, each.sense).poses[each.last + 1 :]
        return fitting_run(self.space, poses[: round(self.settings.run_m / SPACING_M)])

    def room_m(self, each: RowPass) -> float:
        """How far the machine could go on past its end, once it is cut."""
        poses = self.courses.course(each.row, each.sense).poses[each.last + 1 :]
        fits = fit_mask(self.space, poses[: round(2 * self.settings.run_m / SPACING_M)], 0.0, True)
        return SPACING_M * int(np.cumprod(fits).sum())

    def exits(self) -> Ends:
        """Straight on, or back along the swath."""
        if not isinstance(self.at, RowPass):
            return _stops(np.array([self.at]))
        poses, end, rules = self.courses.course(self.at.row, self.at.sense).poses, self.at.last + 1, self.space.rules
        behind = fit_mask(self.space, poses[: end + 1][::-1].copy(), -self.space.search.snug_m, False)
        behind[: max(end - self.at.first, 1)] = True
        behind &= climb_mask(self.space, poses[: end + 1][::-1].copy(), Gait.BACKING.value)
        on = self._steps(self.room_after(self.at), self.settings.exit_m)
        back = self._steps(
            min(int(np.cumprod(behind).sum()), round(self.settings.backing_m / SPACING_M)), self.settings.run_step_m
        )
        costs = [count * SPACING_M for count in on] + [
            count * SPACING_M * rules.backward_weight + rules.cusp_cost_m for count in back
        ]
        indices = [end + count for count in on] + [end - count for count in back]
        return self._ends(poses, indices, costs, [1] * len(on) + [-1] * len(back))

    def entries(self, each: RowPass) -> Ends:
        """None at all if the machine would have to stand on crop to line up."""
        if each.opening:
            return Ends(each.opening.start[None], [each.first])
        poses, start = self.courses.course(each.row, each.sense).poses, each.first - 1
        run = fitting_run(self.space, poses[: each.first + _BODY_CLEAR + 1][::-1].copy()) - _BODY_CLEAR - 1
        back = self._steps(run if run > 1 else 0, self.settings.lead_m)
        return self._ends(
            poses, [start - count for count in back], [count * SPACING_M for count in back], [1] * len(back)
        )

    def is_dead_end(self, each: RowPass) -> bool:
        return bool(self.room_m(each) < self.space.vehicle.length_m)

    def has_room_beside(self, each: RowPass) -> bool:
        """All along it but for its ends, so that the machine can leave it part of the way."""
        poses = self.courses.poses_of(each)
        x_m, y_m, yaw_rad = poses[(_ALONG_SHARES * len(poses)).astype(int)].T
        width_m = self.space.vehicle.width_m
        sides = [
            np.column_stack([x_m - left_m * np.sin(yaw_rad), y_m + left_m * np.cos(yaw_rad), yaw_rad])
            for left_m in (width_m, -width_m)
        ]
        return any(fit_mask(self.space, side, -self.space.search.snug_m, False).all() for side in sides)

    def let_tail_swing(self) -> None:
        """Over crop, from now on. A wheel still never touches it."""
        self.space = self.space._replace(tail_m=self.space.vehicle.wheelbase_m + _TYRE_M)

    def _way(self, goals: Ends, find: Callable[[Floats], Found | None]) -> HarvestWay | None:
        exits = self.exits()
        if not (len(goals.table) and len(exits.table) and (found := find(exits.table))):
            return None
        stretches, start = [], Pose(*exits.table[found.start, :3])
        if isinstance(self.at, RowPass):
            poses = self.courses.course(self.at.row, self.at.sense).poses
            end = self.at.last + 1
            at = exits.indices[found.start]
            stretches = [
                Stretch(poses[end : at + 1, :2], 1) if at >= end else Stretch(poses[at : end + 1, :2][::-1], -1)
            ]
        stretches += [Stretch(*segment) for segment in sample_curve(start, found.curve, SPACING_M)]
        return HarvestWay(found.cost, stretches, Pose(*goals.table[found.goal, :3]))

    def _find(self, goals: Floats, to_pass: bool, searches: bool) -> Callable[[Floats], Found | None]:
        def find(starts: Floats) -> Found | None:
            if (found := direct_way(self.space, starts, goals)) or not searches:
                return found
            search, is_near = self.space.search, to_pass and isinstance(self.at, RowPass)
            poses = search.near_nodes if is_near else search.far_nodes
            return searched_way(self.space, starts, goals, to_pass, poses, self.longest_way(goals[0], is_near))

        return find

    def goes_on_with(self, each: RowPass) -> bool:
        return isinstance(self.at, RowPass) and each.goes_on_from(self.at)

    def way_to(self, each: RowPass, searches: bool = True) -> HarvestWay | None:
        """Up to where the header goes down."""
        if self.goes_on_with(each):
            return HarvestWay(0.0, [], self.pose)
        if (self.at, each) not in self.ways:
            entries = self.entries(each)
            if not (way := self._way(entries, self._find(entries.table, True, searches))):
                return None
            if not each.opening:
                at = entries.indices[int(np.argmax((entries.table[:, :3] == way.end).all(axis=1)))]
                way.stretches.append(Stretch(self.courses.course(each.row, each.sense).poses[at : each.first, :2], 1))
            self.ways[self.at, each] = way
        return self.ways[self.at, each]

    def leave_by(self, index: int, each: RowPass) -> None:
        """Keeps as the way to a pass this one of the exits, at which its opening starts."""
        way = self._way(self.entries(each), lambda exits: Found(exits[index, COST], index, 0, np.zeros((0, 2))))
        assert way
        self.ways[self.at, each] = way

    def cut_in(self, crop: Crop, each: RowPass, wider_m: float) -> None:
        if each.opening:
            for poses in each.opening.cuts:
                sweep(crop, self.space.vehicle, poses, wider_m)
        sweep(crop, self.space.vehicle, self.courses.lowered(crop, each), wider_m)
        if each.opening:
            brush(crop, self.space.vehicle, each.opening.poses)

    def note_cut(self, each: RowPass) -> None:
        self.cut_in(self.space.crop, each, self.settings.hairline_m)
        if each.opening or self.courses.rows[each.row].kind == RowKind.HEADLAND:
            points = np.vstack([self.courses.poses_of(each), *([each.opening.poses] if each.opening else [])])[:, :2]
            reach_m = self.space.vehicle.length_m + self.space.vehicle.width_m
            forget_specks(self.space.crop, points, reach_m, self.settings.speck_m2)
        self.at, self.begun = each, self.begun | {self.courses.rows[each.row].field}

    def note_halt(self, route: Route, at_m: float) -> None:
        """The machine has stopped there, perhaps part of the way through an opening."""
        for poses in cut_along(route, at_m, LegKind.OPEN):
            sweep(self.space.crop, self.space.vehicle, poses, self.settings.hairline_m)
        self.at = route.pose_at(at_m)

    def go_back_to(self, earlier: "Skills", kept: list[RowPass]) -> None:
        """What is believed of the machine and the crop. Only the ways along the passes that are kept stay."""
        self.space.crop.cells[:], self.at, self.begun = earlier.space.crop.cells, earlier.at, earlier.begun
        starts = {self.at, *kept}
        self.ways = {ends: way for ends, way in self.ways.items() if ends[0] in starts or ends in earlier.ways}

    def harvest_pass(self, each: RowPass) -> None:
        name, poses = self.job.site.fields[self.courses.rows[each.row].field].id, self.courses.poses_of(each)
        if not (way := self.way_to(each)):
            raise NoRoute(f"No way leads from {self._here()} to the pass in field {name!r} at {_place(poses[0])}.")
        lowered = self.courses.lowered(self.space.crop, each)
        if isinstance(self.at, RowPass) and self.goes_on_with(each):
            lowered = np.vstack([poses[self.at.last + 2 - each.first : -1], lowered[-1]])
            poses = np.vstack([lowered[0], poses[-1]])
        elif each.opening and each.opening.legs and each.opening.legs[-1][0] == LegKind.OPEN:
            lowered[0] = poses[0]
        if any(len(stretch.points) > 1 for stretch in way.stretches):
            self.legs.append(DraftLeg(LegKind.GOTO, name, way.stretches))
        if each.opening:
            self.legs += [DraftLeg(kind, name, [stretch]) for kind, stretch in each.opening.legs]
        for kind, part in (
            (LegKind.GOTO, [poses[0], lowered[0]]),
            (LegKind.CUT, lowered),
            (LegKind.GOTO, [lowered[-1], poses[-1]]),
        ):
            if math.dist(part[0][:2], part[-1][:2]) > 0:
                self.legs.append(DraftLeg(kind, name, [Stretch(np.array(part)[:, :2], 1)]))
        self.note_cut(each)

    def poses_at(self, spot: Pose) -> Floats:
        """Those in which the machine fits there."""
        yaws_rad = spot.yaw_rad + np.arange(_YARD_HEADINGS) * 7 % _YARD_HEADINGS * math.tau / _YARD_HEADINGS
        poses = np.column_stack([np.tile(spot[:2], (_YARD_HEADINGS, 1)), yaws_rad])
        return poses[fit_mask(self.space, poses, 0.0, False)]

    def drive_to(self, spot: Pose, what: str, kind: LegKind = LegKind.RETURN) -> None:
        """It stops there, at any heading."""
        if (self.at, spot) not in self.ways:
            stops = _stops(self.poses_at(spot))
            if not (way := self._way(stops, self._find(stops.table, False, True))):
                raise NoRoute(f"No way that is wide enough leads from {self._here()} to {what}.")
            self.ways[self.at, spot] = way
        way = self.ways[self.at, spot]
        self.at, self.legs = way.end, [*self.legs, DraftLeg(kind, "", way.stretches)]

    def way_onto(self, poses: Floats, dues: Floats, is_near: bool) -> tuple[int, HarvestWay] | None:
        """To pass one of these forwards, each at its own further cost."""
        goals, search = Ends(np.column_stack([poses, dues, np.ones(len(poses))]), []), self.space.search
        count, most = 2 * search.near_nodes if is_near else search.far_nodes, self.longest_way(poses[0], is_near)
        way = self._way(goals, lambda starts: searched_way(self.space, starts, goals.table, False, count, most))
        return (int(np.argmax((poses == way.end).all(axis=1))), way) if way else None

    def can_go_home(self) -> bool:
        try:
            copy.copy(self).drive_to(self.job.start, "")
        except NoRoute:
            return False
        return True

    def _set_search(self, name: str, value: float) -> None:
        self.space = self.space._replace(search=copy.copy(self.space.search))
        setattr(self.space.search, name, value)

    @contextmanager
    def _for_now(self) -> Iterator[None]:
        """The settings of the searches are put back afterwards."""
        space, opening = self.space, self.opening
        try:
            yield
        finally:
            self.space, self.opening = space, opening

    def let_back_far(self) -> None:
        """From now on, for a machine that has stopped where it cannot turn."""
        self._set_search("longest_backing_m", math.inf)

    def let_back_along(self, swath_m: float) -> None:
        """From now on, out of a swath of this length."""
        self.settings = self.settings.model_copy(update={"backing_m": swath_m})
        self._set_search("longest_backing_m", swath_m + self.space.search.backing_m)

    @contextmanager
    def searching_long(self) -> Iterator[None]:
        with self._for_now():
            self._set_search("near_nodes", self.space.search.far_nodes)
            self.opening = self.opening.model_copy(update={"inner_tries": self.opening.tries})
            yield

    def unload(self, backs_far: bool = False) -> None:
        with self._for_now():
            if backs_far:
                self.let_back_far()
            self.drive_to(self.job.pit, "the pit", LegKind.UNLOAD)

    def _here(self) -> str:
        return _place(np.array(self.pose))


def _place(pose: Floats) -> str:
    return f"({pose[0]:.0f}, {pose[1]:.0f}) m"
