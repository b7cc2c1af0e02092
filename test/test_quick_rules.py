"""The rules of a step pass over what cannot matter. Each is compared here with a way that looks at everything."""

import math
from itertools import pairwise

import numpy as np
import pytest
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from acres_ros.core.compiled import pinned
from acres_ros.core.records import new
from acres_ros.farm.ground import GroundClass, is_all_bare, make_ground, may_hold_plants, touches_crop
from acres_ros.farm.links import cheapest_way
from acres_ros.geometry.boxes import Box, corners_of, is_beyond
from acres_ros.geometry.paths import Place, Stretch, locate, make_path, points_of, project, to_stop_m

SEEDS = range(4)


def box_in(random, size_m):
    yaw_rad = random.uniform(-4, 4)
    return Box(*random.uniform(0, size_m, 2), math.cos(yaw_rad), math.sin(yaw_rad), *random.uniform(0.3, 3, 2))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_projection_is_the_nearest_point_of_its_window(seed):
    random = np.random.default_rng(seed)
    headings_rad = np.cumsum(np.repeat(random.uniform(-0.3, 0.3, 40), 10))
    path = make_path([Stretch(np.cumsum(0.5 * np.column_stack([np.cos(headings_rad), np.sin(headings_rad)]), 0), 1)])
    points = points_of(path)
    for index in random.integers(len(path) - 1, size=300).tolist():
        here, yaw_rad = points[index] + random.normal(0, 3, 2), path[index].yaw_rad + random.normal()
        heading, (last, _) = (math.cos(yaw_rad), math.sin(yaw_rad)), locate(path, index, path[index].s_m + 20)
        segments = [points[at : at + 2] for at in range(index, last + 1)]
        ahead = [segments[0], *(each for each in segments if (each[1] - each[0]) @ heading >= 0)]
        project(path, place := new(Place, index=index, s_m=path[index].s_m), *here, *heading, 20.0)
        assert abs(place.cross_track_m) == pytest.approx(shapely.MultiLineString(ahead).distance(shapely.Point(here)))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_segment_that_is_passed_over_lies_beyond_the_distance(seed):
    random, passed = np.random.default_rng(seed), 0
    for _ in range(300):
        box, ends, distance_m = box_in(random, 20), random.uniform(0, 20, (2, 2)), random.uniform(0, 5)
        if is_beyond(box, *ends.ravel(), distance_m):
            passed += 1
            assert shapely.Polygon(corners_of(box)).distance(shapely.LineString(ends)) > distance_m
    assert passed > 30


@pytest.mark.parametrize(("seed", "width"), zip(SEEDS, (5, 8, 43, 64), strict=True))
def test_eight_cells_at_a_time_miss_no_cell_under_a_box(seed, width):
    random, size_m, bare = np.random.default_rng(seed), width / 2, 0
    classes = random.choice(6, (width, width), p=[0.6, 0.392, *[0.002] * 4]).astype(np.uint8)
    ground = make_ground(shapely.box(0, 0, size_m, size_m), classes, np.zeros((16, 16), np.uint8), [])
    rows, columns = np.indices(classes.shape)
    for box in (box_in(random, size_m) for _ in range(300)):
        covered = shapely.contains_xy(shapely.Polygon(corners_of(box)), (columns + 0.5) / 2, (rows + 0.5) / 2)
        assert touches_crop(ground, box, 0.0) == (GroundClass.CROP in classes[covered])
        if is_all_bare(ground, box):
            bare += 1
            assert (classes[covered] <= GroundClass.VERGE).all()
        (first_row, end_row), (first_column, end_column) = np.sort(random.integers(width + 1, size=(2, 2))).tolist()
        if np.isin(classes[first_row:end_row, first_column:end_column], [2, 3]).any():
            assert may_hold_plants(ground, (first_row, end_row, first_column, end_column))
    assert bare or width <= 8


@pytest.mark.parametrize("seed", SEEDS)
def test_a_link_is_as_cheap_as_scipys(seed):
    random, prices, width = np.random.default_rng(seed), np.array([1.0, 3.0, math.inf]), 24
    cells = np.pad(random.choice(3, (22, 22), p=[0.5, 0.35, 0.15]), 1, constant_values=2).astype(np.uint8)
    start, *_, goal = numbers = np.flatnonzero(cells < 2)
    moves = {north * width + east: math.hypot(north, east) for north in (-1, 0, 1) for east in (-1, 0, 1)}
    costs = {(a, a + move): far * prices[cells.flat[a + move]] for a in numbers for move, far in moves.items()}
    graph = csr_array((list(costs.values()), np.array(list(costs), np.int32).T), (cells.size, cells.size))
    way = cheapest_way(cells, prices, np.array([start]), np.arange(cells.size) == goal)[::-1]
    assert sum(map(costs.get, pairwise(way))) == pytest.approx(dijkstra(graph, indices=start)[goal])


def test_compiled_code_refuses_anything_else_in_place_of_a_record():
    path, call = make_path([Stretch(np.array([[0.0, 0.0], [9.0, 0.0]]), 1)]), pinned(to_stop_m)
    assert call(path, new(Place, s_m=2.0)) == 7.0
    with pytest.raises(TypeError, match="expected a record"):
        call(path, None)
