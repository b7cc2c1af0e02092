"""Each format gives the fields that were written into it."""

import codecs

import pytest
import shapely
from farm_files import (
    EAST,
    FIELDS,
    UTM,
    WEST,
    WRITERS,
    agopengps,
    alike,
    assert_is_the_farm,
    farmland,
    geojson,
    iso_polygon,
    isoxml,
    kml,
    placed,
    read,
    with_gdal,
    wkt,
    written,
    zipped,
)
from osm_files import osm, pbf
from shapely import LineString, Point, box
from support import lon_lat


@pytest.mark.parametrize("name", WRITERS)
def test_a_format_gives_names_crops_outlines_and_holes(tmp_path, name):
    source = read(WRITERS[name](tmp_path / name))
    assert source.datum == (11, 48)
    assert_is_the_farm(source)


@pytest.mark.parametrize("name", WRITERS)
def test_upper_case_file_names_with_accents_and_spaces_read_the_same(tmp_path, name):
    def renamed(name):
        return tmp_path / "! Mes données; [1]" / name.replace("a.", "Pré 1.").upper()

    (tmp_path / "plain").mkdir()
    WRITERS[name](tmp_path / "plain" / name)
    for path in list((tmp_path / "plain").rename(renamed(name).parent).glob("*.*")):
        path.rename(renamed(path.name))
    assert_is_the_farm(read(renamed(name)))


@pytest.mark.parametrize("name", ["a.geojson", "a.kml", "TASKDATA.XML", "a.osm"])
def test_a_byte_order_mark_and_windows_line_ends_change_nothing(tmp_path, name):
    path = WRITERS[name](tmp_path / name)
    path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert_is_the_farm(read(path))


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "UTF-16"])
@pytest.mark.parametrize("name", ["a.kml", "TASKDATA.XML", "a.osm"])
def test_xml_is_read_in_the_encoding_that_it_declares(tmp_path, name, encoding):
    path = WRITERS[name](tmp_path / name)
    path.write_text(path.read_text("utf-8").replace("UTF-8", encoding), encoding)
    assert_is_the_farm(read(path))


@pytest.mark.parametrize(
    "crs", ["EPSG:4326", "EPSG:3857", "EPSG:31468", "+proj=tmerc +lon_0=12 +datum=WGS84 +units=us-ft"]
)
def test_any_projection_gives_the_same_metres(tmp_path, crs):
    assert_is_the_farm(read(with_gdal(tmp_path / "a.gpkg", crs=crs)))


def test_geojson_may_name_its_projection(tmp_path):
    named = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::25832"}}
    assert_is_the_farm(read(geojson(tmp_path / "a.geojson", place=lambda shape: placed(shape, UTM), crs=named)))


def test_heights_are_left_out(tmp_path):
    source = read(geojson(tmp_path / "a.geojson", place=lambda shape: shapely.force_3d(lon_lat(shape), 431.5)))
    assert_is_the_farm(source)
    assert not any(field.shape.has_z for field in source.boundaries)


def test_a_bare_geometry_is_a_field_named_after_its_file(tmp_path):
    (field,) = read(written(tmp_path / "Top Piece.geojson", shapely.to_geojson(lon_lat(EAST)))).boundaries
    assert (field.name, field.shape.area) == ("Top Piece", pytest.approx(96 * 80, abs=0.1))


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{lon_lat(WEST).wkt}\r\n\r\n{lon_lat(EAST).wkt.lower()}\r\n",
        "".join(f"SRID=25832;{shapely.force_3d(placed(shape, UTM), 9).wkt}\n" for shape in (WEST, EAST)),
    ],
    ids=["plain", "with an SRID and heights"],
)
def test_wkt_holds_any_number_of_fields(tmp_path, text):
    west, east = read(written(tmp_path / "a.wkt", text)).boundaries
    assert alike(west.shape, WEST)
    assert alike(east.shape, EAST)


def test_a_folder_is_read_whole_but_for_hidden_files_and_built_farms(tmp_path):
    wkt(tmp_path / "north" / "West.wkt", FIELDS[:1])
    wkt(tmp_path / "East.wkt", FIELDS[1:])
    for name in ("._East.wkt", "notes.txt", "built/farm.json", "built/map.geojson"):
        written(tmp_path / name, "no fields")
    assert [field.name for field in read(tmp_path).boundaries] == ["East", "West"]


def test_any_file_of_a_shapefile_names_it(tmp_path):
    assert_is_the_farm(read(with_gdal(tmp_path / "a.shp").with_suffix(".dbf")))


def test_a_wildcard_gives_each_field_once(tmp_path):
    zipped(tmp_path / "shape/a.zip", list(with_gdal(tmp_path / "shape/a.shp").parent.iterdir()))
    isoxml(tmp_path / "task/TASKDATA.XML", external=True)
    for folder in ("shape", "task"):
        assert_is_the_farm(read(*sorted((tmp_path / folder).iterdir())))


@pytest.mark.parametrize("encoding", ["UTF-8", "ISO-8859-1"])
def test_a_shapefile_need_not_name_its_encoding(tmp_path, encoding):
    with_gdal(tmp_path / "a.shp", encoding=encoding).with_suffix(".cpg").unlink(missing_ok=True)
    assert_is_the_farm(read(tmp_path / "a.shp"))


@pytest.mark.parametrize("names", [("FieldNew", "KML Derived"), ("Copied", "Copied")])
def test_agopengps_fields_with_no_name_of_their_own_go_by_their_folders(tmp_path, names):
    agopengps(tmp_path / "Long Acre", WEST, name=names[0])
    agopengps(tmp_path / "Kestrel", EAST, name=names[1])
    assert [field.name for field in read(tmp_path).boundaries] == ["Kestrel", "Long Acre"]


