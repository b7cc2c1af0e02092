"""Scraps: crop in the headland that no row reaches, mostly in corners. Each is cut by a short straight line."""

import math

import numpy as np
import scipy
from shapely import LineString, Point

from acres_ros.core.records import Floats
from acres_ros.geometry.paths import SPACING_M
from acres_ros.tasks.harvest.fields.crop import CELL_M2, Crop, Stand
from acres_ros.tasks.harvest.fields.planting import Row, RowKind
from acres_ros.tasks.harvest.planning.draft import Draft
from acres_ros.tasks.harvest.planning.passes import RowPass
from acres_ros.tasks.harvest.planning.skills import Skills
from acres_ros.tasks.harvest.planning.space import fit_mask

_HEADINGS, _MOST_POINTS, _KEPT = 24, 300, 4
_SHIFTS_M = (0.0, 0.25, 0.5, 0.8, 1.2, 1.7)  # Of a swath's edge from the scrap's, away from it


def patches_in(crop: Crop, field: int, least_m2: float) -> list[Floats]:
    """Of standing crop: the middles of the cells of each."""
    patches, _ = scipy.ndimage.label(crop.stands(field) == Stand.STANDING.value)
    cells = scipy.ndimage.value_indices(patches, ignore_value=0).values()
    return [crop.points_at(field, *each) for each in cells if len(each[0]) * CELL_M2 >= least_m2]


def scraps_in(skills: Skills, field: int) -> list[Floats]:
    return patches_in(skills.space.crop, field, skills.settings.min_area_m2)


def _lines_over(skills: Skills, scrap: Floats, may_open: bool) -> list[tuple[float, Floats]]:
    """Lines of the header on which the machine fits up to the scrap and some way into it, each with its worth.

    Unless it may open its way there, it must also be able to line up on stubble.
    """
    space, stride, lines = skills.space, len(scrap) // _MOST_POINTS + 1, []
    points, half_m, point_m2 = scrap[::stride], space.vehicle.width_m / 2, CELL_M2 * stride
    if may_open:  # Of one that bends round an obstacle, only the thickest part
        apart_m = scipy.spatial.distance.cdist(points, points)
        points = points[apart_m[np.argmax((apart_m < half_m).sum(axis=1))] < 3 * half_m]
    for yaw_rad in np.arange(_HEADINGS) * math.tau / _HEADINGS + _axis_rad(points):
        frame = np.array([[math.cos(yaw_rad), math.sin(yaw_rad)], [-math.sin(yaw_rad), math.cos(yaw_rad)]])
        along_m, left_m = frame @ points.T
        for side, edge_m in ((1, left_m.min()), (-1, left_m.max())):
            for middle_m in edge_m + side * (half_m - SPACING_M / 2 + np.array(_SHIFTS_M)):
                if not len(met_m := along_m[np.abs(left_m - middle_m) < half_m]):
                    continue
                bar_m = np.arange(
                    met_m.min() - SPACING_M - skills.settings.lead_m, met_m.max() + 2 * SPACING_M, SPACING_M
                )
                axles = np.column_stack([bar_m - space.vehicle.front_m, np.full(len(bar_m), middle_m)]) @ frame
                poses = np.column_stack([axles, np.full(len(bar_m), yaw_rad)])
                if not fit_mask(space, poses[:1], -space.search.snug_m, may_open)[0]:
                    continue
                end_m = bar_m[0] + SPACING_M * (
                    np.cumprod(fit_mask(space, poses, -space.search.snug_m, True)).sum() - 2
                )
                if (cut_m2 := point_m2 * np.count_nonzero(met_m < end_m)) >= skills.settings.min_area_m2:
                    twice_m2 = 2 * half_m * (end_m - met_m.min()) - cut_m2
                    line = np.array([[met_m.min() - SPACING_M, middle_m], [end_m + SPACING_M, middle_m]]) @ frame
                    lines.append((round(cut_m2 - skills.settings.scrap_twice_weight * twice_m2, 2), line))
                    break
    return sorted(lines, key=lambda line: -line[0])


def _axis_rad(points: Floats) -> float:
    (xx, xy), (_, yy) = np.cov(points.T, bias=True)
    return round(math.atan2(2 * xy, xx - yy) / 2, 3)


def _passes_over(skills: Skills, field: int, scrap: Floats, may_open: bool) -> list[RowPass]:
    """The best few, on rows and across them."""
    courses, crop, vehicle = skills.courses, skills.space.crop, skills.space.vehicle
    middle = Point(scrap[len(scrap) // 2])
    rows = [row for kind in RowKind for row in courses.of_kind(field, kind)]
    passes = [
        each
        for row in rows
        if middle.dwithin(LineString(courses.rows[row].line), vehicle.width_m)
        for sense in (1, -1)
        for each in courses.standing(crop, row, sense)
        if np.hypot(*(courses.poses_of(each)[:, :2] - middle.coords).T).min() < vehicle.width_m + vehicle.front_m
    ]
    for _, line in _lines_over(skills, scrap, may_open)[:_KEPT]:
        passes += courses.standing(crop, courses.add(Row(field, RowKind.HEADLAND, 0, line)), 1)[:1]
    weight = skills.settings.scrap_twice_weight
    return sorted(passes, key=lambda each: -round(each.area_m2 - weight * courses.twice_m2(each), 2))[:_KEPT]


def _least_needed_m2(areas_m2: list[float], excess_m2: float) -> float:
    """The smallest of the largest scraps that add up to the excess."""
    largest_m2 = np.sort(areas_m2)[::-1]
    if excess_m2 <= 0:
        return math.inf
    return float(largest_m2[min(int(np.searchsorted(np.cumsum(largest_m2), excess_m2)), len(largest_m2) - 1)])


def _cut_nearest(
    draft: Draft, field: int, scraps: list[Floats], excess_m2: float, spare_m2: float, tried: set[bytes]
) -> None:
    skills, here = draft.skills, draft.skills.pose[:2]
    needed_m2 = _least_needed_m2([len(scrap) * CELL_M2 for scrap in scraps], excess_m2)
    m_per_m2 = 0.0 if draft.fill else skills.settings.scrap_m_per_m2
    for away_m, _, scrap in sorted(
        (round(np.hypot(*(scrap - here).T).min(), 2), n, scrap) for n, scrap in enumerate(scraps)
    ):
        tried.add(scrap.tobytes())
        area_m2 = len(scrap) * CELL_M2
        if area_m2 >= needed_m2:
            passes = (each for may_open in (False, True) for each in _passes_over(skills, field, scrap, may_open)[:2])
            if any(map(draft.take, passes)):
                return
        elif away_m < m_per_m2 * area_m2:
            for each in _passes_over(skills, field, scrap, False):
                is_spare = not 0 <= spare_m2 < skills.courses.twice_m2(each)
                if is_spare and draft.take(each, m_per_m2 * each.area_m2):
                    return


def cut_scraps(draft: Draft, field: int, allowed_m2: float, twice_m2: float) -> None:
    """Those that are worth the way, unless one would take the area that is cut twice past its limit.

    While more is left than is allowed, no way is too long for the larger ones.
    """
    tried = set[bytes]()
    while not draft.is_stuck:
        excess_m2 = draft.area_m2(field, Stand.STANDING, Stand.CRUSHED) - allowed_m2
        if not (scraps := [scrap for scrap in scraps_in(draft.skills, field) if scrap.tobytes() not in tried]):
            return
        _cut_nearest(draft, field, scraps, excess_m2, twice_m2 - draft.area_m2(field, Stand.TWICE), tried)
