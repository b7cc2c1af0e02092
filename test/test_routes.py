import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from shapely import box
from support import drive, plain, route_along

from acres_ros.farm.ground import GroundClass
from acres_ros.farm.source import Obstacle, ObstacleKind
from acres_ros.geometry.lines import length_of
from acres_ros.geometry.poses import Pose
from acres_ros.routing.assembly import DraftLeg, assemble
from acres_ros.routing.checks import Room, plain_score
from acres_ros.routing.manoeuvres import Shaper
from acres_ros.routing.route import Blocked, LegKind
from acres_ros.routing.ways import Way
from acres_ros.runtime.status import Status
from acres_ros.tasks.scouting.probes import Start, episode_of


def walled(*corridors):
    walls = box(-90, -90, 90, 90) - shapely.union_all(corridors)
    return plain(obstacles=[Obstacle(ObstacleKind.BUILDING, walls)], half_m=100)


def way_along(settings, points, start_yaw, end_yaw):
    line = np.array(points, float)
    return Way(Pose(*line[0], start_yaw), line, Pose(*line[-1], end_yaw), settings.routing)


def shaper_on(farm, settings):
    return Shaper(
        Room(farm.ground, settings.vehicle.packed(), settings.routing.packed(), 0.5, 5.0), 5.0, settings.routing
    )


def test_a_turn_is_scored_by_its_forward_and_backward_metres_and_its_cusps(settings):
    assert plain_score(settings.routing.packed(), np.array([[0.1, 7.0], [-0.1, -3.0], [0.1, 5.0]])) == 7 + 6 + 5 + 20


@pytest.mark.parametrize("half_m", [2.5, 3.0, 3.5])
def test_the_turn_at_a_narrow_junction_starts_early_and_keeps_the_nose_clear(settings, half_m):
    line = [(-50, 0), (0, 0), (0, 50)]
    farm = walled(box(-60, -half_m, half_m, half_m), box(-half_m, -half_m, half_m, 60))
    stretches = shaper_on(farm, settings).shape(way_along(settings, line, 0.0, math.pi / 2))
    route = assemble([DraftLeg(LegKind.RETURN, "", stretches)], farm.ground, settings.routing)
    assert route.path["x_m"][np.argmax(np.abs(route.path["yaw_rad"]) > 0.1)] < -half_m + 0.5
    timed = replace(route, time_limit_s=100.0)
    episode = episode_of(farm, settings, Start(timed, "dry", 0, Pose(-50.0, 0.0, 0.0)))
    episode.run(900)
    assert episode.truth.y_m > 48
    assert episode.judge.state.closest_obstacle_m > 0.3


def test_a_reversal_in_the_open_is_driven_forwards(settings):
    way = way_along(settings, [(0, 0), (50, 0), (0, 40)], 0.0, math.atan2(40, -50))
    (stretch,) = shaper_on(plain(), settings).shape(way)
    assert stretch.direction == 1
    assert np.abs(route_along(stretch).path["curvature"]).max() < 1.01 / 6


def test_a_reversal_between_walls_becomes_a_three_point_turn_that_can_be_driven(settings):
    way = way_along(settings, [(0, 0), (50, 0), (0, 0.1)], 0.0, math.pi)
    stretches = shaper_on(walled(box(-20, -12, 80, 12)), settings).shape(way)
    assert -1 in [direction for _, direction in stretches]
    assert drive(route_along(*stretches))[1].status == Status.COMPLETE


def test_a_reversal_with_no_room_is_refused_with_its_place(settings):
    way = way_along(settings, [(0, 0), (50, 0), (0, 0.1)], 0.0, math.pi)
    with pytest.raises(Blocked, match=r"no turn fits at \((49|50), 0\)"):
        shaper_on(walled(box(-20, -3, 80, 3)), settings).shape(way)


def test_no_turn_goes_deep_into_crop(settings):
    with pytest.raises(Blocked):
        shaper_on(plain(GroundClass.CROP), settings).shape(way_along(settings, [(0, 0), (50, 0), (0, 9)], 0.0, math.pi))


def test_a_spur_out_and_back_is_cut_out(settings):
    way = way_along(settings, [(0, 0), (30, 0), (30, 7), (30, 0), (60, 0)], 0.0, 0.0)
    assert length_of(way.without_spurs().line) == pytest.approx(60, abs=1)


def test_a_departure_at_an_angle_starts_with_an_arc_along_the_vehicles_heading(settings):
    (stretch,) = shaper_on(plain(), settings).shape(way_along(settings, [(0, 0), (-80, 0)], math.pi / 2, math.pi))
    start = route_along(stretch).path[0]
    assert (start.yaw_rad, start.curvature) == pytest.approx((math.pi / 2, 1 / 9), abs=0.01)


def test_the_run_in_is_straight_and_leaves_the_nose_a_metre_from_the_garage(settings):
    farm = plain(obstacles=[Obstacle(ObstacleKind.BUILDING, box(-9, -15, 9, -3))])
    way = way_along(settings, [(-80, 30), (0, 30), (0, 0)], 0.0, math.pi / 2)
    path = route_along(*shaper_on(farm, settings).shape_return(way, either_heading=True)).path
    assert path["y_m"][-1] == pytest.approx(-3 + 1 + 3.4, abs=0.06)
    assert path["x_m"][-24:] == pytest.approx(0, abs=1e-6)
