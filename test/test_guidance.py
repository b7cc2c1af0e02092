"""Guidance lines: from each format to the field that they belong to."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from farm_files import EAST, FIELDS, WEST, agopengps, alike, geojson, iso_line, isoxml, kml, read, with_gdal, written
from shapely import LineString, MultiPolygon, Point, box
from support import lon_lat

from acres_ros.core.errors import BadInput
from acres_ros.farm.model import content_hash
from acres_ros.farm.readers.files import files_of
from acres_ros.farm.store import read_farm
from acres_ros.farm.tidy import map_frame, tidy
from acres_ros.runtime.farms import build_into
from acres_ros.runtime.settings import load_settings

AB = LineString([(20, -30), (50, 30)])
CURVE = LineString([(-90, 20), (-50, 30), (-10, 20)])
KIND = {"kind": "guidance"}


def tidied(*paths, **options):
    source, settings = read(*paths, **options), load_settings().farm
    return tidy(source, map_frame(source, settings), settings)


def owners(source):
    return [(each.field, each.name) for each in source.guidance]


def step_of(guidance):
    return np.diff(guidance.line.coords, axis=0).tolist()


def table(path, header, rows):
    cells = ["{1:.8f},{0:.8f}".format(*place) for place in lon_lat(AB).coords]
    return written(path, f"{header},lat,lon\n{rows[0]},{cells[0]}\n{rows[1]},{cells[1]}\n")


@pytest.mark.parametrize(
    "write",
    [
        lambda folder: geojson(folder / "more.geojson", [(AB, KIND)]),
        lambda folder: geojson(folder / "more.geojson", [(AB, {"type": "AB line"})]),
        lambda folder: geojson(folder / "more.geojson", [(AB, {"name": "AB 2"})]),
        lambda folder: geojson(folder / "guidance_tracks.geojson", [(AB, {"name": "Track 1"})]),
        lambda folder: geojson(folder / "more.geojson", [(AB.segmentize(3), KIND)]),
        lambda folder: with_gdal(folder / "ab_line_for_top_field.shp", [(AB, {"id": "1"})]),
        lambda folder: kml(folder / "more.kml", [], ABLines=[(AB, {"name": "Untitled Path"})]),
        lambda folder: table(folder / "AB-line.csv", "point", "AB"),
        lambda folder: table(folder / "more.csv", "kind", ["guidance"] * 2),
    ],
)
def test_a_line_that_is_called_guidance_is_no_lane_and_belongs_to_the_field_that_it_crosses(tmp_path, write):
    source = tidied(geojson(tmp_path / "a.geojson"), write(tmp_path))
    (guidance,) = source.guidance
    assert (guidance.field, len(guidance.line.coords), guidance.is_edge, source.tracks) == ("007", 2, False, [])
    assert alike(guidance.line, AB)


def test_polygons_stay_fields_whatever_they_or_their_file_are_called(tmp_path):
    features = [
        (WEST, {"name": "Guidance"}),
        (EAST, {"name": "AB"}),
        (LineString(Point(50, 0).buffer(30).exterior), {}),
    ]
    source = tidied(geojson(tmp_path / "fields_and_guidance.geojson", features))
    assert [field.name for field in source.boundaries] == ["Guidance", "AB"]
    assert (owners(source), any("it is a ring" in note for note in source.notes)) == ([], True)
    with pytest.raises(BadInput, match="a guidance must be a line"):
        read(geojson(tmp_path / "a.geojson", [*FIELDS, (EAST, KIND)]))


def test_a_line_goes_by_its_fields_name_then_by_what_it_crosses_then_by_what_is_near(tmp_path):
    lines = {
        "near": ([(110, -30), (110, 30)], ""),
        "overshoots": ([(-90, 20), (10, 20)], ""),
        "named": ([(500, 0), (500, 50)], "007"),
        "through": ([(-90, 30), (90, 30)], ""),
        "mistyped": ([(-90, -20), (-20, -20)], "Hohe"),
    }
    features = [(LineString(points), KIND | {"name": name, "field": field}) for name, (points, field) in lines.items()]
    source = tidied(geojson(tmp_path / "a.geojson", FIELDS + features))
    assert [name for field, name in owners(source) if field == "Höhe"] == ["overshoots", "through", "mistyped"]
    assert [name for field, name in owners(source) if field == "007"] == ["named", "through", "near"]
    assert "Field 007: its rows follow the first of its 3 guidance lines, 'named' (straight)." in " ".join(source.notes)
    assert "names 'Hohe', which is no field" in " ".join(source.notes)


def test_a_line_follows_its_field_when_that_is_split_or_renamed(tmp_path):
    parts = MultiPolygon([box(-100, 60, -20, 100), box(20, 60, 90, 100)])
    fields = [(WEST, {"name": "Twin"}), (EAST, {"name": "Twin"}), (parts, {"name": "Split"})]
    lines = [(AB, KIND | {"field": "twin"}), (LineString([(30, 70), (80, 70)]), KIND | {"field": "Split"})]
    source = tidied(geojson(tmp_path / "a.geojson", fields + lines))
    assert [each.field for each in source.guidance] == ["Twin-2", "Split-1", "Split-2"]


def test_a_neighbours_line_sets_no_rows(tmp_path):
    path = isoxml(tmp_path / "TASKDATA.XML", inside=iso_line(LineString([(-90, 30), (90, 30)]), 5))
    assert tidied(path, around="{},{},10".format(*lon_lat(Point(60, 0)).coords[0])).guidance == []


def test_lines_that_give_no_rows_are_left_out_with_the_reason(tmp_path):
    lines = {"dot": [(9, 9), (9, 9)], "short": [(9, 9), (9.5, 9)], "knot": [(9, 0), (60, 30), (60, 0), (9, 30)]}
    features = [(LineString(points), KIND | {"name": name}) for name, points in lines.items()]
    source = tidied(geojson(tmp_path / "a.geojson", FIELDS + features))
    assert source.guidance == []
    assert [note.partition("line ")[2] for note in source.notes if note.startswith("The guidance")] == [
        "'dot' is left out: it is under 1 m long.",
        "'short' is left out: it is under 1 m long.",
        "'knot' is left out: it crosses itself.",
    ]


def pattern(name, code, line, more=""):
    return f'<GGP A="GGP1"><GPN A="GPN1" B="{name}" C="{code}" {more}>{line}</GPN></GGP>'


def test_isoxml_patterns_are_read_in_order_and_faulty_ones_are_noted(tmp_path):
    point = iso_line(Point(-50, 0), 5)
    patterns = [
        pattern("spiral", 5, iso_line(CURVE, 5)),
        pattern("curve", 3, iso_line(CURVE, 5)),
        pattern("ab", 1, iso_line(AB, 5)),
        pattern("plus", 2, point, 'G="30.000"'),
        pattern("north", 2, point, 'G="0"'),
        pattern("pivot", 4, point.replace('PNT A="2"', 'PNT A="8"'), 'H="25000"'),
        pattern("lost", 2, point),
        pattern("binary", 3, '<LSG A="5"><PNT A="9" C="" D="" J="PNT00001"/></LSG>'),
        iso_line(AB, 5, ' B="old"'),
    ]
    source = tidied(isoxml(tmp_path / "TASKDATA.XML", inside="".join(patterns)))
    assert owners(source) == [("Höhe", name) for name in ("curve", "ab", "plus", "north", "old")]
    curve, ab, plus, north, old = source.guidance
    assert all(alike(each.line, line) for each, line in ((curve, CURVE), (ab, AB), (old, AB)))
    assert step_of(plus) + step_of(north) == [pytest.approx(step, abs=0.01) for step in ([50, 86.6], [0, 100])]
    assert all(f"{name!r} is left out" in source.notes[0] for name in ("spiral", "pivot", "lost", "binary"))


def from_the_field(source, guidance):
    """Where the line lies for `farm_files`, whose middle is not this farm's."""
    shift = np.subtract(WEST.bounds[:2], source.boundaries[0].shape.bounds[:2])
    return shapely.transform(guidance.line, lambda points: points + shift)


