"""What a feature is taken for: by its name, class code, tags, type code or place."""

import numpy as np
import pytest
import shapely
from farm_files import (
    EAST,
    FIELDS,
    WEST,
    alike,
    areas,
    farmland,
    geojson,
    iso_line,
    iso_polygon,
    isoxml,
    kinds,
    kml,
    read,
    written,
)
from osm_files import osm
from shapely import LinearRing, LineString, Point, Polygon, box
from support import lon_lat

from acres_ros.core.errors import BadInput
from acres_ros.farm.tidy import map_frame, tidy
from acres_ros.farm.unmapped import split_obstacles
from acres_ros.runtime.settings import load_settings

FIELD = box(-60, -40, 60, 40)
ONE = [(FIELD, {"name": "A"})]
BESIDE, INSIDE, STRIP = box(65, -20, 95, 10), box(-10, -10, 10, 20), box(-60, 42, 60, 46)
TRACK = LineString([(0, -70), (0, -40)])


def named(**shapes):
    return [(shape, {"name": name.replace("_", " ")}) for name, shape in shapes.items()]


def solid(source):
    settings = load_settings().farm
    return shapely.union_all(split_obstacles(tidy(source, map_frame(source, settings), settings))[0])


@pytest.mark.parametrize(
    ("name", "shape", "kind"),
    [
        ("Hedge", STRIP, "barrier"),
        ("North hedgerow", STRIP, "barrier"),
        ("Farm cottage", BESIDE, "building"),
        ("GRAIN BINS", BESIDE, "building"),
        ("Field pond", BESIDE, "water"),
        ("pond_2 (dry in August)", BESIDE, "water"),
        ("Pond in Top Field", BESIDE, "water"),
        ("Étang du nord", BESIDE, "water"),
        ("Fishpond", BESIDE, "water"),
        ("Alte Maschinenhalle", BESIDE, "building"),
        ("Woods east", BESIDE, "wood"),
        ("No-go zone", BESIDE, "no_go"),
        ("Do not drive", BESIDE, "no_go"),
    ],
)
def test_a_polygon_named_as_an_obstacle_is_one(tmp_path, name, shape, kind):
    source = read(kml(tmp_path / "fields.kml", [*ONE, (shape, {"name": name})]))
    assert (areas(source), kinds(source)) == ({"A": 9600}, [kind])
    assert solid(source).covers(shape.buffer(-0.1))


@pytest.mark.parametrize(
    ("values", "side_m"),
    [
        ({"name": "Pond Field"}, 50),
        ({"name": "Cottage Piece"}, 50),
        ({"name": "Behind the barn"}, 50),
        ({"name": "Am Teich"}, 50),
        ({"name": "Teichacker"}, 50),
        ({"name": "Mill Lane"}, 50),
        ({"name": "Home"}, 50),
        ({"name": "Barn 40"}, 400),
        ({"name": "Pond", "crop": "wheat"}, 50),
        ({"field_name": "Pond"}, 50),
    ],
)
def test_a_field_named_after_something_stays_a_field(tmp_path, values, side_m):
    source = read(geojson(tmp_path / "a.geojson", [*ONE, (box(70, 0, 70 + side_m, side_m), values)]))
    assert (len(source.boundaries), kinds(source)) == (2, [])


def test_a_lone_field_may_be_called_high_wood_but_not_hedge(tmp_path):
    assert areas(read(kml(tmp_path / "a.kml", named(High_Wood=FIELD)))) == {"High Wood": 9600}
    with pytest.raises(BadInput, match=r"no polygons of fields.*'Hedge' \(barrier\)"):
        read(kml(tmp_path / "a.kml", named(Hedge=STRIP)))


def test_a_folder_says_what_it_and_the_folders_in_it_hold(tmp_path):
    fields, paths = kml(tmp_path / "a.kml", ONE), kml(tmp_path / "b.kml", [], Paths=named(To_the_top=BESIDE))
    assert (areas(source := read(fields, paths)), len(source.yards)) == ({"A": 9600}, 1)
    nested = paths.read_text().replace("Paths</name>", "Paths</name><Folder><name>2024</name>")
    assert areas(read(fields, written(paths, nested.replace("</Folder>", "</Folder>" * 2)))) == {"A": 9600}
    with pytest.raises(BadInput, match="no polygons of fields"):
        read(paths)


