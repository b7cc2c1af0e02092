"""Mends a grid of heights: it fills voids, and takes the terraces out of heights that were rounded."""

import numpy as np
import scipy

from acres_ros.core.records import Bools, Floats

_SOLVED_AT_ONCE = 20_000  # Cells. A larger void is first filled on a coarser grid,
_BAND_CELLS = 3  # which then stands but for so many cells round the data.
_ROUNDS_AT_EACH_SCALE = 8


def _differences(count: int, order: int) -> scipy.sparse.csr_array:
    matrix = scipy.sparse.eye_array(count, format="csr")
    for _ in range(order):
        matrix = matrix[1:] - matrix[:-1]
    return matrix


def _solved(heights_m: Floats, is_free: Bools, tension: float) -> Floats:
    """The free cells take the heights that bend a thin plate least. Its tension levels it out far from the others."""
    weights = {(0, 2): 1.0, (2, 0): 1.0, (1, 1): np.sqrt(2), (0, 1): tension, (1, 0): tension}
    strain = scipy.sparse.vstack(
        [
            weight * scipy.sparse.kron(*map(_differences, heights_m.shape, orders), format="csr")
            for orders, weight in weights.items()
        ],
        format="csc",
    )
    free, solved_m = strain[:, is_free.ravel()], np.where(is_free, 0.0, heights_m)
    solved_m[is_free] = scipy.sparse.linalg.spsolve((free.T @ free).tocsc(), -free.T @ (strain @ solved_m.ravel()))
    return solved_m


def filled(heights_m: Floats, level_cells: float) -> Floats:
    """With a height for each NaN. A slope goes on into a void, and levels out over about so many cells."""
    if not (is_void := np.isnan(heights_m)).any():
        return heights_m
    if is_void.sum() > _SOLVED_AT_ONCE and not is_void[::2, ::2].all():
        coarse_m = filled(heights_m[::2, ::2], level_cells / 2)
        between_m = scipy.ndimage.map_coordinates(coarse_m, np.indices(is_void.shape) / 2, order=1, mode="nearest")
        heights_m = np.where(is_void, between_m, heights_m)
        is_void &= scipy.ndimage.binary_dilation(~is_void, iterations=_BAND_CELLS)
    return _solved(heights_m, is_void, 1 / level_cells)


def blurred(heights_m: Floats, cells: Floats) -> Floats:
    """By a Gaussian of so many cells along each axis. A plane stays as it is, up to its edges."""
    rim = int(4 * cells.max() + 1)
    padded_m = np.pad(heights_m, rim, "reflect", reflect_type="odd")
    return scipy.ndimage.gaussian_filter(padded_m, cells)[rim:-rim, rim:-rim]


def without_terraces(heights_m: Floats, is_measured: Bools, step_m: float, cells: Floats) -> Floats:
    """A smooth surface that would round to the same heights. Blurring alone would also flatten banks that are real.

    It is blurred over so many cells and then ever fewer, and is each time drawn back to within half a step.
    """
    room_m, smooth_m = np.where(is_measured, step_m / 2, np.inf), heights_m
    while cells.max() > 0.5:
        for _ in range(_ROUNDS_AT_EACH_SCALE):
            smooth_m = np.clip(blurred(smooth_m, cells), heights_m - room_m, heights_m + room_m)
        cells = cells / 2
    return smooth_m
