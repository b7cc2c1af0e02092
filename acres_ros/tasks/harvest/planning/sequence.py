"""The order of all passes of a job. Each can be reached over ground that is open, or that has been cut by then."""

import math
from collections.abc import Callable
from typing import NamedTuple

from acres_ros.routing.route import NoRoute
from acres_ros.tasks.harvest.fields.crop import Stand
from acres_ros.tasks.harvest.fields.planting import RowKind
from acres_ros.tasks.harvest.planning.approach import gate_of
from acres_ros.tasks.harvest.planning.careful import CarefulDraft
from acres_ros.tasks.harvest.planning.draft import Draft
from acres_ros.tasks.harvest.planning.lands import cut_lands
from acres_ros.tasks.harvest.planning.loads import Loads
from acres_ros.tasks.harvest.planning.scraps import cut_scraps, scraps_in
from acres_ros.tasks.harvest.planning.settings import OpeningSettings
from acres_ros.tasks.harvest.planning.skills import Skills
from acres_ros.tasks.harvest.planning.staged import StagedDraft

LEFT = Stand.STANDING, Stand.CRUSHED
_LEAST_SHARE = 1e-9


class HillAims(NamedTuple):
    loads: Loads
    stage_scale: float
    is_careful: bool
    steep_fields: frozenset[int]  # The slopes keep it from some of their crop, so it may leave what it cannot reach.


class Aims(NamedTuple):
    """The first three are shares of the crop."""

    most_left: float
    most_twice: float
    most_crushed: float
    tank_m2: float  # The crop that fills the tank
    is_naive: bool  # The rows go side by side.
    hills: HillAims | None = None
    unloads_left: bool = False  # The rounds and lands keep stubble on the left of most passes, for a grain cart.
    first_care: int = 0  # Of the settings' `cares`

    @property
    def staged_m2(self) -> float:
        """Of which a stage of the first round is a share."""
        return self.tank_m2 * (self.hills.loads.least * self.hills.stage_scale if self.hills else 1.0)


def _work(draft: Draft, field: int, aims: Aims) -> bool:
    """Its rounds, its lands and its scraps. What cannot be reached yet is tried again when more has been cut."""
    begun_at = len(draft.passes)
    area_m2, aim = draft.skills.job.site.shapes[field].area, draft.skills.settings.left_aim
    stage_m2 = draft.skills.settings.stage_share * aims.staged_m2
    while True:
        draft.open_field(field, stage_m2)
        count = -1
        while len(draft.passes) > count or draft.takes_up():
            count = len(draft.passes)
            draft.cut_rounds(field, stage_m2, aims.unloads_left)
            draft.try_afresh()
            cut_lands(draft, field, stage_m2, aims.is_naive, aims.unloads_left)
        cut_scraps(draft, field, aim * aims.most_left * area_m2, aims.most_twice * area_m2)
        if len(draft.passes) <= begun_at or not draft.backs_out():
            return len(draft.passes) > begun_at


def _drafted(draft: Draft, order: list[int], aims: Aims) -> Draft:
    waiting = order
    while [field for field in waiting if _work(draft, field, aims)]:
        waiting = [field for field in order if draft.share([field], *LEFT) > aims.most_left]
    return draft


def _strain(draft: Draft, order: list[int], aims: Aims) -> float:
    """What it leaves or crushes, against what a plan may: the worse of the two. Up to 1, it is sound."""
    shares = (draft.share(order, *LEFT), aims.most_left), (draft.share(order, Stand.CRUSHED), aims.most_crushed)
    return max(share / max(most, _LEAST_SHARE) for share, most in shares)


def _percent(share: float) -> str:
    """Rounded up, so that a share just over a limit does not read as the limit."""
    return f"{math.ceil(share * 1e4) / 1e4:.2%}"


