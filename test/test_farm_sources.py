"""Several sources, corrections, soil and flags, and what is built from them."""

import json
import math

import numpy as np
import pytest
import shapely
from farm_files import (
    EAST,
    FIELDS,
    UTM,
    WEST,
    alike,
    assert_is_the_farm,
    degrees,
    exit_code,
    farmland,
    geojson,
    placed,
    read,
    with_gdal,
    written,
    zipped,
)
from osm_files import osm
from shapely import LineString, MultiPolygon, Point, Polygon, box
from support import lon_lat

from acres_ros.farm.ground import CLASSES, GroundClass, classes_at, surface_index
from acres_ros.farm.store import read_farm

TRACK = LineString([(0, -60), (0, 60)])


@pytest.fixture
def build(tmp_path):
    def built(*layers, flags=()):
        paths = [geojson(tmp_path / f"{number}.geojson", features) for number, features in enumerate(layers)]
        assert exit_code("build", *paths, "--out", tmp_path / "built", *flags) == 0
        return read_farm(tmp_path / "built")

    return built


def classes(farm, *places):
    return [GroundClass(kind).name for kind in classes_at(farm.ground, np.array(places, float))]


def reasons(farm):
    return {field.id: field.reason for field in farm.fields}


@pytest.mark.parametrize("from_overpass_turbo", [False, True])
def test_openstreetmap_beside_own_fields_gives_tracks_and_neighbours(tmp_path, from_overpass_turbo):
    things = [*farmland([(neighbour := box(4, 46, 100, 70), {})]), (TRACK, {"highway": "track"})]
    exported = geojson(tmp_path / "export.geojson", [(shape, {"@id": "way/1", **tags}) for shape, tags in things])
    source = read(with_gdal(tmp_path / "a.shp"), exported if from_overpass_turbo else osm(tmp_path / "a.osm", things))
    assert_is_the_farm(source)
    assert alike(*source.neighbours, neighbour)
    assert alike(source.tracks[0].line, TRACK)


def test_the_name_of_a_layer_or_a_file_says_what_it_holds(tmp_path):
    with_gdal(tmp_path / "a.gpkg", [(box(110, 0, 120, 10), {"name": "Barn"})], layer="Buildings")
    with_gdal(tmp_path / "a.gpkg", layer="Fields")
    source = read(tmp_path / "a.gpkg", geojson(tmp_path / "farm_ditches.geojson", [(TRACK, {})]))
    assert_is_the_farm(source)
    assert ([thing.kind for thing in source.obstacles], source.tracks) == (["building", "water"], [])


def test_a_lone_file_holds_fields_whatever_its_name(tmp_path):
    assert_is_the_farm(read(geojson(tmp_path / "high_wood.geojson")))


def test_what_is_left_out_is_counted(tmp_path):
    source = read(geojson(tmp_path / "a.geojson", [*FIELDS, (TRACK, {"name": "Transect"}), (None, {"name": "Sold"})]))
    assert not source.tracks
    assert "no geometry: Sold; 1 left out" in source.notes[0]


def test_corrections_add_lanes_obstacles_and_no_go_zones(build):
    shed, keep_out = box(60, 48, 70, 58), box(-3, -20, 3, 20)
    corrections = [
        (LineString([(50, -43), (50, 43)]), {"kind": "lane", "width_m": 5}),
        (shed, {"kind": "obstacle"}),
        (keep_out, {"kind": "No-go"}),
    ]
    places = [(52, 0), (65, 53), (0, 0)]
    assert classes(build(FIELDS), *places) == ["CROP", "OBSTACLE", "LANE"]
    assert classes(build(FIELDS, flags=["--unmapped", "verge"]), *places) == ["CROP", "VERGE", "LANE"]
    farm = build(FIELDS, corrections)
    assert classes(farm, *places) == ["LANE", "OBSTACLE", "OBSTACLE"]
    assert any(lane.mapped and LineString(lane.line).distance(Point(50, 0)) < 0.1 for lane in farm.lanes)
    assert reasons(farm) == {"Höhe": None, "007": None}
    for line in [lane.line for lane in farm.lanes] + [field.loop for field in farm.fields]:
        assert LineString(line).distance(shed | keep_out) > 2


