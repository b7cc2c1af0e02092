"""Cost tables, and the plans that are made on them."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from support import acres, lon_lat, small_features

from acres_ros.farm.source import SoilZone
from acres_ros.geometry.lines import length_of
from acres_ros.routing.route import NoRoute
from acres_ros.runtime.settings import settings_with
from acres_ros.tasks.scouting.cost_tables import cost_table, measure_table, prices_of, why_removed
from acres_ros.tasks.scouting.planner import Plans


def test_a_table_drives_each_lane_and_loop_once_in_each_direction(small, settings):
    table = cost_table(small, settings, "dry")
    assert sorted(lane for drive in table for lane in drive.lanes) == list(range(2 * len(small.lanes)))
    laps = {(drive.field, drive.sense): drive for drive in table if drive.field}
    assert set(laps) == {(field.id, sense) for field in small.fields for sense in (1, -1)}
    for (name, _), lap in laps.items():
        assert lap.length_m == pytest.approx(length_of(small.field(name).loop), rel=0.03)
        assert lap.length_m / 4.5 < lap.time_s < lap.length_m / 2
        assert lap.fuel_j / lap.time_s == pytest.approx(25_900, rel=0.25)


def test_wet_ground_costs_more_on_every_lap(small, settings):
    dry, wet = (prices_of(cost_table(small, settings, name), small, settings) for name in ("dry", "wet"))
    assert all(wet.loops[lap] > dry.loops[lap] for lap in dry.loops)


def test_another_config_does_not_get_the_cached_table(small, settings):
    heavy = settings_with({"chassis": {"mass_kg": 1500}})
    assert (
        cost_table(small, settings, "dry") == measure_table(small, settings, "dry") != cost_table(small, heavy, "dry")
    )


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"stuck": True}, "stuck"),
        ({"arrived": False}, "did not arrive"),
        ({"sustained_slip": 0.31}, "slip over 0.3"),
        ({"rut_m": 0.081}, "rut over 8 cm"),
        ({"coverage": 0.94}, "covers under 95%"),
        ({"sustained_slip": 0.3, "rut_m": 0.08, "coverage": 0.95}, None),
    ],
)
def test_each_rule_removes_a_drive(small, settings, change, reason):
    table = [drive._replace(**change) for drive in cost_table(small, settings, "dry")]
    prices = prices_of(table, small, settings)
    assert why_removed(table[-1], settings) == reason
    assert (len(prices.loops), np.isfinite(prices.lanes).any()) == ((0, False) if reason else (6, True))


def test_a_bog_closes_every_way_and_the_refusal_says_so(small, settings):
    ground = small.ground._replace(soil_zones=np.ones_like(small.ground.soil_zones))
    bog = replace(small, soils=[SoilZone(small.frame, 1.0, 0.03)], ground=ground, hash="bog")
    assert math.isfinite(Plans(bog, settings, "dry").plan(["3"], "optimal").cost)
    with pytest.raises(NoRoute, match=r"Field '3' cannot be scouted in the condition wet.*removed"):
        Plans(bog, settings, "wet").plan(["3"], "optimal")


def test_a_field_that_no_edge_reaches_is_refused_by_name(small, settings):
    table = [drive._replace(rut_m=0.1 * bool(drive.lanes)) for drive in cost_table(small, settings, "wet")]
    with pytest.raises(NoRoute, match=r"leads to field '22E5'.*wet removes.*rut over 8 cm"):
        Plans(small, settings, "wet", table).plan(["22E5"], "optimal")


def test_a_plan_is_printed_drawn_and_exported_in_wgs84(small_file, tmp_path):
    done = acres("plan", "--farm", small_file, "--fields", "all", "--out", tmp_path)
    plan = json.loads((tmp_path / "plan.json").read_bytes())
    assert "gap of 0.0%" in done.stdout
    assert sum(leg["objective_j"] for leg in plan["legs"]) == pytest.approx(plan["planned_objective_j"])
    assert (tmp_path / "plan.png").read_bytes().startswith(b"\x89PNG")
    features = json.loads((tmp_path / "plan.geojson").read_bytes())["features"]
    laps = {each["properties"]["field"]: shapely.Polygon(each["geometry"]["coordinates"]) for each in features[1::2]}
    assert all(laps[names["name"]].contains(lon_lat(shape.centroid)) for shape, names in small_features()[:3])
