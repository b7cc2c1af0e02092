"""Reservations, with machines that move along their routes at seeded, uneven speeds. Shapely tells of contact."""

import math
from itertools import combinations

import numpy as np
import pytest
import shapely
from support import route_along

from acres_ros.geometry.boxes import corners_of
from acres_ros.geometry.poses import Pose, along_arc
from acres_ros.routing.conflicts import conflicts_of, sweep_of
from acres_ros.routing.reservations import Reservations, Wait
from acres_ros.runtime.settings import load_settings
from acres_ros.vehicle.body import plan_box
from acres_ros.vehicle.outline import Trailer, cart_box, outline_of, towed_yaw_rad

RANGER, GAP_M = outline_of(load_settings().vehicle), 2.0
CART = Trailer(hitch_m=1.0, drawbar_m=5.0, length_m=5.5, width_m=3.3, track_m=2.5, height_m=3.3)
RIG = outline_of(load_settings(vehicle="tractor").vehicle, CART)


def sweeps_along(*lines, outline=RANGER):
    routes = [route_along((line, 1)) for line in lines]
    return [sweep_of(route, outline, route.path[0].yaw_rad) for route in routes]


def shape_at(sweep, index):
    *pose, cart_yaw_rad = sweep.rigs[index]
    boxes = [
        plan_box(sweep.outline, *pose),
        *[cart_box(sweep.outline, Pose(*pose), cart_yaw_rad)] * bool(sweep.outline.drawbar_m),
    ]
    return shapely.union_all([shapely.Polygon(corners_of(box)) for box in boxes])


def drive(reservations, seed=0):
    """The place of each machine at each round, until none can move. Each stops a metre short of its stretch's end."""
    random, sweeps = np.random.default_rng(seed), reservations.sweeps
    at_m, rounds, ends_m = np.zeros(len(sweeps)), [], np.array([sweep.s_m[-1] for sweep in sweeps])
    while len(rounds) < 20 or (rounds[-20] != at_m).any():
        reservations.extend(dict(enumerate(at_m + 20)))
        most_m = np.minimum(reservations.until_m - 1.0, ends_m)
        at_m = np.maximum(at_m, np.minimum(at_m + random.uniform(0.1, 5, len(at_m)), most_m))
        for machine, s_m in enumerate(at_m):
            reservations.advance(machine, s_m)
        rounds.append(at_m)
    assert (at_m == ends_m).all(), "a deadlock"
    for places_m in rounds:
        shapes = [shape_at(sweep, sweep.index_at(s_m)) for sweep, s_m in zip(sweeps, places_m, strict=True)]
        assert all(one.distance(other) >= GAP_M for one, other in combinations(shapes, 2))
    return np.array(rounds)


def test_of_two_that_reach_a_lane_from_opposite_ends_one_waits_outside_it():
    east, west = [(-20, 20), (0, 0), (100, 0), (120, 20)], [(120, -20), (100, 0), (0, 0), (-20, -20)]
    rounds = drive(Reservations(sweeps_along(east, west), GAP_M))
    is_in_lane = (rounds > math.hypot(20, 20)) & (rounds < math.hypot(20, 20) + 100)
    assert is_in_lane.any(axis=0).all() and not is_in_lane.all(axis=1).any()


def test_one_follows_another_down_a_lane():
    first, second = [(-20, 20), (0, 0), (200, 0), (220, 20)], [(-20, -20), (0, 0), (200, 0), (220, -20)]
    rounds = drive(Reservations(sweeps_along(first, second), GAP_M))
    assert ((rounds > 40) & (rounds < 200)).all(axis=1).any()


@pytest.mark.parametrize("seed", range(5))
def test_three_that_could_each_wait_for_the_next_round_a_triangle_do_not(seed):
    corners = [np.array([math.cos(turn), math.sin(turn)]) for turn in np.arange(5) * math.tau / 3]
    lines = [
        [40 * a + 15 * b, 6 * a, 6 * b, 6 * c, 40 * c - 15 * b]
        for a, b, c in zip(corners, corners[1:], corners[2:], strict=False)
    ]
    drive(Reservations(sweeps_along(*lines), GAP_M), seed)


@pytest.mark.parametrize("seed", range(12))
def test_seeded_tours_on_a_grid_of_single_lanes_end_with_no_contact(seed):
    """Each leaves a bay of its own, wanders over three by three crossings, and parks in another."""
    random, lines = np.random.default_rng(seed), []
    for machine in range(4):
        nodes = [np.array([random.integers(3), 0])]
        while nodes[-1][1] < 2 or len(nodes) < 6:
            node = nodes[-1] + [(1, 0), (-1, 0), (0, 1), (0, -1)][random.integers(4)]
            if node.min() >= 0 and node.max() <= 2 and (len(nodes) < 2 or (node != nodes[-2]).any()):
                nodes.append(node)
        lines.append(
            [(15 * machine, -40), (15 * machine, -20), *(30 * np.array(nodes)), (15 * machine, 80), (15 * machine, 100)]
        )
    reservations = Reservations(sweeps_along(*lines), GAP_M)
    assert not reservations.locked()
    drive(reservations, seed)


def test_two_that_already_face_each_other_in_a_lane_are_found_to_be_locked():
    free = [(0, 50), (100, 50)]
    assert Reservations(sweeps_along([(0, 0), (100, 0)], free, [(60, 0), (-40, 0)]), GAP_M).locked() == [0, 2]


def test_a_machine_waits_where_it_is_told_to_until_the_other_has_passed():
    sweeps = sweeps_along([(0, 0), (100, 0)], [(0, 50), (400, 50)])
    rounds = drive(Reservations(sweeps, GAP_M, [Wait(0, 30.0, 1, 300.0)]))
    assert rounds[rounds[:, 1] < 300, 0].max() == pytest.approx(29.0)
    assert Reservations(sweeps, GAP_M, [Wait(0, 30.0, 1, 300.0), Wait(1, 200.0, 0, 50.0)]).locked() == [0, 1]


def test_the_conflicts_of_two_rigs_are_those_that_shapely_finds():
    bend = [along_arc(Pose(-12.0, -9.0, 0.0), 1 / 8, s_m)[:2] for s_m in np.arange(0, 25, 0.25)]
    one, other = sweeps_along(bend, [(8, -25), (-6, 25)], outline=RIG)
    shapes = [[shape_at(sweep, index) for index in range(len(sweep.s_m))] for sweep in (one, other)]
    wanted = np.argwhere(shapely.distance(np.array(shapes[0])[:, None], shapes[1]) < GAP_M)
    assert len(wanted) > 100
    assert sorted(zip(*conflicts_of(one, other, (0, 0), GAP_M), strict=True)) == sorted(map(tuple, wanted))


def test_a_cart_cuts_a_circle_by_the_closed_form():
    radius_m, pose, yaw_rad = 9.0, Pose(0.0, -9.0, 0.0), 0.0
    for _ in range(3000):
        yaw_rad = towed_yaw_rad(RIG, yaw_rad, pose, pose := along_arc(pose, 1 / radius_m, 0.05))
    box = cart_box(RIG, pose, yaw_rad)
    assert math.hypot(box.x_m, box.y_m) == pytest.approx(math.sqrt(radius_m**2 + 1.0**2 - 5.0**2), abs=1e-3)
