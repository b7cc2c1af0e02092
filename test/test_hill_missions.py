"""Plans, drivers and the shield on hills."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from graph_support import decoded, launched, messages_in
from hill_support import incline, knoll, on_hills, write_raster
from report_support import Report
from shapely import box
from support import acres, episode_with, in_release, needs_ros, plain, result_in, route_along, write_geojson

from acres_ros.control.drivers.precise import PreciseDriver
from acres_ros.control.drivers.reference import ReferenceDriver
from acres_ros.core.errors import BadInput
from acres_ros.farm.ground import GroundClass
from acres_ros.farm.terrain import heights_at
from acres_ros.geometry.poses import Pose
from acres_ros.routing.left_out import left_out_by
from acres_ros.routing.route import LegKind
from acres_ros.routing.slopes import slope_speeds_mps
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.settings import settings_with
from acres_ros.sim.placing import place_things
from acres_ros.sim.scenario import ThingSpec
from acres_ros.tasks.scouting.arguments import ScoutingArguments
from acres_ros.tasks.scouting.cost_tables import prices_of
from acres_ros.tasks.scouting.probes import Start

ROUTE = route_along(([(0, 0), (200, 0)], 1))
BANK = knoll(-85, -26, 14, 13)  # Beside the western edge of the field 3


def along_the_route(settings, farm, driver=ReferenceDriver, *things, condition="dry", is_shielded=False):
    specs = [ThingSpec.model_validate(thing) for thing in things]
    placed = place_things(specs, farm, [ROUTE], settings.scenarios, settings.vehicle)
    start = Start(ROUTE, condition, 1, Pose(0.0, 0.0, 0.0))
    return episode_with(driver(settings, farm.ground), farm, settings, start, placed, is_shielded)


@pytest.mark.parametrize("condition", ["dry", "wet"])
def test_the_precise_driver_holds_its_line_across_a_slope(settings, condition):
    farm = on_hills(incline(0, 12), plain(GroundClass.VERGE))
    precise, reference = (
        along_the_route(settings, farm, driver, condition=condition).traced(400)["truth"]["y_m"][150:]
        for driver in (PreciseDriver, ReferenceDriver)
    )
    assert np.sqrt(np.mean(precise**2)) < 0.03
    assert reference.mean() < -0.1


def test_a_route_is_slower_downhill_and_in_a_turn_across_the_slope(settings):
    terrain, arc_rad = on_hills(incline(-15)).terrain, np.linspace(-0.3, 0.3, 30)
    down, up, across, turn = (
        np.median(slope_speeds_mps(terrain, route_along((points, 1)).path, settings.routing))
        for points in (
            [(0, 0), (50, 0)],
            [(50, 0), (0, 0)],
            [(0, 0), (0, 50)],
            8 * np.c_[np.cos(arc_rad), np.sin(arc_rad)],
        )
    )
    assert (down, turn) == pytest.approx((2.5, math.sqrt(0.5 * 8)), rel=0.05)
    assert min(up, across) > 20


def dip(x_m, y_m):
    return -knoll(100, 0, 25, 12)(x_m, 0 * y_m) + incline(0, 6)(x_m, y_m)


def crest(x_m, y_m):
    return knoll(100, 0, 18, 15)(x_m, 0 * y_m)


@pytest.mark.parametrize("vehicle", ["ranger", in_release("small_robot"), in_release("tractor")])
@pytest.mark.parametrize("height", [dip, crest])
def test_the_shield_does_not_stop_for_a_hillside(vehicle, height):
    episode, most_hits = along_the_route(settings_with({}, vehicle), on_hills(height), is_shielded=True), 0
    while episode.truth.x_m < 180 and episode.step < 3000:
        episode.run(5)
        most_hits = max(most_hits, np.isfinite(episode.ranges()).sum())
        assert episode.shield.state.held_steps == 0
    assert (episode.truth.x_m > 180, most_hits > 30) == (True, True)


@pytest.mark.parametrize("condition", ["dry", "wet"])
@pytest.mark.parametrize(("height", "x_m"), [(crest, 103), (crest, 108), (crest, 114), (crest, 125), (dip, 112)])
def test_it_stops_short_of_a_person_whom_the_ground_hides(settings, condition, height, x_m):
    worker = {"kind": "worker", "at": {"x_m": x_m, "y_m": 0.0}}
    episode = along_the_route(
        settings, on_hills(height), ReferenceDriver, worker, condition=condition, is_shielded=True
    )
    truth = episode.traced(700)["truth"]
    assert 1.9 < truth["worker_distance_m"].min() < 8
    assert truth["speed_mps"].max() > 3.5


@pytest.fixture(scope="module")
def banked(small_file, tmp_path_factory):
    """The `farm` argument of the small farm, on a gentle slope with a bank."""
    path = tmp_path_factory.mktemp("hills") / "dem.tif"
    return f"{small_file},{write_raster(path, lambda *at: 300 + BANK(*at) + incline(0, 3)(*at), cell=2.0)}"


@pytest.fixture(scope="module")
def hill_run(banked, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    done = acres("run", "scouting", "--farm", banked, "--fields=3", "--out", out)
    assert done.returncode == 0, done.stderr
    return out


def test_a_result_and_its_log_tell_of_the_hills(hill_run):
    result, poses = result_in(hill_run), [message.pose.pose for message in decoded(hill_run, "/vehicle/odom")]
    assert 11 < math.degrees(result["max_roll_rad"]) < 15
    assert result["left_out"] == []
    heights_m = np.array([pose.position.z for pose in poses])
    assert result["climb_m"] == pytest.approx(np.maximum(np.diff(heights_m[::20]), 0).sum(), rel=0.1)
    assert 297 < min(fix.altitude for fix in decoded(hill_run, "/vehicle/gps/fix")) < 300
    assert max(abs(imu.linear_acceleration.y) for imu in decoded(hill_run, "/vehicle/imu")) > 1.9
    side_slopes_deg = Report(hill_run).chart("Side slope, left up")["values"]
    assert np.abs(side_slopes_deg).max() == pytest.approx(np.degrees(result["max_roll_rad"]), abs=0.01)
    assert acres("export", hill_run / "episode.mcap", "--out", hill_run / "export").returncode == 0
    steps = np.genfromtxt(hill_run / "export" / "steps.csv", delimiter=",", names=True)
    assert np.abs(steps["roll_rad"]).max() == pytest.approx(result["max_roll_rad"])
    assert acres("replay", hill_run / "episode.mcap", "--verify").returncode == 0


def test_a_lower_limit_changes_the_plan_and_names_what_it_leaves_out(banked, tmp_path):
    (config := tmp_path / "limit.yaml").write_text(f"vehicle: {{max_side_slope_rad: {math.radians(8)}}}")
    done = acres("run", "scouting", "--farm", banked, "--fields=3", "--config", config, "--out", tmp_path / "out")
    result = json.loads((tmp_path / "out" / "result.json").read_bytes())
    assert (done.returncode, result["status"], "Left out" in done.stdout) == (1, "partial", True), done.stderr
    assert math.degrees(result["max_roll_rad"]) < 8
    ((part,), to_m) = result["left_out"], 111_200 * math.cos(math.radians(48))
    assert (part["field"], (part["lon_deg"] - 11) * to_m) == ("3", pytest.approx(-70, abs=3))
    assert 10 <= part["length_m"] <= 70
    report = Report(tmp_path / "out")
    assert "left out ground that is too steep" in report.verdict and report.layers("left out")


def test_a_corner_that_the_loop_itself_misses_is_not_blamed_on_the_slope(small, settings):
    field = small.fields[0]
    corner = replace(field, checkpoints=np.vstack([field.checkpoints, field.loop.max(axis=0) + 30]))
    for last, parts in ((-13, 0), (len(field.loop) // 2, 1)):
        route = route_along((field.loop[:last], 1))
        lap = replace(route, legs=[route.legs[0]._replace(kind=LegKind.SCOUT, field=field.id)])
        assert len(left_out_by(lap, replace(small, fields=[corner]), [field.id], settings.coverage)) == parts


def test_home_keeps_off_a_bank_and_each_vehicle_is_judged_by_its_own_limits(tmp_path):
    fields = write_geojson(
        tmp_path / "f.geojson",
        [(box(x, -20, x + 50 + 10 * (x > 0), 20), {"name": n}) for n, x in (("Low", -90), ("Bank", 30))],
    )
    dem = write_raster(tmp_path / "dem.tif", lambda x_m, y_m: 300 + incline(18)(np.maximum(x_m, -20), y_m))
    farm = tmp_path / "farm"
    assert acres("farm", "build", fields, dem, "--out", farm).returncode == 0
    (config := tmp_path / "bold.yaml").write_text("vehicle: {max_side_slope_rad: 0.4, max_grade_rad: 0.4}")

    def chosen(**given):
        return resolve(ScoutingArguments.parse({"farm": str(farm), "fields": "all", **given}))

    assert [field.id for field in chosen().fields] == ["Low"]
    assert [field.id for field in chosen(config=str(config)).fields] == ["Low", "Bank"]
    with pytest.raises(BadInput, match="The slope reaches 18 degrees there and is 0 at home"):
        chosen(fields="Bank").plan()


def test_the_way_up_costs_the_fuel_that_lifts_the_vehicle(banked):
    mission = resolve(ScoutingArguments.parse({"farm": banked}))

    prices = prices_of(mission.plans.table, mission.farm, mission.settings).lanes
    rises_m = np.array(
        [np.diff(heights_at(mission.farm.terrain, lane.line[[0, -1]]))[0] for lane in mission.farm.lanes]
    )
    is_told = np.isfinite(prices).all(axis=1) & (np.abs(rises_m) > 1)
    per_m_j = (prices[is_told, 0] - prices[is_told, 1]) / (2 * rises_m[is_told])
    assert np.median(per_m_j) == pytest.approx(1100 * 9.81 / (0.7 * 0.33), rel=0.2)


@needs_ros
@pytest.mark.release
@pytest.mark.parametrize("composed", [True, False])
def test_the_graph_agrees_with_the_batch_to_the_bit(hill_run, banked, tmp_path, composed):
    with launched(farm=banked, fields="3", out=tmp_path, composed=composed) as graph:
        assert graph.wait(300) == 0
    assert result_in(tmp_path) == result_in(hill_run)
    assert messages_in(tmp_path) == messages_in(hill_run)


@pytest.mark.release
@pytest.mark.parametrize("vehicle", ["tractor", "small_robot", "skid_robot"])
def test_each_vehicle_scouts_behind_the_shield_within_its_limits(banked, tmp_path, vehicle):
    given = "--driver=precise", "--recovery-mode=classical", "--fields=22E5", f"--vehicle={vehicle}"
    done = acres("run", "scouting", "--farm", banked, *given, "--out", tmp_path)
    assert (done.returncode, result_in(tmp_path)["recoveries"]) == (0, 0), done.stdout + done.stderr
