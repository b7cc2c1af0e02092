"""What passes cost against the two hard limits that a detour could break: C1's allowance and C4."""

from typing import NamedTuple

import numpy as np

from acres_ros.geometry.paths import SPACING_M
from acres_ros.tasks.harvest.fields.crop import Crop, Stand
from acres_ros.tasks.harvest.planning.passes import RowPass, standing_widths, sweep
from acres_ros.tasks.harvest.planning.skills import Skills


class Damage(NamedTuple):
    off_row_m2: float = 0.0
    crushed_m2: float = 0.0

    def plus(self, other: "Damage") -> "Damage":
        return Damage(self.off_row_m2 + other.off_row_m2, self.crushed_m2 + other.crushed_m2)

    def left_of(self, most: "Damage") -> "Damage":
        return Damage(max(most.off_row_m2 - self.off_row_m2, 0.0), max(most.crushed_m2 - self.crushed_m2, 0.0))

    def is_within(self, most: "Damage") -> bool:
        return self.off_row_m2 <= most.off_row_m2 and self.crushed_m2 <= most.crushed_m2


class Caution(NamedTuple):
    """What a draft for a detour has to heed. It cannot be refused as a whole, so it checks each pass."""

    spare: Damage  # That it may still do
    stray_share: float  # The errors of driving crush this share of what is cut across the rows.
    keeps_way_home: bool  # From the end of each pass

    def damage_of(self, skills: Skills, crop: Crop, passes: list[RowPass]) -> Damage:
        planned = _damage_of(skills, crop, passes)
        return planned.plus(Damage(0.0, self.stray_share * planned.off_row_m2))

    def after(self, skills: Skills, crop: Crop, passes: list[RowPass]) -> "Caution":
        return self._replace(spare=self.damage_of(skills, crop, passes).left_of(self.spare))

    def allows(self, skills: Skills, crop: Crop, each: RowPass) -> bool:
        if not self.damage_of(skills, crop, [each]).is_within(self.spare):
            return False
        if self.keeps_way_home:
            (skills := skills.fork()).note_cut(each)
        return not self.keeps_way_home or skills.can_go_home()


def crushed_in(crop: Crop) -> float:
    return sum(crop.area_m2(field, Stand.CRUSHED) for field in range(len(crop.windows)))


def _damage_of(skills: Skills, crop: Crop, passes: list[RowPass]) -> Damage:
    """If these are cut in turn from this crop. All that an opening or a scrap's line cuts counts as off the rows."""
    crop, vehicle, off_row_m2, before_m2 = crop.copy(), skills.space.vehicle, 0.0, crushed_in(crop)
    for each in passes:
        field = skills.courses.rows[each.row].field
        for poses in each.opening.cuts if each.opening else ():
            off_row_m2 += SPACING_M * standing_widths(crop, field, vehicle, poses, np.ones(len(poses), bool)).sum()
            sweep(crop, vehicle, poses, 0.0)
        if each.row >= len(skills.job.rows):
            off_row_m2 += SPACING_M * skills.courses.widths_m(crop, each).sum()
        skills.cut_in(crop, each, 0.0)
    return Damage(float(off_row_m2), crushed_in(crop) - before_m2)
