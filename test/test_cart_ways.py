"""The ways of grain carts, checked with shapely and with closed forms."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from harvest_support import mission_of, placed

from acres_ros.geometry.boxes import Box
from acres_ros.routing.route import CUTTING, Leg, LegKind, NoRoute, Route
from acres_ros.tasks.harvest.carts.planner import CartPlanner, Meeting, Sortie, is_worth_the_wait
from acres_ros.tasks.harvest.fields.job import Site
from acres_ros.tasks.harvest.planning.lands import AugerSide, cheapest_lands
from acres_ros.tasks.harvest.settings import harvest_settings_with
from acres_ros.vehicle.outline import Rig, outline_of, rigs_along

FIELD = shapely.box(0, 0, 130, 45)
HITCH_M, DRAWBAR_M, CUTTER_M, HEADER_M = 1.0, 5.0, 3.5, 4.57
TRACTOR, CART = shapely.box(-1.15, -1.25, 4.05, 1.25), shapely.box(-2.75, -1.65, 2.75, 1.65)
COMBINE = shapely.box(-6.0, -HEADER_M / 2, CUTTER_M, HEADER_M / 2)


def heading(yaw_rad):
    return np.array([math.cos(yaw_rad), math.sin(yaw_rad)])


def driven(route, start):
    """At each point of the path: the cart's pose and the rig's shape. The axle is drawn straight to the hitch."""
    path, carts, shapes = route.path, [], []
    points, yaws_rad = np.column_stack([path["x_m"], path["y_m"]]), path["yaw_rad"]
    hitches = points - HITCH_M * np.column_stack([np.cos(yaws_rad), np.sin(yaws_rad)])
    axle = hitches[0] - DRAWBAR_M * heading(start.cart_yaw_rad)
    for point, yaw_rad, before, after in zip(points, yaws_rad, [hitches[0], *hitches], hitches, strict=False):
        for hitch in np.linspace(before, after, 6):
            cart_yaw_rad = math.atan2(*(hitch - axle)[::-1])
            axle = hitch - DRAWBAR_M * heading(cart_yaw_rad)
        carts.append((*axle, cart_yaw_rad))
        shapes.append(shapely.MultiPolygon([placed(TRACTOR, *point, yaw_rad), placed(CART, *carts[-1])]))
    return np.array(carts), np.array(shapes)


def standing(trip, at_m):
    """What is left of the field when the combine has come so far."""
    swaths = []
    for from_m, to_m in trip.spans_of(*CUTTING):
        poses = [trip.pose_at(s_m) for s_m in np.arange(from_m - 1, min(to_m + 1, at_m), 0.5)]
        if poses[1:]:
            line = shapely.LineString([pose[:2] + CUTTER_M * heading(pose.yaw_rad) for pose in poses])
            swaths.append(line.buffer(HEADER_M / 2 + 0.1, cap_style="flat"))
    return FIELD - shapely.union_all(swaths)


def check_sortie(planner, cart, start, trip, sortie, pit):
    """All but the crop. Returns the rig's shapes."""
    route, meeting = sortie.route, sortie.meeting
    carts, shapes = driven(route, start)
    assert (route.directions == 1).all()
    assert np.abs(route.path["curvature"]).max() < 1 / 5.5
    assert math.dist(route.points[0], start[:2]) < 0.01
    assert math.dist(carts[route.index_at(sortie.pit_m), :2], pit[:2]) < 1.5
    assert planner.bay_shapes[cart].buffer(1.0).covers(shapely.convex_hull(shapes[-1]))
    for bay, shape in np.delete(np.array([*zip(planner.bays, planner.bay_shapes, strict=True)], object), cart, 0):
        short = shapely.affinity.translate(shape, *-3 * heading(bay.yaw_rad))  # The other may stop there.
        assert shapely.distance(shapes, shape | short).min() >= 1.49
    if meeting:
        assert shapely.distance(shapes, placed(COMBINE, *trip.pose_at(meeting.combine_to_m))).min() >= 1.19
        for combine_m, cart_m in np.linspace(meeting[::2], meeting[1::2], 20):
            spout = placed(shapely.Point(-2.0, 6.0), *trip.pose_at(combine_m)).coords[0]
            *axle, yaw_rad = carts[route.index_at(cart_m)]
            miss = np.subtract(spout, axle)
            assert abs(miss @ heading(yaw_rad)) < 1.0  # The two paths have a point each half metre.
            assert abs(miss @ heading(yaw_rad + math.pi / 2)) <= 0.8
    return shapes