def test_a_lone_track_to_the_lane_round_a_field_stays_joined_to_it(build):
    farm = build([(box(-50, -40, 50, 40), {"name": "a"}), (LineString([(0, -70), (0, -41)]), {"kind": "lane"})])
    assert any(lane.mapped and LineString(lane.line).distance(Point(0, -65)) < 0.1 for lane in farm.lanes)


def test_a_field_beyond_a_stream_needs_a_bridge(build):
    fields = [(box(-100, -40, -20, 40), {"name": "near"}), (box(20, -40, 100, 40), {"name": "far"})]
    stream, home = (LineString([(0, -500), (0, 500)]), {"kind": "water"}), ["--home", degrees(-60, 43)]
    assert reasons(build(fields, [stream], flags=home)) == {"near": None, "far": "no way there or back"}
    bridge = (LineString([(-17, 0), (17, 0)]), {"kind": "lane"})
    assert reasons(build(fields, [stream, bridge], flags=home)) == {"near": None, "far": None}


def test_messy_fields_are_repaired_named_and_listed(build, capsys):
    bow_tie = Polygon([(0, 100), (80, 100), (80, 160), (-3, 160), (-3, 163), (0, 163)])
    farm = build(
        [
            (bow_tie, {"name": "crossed"}),
            (MultiPolygon([box(100, 0, 150, 50), box(100, 100, 160, 160)]), {"name": "split"}),
            (box(0, 0, 50, 50), {"name": "twin"}),
            (box(-50, 0, 2, 50), {"name": "twin"}),
            (box(0, 70, 60, 71), {}),
            (Polygon([(0, 80), (30, 80), (0, 80), (0, 80)]), {"name": "flat"}),
            (box(200, 0, 260, 60), {"name": "flooded"}),
            (box(190, -10, 270, 40), {"kind": "water"}),
        ]
    )
    refused = {"field-5": "too small", "flat": "too small", "flooded": "no loop covers it"}
    assert reasons(farm) == dict.fromkeys(["crossed", "split-1", "split-2", "twin-1", "twin-2"]) | refused
    summary = capsys.readouterr().out
    for words in (
        "crossed: its outline",
        "2 parts lie apart",
        "overlap by 100 m2",
        "no name",
        "does not map is not driven",
        "too small",
    ):
        assert words in summary


def test_names_stay_text(build, tmp_path, capsys):
    names = ["<script>alert(1)</script>", "../x", r"$\frac$ [/b], 1"]
    farm = build([(box(60 * n, 0, 60 * n + 50, 50), {"name": name}) for n, name in enumerate(names)])
    assert reasons(farm) == dict.fromkeys(names)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0.geojson", "built"]
    assert f'Fields: {names[0]},../x,"{names[2]}"' in capsys.readouterr().out


def test_show_gives_the_map_as_a_picture_and_in_longitude_and_latitude(build, tmp_path):
    build(FIELDS, [(TRACK, {"kind": "lane"})])
    assert exit_code("show", tmp_path / "built", "--out", tmp_path / "maps") == 0
    assert (tmp_path / "maps/map.png").read_bytes().startswith(b"\x89PNG")
    features = json.loads((tmp_path / "maps/map.geojson").read_bytes())["features"]
    assert {each["properties"]["kind"] for each in features} == {"field", "lane", "loop", "entry", "home", "unmapped"}
    assert {each["properties"].get("mapped") for each in features} == {None, True, False}
    assert alike(shapely.geometry.shape(features[0]["geometry"]), lon_lat(WEST), 1e-7)