CURVE_TEXT = "3\n210,320,1.3258\n250,330,1.5708\n290,320,1.8158\n"  # From an origin 300 m west and south


def test_agopengps_5_gives_its_ab_lines_and_then_its_curves(tmp_path):
    path = agopengps(tmp_path)
    written(tmp_path / "ABLines.txt", "Main 90°,90,205,280\r\n\r\n")
    curves = written(tmp_path / "CurveLines.txt", f"$CurveLines\nBoundary Curve\n0\n{CURVE_TEXT}\n1.57\n{CURVE_TEXT}")
    source = tidied(curves)
    assert owners(source) == [("Höhe", "Main 90°"), ("Höhe", "")]
    assert alike(from_the_field(source, source.guidance[0]), LineString([(-95, -20), (5, -20)]), 0.05)
    assert alike(from_the_field(source, source.guidance[1]), CURVE, 0.05)
    assert not any(each.is_edge for each in source.guidance)
    assert curves in files_of(path)


def test_agopengps_6_gives_its_tracks_nudged_to_the_right_and_hidden_ones_last(tmp_path):
    for copy in ("one", "two"):
        agopengps(tmp_path / copy)
    written(tmp_path / "one" / "ABLines.txt", "stale,0,250,280\n")
    tracks = [
        f"Cu\n1.57\n210,320\n290,320\n0\n4\nFalse\n{CURVE_TEXT}",
        "Piv\n0\n250,300\n0,0\n0\n64\nTrue\n0\n",
        f"AB 90\n{math.pi / 2}\n205,280\n225,280\n0.5\n2\nTrue\n0\n",
    ]
    path = written(tmp_path / "one" / "TrackLines.txt", "$TrackLines\n" + "".join(tracks))
    source = tidied(tmp_path)
    assert owners(source) == [("one", "AB 90"), ("one", "Cu")]
    assert alike(from_the_field(source, source.guidance[0]), LineString([(-95, -20.5), (5, -20.5)]), 0.05)
    assert all(each.is_edge for each in source.guidance)
    written(path, path.read_text()[:-9])
    source = tidied(path)
    assert (source.guidance, len(source.boundaries)) == ([], 1)
    assert "TrackLines.txt is cut short" in source.notes[0]


