"""The trips of a harvest that has met a thing which is not on the map.

It plans the rest of the job again with rough outlines of what it has seen, and puts off the inner rows that they
break. When that is cut it has been all round them, so it comes back for what is left with close outlines.
"""

import copy
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from shapely import Geometry

from acres_ros.core.records import Floats
from acres_ros.routing.route import LegKind, NoRoute, Route
from acres_ros.tasks.harvest.fields.crop import Crop
from acres_ros.tasks.harvest.fields.planting import RowKind
from acres_ros.tasks.harvest.planning.damage import Caution, Damage, crushed_in
from acres_ros.tasks.harvest.planning.obstructed import (
    Obstruction,
    clear_of_track,
    obstructed,
    pose_on,
    retrace,
    rows_broken_by,
    track_of,
)
from acres_ros.tasks.harvest.planning.passes import RowPass, brush, cut_along, sweep
from acres_ros.tasks.harvest.planning.settings import DetourSettings
from acres_ros.tasks.harvest.planning.skills import Skills
from acres_ros.tasks.harvest.planning.trip_planner import MachineStatus, TripPlanner
from acres_ros.tasks.harvest.planning.underway import Underway
from acres_ros.tasks.harvest.planning.wading import wades

_ATTEMPTS = 2  # At a plan for the rest of the job, from one place

Prelude = Callable[[Skills], None]  # What the machine drives before it follows a new plan


class DetourRules(NamedTuple):
    settings: DetourSettings
    most: Damage  # In the whole job
    usual: Skills  # As the job was first planned. Each new plan starts from their settings.


def _stay(_: Skills) -> None:
    pass


def _is_hemmed_in(skills: Skills) -> bool:
    """On an inner row it cannot cut its way out, so a draft would only fail slowly."""
    is_inside = isinstance(skills.at, RowPass) and skills.courses.rows[skills.at.row].kind == RowKind.STRAIGHT
    return is_inside and not skills.can_go_home()