def test_a_soil_survey_export_gives_strengths_by_drainage_class(tmp_path):
    units = [(box(-200, -99, 0, 99), {"MUKEY": "11"}), (box(0, -99, 200, 99), {"MUKEY": "12"})]
    with_gdal(tmp_path / "wss/spatial/soilmu_a_aoi.shp", units)
    with_gdal(tmp_path / "wss/spatial/aoi_a_aoi.shp", [(box(-200, -99, 200, 99), {"PARTNAME": "1"})])
    rows = ['"Cm"|"Chalmers silty clay loam"||1|"Poorly drained"|"Poorly drained"|"11"', '"W"|"Water"|||||"12"']
    written(tmp_path / "wss/tabular/muaggatt.txt", "\r\n".join(rows))
    survey = zipped(tmp_path / "wss.zip", tmp_path.glob("wss/*/*"))
    assert exit_code("build", geojson(tmp_path / "a.geojson"), survey, "--out", tmp_path / "built") == 0
    farm = read_farm(tmp_path / "built")
    assert (len(farm.fields), [zone[1:] for zone in farm.soils]) == (2, [(0.8, 0.5)])
    assert [surface_index(farm.ground, x_m, 0.0) // CLASSES for x_m in (-20.0, 20.0)] == [1, 0]
    assert any("1 soil areas have no drainage class" in note for note in farm.notes)


def test_soil_strengths_may_be_given_as_numbers(tmp_path):
    soil = geojson(tmp_path / "b.geojson", [(EAST, {"dry_strength": "0,9", "wet_strength": 0.3})])
    assert read(geojson(tmp_path / "a.geojson"), soil).soils[0][1:] == (0.9, 0.3)


def test_home_takes_a_place_and_a_compass_heading(build):
    farm = build(FIELDS, flags=["--home", f"{degrees(30, 70)},180"])
    assert farm.home == pytest.approx((30, 70, -math.pi / 2), abs=0.01)
    assert reasons(farm) == {"Höhe": None, "007": None}


def test_crs_mends_only_the_source_that_needs_it(tmp_path):
    projected = geojson(tmp_path / "a.geojson", place=lambda shape: placed(shape, UTM))
    source = read(geojson(tmp_path / "b.geojson", [(TRACK, {})]), projected, crs=UTM)
    assert_is_the_farm(source)
    assert alike(source.tracks[0].line, TRACK)


def test_crs_latlon_swaps_the_axes(tmp_path):
    swapped = geojson(tmp_path / "a.geojson", place=lambda s: shapely.transform(lon_lat(s), lambda xy: xy[:, ::-1]))
    assert_is_the_farm(read(swapped, crs="latlon"))


def test_columns_are_found_or_given(tmp_path):
    rows = [
        {"OBJECTID": n, "Field_Name": f"N{n}", "Código": f"C{n}", "CROP_2024": "Rye", "Sown": "Oats"} for n in (1, 2)
    ]
    path = geojson(tmp_path / "a.geojson", list(zip((WEST, EAST), rows, strict=True)))
    assert [field[:2] for field in read(path).boundaries] == [("N1", "Rye"), ("N2", "Rye")]
    given = read(path, name_column="código", crop_column="SOWN")
    assert [field[:2] for field in given.boundaries] == [("C1", "Oats"), ("C2", "Oats")]


def test_unmapped_blocked_leaves_4_m_round_the_fields(build):
    fields, places = [(box(-50, -40, 50, 40), {"name": "a"})], [(0, 43), (0, 45), (0, 70)]
    assert "OBSTACLE" not in classes(build(fields, flags=["--unmapped", "verge"]), *places)
    farm = build(fields, flags=["--unmapped", "blocked"])
    assert [kind == "OBSTACLE" for kind in classes(farm, *places)] == [False, True, True]
    assert reasons(farm) == {"a": None}


@pytest.mark.parametrize(("write", "name"), [(geojson, "a.geojson"), (with_gdal, "a.gpkg")])
def test_around_keeps_whole_fields_that_reach_its_circle(tmp_path, write, name):
    others = [(box(110, -40, 200, 40), {"name": "next"}), (box(90_000, 0, 90_100, 100), {"name": "far"})]
    source = read(write(tmp_path / name, FIELDS + others), around=f"{degrees(0, 0)},50")
    assert_is_the_farm(source)
    assert alike(*source.neighbours, others[0][0])


@pytest.mark.parametrize(
    ("name", "values", "fields"), [("north_wood", {"name": "C", "crop": "wheat"}, 1), ("fixes", {"type": "no_go"}, 0)]
)
def test_a_feature_s_own_columns_outweigh_its_file_s_name(tmp_path, name, values, fields):
    first = geojson(tmp_path / "a.geojson")
    alone, both = read(first), read(first, geojson(tmp_path / f"{name}.geojson", [(box(100, 0, 150, 50), values)]))
    assert (len(both.boundaries) - len(alone.boundaries), len(both.obstacles) - len(alone.obstacles)) == (
        fields,
        1 - fields,
    )
