"""Crop that a vehicle has crushed, kept sparsely: a hash table of 2 m patches, with a bit for each 0.25 m square."""

import numpy as np

from acres_ros.core.compiled import compiled
from acres_ros.core.noise import mixed
from acres_ros.core.records import Record, Rows, new, rows
from acres_ros.farm.ground import CELL_M, Ground, GroundClass, cell_centre, cells_around, may_hold_plants
from acres_ros.geometry.boxes import Box, covers, half_extents
from acres_ros.geometry.paths import Path
from acres_ros.sim.state import Plant
from acres_ros.vehicle.body import Vehicle, plan_box

FIRST_CAPACITY = 4096  # Patches; always a power of two
_SQUARE_M = CELL_M / 2
_PATCH_CELLS = 4


class Patch(Record):
    key: int  # 0 in a free slot
    bits: int


@compiled
def is_crowded(marks: Rows[Patch], patches: int) -> bool:
    """Whether the table must grow before the next step."""
    return 2 * patches > len(marks)


@compiled
def _slot(marks: Rows[Patch], key: int) -> Patch:
    slot = int(mixed(np.uint64(key)) >> np.uint64(32)) & (len(marks) - 1)
    while marks[slot].key != key and marks[slot].key != 0:
        slot = (slot + 1) & (len(marks) - 1)
    return marks[slot]


@compiled
def copy_marks(marks: Rows[Patch], larger: Rows[Patch]) -> None:
    for patch in marks:
        if patch.key != 0:
            slot = _slot(larger, patch.key)
            slot.key, slot.bits = patch.key, patch.bits


@compiled
def _crush_cell(marks: Rows[Patch], plant: Plant, box: Box, row: int, column: int, x_m: float, y_m: float) -> float:
    """Marks the squares of one cell that the box covers, and returns the area that was still standing."""
    key = 1 + ((row // _PATCH_CELLS) << 32) + column // _PATCH_CELLS
    patch = _slot(marks, key)
    first_bit = 4 * (row % _PATCH_CELLS * _PATCH_CELLS + column % _PATCH_CELLS)
    area_m2 = 0.0
    for square in range(0 if patch.bits >> first_bit & 15 == 15 else 4):
        bit = 1 << (first_bit + square)
        east_m, north_m = (square % 2 - 0.5) * _SQUARE_M, (square // 2 - 0.5) * _SQUARE_M
        if not patch.bits & bit and covers(box, x_m + east_m, y_m + north_m, 0.0):
            plant.marked_patches += patch.key == 0
            patch.key = key
            patch.bits |= bit
            area_m2 += _SQUARE_M**2
    return area_m2


@compiled
def crush(ground: Ground, marks: Rows[Patch], plant: Plant, box: Box) -> None:
    """Adds the crop and edge band newly under the box to the truth."""
    half_x_m, half_y_m = half_extents(box)
    cells = cells_around(ground, box.x_m, box.y_m, half_x_m, half_y_m)
    if not may_hold_plants(ground, cells):
        return
    first_row, end_row, first_column, end_column = cells
    for row in range(first_row, end_row):
        for column in range(first_column, end_column):
            kind = ground.classes[row, column]
            if kind == GroundClass.CROP or kind == GroundClass.EDGE_BAND:
                x_m, y_m = cell_centre(ground, row, column)
                if covers(box, x_m, y_m, _SQUARE_M):
                    area_m2 = _crush_cell(marks, plant, box, row, column, x_m, y_m)
                    if kind == GroundClass.CROP:
                        plant.truth.crop_crushed_m2 += area_m2
                    else:
                        plant.truth.band_crushed_m2 += area_m2


def grown(marks: Rows[Patch]) -> Rows[Patch]:
    larger = rows(Patch, 2 * len(marks))
    copy_marks(marks, larger)
    return larger


@compiled
def _sweep(ground: Ground, vehicle: Vehicle, marks: Rows[Patch], plant: Plant, path: Path) -> None:
    while plant.step < len(path) and not is_crowded(marks, plant.marked_patches):
        point = path[plant.step]
        crush(ground, marks, plant, plan_box(vehicle, point.x_m, point.y_m, point.yaw_rad))
        plant.step += 1


def swept_m2(ground: Ground, vehicle: Vehicle, path: Path) -> tuple[float, float]:
    """The crop and the edge band that a vehicle would crush if it held the path exactly."""
    marks, plant = rows(Patch, FIRST_CAPACITY), new(Plant)
    while plant.step < len(path):
        _sweep(ground, vehicle.packed(), marks := grown(marks), plant, path)
    return float(plant.truth.crop_crushed_m2), float(plant.truth.band_crushed_m2)