def _refusal(draft: Draft, order: list[int], aims: Aims) -> NoRoute:
    skills, is_short = draft.skills, draft.share(order, *LEFT) > aims.most_left
    field = max(order, key=lambda field: draft.share([field], *LEFT if is_short else LEFT[1:]))
    if not is_short:
        reason = f"{_percent(draft.share([field], Stand.CRUSHED))} of it would be crushed in its tight corners"
        reason += f", and a plan may crush {aims.most_crushed:.2%}"
    elif field in skills.begun:
        reason = f"{_percent(draft.share([field], *LEFT))} of it would stay where the machine finds no room"
        for scrap in sorted(scraps_in(skills, field), key=len)[-1:]:
            reason += ", the most round ({:.0f}, {:.0f}) m".format(*scrap.mean(axis=0))
        reason += f", and a plan may leave {aims.most_left:.2%}"
    elif not any(draft.on(row, 1) for kind in RowKind for row in skills.courses.of_kind(field, kind)):
        reason = "it is too small or too narrow for the machine"
    elif (gate := gate_of(skills, field)) is None:
        reason = (
            "no way that is wide enough leads to it. A fence needs a gate that lies on it, with open ground outside "
            f"and a `width_m` well over the header's {skills.space.vehicle.width_m:g} m"
        )
        if skills.job.site.farm.built_with.get("unmapped") == "blocked":
            reason += ". The farm's unmapped ground is `blocked`, and `near` would lay a link over it"
    else:
        reason = f"the machine finds no room to get through its gate at ({gate[0]:.0f}, {gate[1]:.0f}) m and onto a row"
    return NoRoute(f"Field {skills.job.site.fields[field].id!r} cannot be harvested: {reason}.")


def _fork(skills: Skills, opening: OpeningSettings) -> Skills:
    trial = skills.fork()
    trial.ways, trial.opening = dict(skills.ways), opening
    return trial


def _best_draft(skills: Skills, order: list[int], aims: Aims, progress: Callable[[str], None]) -> Draft:
    """A draft that would leave or crush nearly too much is made again with other care in its openings.

    All that is worth the way is cut, unless that breaks C3 and a thriftier draft, which leaves more, meets both C2
    and C3.
    """

    def drafted(opening: OpeningSettings, fill: float = 0.0) -> Draft:
        return _drafted(StagedDraft(_fork(skills, opening), progress, fill), order, aims)

    drafts, settings = list[Draft](), skills.settings
    for care in settings.cares[aims.first_care :]:
        drafts.append(draft := drafted(skills.opening.with_care(care)))
        strain = _strain(draft, order, aims)
        is_hopeless = aims.hills and strain > settings.hopeless_strain
        if strain <= settings.safe_strain or not draft.passes or is_hopeless:
            break
    draft = min(drafts, key=lambda each: _strain(each, order, aims))
    is_thrift_worth = aims.most_twice < draft.share(order, Stand.TWICE) <= settings.thrifty_twice
    for fill, twice_weight in settings.thrifts if is_thrift_worth and _strain(draft, order, aims) <= 1 else ():
        thrifty = drafted(draft.skills.opening.model_copy(update={"twice_weight": twice_weight}), fill)
        if _strain(thrifty, order, aims) <= 1 and thrifty.share(order, Stand.TWICE) <= aims.most_twice:
            return thrifty
    return draft


def sequence(skills: Skills, order: list[int], aims: Aims, progress: Callable[[str], None]) -> Draft:
    """`skills` stays where it is, and learns the ways of the passes. Raises `NoRoute`."""
    if (hills := aims.hills) and hills.is_careful:
        draft = _drafted(CarefulDraft(_fork(skills, skills.opening), progress, hills.loads, aims.tank_m2), order, aims)
    else:
        draft = _best_draft(skills, order, aims, progress)
    steep = [field for field in order if hills and field in hills.steep_fields and draft.passes]
    gentle = [field for field in order if field not in steep]
    for fields, own in ((gentle, aims), (steep, aims._replace(most_left=1.0))):
        if fields and _strain(draft, fields, own) > 1:
            raise _refusal(draft, fields, own)
    skills.ways.update(draft.skills.ways)
    return draft
