"""Bad sources get one line that names the cause and the flag that mends it, and spoil no earlier build."""

import re

import pytest
import shapely
from farm_files import (
    EAST,
    FIELDS,
    UTM,
    WRITERS,
    agopengps,
    degrees,
    exit_code,
    geojson,
    isoxml,
    placed,
    read,
    with_gdal,
    wkt,
    written,
)
from shapely import LineString, Point, box
from shapely.affinity import translate
from support import acres, lon_lat

from acres_ros.farm.store import read_farm

ALL_WRITERS = WRITERS | {"a.wkt": wkt, "Boundary.txt": lambda path: agopengps(path.parent)}


@pytest.fixture
def refusal(tmp_path, capsys):
    def message(*words):
        assert exit_code("build", *words, "--out", tmp_path / "built") == 2
        assert not (tmp_path / "built").exists()
        return capsys.readouterr().err.splitlines()[-1]

    return message


def test_projected_data_with_no_system_asks_for_crs(tmp_path, refusal):
    with_gdal(tmp_path / "a.shp").with_suffix(".prj").unlink()
    geojson(tmp_path / "a.geojson", place=lambda shape: placed(shape, UTM))
    written(tmp_path / "local.wkt", box(0, 0, 80, 60).wkt)
    for name in ("a.shp", "a.geojson", "local.wkt"):
        assert re.search(f"{name} .* not longitude and latitude.*--crs", refusal(tmp_path / name))


@pytest.mark.parametrize(("lon", "lat"), [(-87, 40), (147, -35), (-120, 37), (77, 29)])
def test_swapped_latitude_and_longitude_are_told(tmp_path, refusal, lon, lat):
    def swapped(shape):
        return shapely.transform(translate(lon_lat(shape), lon - 11, lat - 48), lambda points: points[:, ::-1])

    path = geojson(tmp_path / "a.geojson", place=swapped)
    assert re.search("swapped.*--crs latlon", refusal(path))
    assert read(path, crs="latlon").datum == pytest.approx((lon, lat))


@pytest.mark.parametrize("features", [[], [(LineString([(0, 0), (9, 9)]), {}), (Point(0, 0), {})], [(None, {})]])
def test_a_source_with_no_polygons_is_refused(tmp_path, refusal, features):
    assert "a.geojson: no polygons" in refusal(geojson(tmp_path / "a.geojson", features))


@pytest.mark.parametrize("share", [0.2, 0.6, 0.97])
@pytest.mark.parametrize("name", ALL_WRITERS)
def test_a_truncated_file_is_refused(tmp_path, refusal, name, share):
    data = (path := ALL_WRITERS[name](tmp_path / name)).read_bytes()
    path.write_bytes(data[: int(len(data) * share) - 4])
    assert re.search(f"{name}: .*cut short", refusal(path))


@pytest.mark.parametrize("suffix", [".dbf", ".shx", ".prj"])
def test_a_shapefile_with_a_truncated_part_is_refused(tmp_path, refusal, suffix):
    part = with_gdal(tmp_path / "a.shp").with_suffix(suffix)
    part.write_bytes(part.read_bytes()[: part.stat().st_size * 9 // 10])
    assert re.search("a.shp.*(cut short|--crs)", refusal(tmp_path / "a.shp"))


def test_a_missing_part_is_named(tmp_path, refusal):
    with_gdal(tmp_path / "a.shp").with_suffix(".shx").unlink()
    isoxml(tmp_path / "TASKDATA.XML", external=True).with_name("PFD00001.XML").unlink()
    agopengps(tmp_path).with_name("Field.txt").unlink()
    for given, missing in (("a.shp", ".shx"), ("TASKDATA.XML", "PFD00001.XML"), ("Boundary.txt", "Field.txt")):
        assert missing in refusal(tmp_path / given)


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("a.geojson", b"", "empty"),
        ("a.docx", b"PK", "known format"),
        ("a.xml", b"<html/>", "<html>"),
        ("a.wkt", b"POLYGON((a b))", "not WKT"),
        ("a.geojson", b'{"type": "Feature", "properties": {"name": "H\xf6he"}, "geometry": null}', "UTF-8"),
        ("a.kml", b'<?xml version="1.0" encoding="ANSI"?><kml/>', "ANSI"),
    ],
)
def test_a_file_of_something_else_is_refused(tmp_path, refusal, name, data, words):
    (tmp_path / name).write_bytes(data)
    assert words in refusal(tmp_path / name)