@pytest.mark.parametrize(("name", "kind"), [("Pond", "water"), ("Untitled Polygon", "no_go"), ("Lampi", "no_go")])
@pytest.mark.parametrize("shape", [INSIDE, LineString(INSIDE.exterior)], ids=["polygon", "closed path"])
def test_a_polygon_inside_a_field_is_cut_out_and_closed(tmp_path, name, kind, shape):
    source = read(kml(tmp_path / "a.kml", [(shape, {"name": name}), *ONE]))
    assert (areas(source), kinds(source)) == ({"A": 9000}, [kind])


@pytest.mark.parametrize("name", ["Home Field", "Untitled Polygon"])
@pytest.mark.parametrize(
    ("field", "islands"),
    [(FIELD, [box(-30, -25, 30, 25)]), (box(-200, -150, 200, 150), [box(-90, 0, -10, 70), box(10, 0, 90, 70)])],
    ids=["a third of it", "two of half a hectare"],
)
def test_large_islands_with_unknown_names_are_kept_out_of_and_the_field_stays(tmp_path, name, field, islands):
    shapes = [(field, {"name": name}), *((island, {"name": "Lampi"}) for island in islands)]
    source = read(kml(tmp_path / "a.kml", shapes))
    assert areas(source) == {name: field.area - sum(island.area for island in islands)}
    assert solid(source).covers(shapely.union_all(islands).buffer(-0.1))


def test_woodland_is_no_crop_and_a_pin_that_is_left_out_is_named(tmp_path):
    shapes = [(FIELD, {"name": "A", "crop": "oats"}), (BESIDE, {"name": "B", "crop": "Woodland"})]
    source = read(geojson(tmp_path / "a.geojson", [*shapes, (Point(0, 0), {"name": "Lampi"})]))
    assert (areas(source), kinds(source), "'Lampi'" in source.notes[0]) == ({"A": 9600}, ["wood"], True)


@pytest.mark.parametrize("values", [{"name": "Plot 1"}, {"name": "B", "crop": "oats"}, {"name": "B", "kind": "field"}])
def test_a_plot_inside_a_field_stays_a_field(tmp_path, values):
    assert areas(read(geojson(tmp_path / "a.geojson", [*ONE, (INSIDE, values)]))) == {"A": 9600, values["name"]: 600}


@pytest.mark.parametrize(("name", "inner"), [("Meier", [WEST, EAST]), ("Farm boundary", [FIELD])])
@pytest.mark.parametrize("ring", [box(-110, -50, 110, 50), box(-110, -50, 110, 50).exterior])
def test_an_outline_round_fields_is_no_field(tmp_path, name, inner, ring):
    fields = [(shape, {"name": f"F{number}"}) for number, shape in enumerate(inner)]
    source = read(kml(tmp_path / "a.kml", [(ring, {"name": name}), *fields]))
    assert (areas(source), kinds(source)) == ({values["name"]: shape.area for shape, values in fields}, [])


def test_a_closed_ditch_round_a_field_stays_a_line_and_a_folder_named_after_a_lane_holds_fields(tmp_path):
    ditch = LineString(FIELD.buffer(8, join_style="mitre").exterior)
    source = read(kml(tmp_path / "a.kml", named(Ditch=ditch, B=box(80, 0, 180, 50)), **{"Mill Lane": ONE}))
    assert areas(source) == {"A": 9600, "B": 5000}
    assert solid(source).area == pytest.approx(2 * ditch.length, rel=0.01)


def test_a_folder_named_after_a_house_holds_its_fields(tmp_path):
    source = read(kml(tmp_path / "a.kml", named(B=box(80, 0, 180, 50)), **{"Manor House": named(Lower_Field=FIELD)}))
    assert areas(source) == {"Lower Field": 9600, "B": 5000}


def test_a_wood_round_a_field_leaves_it_as_a_clearing(tmp_path):
    source = read(kml(tmp_path / "a.kml", [*ONE, *named(Wood=FIELD.buffer(30))]))
    assert areas(source) == {"A": 9600}
    assert not solid(source).intersects(FIELD.buffer(-0.1))


