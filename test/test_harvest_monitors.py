"""Each monitor against a driver that breaks its rule, and the simulator's books."""

import math
from itertools import pairwise

import numpy as np
import pytest
import shapely
from harvest_support import PLOT, harvest_config, harvested, misdriven, mission_of
from hypothesis import given
from hypothesis import strategies as st

from acres_ros.core.noise import Draws, Stream
from acres_ros.core.records import new
from acres_ros.geometry.boxes import Box
from acres_ros.sim.scenario import Scenario
from acres_ros.tasks.harvest.fields.crop import Stand, cut, plant_crop
from acres_ros.tasks.harvest.results import broken_in
from acres_ros.tasks.harvest.settings import harvest_settings_with
from acres_ros.tasks.harvest.weather import draw_day, weather_at
from acres_ros.vehicle.signals import Weather


def off_the_row(request, combine):
    request.steering.cmd += 0.06 * combine.machine.truth.header_down


def header_up(request, combine):
    request.implement.header_down = False
    request.ulc.cmd = request.ulc.cmd or (0.5 if combine.plant.step > 100 else 0.0)


def header_down(request, combine):
    request.implement.header_down = True


def scaled(factor, cutting):
    def fault(request, combine):
        request.ulc.cmd *= factor if combine.machine.truth.header_down == cutting else 1

    return fault


def auger_in_the_field(request, combine):
    request.implement.auger_on = 1000 < combine.plant.step < 1003


def straight_on(request, combine):
    request.steering.cmd, request.ulc.cmd = 0.0, 2.0


@pytest.mark.parametrize(
    ("fault", "broken"),
    [
        (off_the_row, {"C1"}),
        (header_up, {"C2", "C4"}),
        (header_down, {"C5"}),
        (scaled(1.25, cutting=True), {"C6"}),
        (scaled(0.35, cutting=True), {"C6"}),
        (auger_in_the_field, {"C7"}),
    ],
)
def test_a_bad_driver_trips_its_monitor(fault, broken):
    assert broken <= set(broken_in(misdriven(mission_of(PLOT, level="L1"), fault)))


def test_rows_that_overlap_by_a_ninth_trip_c3_alone():
    run = harvested(mission_of(PLOT, config=harvest_config(rows={"overlap_m": 0.5})))
    assert (run.broken, run.result["constraints"]["C3"]["value"] > 0.08) == (["C3"], True)


def test_the_reference_driver_trips_none_in_the_same_loop():
    result = misdriven(mission_of(PLOT, level="L1"), lambda request, combine: None, steps=20_000)
    assert (result["status"], broken_in(result), result["unloads"]) == ("complete", [], 1)
    assert result == harvested(mission_of(PLOT, level="L1")).result


@pytest.mark.parametrize(
    ("speed_mps", "apron_m", "is_ok"), [(2.6, 90, True), (3.0, 90, False), (6.6, 5, True), (7.3, 5, False)]
)
def test_the_yard_and_the_road_have_their_speed_limits(speed_mps, apron_m, is_ok):
    def fault(request, combine):
        request.steering.cmd, request.ulc.cmd = 0.0, min(speed_mps, combine.plant.step / 60)

    mission = mission_of(shapely.box(50, 50, 90, 70), config=harvest_config(site={"apron_m": apron_m}))
    assert misdriven(mission, fault, steps=480)["constraints"]["C6"]["ok"] == is_ok


def test_a_wheel_on_other_crop_trips_c8_and_halves_the_gate():
    result = misdriven(mission_of(PLOT, others=shapely.box(-20, -24, -10, -16)), straight_on, steps=400)
    assert result["constraints"]["C8"]["value"] == pytest.approx((10 + 3.6) / 2, abs=0.5)
    assert result["crop_outside_m2"] == pytest.approx(10 * 3.8, rel=0.06)
    assert 0.25 < result["score_terms"]["gates"]["C8"] < 0.5


def test_a_contact_ends_the_job_and_the_shield_prevents_it():
    scenario = Scenario.model_validate({"things": [{"kind": "worker", "at": {"x_m": -20, "y_m": -20}}]})
    mission = mission_of(PLOT, scenario=scenario, level="L3", config={"scenarios": {"generator": {"from_home_m": 900}}})
    hit, held = (misdriven(mission, straight_on, steps=400, shielded=shielded) for shielded in (False, True))
    assert (hit["status"], hit["constraints"]["C10"]["value"], hit["score_terms"]["gates"]["C10"]) == (
        "collision",
        1,
        0,
    )
    assert (held["constraints"]["C10"]["ok"], held["closest_worker_m"] > 1.5) == (True, True)


