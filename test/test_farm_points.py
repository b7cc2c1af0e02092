"""Tables and a receiver's files: corners, walks and recorded lanes."""

import dataclasses

import numpy as np
import pytest
import recorded_lanes
import shapely
from farm_files import (
    EAST,
    UTM,
    WEST,
    alike,
    areas,
    assert_is_the_farm,
    geojson,
    gpx,
    kinds,
    placed,
    read,
    recorded,
    wkt_table,
    written,
)
from shapely import LineString, MultiLineString, Point, Polygon, box
from support import lon_lat, plain

from acres_ros.core.errors import BadInput
from acres_ros.farm.model import Lane
from acres_ros.farm.recordings import with_recordings_redrawn
from acres_ros.farm.source import Track
from acres_ros.runtime.status import Status
from acres_ros.tasks.scouting.cost_tables import measure_table

FIELD = box(-60, -40, 60, 40)
RING = list(FIELD.exterior.coords)
CORNERS = list(lon_lat(FIELD).exterior.coords)[:-1]


def table(path, head, row, points=CORNERS, foot=""):
    rows = [row(number, x, y) for number, (x, y) in enumerate(points, start=1)]
    return written(path, "\r\n".join([head, *rows, foot]))


def sexagesimal(degrees):
    return f"{int(degrees)}°{int(degrees * 60 % 60)}'{degrees * 3600 % 60:.4f}\u2033"


def test_a_table_of_wkt_gives_names_crops_and_holes(tmp_path):
    assert_is_the_farm(read(wkt_table(tmp_path / "a.csv")))


@pytest.mark.parametrize(
    ("head", "row", "foot"),
    [
        ("point,lat,lon", lambda n, x, y: f"{n},{y},{x}", ""),
        ("\ufeffsep=;\r\nName;Länge;Breite", lambda n, x, y: f"P{n};{x};{y}".replace(".", ","), ";;"),
        ("Our corners,,\r\n\r\nLongitude (°),Latitude (°),", lambda n, x, y: f'"{x}","{y}",', "Measured in May,,"),
        ("GPS_Lat\tGPS_Long", lambda n, x, y: f"{sexagesimal(y)}N\tE {sexagesimal(x)}", ""),
        ("name,X,Y", lambda n, x, y: f"Corner {n},{x},{y}", "Total,44.0,192.0"),
    ],
)
def test_rows_of_corners_are_a_field_however_a_spreadsheet_saves_them(tmp_path, head, row, foot):
    (field,) = read(table(tmp_path / "Top.csv", head, row, foot=foot)).boundaries
    assert field.name == "Top"
    assert alike(field.shape, FIELD)


def test_corners_may_lie_south_and_west_or_be_projected(tmp_path):
    assert read(table(tmp_path / "a.csv", "lat,lon", lambda n, x, y: f"{y} S,\u2212{x}")).datum == (-11, -48)
    points = placed(FIELD, UTM).exterior.coords
    path = table(tmp_path / "a.csv", "Easting,Northing", lambda n, x, y: f'"{x:,.3f}","{y:,.3f}"', points)
    assert alike(read(path, crs=UTM).boundaries[0].shape, FIELD)
    with pytest.raises(BadInput, match="--crs"):
        read(path)


@pytest.mark.parametrize("label", ["{name}", "{name} {number}", "{first}"])
def test_a_column_tells_the_corners_of_several_fields_apart(tmp_path, label):
    rows = [
        f"{label.format(name=name, number=number, first='' if number else name)},{y},{x}"
        for name, shape in (("Höhe", WEST), ("Kestrel", EAST))
        for number, (x, y) in enumerate(lon_lat(shape).exterior.coords)
    ]
    assert areas(read(written(tmp_path / "a.csv", "\n".join(["Field,lat,lon", *rows])))) == {
        "Höhe": 7680,
        "Kestrel": 7680,
    }


@pytest.mark.parametrize(
    ("head", "row", "words"),
    [
        ("a,b", lambda n, x, y: f"{y},{x}", "no header row with latitude and longitude"),
        ("lat,lon", lambda n, x, y: f"{y},{'n/a' if n == 2 else x}", "line 3 has 'n/a' as its lon"),
        ("lat,lon", lambda n, x, y: f"{y},{'' if n == 2 else x}", "line 3 has nothing as its lon"),
        ("lat,lon", lambda n, x, y: f"{y} E,{x} N", "line 2 has"),
        ("lat,lon", lambda n, x, y: f"{y},{x}".replace(".", ","), "line 2 has more cells"),
        ("name,lat,lon", lambda n, x, y: f"{'Tpo' if n == 2 else 'Top'},{y},{x}", "'Tpo'.*three corners"),
        ("name,lat,lon", lambda n, x, y: "Top,{1},{0}".format(*CORNERS[(0, 2, 1, 3)[n - 1]]), "crosses itself"),
        ("name,wkt", lambda n, x, y: f'A,"POLYGON (({x} {y}, "', "line 2: it is cut short"),
    ],
)
def test_a_bad_table_is_refused_with_its_line_or_field(tmp_path, head, row, words):
    with pytest.raises(BadInput, match=words):
        read(table(tmp_path / "a.csv", head, row))