def test_a_closed_path_and_a_bare_ring_are_boundaries(tmp_path):
    path = kml(tmp_path / "a.kml", named(Path_1=LineString(WEST.exterior), Ring=LinearRing(EAST.exterior)))
    assert areas(read(path)) == {"Path 1": 7680, "Ring": 7680}


def test_a_closed_line_round_a_field_or_named_as_a_fence_is_no_field(tmp_path):
    ring, fields = LineString(FIELD.buffer(5, join_style="mitre").exterior), geojson(tmp_path / "a.geojson", ONE)
    source = read(fields, geojson(tmp_path / "b.geojson", [(ring, {})]))
    assert (areas(source), len(source.tracks)) == ({"A": 9600}, 1)
    source = read(kml(tmp_path / "a.kml", [*ONE, *named(Fence=ring, Gate=Point(0, -45))]))
    assert (areas(source), kinds(source)) == ({"A": 9600}, ["barrier"])
    assert [solid(source).intersects(Point(x_m, -45)) for x_m in (0, 3, 5)] == [False, False, True]


@pytest.mark.parametrize(("column", "form"), [("CLUCLSCD", int), ("clu_classification_code", "{:02}".format)])
def test_of_common_land_units_only_cropland_is_a_field(tmp_path, column, form):
    others = [(box(-60 + 10 * code, 45, -52 + 10 * code, 60), {column: form(code)}) for code in range(11) if code != 2]
    source = read(geojson(tmp_path / "a.geojson", [*others, (FIELD, {column: form(2), "name": "A"})]))
    assert (areas(source), kinds(source)) == ({"A": 9600}, ["closed"] * 5 + ["water", "wood"])


@pytest.mark.parametrize(("dock_x_m", "home"), [(-80, (-80, 0, np.pi / 2)), (-30, None)])
def test_a_mower_s_map_gives_fields_exclusions_and_a_home_with_room(tmp_path, dock_x_m, home):
    things = [
        (FIELD, {"type": "operation", "name": "Pond"}),
        (INSIDE, {"type": "exclusion", "name": "Top field"}),
        (box(50, 30, 70, 50), {"name": "any other type is an exclusion"}),
        (box(-90, -5, -58, 5), {"type": "navigation"}),
        (LineString([(dock_x_m, 0), (dock_x_m, 0.5)]), {"type": "docking_station"}),
    ]
    source = read(geojson(tmp_path / "map.json", things))
    assert (areas(source), kinds(source), len(source.yards)) == ({"Pond": 8900}, ["no_go"] * 2, 1)
    assert source.home == (home and pytest.approx(home, abs=0.01))


def test_the_cells_of_a_yield_map_are_one_field_unless_its_boundary_is_given(tmp_path):
    cells = [(box(x, y, x + 3, y + 7.8), {"Yield": x + y}) for x in range(-60, 60, 3) for y in range(-40, 40, 8)]
    (field,) = read(path := geojson(tmp_path / "2025.geojson", cells)).boundaries
    assert field.shape.area == pytest.approx(9600, rel=0.01)
    assert areas(source := read(path, geojson(tmp_path / "a.geojson", ONE))) == {"A": 9600}
    assert not source.tracks


def test_a_bad_coordinate_does_not_make_an_obstacle_vanish(tmp_path):
    path = geojson(tmp_path / "a.geojson", [*ONE, (INSIDE, {"kind": "water"})])
    written(path, path.read_text().replace(repr(lon_lat(INSIDE).exterior.coords[1][0]), "null"))
    with pytest.raises(BadInput, match="feature number 2 has a coordinate"):
        read(path)


def test_task_data_gives_each_type_of_obstacle_its_ground(tmp_path):
    (lon, lat), ring = lon_lat(Point(0, 50)).coords[0], box(20, -10, 40, 10)
    inside = f'<PLN A="6">{iso_line(box(-90, 0, -80, 10).exterior, 2)}</PLN>{iso_line(ring.exterior, 9)}'
    inside += iso_line(LineString([(70, -20), (70, 20)]), 9, ' C="12000"') + iso_line(TRACK, 5, ' C="3000"')
    inside += iso_line(LineString([(-50, 50), (50, 50)]), 7, ' C="0"') + f'<PNT A="3" C="{lat}" D="{lon}"/>'
    closed = solid(read(isoxml(tmp_path / "TASKDATA.XML", inside=inside + iso_polygon(box(50, 20, 60, 30), 11))))
    shut, free = [(-85, 5), (30, 0), (75.8, 0), (64.2, 0), (10, 50)], [(76.5, 0), (0, -55), (0, 50), (55, 25)]
    assert shapely.intersects_xy(closed, shut + free).tolist() == [True] * len(shut) + [False] * len(free)