@pytest.fixture(scope="module")
def harvest():
    mission = mission_of(FIELD, level="L1")
    supervisor = mission.plan_trips().supervisor
    job, space, trips = supervisor.survey.job, supervisor.survey.space, supervisor.outlook.trips

    def planner(count=2, space=space):
        return CartPlanner(mission.settings, job, space, trips, count)

    return SimpleNamespace(job=job, space=space, trips=trips, planner=planner)


def parked(planner, cart):
    return Rig(*planner.bays[cart], planner.bays[cart].yaw_rad)


def test_a_cart_settles_on_the_inner_circle_of_the_closed_form():
    settings, radius_m, turned_rad = harvest_settings_with({}), 8.0, np.arange(0, 12, 0.05)
    poses = np.column_stack([radius_m * np.sin(turned_rad), -radius_m * np.cos(turned_rad), turned_rad])
    x_m, y_m, yaw_rad, cart_yaw_rad = rigs_along(
        outline_of(settings.vehicle, settings.harvest.carts.trailer), poses, 0.0
    )[-1]
    axle = (x_m, y_m) - HITCH_M * heading(yaw_rad) - DRAWBAR_M * heading(cart_yaw_rad)
    assert math.hypot(*axle) == pytest.approx(math.sqrt(radius_m**2 + HITCH_M**2 - DRAWBAR_M**2), abs=0.01)


def test_bays_are_clear_of_the_combine_and_each_has_its_loop_through_the_pit(harvest):
    planner = harvest.planner(4)
    combine = [placed(COMBINE, *trip.pose_at(s_m)) for trip in harvest.trips for s_m in trip.path["s_m"][::2]]
    for cart, bay in enumerate(planner.bay_shapes):
        others = [*combine, *np.delete(planner.bay_shapes, cart), shapely.Point(harvest.job.pit[:2])]
        assert shapely.distance(others, bay).min() >= 2.0
        sortie = planner.home(cart, start := parked(planner, cart), harvest.job.site.crop, [])
        assert not shapely.intersects(check_sortie(planner, cart, start, None, sortie, harvest.job.pit), FIELD).any()


def test_a_cart_meets_the_combine_late_on_the_move_and_waits_for_its_ground(harvest):
    planner, trip, crop = harvest.planner(), harvest.trips[0], harvest.job.site.crop.copy()
    sortie = next(planner.meetings(1, start := parked(planner, 1), trip, 0.0, 0.0, crop))
    meeting, s_m = sortie.meeting, sortie.route.path["s_m"]
    assert (crop.cells == harvest.job.site.crop.cells).all()
    assert [leg.kind for leg in sortie.route.legs] == [LegKind.GOTO, LegKind.GOTO, LegKind.UNLOAD, LegKind.RETURN]
    assert meeting.combine_to_m - meeting.combine_from_m > 80
    assert meeting.combine_from_m > trip.legs[-1].end_m / 2
    assert any(
        low <= meeting.combine_from_m and meeting.combine_to_m <= high - 8 for low, high in trip.spans_of(LegKind.CUT)
    )
    assert sortie.waits
    assert all(passed_m <= meeting[int(cart_m >= meeting.cart_to_m)] for cart_m, passed_m in sortie.waits)
    shapes = check_sortie(planner, 1, start, trip, sortie, harvest.job.pit)
    carts_m, combines_m = zip(*sortie.waits, strict=True)
    for until_m, passed_m in zip([*carts_m, math.inf], [0.0, *combines_m], strict=True):
        assert not shapely.intersects(shapes[s_m <= until_m], standing(trip, passed_m)).any()


def test_after_the_last_pass_the_combine_stands_for_the_cart(harvest):
    planner, trip = harvest.planner(), harvest.trips[0]
    from_m = trip.spans_of(LegKind.CUT)[-1][1]
    sortie = next(planner.meetings(0, start := parked(planner, 0), trip, 0.0, from_m, harvest.job.site.crop))
    assert from_m <= sortie.meeting.combine_from_m == sortie.meeting.combine_to_m
    check_sortie(planner, 0, start, trip, sortie, harvest.job.pit)


