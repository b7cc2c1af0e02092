import json
import runpy

import jsonschema
import numpy as np
import pytest
import shapely
from recovery_support import on, scenario_file
from support import ROOT, acres

from acres_ros.core.errors import BadInput
from acres_ros.core.settings import read_yaml
from acres_ros.runtime.resolving import resolve
from acres_ros.sim.placing import generate
from acres_ros.sim.scenario import NAMED, load_scenario
from acres_ros.tasks.scouting.arguments import ScoutingArguments

SCHEMAS = ROOT / "config" / "schemas"


def mission_with(small_file, folder, scenario, **more):
    given = {"farm": str(small_file), "fields": "3", "scenario": scenario, "out": str(folder / "out")}
    return resolve(ScoutingArguments.parse(given | more))


def test_the_shipped_schemas_are_current():
    made = runpy.run_path(str(ROOT / "tools" / "write_schemas.py"))["schemas"]()
    assert {path.name: json.loads(path.read_bytes()) for path in SCHEMAS.iterdir()} == made


@pytest.mark.parametrize("path", [*sorted(NAMED.iterdir()), ROOT / "examples" / "crop_saver.yaml"], ids=str)
def test_the_shipped_scenarios_fit_their_schema(path):
    jsonschema.validate(read_yaml(path), json.loads((SCHEMAS / "scenario_v1.schema.json").read_bytes()))


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ({"thinks": []}, "thinks"),
        ({"things": [on("goto", 0.5, colour="red")]}, "things.0.colour"),
        ({"things": [on("goto", 0.5, "cow")]}, "cow"),
        ({"things": [on("goto", 1.5)]}, "share"),
        ({"things": [on("goto", 0.5, field=22e5)]}, "quotes"),
        ({"things": [{"kind": "bale", "at": {"x_m": 1}}]}, "x_m and y_m"),
        ({"things": [{"kind": "bale", "at": {"x_m": 9000, "y_m": 0}}]}, "Thing 1 .* bale, is off the map"),
        ({"things": [{"kind": "bale", "at": {"lon_deg": 48, "lat_deg": 11}}]}, "off the map"),
        ({"things": [on("goto", 0.5, path=[{"x_m": 0, "y_m": 0}])]}, "speed_mps"),
        ({"recovery": {"mode": "clasical"}}, "clasical"),
        ({"recovery": {"mode": "classical", "options": {"room": 1}}}, "room"),
        ({"recovery": {"mode": "menu"}}, "model_url"),
        ({"local_planner": "mine"}, "mine"),
        ({"format": "acres-scenario-2"}, "acres-scenario-2"),
    ],
)
def test_a_bad_scenario_is_refused_by_name(small_file, tmp_path, content, named):
    with pytest.raises(BadInput, match=named):
        mission_with(small_file, tmp_path, scenario_file(tmp_path, *content.pop("things", ()), **content))


def test_the_command_refuses_a_thing_on_a_leg_that_the_mission_lacks(small_file, tmp_path):
    scenario = scenario_file(tmp_path, on("scout", 0.5, field="1.0"))
    done = acres("run", "scouting", "--farm", small_file, "--fields=3", "--scenario", scenario, "--out", tmp_path)
    assert (done.returncode, "'1.0'" in done.stderr, "Traceback" in done.stderr) == (2, True, False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_as_editors_save_it_equals_json(tmp_path, encoding):
    path = tmp_path / "mine.yml"
    path.write_text("things:\r\n  - {kind: bale, at: {leg: goto, share: 0.5, field: 3}}\r\n", encoding, newline="")
    assert load_scenario(str(path), 0) == load_scenario(scenario_file(tmp_path, on("goto", 0.5, field="3")), 0)


def test_a_place_on_the_globe_is_the_same_place_on_the_map(small, small_file, tmp_path):
    lon_deg, lat_deg = small.datum.to_wgs84().transform(-30.0, 1.0)
    scenario = scenario_file(tmp_path, {"kind": "bale", "at": {"lon_deg": lon_deg, "lat_deg": lat_deg}})
    (thing,) = mission_with(small_file, tmp_path, scenario).things()
    assert (thing.x_m, thing.y_m) == pytest.approx((-30, 1), abs=1e-6)


def test_generated_things_repeat_and_lie_across_the_route(small, small_file, settings, tmp_path):
    route = mission_with(small_file, tmp_path, "random", fields="all").plan_tour().route
    drawn = [generate(seed, small, route, settings.scenarios) for seed in range(60)]
    assert drawn[7] == generate(7, small, route, settings.scenarios) != drawn[8]
    assert {spec.kind for specs in drawn for spec in specs} == set(settings.scenarios.kinds)
    places = [(spec.path or [spec.at])[0] for specs in drawn for spec in specs]
    points = shapely.points([(place.x_m, place.y_m) for place in places])
    assert np.max(shapely.distance(points, shapely.linestrings(route.points))) < 0.82