class DetourPlanner(TripPlanner):
    """It is a `TripPlanner` until `go_round` is called. From then on, keep `outlines` up to date."""

    outlines: list[Geometry]
    _rules: DetourRules
    _track: Floats  # The poses of the last route, as far as the machine has come
    _looks = 0  # How often it may still come back for what is left
    _other_damage = Damage()  # Beside that of the passes that are done
    _other_cuts: Crop | None = None  # The job's crop, less what has been cut by anything but those passes

    def fork(self) -> "DetourPlanner":
        """To plan a detour that may not be taken."""
        other = copy.copy(self)
        other._skills, other._dues_m, other._climbs_m = self._skills.fork(), {}, cache(other._climbs_of)
        other._skills.ways = dict(self._skills.ways)
        return other

    def rules(self, settings: DetourSettings, off_row_m2: float) -> DetourRules:
        """Call before the first detour, with C1's allowance."""
        crushed_m2 = settings.crushed_share * self._skills.job.site.crop.standing_m2()
        return DetourRules(settings, Damage(settings.off_row_share * off_row_m2, crushed_m2), self._skills.fork())

    def begin_at(self, begun: Underway) -> None:
        super().begin_at(begun)
        self._other_cuts = self._skills.space.crop.copy()

    def fields_left(self) -> list[str]:
        return [self._skills.job.site.fields[field].id for field in dict.fromkeys(map(self._field_of, self.passes))]

    def _all_fields(self) -> list[int]:
        """The one in which the machine is cutting comes first, and then those that are planned."""
        at, count = self._skills.at, len(self._skills.job.site.fields)
        passes = [at, *self.passes] if isinstance(at, RowPass) else self.passes
        return list(dict.fromkeys([*map(self._field_of, passes), *range(count)]))

    def _note_stop(self, route: Route, status: MachineStatus) -> None:
        """What has been cut of the present route, and where the machine stands."""
        at_m = status.progress_m
        if self._inherited:
            self._settle(status.pose, at_m)
            self._inherited = None
            return
        number, index = self._whereabouts(status)
        is_on_pass = number >= 0 and at_m <= route.spans_of(LegKind.CUT)[number][1]
        if is_on_pass and index > self._trip[number].first:
            self._commit(*self._split(number, index))
            return
        count = number + 1 - is_on_pass
        self._commit(self._trip[:count], self.passes[count:])
        if at_m > self._skills.settings.exit_m:
            self._skills.at = pose_on(route, at_m)
            self._note_opening(route, route.spans_of(LegKind.CUT)[count - 1][1] if count else 0.0, at_m)

    def _note_opening(self, route: Route, from_m: float, to_m: float) -> None:
        """What the machine has cut between two places on its route, of an opening that it will not finish."""
        skills, crop, vehicle = self._skills, self._skills.space.crop, self._skills.space.vehicle
        self._other_cuts = (self._other_cuts or skills.job.site.crop).copy()
        standing_m2, crushed_m2 = crop.standing_m2(), crushed_in(crop)
        for (_, end_m), poses in zip(route.spans_of(LegKind.OPEN), cut_along(route, to_m, LegKind.OPEN), strict=False):
            if end_m > from_m:
                sweep(self._other_cuts, vehicle, poses, skills.settings.hairline_m)
                sweep(crop, vehicle, poses, skills.settings.hairline_m)
                brush(crop, vehicle, poses)
        damage = Damage(standing_m2 - crop.standing_m2(), crushed_in(crop) - crushed_m2)
        self._other_damage = self._other_damage.plus(damage)

    def _caution(self, keeps_way_home: bool) -> Caution:
        crop = self._other_cuts or self._skills.job.site.crop
        spare = self._other_damage.plus(Damage(0.0, crushed_in(crop))).left_of(self._rules.most)
        return Caution(spare, self._rules.settings.stray_share, keeps_way_home).after(self._skills, crop, self._done)

    def _start(self, outlines: list[Geometry], put_off: frozenset[int], comes_back: bool) -> Skills:
        """The skills for a new plan. Only one that comes back for what is left seeks scraps at any cost."""
        (settings, _, usual), things = self._rules, clear_of_track(self._skills, outlines, self._track)
        skills = obstructed(self._skills, Obstruction(things, put_off, settings.nose_m))
        skills.space, skills.caution = skills.space._replace(search=usual.space.search), self._caution(comes_back)
        skills.settings = usual.settings.model_copy(update={"left_aim": settings.left_aim if comes_back else 1.0})
        skills.opening = usual.opening.model_copy(update={"stubble_widths": settings.stubble_widths})
        return skills

    def _tried(self, start: Skills, prelude: Prelude, attempt: int) -> "DetourPlanner":
        """A fork with a new plan, and its first route if it has one. Attempts after the first may back far.

        Raises `NoRoute`.
        """
        other = self.fork()
        other._skills = skills = start.fork()
        skills.ways = {}
        skills.settings = skills.settings.model_copy(update={"cares": [self._rules.settings.cares[attempt]]})
        if attempt:
            skills.let_back_along(skills.settings.careful_backing_m)
        prelude(after := skills.fork())
        if not attempt and _is_hemmed_in(after):
            raise NoRoute("The machine has no room to leave its swath.")
        other.passes = other._sequence(after.fork(), self._all_fields())
        if after.legs:
            after.settings, after.space = skills.settings, after.space._replace(search=skills.space.search)
            other._after, other._trip, other._route = after, [], other._route_of(after, self._now_s)
        elif other.passes:
            other.next_trip()
        else:
            other._route = None
            skills.fork().drive_to(skills.job.start, "the lot")
        return other

    def _best(self, start: Skills, preludes: list[Prelude], enough: float) -> "DetourPlanner":
        """The first plan that leaves no more than this share, or else the one that leaves least.

        A later prelude is tried only while no plan cuts anything. Raises `NoRoute`.
        """
        plans, refusals = list[DetourPlanner](), list[NoRoute]()
        for prelude in preludes:
            for attempt in range(min(len(self._rules.settings.cares), _ATTEMPTS)):
                try:
                    plans.append(self._tried(start, prelude, attempt))
                except NoRoute as refusal:
                    refusals.append(refusal)
                if plans and plans[-1].left_share <= enough:
                    return plans[-1]
            if any(plan.passes for plan in plans):
                break
        if not plans:
            raise refusals[-1]
        return min(plans, key=lambda plan: round(plan.left_share, 3))

    def _become(self, other: "DetourPlanner") -> None:
        vars(self).update(vars(other))
        self._climbs_m, self.replans = cache(self._climbs_of), self.replans + 1

    def go_round(self, status: MachineStatus, rough: list[Geometry], rules: DetourRules) -> Route:
        """For a machine that stands at a thing. Call it on a fork, which is of no use if this raises `NoRoute`."""
        route, settings = self._inherited or self._route, rules.settings
        assert route
        self._weigh(status)
        self._rules, self._looks, self._keeps_grain, self._wait_until_s = rules, len(settings.cares) + 1, True, 0.0
        # No plan is refused out in the field. The drafts keep to the hard limits as they go.
        self._inputs = self._inputs._replace(most=(1.0, 1.0, 1.0), progress=lambda _: None)
        self._track = track_of(route, status.progress_m)
        self._note_stop(route, status)
        put_off, crop = rows_broken_by(self._skills, rough), self._skills.space.crop
        put_off_m2 = sum(each.area_m2 for row in put_off for each in rules.usual.courses.standing(crop, row, 1))
        backs = [partial(retrace, route=route, at_m=status.progress_m, length_m=each) for each in settings.retraces_m]
        unloads = [Skills.unload] if self._tank_kg > settings.unload_share * self._inputs.costs.tank_kg else []
        enough = settings.enough_share + put_off_m2 / sum(shape.area for shape in self._skills.job.site.shapes)
        self._become(self._best(self._start(rough, put_off, False), [*unloads, _stay, *backs], enough))
        if not (route := self._route or self.next_trip()):
            raise NoRoute("The machine stands on the lot, and no way leads from there to the crop.")
        return route

    def _wades(self) -> bool:
        """Whether it has set out for a row that is closed at both ends."""
        settings, skills = self._rules.settings, self._start(self.outlines, frozenset(), True)
        skills.let_back_along(skills.settings.careful_backing_m)
        for wade in wades(skills, settings.leads_m, settings.wading_gain):
            if (crushed := Damage(0.0, wade.crushed_m2)).is_within(self._caution(True).spare):
                skills.space, skills.ways = skills.space._replace(crop=wade.crop), {(skills.at, wade.onto): wade.way}
                self._skills, self.passes, self._other_damage = skills, [wade.onto], self._other_damage.plus(crushed)
                self._looks = 2  # One for the crop that it has lined up beside, and one for the next such row
                super().next_trip(self.passes)
                return True
        return False

    def _starts_afresh(self) -> bool:
        """Whether it has set out to enter the fields by their gates again, since much is out of reach from here."""
        settings, left_share = self._rules.settings, self.left_share
        if left_share <= settings.enough_share:
            return False
        start = self._start(self.outlines, frozenset(), False)
        start.begun, home = frozenset(), partial(Skills.drive_to, spot=start.job.start, what="the lot")
        for attempt in reversed(range(len(settings.cares))):
            with suppress(NoRoute):
                plan = self._tried(start, Skills.unload if self._tank_kg > 0 else home, attempt)
                if plan.left_share < left_share - settings.enough_share:
                    self._become(plan)
                    self._looks = len(settings.cares) + 1
                    return True
        return False

    def _looks_again(self) -> bool:
        """Whether it has set out for some of what is left."""
        while self._looks > 1:
            self._looks -= 1
            attempt = len(self._rules.settings.cares) - self._looks
            with suppress(NoRoute):
                self._become(self._tried(self._start(self.outlines, frozenset(), True), _stay, attempt))
                if self.passes:
                    return True
        self._looks = 0
        return self._starts_afresh() or self._wades()

    def wake(self, status: MachineStatus) -> Route | None:
        if self._looks and self._route and status.is_done:
            self._track = track_of(self._route, status.progress_m)
        return super().wake(status)

    def next_trip(self, passes: list[RowPass] | None = None) -> Route | None:
        """A trip that would end the job stops after its last pass, if the machine may still come back."""
        if passes is None and not self.passes and self._looks and self._looks_again():
            return self._route
        route = super().next_trip(passes)
        if passes is None and self._looks and self.passes and len(self._trip) == len(self.passes):
            return super().next_trip(self.passes)
        return route