def test_a_hole_in_task_data_may_cross_the_edge(tmp_path):
    field = Polygon(FIELD.exterior, [[(70, -10), (70, 20), (30, 20), (30, -10)]])
    assert areas(read(isoxml(tmp_path / "TASKDATA.XML", [(field, FIELDS[1][1])]))) == {"007": 8700}


@pytest.mark.parametrize(
    ("tags", "is_lane"),
    [
        ({"access": "no"}, False),
        ({"vehicle": "no"}, False),
        ({"access": "yes", "motor_vehicle": "forestry"}, False),
        ({"agricultural": "no"}, False),
        ({"smoothness": "impassable"}, False),
        ({"access": "private"}, True),
        ({"access": "no", "agricultural": "yes"}, True),
        ({"vehicle": "no", "motor_vehicle": "forestry;agricultural"}, True),
        ({"foot": "no"}, True),
    ],
)
def test_the_most_specific_access_tag_opens_or_closes_a_track(tmp_path, tags, is_lane):
    source = read(osm(tmp_path / "a.osm", [*farmland(ONE), (TRACK, {"highway": "track", **tags})]))
    assert (len(source.tracks), kinds(source)) == ((1, []) if is_lane else (0, ["closed"]))


@pytest.mark.parametrize(
    ("tags", "blocks"),
    [
        ({"barrier": "block"}, True),
        ({"barrier": "bollard", "bicycle": "yes"}, True),
        ({"barrier": "fence"}, True),
        ({"barrier": "gate", "locked": "yes"}, True),
        ({"barrier": "lift_gate", "access": "no"}, True),
        ({"barrier": "gate", "access": "private"}, False),
        ({"barrier": "cattle_grid"}, False),
        ({"barrier": "bollard", "motor_vehicle": "agricultural"}, False),
    ],
)
def test_a_barrier_on_a_track_blocks_it_unless_it_opens(tmp_path, tags, blocks):
    source = read(osm(tmp_path / "a.osm", [*farmland(ONE), (TRACK, {"highway": "track"}), (Point(0, -55), tags)]))
    assert solid(source).intersects(TRACK) == blocks


@pytest.mark.parametrize(("way", "is_open"), [("track", True), ("footway", False)])
def test_fenced_farmland_is_a_field_and_a_fence_that_a_vehicle_s_gate_opens(tmp_path, way, is_open):
    fenced = farmland([(FIELD, {"name": "A", "barrier": "fence"})])
    source = read(osm(tmp_path / "a.osm", [*fenced, (TRACK, {"highway": way}), (Point(0, -40), {"barrier": "gate"})]))
    assert areas(source) == {"A": 9600}
    assert (FIELD.exterior - solid(source)).length == pytest.approx(7.5 if is_open else 0, abs=0.05)


def test_a_closed_tree_row_is_a_line_that_a_track_beside_it_does_not_open(tmp_path):
    row, beside = FIELD.buffer(12, join_style="mitre"), LineString([(-70, -56), (70, -56)])
    things = [*farmland(ONE), (row, {"natural": "tree_row"}), (beside, {"highway": "track"})]
    trees = solid(read(osm(tmp_path / "windbreak.osm", things)))
    assert alike(trees, row.exterior.buffer(1.5), 0.1)


def test_a_roof_hides_a_stream_and_no_building(tmp_path):
    things = [(BESIDE, {"building": "shed", "covered": "yes"}), (TRACK, {"waterway": "stream", "covered": "yes"})]
    assert kinds(read(osm(tmp_path / "a.osm", farmland(ONE) + things))) == ["building"]


def test_the_name_of_an_openstreetmap_file_says_nothing(tmp_path):
    source = read(osm(tmp_path / "my_fields.osm", [*farmland(ONE), (BESIDE, {"leisure": "pitch"})]))
    assert areas(source) == {"A": 9600}