def test_fields_spread_too_far_get_an_around_that_works(tmp_path):
    path = geojson(tmp_path / "a.geojson", [*FIELDS, (box(9000, 9000, 9100, 9100), {"name": "far"})])
    done = acres("farm", "build", path, "--out", tmp_path / "built")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert "9.2 by 9.1 km" in line
    assert read(path, around=re.search(r"--around ([\d.,]+)`", line)[1]).boundaries


@pytest.mark.parametrize("name", ["bg_arable_land_2024.zip", "nl_brp_2023.gpkg"])
def test_a_real_register_is_refused_with_an_around_that_works(shared, refusal, name):
    hint = re.search(r"64 km2.*--around ([\d.,]+)`", refusal(shared / "formats" / name))
    assert read(shared / "formats" / name, around=hint[1]).boundaries


@pytest.mark.parametrize(
    ("flag", "value", "words"),
    [
        ("--home", "11;48", "--home takes LON,LAT"),
        ("--home", "48,11", "--home takes the longitude first"),
        ("--home", degrees(65, 55), "obstacle. Choose another with --home"),
        ("--home", degrees(50, 0), "Choose another with --home"),
        ("--around", "11,48", "--around takes LON,LAT,RADIUS_M"),
        ("--around", "11,48,0", "--around needs a radius"),
        ("--around", "48,11,500", "--around. It takes the longitude first"),
        ("--crs", "EPSG:0", "--crs takes"),
        ("--name-column", "nmae", "Nearest valid names: name"),
    ],
)
def test_a_bad_flag_is_named(tmp_path, refusal, flag, value, words):
    path = geojson(tmp_path / "a.geojson", [*FIELDS, (box(60, 50, 70, 60), {"kind": "building"})])
    assert words in refusal(path, flag, value)


@pytest.mark.parametrize(
    ("shape", "values", "words"),
    [
        (EAST, {"kind": "biulding"}, "Nearest valid names: building"),
        (Point(0, 0), {"kind": "lane"}, "must be a line"),
        (Point(0, 0), {"kind": "field"}, "must be a polygon"),
        (LineString([(0, 0), (0, 9)]), {"kind": "lane", "width_m": "wide"}, "width_m must be a number"),
    ],
)
def test_a_bad_correction_is_named(tmp_path, refusal, shape, values, words):
    message = refusal(geojson(tmp_path / "a.geojson"), geojson(tmp_path / "fix.geojson", [(shape, values)]))
    assert "Feature 1 of fix.geojson" in message
    assert words in message


def test_an_unknown_config_key_is_named(tmp_path, refusal):
    config = tmp_path / "c.yaml"
    config.write_bytes("\ufeff# Für den Hof\r\nfarm:\r\n  margin: 50\r\n".encode())
    assert "'farm.margin'" in refusal(geojson(tmp_path / "a.geojson"), "--config", config)


def test_a_failed_or_interrupted_build_leaves_the_earlier_one(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    def stored():
        return {path.name: path.read_bytes() for path in (tmp_path / "built").iterdir() if path.is_file()}

    out, other = ("--out", tmp_path / "built"), geojson(tmp_path / "b.geojson", FIELDS[:1])
    assert exit_code("build", geojson(tmp_path / "a.geojson"), *out) == 0
    earlier = stored()
    assert exit_code("build", other, "--home", degrees(-80, 0), *out) == 2
    with monkeypatch.context() as patch:
        patch.setattr("acres_ros.farm.store.summary_of", interrupt)  # The maps and the data are written by then.
        assert exit_code("build", other, *out) == 130
    assert stored() == earlier
    assert exit_code("build", other, *out) == 0
    assert (len(read_farm(tmp_path / "built").fields), len(stored())) == (1, len(earlier))


@pytest.mark.parametrize("typed", ['"type": "feature",', ""])
def test_a_mistyped_feature_is_named_and_not_dropped(refusal, tmp_path, typed):
    path = geojson(tmp_path / "a.geojson")
    path.write_text(path.read_text("utf-8").replace('"type": "Feature",', typed, 1), "utf-8")
    assert 'feature number 1 lacks "type": "Feature"' in refusal(path)
