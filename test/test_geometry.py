import numpy as np
import pytest
import shapely
from shapely import LineString, Point, affinity
from support import plain

from acres_ros.farm.ground import obstacle_distance_m
from acres_ros.farm.raster import Raster
from acres_ros.farm.source import Obstacle, ObstacleKind
from acres_ros.geometry.lines import curvatures, smooth
from acres_ros.vehicle.body import plan_box


def test_obstacle_distances_are_those_of_shapely(settings):
    random = np.random.default_rng(1)
    shapes = [LineString(random.uniform(-40, 40, (2, 2))).buffer(0.3) for _ in range(6)]
    ground = plain(obstacles=[Obstacle(ObstacleKind.TREE, shape) for shape in shapes], half_m=60).ground
    for x_m, y_m, yaw_rad in random.uniform(-45, 45, (500, 3)):
        body = affinity.rotate(shapely.box(-0.46, -0.795, 3.4, 0.795), yaw_rad, (0, 0), use_radians=True)
        wanted_m = min(*shapely.distance(affinity.translate(body, x_m, y_m), shapes), 10.0)
        box = plan_box(settings.vehicle.packed(), x_m, y_m, yaw_rad)
        assert obstacle_distance_m(ground, box, 10.0) == pytest.approx(wanted_m, abs=1e-9)


def test_a_raster_holds_the_cells_whose_centres_are_inside():
    shape = Point(3.1, 4.2).buffer(9) - Point(5, 5).buffer(2.2)
    raster = Raster(shapely.box(-5, -5, 10, 20), 0.5, 0)
    raster.paint(shape, 1)
    x_m, y_m = np.meshgrid(np.arange(-4.75, 10, 0.5), np.arange(-4.75, 20, 0.5))
    assert np.array_equal(raster.cells, shapely.contains_xy(shape, x_m, y_m))


def test_smoothing_keeps_the_ends_and_the_curvature_of_an_arc():
    angles = np.linspace(0, 1.2, 16)
    arc = 6 * np.column_stack([np.sin(angles), 1 - np.cos(angles)])
    smoothed = smooth(arc, 2.0)
    assert smoothed[[0, -1]] == pytest.approx(arc[[0, -1]])
    assert curvatures(smoothed) == pytest.approx(1 / 6, abs=0.03)