def test_doing_nothing_scores_nothing():
    def stand(request, combine):
        request.ulc.cmd = 0.0

    result = misdriven(mission_of(PLOT), stand, steps=10**6)
    assert (result["status"], result["score"]) == ("timeout", 0)
    assert result["reward_usd"] == pytest.approx(-result["fuel_l"] - 0.04 * result["time_s"])


def test_grain_is_conserved_when_the_tank_spills_and_the_money_adds_up():
    config = harvest_config(combine={"tank_kg": 900}, driver={"full_kg": 1e-3})
    result = harvested(mission_of(PLOT, level="L1", planner="baseline", config=config)).result
    grain, money = result["grain_kg"], result["reward_terms"]
    assert (grain["lost"] > 1, broken_in(result)) == (True, ["C7"])
    assert grain["cut"] == pytest.approx(grain["tank"] + grain["unloaded"] + grain["lost"], abs=1e-6)
    assert grain["cut"] == pytest.approx(1.1 * PLOT.area, rel=0.07)
    assert money["grain"] == pytest.approx(0.18 * grain["unloaded"])
    assert 20 - 15.5 < -money["drying"] / 0.0016 / grain["unloaded"] < 25 - 15.5


def test_wetter_ground_and_a_load_give_deeper_ruts_more_slip_and_more_fuel():
    def drive(water, tank_kg):
        mission, seen = mission_of(PLOT, level="L1", config={"conditions": {"dry": {"soil_water": water}}}), []

        def laden(request, combine):
            combine.machine.truth.tank_kg = tank_kg
            if combine.machine.truth.header_down:
                seen.append((combine.plant.truth.rut_m, combine.plant.truth.slip))

        result = misdriven(mission, laden, steps=700)
        return (*np.median(seen, axis=0), result["fuel_l"], result["constraints"]["C9"]["value"])

    empty, dry, damp, wet = drive(0.5, 0), drive(0.5, 7000), drive(0.9, 7000), drive(1.15, 7000)
    assert (np.diff([empty, dry, damp, wet], axis=0)[:, :3] > 0).all()
    assert (dry[0], wet[0]) == pytest.approx((0.035, 0.07), abs=0.006)
    assert (dry[3], wet[3] > 20) == (0, True)


@given(st.floats(0, math.tau), st.floats(0.02, 1))
def test_the_cells_measure_a_swath_and_an_overlap_far_narrower_than_they_are(yaw_rad, overlap_m):
    cos_yaw, sin_yaw = math.cos(yaw_rad), math.sin(yaw_rad)
    field = shapely.affinity.rotate(shapely.box(-60, -10, 60, 10), yaw_rad, (0, 0), use_radians=True)
    crop, sums = plant_crop([field]), np.zeros(2)
    for left_m in (0.0, 4.57 - overlap_m):
        bars = [
            Box(s * cos_yaw - left_m * sin_yaw, s * sin_yaw + left_m * cos_yaw, cos_yaw, sin_yaw, 0.0, 2.285)
            for s in np.linspace(-50, 50, 501)
        ]
        sums += np.sum([cut(crop, 0, *pair) for pair in pairwise(bars)], axis=0)
    assert sums == pytest.approx([100 * (2 * 4.57 - overlap_m), 100 * overlap_m], abs=1.5)
    assert sums[1] == crop.area_m2(0, Stand.TWICE)


@given(st.integers(0, 10**6))
def test_rain_wets_soil_and_grain_and_dims_the_view_on_the_farm_clock(seed):
    settings = harvest_settings_with(harvest_config(weather={"clock": 10})).harvest.weather
    day, skies = draw_day(Draws(seed, Stream.WEATHER), settings, 0.5, True, False), [new(Weather) for _ in range(4)]
    for time_s, weather in zip((99, 280, 461, 9000), skies, strict=True):
        weather_at(settings.packed(), day.climate._replace(rain_start_s=100.0), 1.15, float(time_s), weather)
    before, during, after, later = skies
    assert (before.rain_mm_per_h, during.rain_mm_per_h, after.rain_mm_per_h) == (0, day.climate.rain_mm, 0)
    assert 0.29 < before.soil_water < during.soil_water <= after.soil_water + 1e-3 > later.soil_water
    assert 0.45 < after.grain_moisture_pct - before.grain_moisture_pct < 2
    assert during.visibility_m < before.visibility_m
    assert (abs(day.forecast_late_s) <= 600, abs(day.forecast_mm / day.climate.rain_mm - 1) <= 0.5) == (True, True)