def test_task_data_may_be_split_over_files_and_zipped(tmp_path):
    folder = isoxml(tmp_path / "TASKDATA" / "TASKDATA.XML", external=True).parent
    assert_is_the_farm(read(folder))
    assert_is_the_farm(read(zipped(tmp_path / "export.zip", folder.iterdir())))


def test_task_data_gives_obstacles_but_no_treatment_zones(tmp_path):
    pond, (lon, lat) = box(-90, 0, -80, 10), lon_lat(Point(-20, 5)).coords[0]
    inside = iso_polygon(pond, 3) + iso_polygon(box(-30, -30, -10, -10), 2) + f'<PNT A="5" C="{lat}" D="{lon}"/>'
    source = read(isoxml(tmp_path / "TASKDATA.XML", inside=inside))
    assert_is_the_farm(source)
    water, pole = source.obstacles
    assert water.kind == "water"
    assert alike(water.shape, pond)
    assert alike(pole.shape, Point(-20, 5))


@pytest.mark.parametrize(("point", "given"), [(".", "Boundary.txt"), (",", "Field.txt"), (".", "")])
def test_an_agopengps_boundary_lies_where_its_origin_says(tmp_path, point, given):
    agopengps(tmp_path, shape := box(-100, -40, 100, 40) - box(-10, -10, 10, 10), point)
    kml(tmp_path / "Field.kml")
    source = read(tmp_path / given)
    (field,), (hole,) = source.boundaries, source.obstacles
    assert (source.datum, field.name, hole.kind) == ((11, 48), "Höhe", "no_go")
    assert alike(field.shape, shape)


def test_the_worked_ground_in_an_agopengps_kml_is_no_field(tmp_path):
    worked = [(box(10, -30, 90, -20), {"name": "Sections_0"})]
    source = read(kml(tmp_path / "Field.kml", [], Boundaries=FIELDS[1:], AB_Lines=[], Sections=worked))
    assert [field.name for field in source.boundaries] == ["007"]


@pytest.mark.parametrize(("write", "name"), [(osm, "a.osm"), (pbf, "a.osm.pbf")])
def test_openstreetmap_is_sorted_by_its_tags(tmp_path, write, name):
    things = [
        (LineString([(0, -60), (0, 60)]), {"highway": "track", "width": "4.5 m", "bridge": "yes"}),
        (LineString([(-90, 45), (90, 45)]), {"highway": "footway"}),
        (LineString([(-90, 50), (90, 50)]), {"waterway": "stream"}),
        (LineString([(-90, 55), (90, 55)]), {"waterway": "stream", "tunnel": "culvert"}),
        (LineString([(-90, 70), (9000, 70)]), {"highway": "primary"}),
        (box(10, -60, 20, -50), {"building": "barn"}),
        (box(5, -70, 40, -45), {"landuse": "farmyard"}),
        (box(-90, -70, -50, -45), {"landuse": "forest"}),
        (box(50, -70, 90, -45), {"landuse": "meadow"}),
        (box(5000, 0, 5010, 10), {"building": "yes"}),
        (Point(110, 0), {"natural": "tree"}),
    ]
    source = read(write(tmp_path / name, farmland() + things))
    assert_is_the_farm(source)
    assert sorted(thing.kind for thing in source.obstacles) == ["building", "highway", "tree", "water", "wood"]
    assert [track.width_m for track in source.tracks] == [4.5]
    assert len(source.yards) == 1
    assert f"{name}: features that lie beyond the map round the fields are left out: 1." in source.notes


def test_openstreetmap_may_list_ways_first_and_hold_deleted_ones(tmp_path):
    path = osm(tmp_path / "a.osm", farmland([*FIELDS, (box(200, 0, 250, 50), {})]))
    head, root, *lines, end = (
        path.read_text("utf-8").replace('<way id="21"', '<way action="delete" id="21"').split("\n")
    )
    lines.sort(key=lambda line: line.startswith("<node"))
    assert_is_the_farm(read(written(path, "\n".join([head, root, *lines, end]))))


@pytest.mark.parametrize(
    ("name", "fields", "area_ha"),
    [
        ("farms/bayreuth.osm", 39, None),
        ("farms/dreieich.osm", 21, None),
        ("formats/isoxml_cnh", 1, 0.3629),  # The areas that the terminals wrote
        ("formats/isoxml_deutz", 1, 2.134),
        ("formats/agopengps_kml", 1, None),
        ("formats/agopengps_boundary", 1, None),
        ("formats/shapefile_with_holes", 1, None),
    ],
)
def test_real_files_give_their_fields(shared, name, fields, area_ha):
    boundaries = read(shared / name).boundaries
    assert len(boundaries) == fields
    assert area_ha is None or boundaries[0].shape.area / 1e4 == pytest.approx(area_ha, rel=0.01)


def test_acre_is_the_same_in_geoparquet_as_in_geojson(shared):
    pytest.importorskip("pyarrow")
    ours, theirs = read(shared / "formats/acre.parquet"), read(shared / "farms/acre.geojson")
    assert (ours.datum, len(ours.boundaries)) == (theirs.datum, 105)
    for one, other in zip(ours.boundaries, theirs.boundaries, strict=True):
        assert (one.name, one.crop) == (other.name, other.crop)
        assert alike(one.shape, other.shape, 1e-6)