def test_the_way_home_goes_round_bales_and_machines(harvest):
    planner, crop, start = harvest.planner(), harvest.job.site.crop, Rig(100.0, -60.0, 0.0, 0.0)
    plain = planner.home(0, start, crop, []).route
    bale, (x_m, y_m, _) = shapely.Point(plain.pose_at(60.0)[:2]).buffer(1.0), plain.pose_at(120.0)
    planner.with_obstacles([bale])
    sortie = planner.home(0, start, crop, [Box(x_m, y_m, 1.0, 0.0, 5.0, 2.0)])
    shapes = check_sortie(planner, 0, start, None, sortie, harvest.job.pit)
    assert shapely.distance(shapes, bale).min() > 0.3
    assert shapely.distance(shapes, shapely.box(x_m - 5, y_m - 2, x_m + 5, y_m + 2)).min() >= 1.2
    assert planner.home(0, start, crop, [Box(*harvest.job.pit[:2], 1.0, 0.0, 5.0, 2.0)]) is None


def test_a_rig_follows_its_old_route_out_of_an_alley_that_is_too_narrow_to_search(harvest):
    planner, crop, start = harvest.planner(), harvest.job.site.crop, Rig(-20.0, -60.0, 0.0, 0.0)
    walls = [shapely.box(-30, y_m - 0.5, 30, y_m + 0.5) for y_m in (-62.6, -57.4)]
    planner.with_obstacles(walls)
    assert planner.home(0, start, crop, []) is None
    sortie = planner.home(0, start, crop, [], np.array([(x_m, -60.0, 0.0) for x_m in np.arange(-17, 60, 0.5)]))
    shapes = check_sortie(planner, 0, start, None, sortie, harvest.job.pit)
    assert shapely.distance(shapes, shapely.union_all(walls)).min() > 0.3


def test_carts_with_no_firm_ground_are_refused_with_the_place(harvest):
    with pytest.raises(NoRoute, match=r"2 carts cannot park near the pit at \(-50, -20\) m"):
        harvest.planner(space=harvest.space._replace(prices=np.full_like(harvest.space.prices, math.inf)))


def test_an_aprons_wings_make_no_new_way_into_a_field():
    mission = mission_of(shapely.box(-80, 10, 50, 45))
    settings = mission.settings.harvest.site.with_those_of(mission.settings.harvest.carts.ways)
    lot, _ = Site(mission.farm, mission.fields, settings, 22.0).yards_at_home()
    assert lot.bounds == pytest.approx((-70, -62, -30, 6))


def test_lands_for_a_cart_keep_stubble_on_the_left():
    apart = np.abs(np.subtract.outer(*[np.arange(12.0)] * 2))
    turns = np.array([25 + 4.57 * apart + 30 * (apart < 4)] * 2)

    def blind(order):
        cut, count = {-2, -1, 12, 13}, 0
        for row, way in order:
            count += not {row + (2 * way - 1) * swaths for swaths in (1, 2)} <= cut
            cut.add(row)
        return count

    assert blind(cheapest_lands(turns, np.zeros(2), 15)[1]) >= 5
    assert blind(cheapest_lands(turns, np.zeros(2), 15, AugerSide(0, 90.0))[1]) <= 2


@pytest.mark.parametrize(
    ("cart_m", "waits", "beside_m", "is_worth"),
    [
        (550, [], 0, True),
        (650, [], 0, False),
        (400, [(0, 250)], 0, False),
        (400, [(200, 250)], 0, True),
        (650, [], 20, True),
    ],
)
def test_a_standing_meeting_must_save_more_than_the_cart_is_late(cart_m, waits, beside_m, is_worth):
    """Both drive at 5 m/s. The combine is there after 400 m, and saves 100 m each way."""

    def straight(kind, length_m):
        points = np.column_stack([np.arange(length_m + 1.0), np.zeros(length_m + 1)])
        return Route(
            points, np.ones(len(points), np.int8), np.full(len(points), 5, np.float32), [Leg(kind, "", length_m)]
        )

    sortie = Sortie(straight(LegKind.GOTO, 900), Meeting(400, 400 + beside_m, cart_m, cart_m + beside_m), 800, waits)
    assert is_worth_the_wait(sortie, straight(LegKind.UNLOAD, 500), 0.0, slowness=1.0) == is_worth