def test_a_table_beside_a_map_is_read_only_if_it_is_named(tmp_path):
    fields = geojson(tmp_path / "a.geojson")
    trees = table(tmp_path / "trees.csv", "lat,lon", lambda n, x, y: f"{y},{x}")
    assert "such as trees.csv, are read only if you name them" in read(tmp_path).notes[0]
    source = read(fields, trees)
    assert_is_the_farm(source)
    assert kinds(source) == ["tree"] * 4


@pytest.mark.parametrize("noise_m", [0.1, 0.5, 1.5])
@pytest.mark.parametrize(
    "walk",
    [[*RING[:-1], (53, -40)], [*RING, (60, -20)], RING + RING[1:], [(75, -55), *RING]],
    ids=["stops short", "goes on", "two laps", "starts at the car"],
)
def test_a_walk_round_a_field_gives_its_area(tmp_path, walk, noise_m):
    (field,) = read(gpx(tmp_path / "Track_2025-10-14.gpx", [(recorded(walk, noise_m), "Track 001")])).boundaries
    assert field.shape.area == pytest.approx(9600, rel=0.02)


def test_a_walk_in_segments_a_route_and_waypoints_each_give_a_field(tmp_path):
    walk = recorded(RING).coords
    waypoints = [(Point(corner), f"00{number}") for number, corner in enumerate(RING[:-1])]
    for parts in (
        {"tracks": [(MultiLineString([walk[:150], walk[160:]]), "a")]},
        {"routes": [(LineString(RING[:-1]), "a")]},
        {"waypoints": [*waypoints[:2], (Point(0, 0), "Lunch"), (Point(9, 9), "Oak tree"), *waypoints[2:]]},
    ):
        source = read(gpx(tmp_path / "a.gpx", **parts))
        assert [field.shape.area for field in source.boundaries] == pytest.approx([9600], rel=0.02)
    assert kinds(source) == ["tree"]


def test_a_drive_out_and_back_is_a_lane_and_work_in_a_field_is_nothing(tmp_path):
    lane = recorded([(0, -70), (0, 70), (1, -70)])
    work = recorded([(x_m, y_m) for x_m in range(10, 90, 8) for y_m in (-35, 35)[:: 1 if x_m % 16 == 2 else -1]])
    source = read(geojson(tmp_path / "a.geojson"), gpx(tmp_path / "b.gpx", [(lane, "Monday"), (work, "Track 2")]))
    assert_is_the_farm(source)
    assert alike(shapely.union_all([track.line for track in source.tracks]), lane, 0.1)


@pytest.mark.parametrize("passes", [1, 2, 5])
def test_a_recorded_lane_becomes_one_smooth_line_down_its_middle(settings, passes):
    way = [(0, 0), (100, 0), (160, 40)]
    driven = recorded([point for trip in range(passes) for point in way[:: -1 if trip % 2 else 1]], seed=passes)
    (track,) = with_recordings_redrawn([Track(driven, 4.0)], settings.farm.recordings, [])
    assert LineString(way).buffer(1.0).covers(track.line)
    assert (track.line.length, track.width_m) == (pytest.approx(LineString(way).length, rel=0.02), 4.0)


def test_drawn_lanes_stay_as_they_are_and_a_recording_along_one_only_extends_it(settings):
    drawn = [Track(LineString([(0, 0), (100, 0)]), 3.5), Track(Point(50, 20).buffer(20).exterior, 3.5)]
    assert with_recordings_redrawn(drawn, settings.farm.recordings, []) == drawn
    first, *more = with_recordings_redrawn(
        [drawn[0], Track(recorded([(0, 1), (150, 1)]))], settings.farm.recordings, []
    )
    assert first == drawn[0]
    assert sum(track.line.length for track in more) == pytest.approx(50, abs=2)
    assert shapely.union_all([track.line.buffer(0.001) for track in (first, *more)]).geom_type == "Polygon"


@pytest.mark.parametrize("seed", [1, 4, 6, 7, 9, 13])
def test_a_farm_with_recorded_lanes_is_scouted_on_them(tmp_path, settings, seed):
    outcome = recorded_lanes.build_and_plan(recorded_lanes.survey(seed), tmp_path, settings)
    assert outcome.status == Status.COMPLETE
    assert outcome.found_share > 0.9
    assert outcome.length_ratio < 1.2


def test_a_curl_in_a_stored_farm_s_lanes_is_closed_and_not_driven(settings):
    curl, straight = np.array(Polygon([(0, 0), (1, 0), (1, 1)]).exterior.coords), np.array([(0.0, 0), (50, 0)])
    farm = dataclasses.replace(plain(), lanes=[Lane(0, 0, curl, True), Lane(0, 1, straight, True)])
    assert [drive.lanes for drive in measure_table(farm, settings, "dry")] == [[2], [3]]