def test_a_curve_in_an_agopengps_6_export_is_not_taken_for_the_straight_line_of_its_name(tmp_path):
    names = {"name": "Cu"}, {"name": "AB"}
    straight, curved = [(AB, values) for values in names], [(CURVE, names[0]), (LineString(), names[1])]
    outline = [(box(-100, -40, 100, 40), {"name": "Top"})]
    folders = {"Boundaries": outline, "AB_Lines": straight, "Curve_Lines": curved, "Sections": [(EAST, {})]}
    source = tidied(kml(tmp_path / "Field.kml", [], **folders))
    assert owners(source) == [("Top", "Cu"), ("Top", "AB")]
    assert alike(source.guidance[0].line, CURVE)
    assert alike(source.guidance[1].line, AB)


def test_a_built_farm_keeps_its_lines_maps_them_and_has_them_in_its_hash(tmp_path):
    field = [(box(-30, -20, 30, 20), {"name": "Top"})]
    lines = [(LineString([(-20, y), (20, 0)]), KIND | {"name": str(y)}) for y in (5, 9)]
    build_into(tmp_path / "one", [str(geojson(tmp_path / "a.geojson", field + lines))], load_settings())
    farm = read_farm(tmp_path / "one")
    first, second = farm.guidance
    assert (farm.guidance_of("Top"), first.name) == (first, "5")
    changes = [[], [first], [first, second], [second, first], [first._replace(is_edge=True)]]
    assert len({content_hash(replace(farm, guidance=each), []) for each in changes}) == len(changes)
    mapped = [each["properties"] for each in json.loads((tmp_path / "one" / "map.geojson").read_text())["features"]]
    assert [(each["name"], each["used"]) for each in mapped if each["kind"] == "guidance"] == [
        ("5", True),
        ("9", False),
    ]


def test_real_exports_give_their_lines(shared):
    third, fourth = (tidied(shared / "guidance" / name).guidance for name in ("agco_v3", "agco_v4"))
    assert [each[1:] for each in third] == [each[1:] for each in fourth] == [("test", "Set_31024_test3", False)]
    assert third[0].line.length == fourth[0].line.length == pytest.approx(342, abs=1)
    assert len(tidied(shared / "formats" / "isoxml_cnh").guidance) == 6  # Of 8, one is a spiral and one is empty.
    source = tidied(shared / "formats" / "shapefile_with_holes", *(shared / "guidance" / "ab_line").glob("*.shp"))
    assert (len(source.guidance), source.tracks) == (1, [])
