import json

import numpy as np
import pytest
import shapely
from shapely import LineString, Point
from support import in_release, small_features, write_geojson

from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import Output
from acres_ros.farm.ground import GroundClass, classes_at
from acres_ros.farm.store import FILES, read_farm, write_farm
from acres_ros.geometry.lines import curvatures
from acres_ros.runtime.farms import build_into
from acres_ros.tasks.scouting.cost_tables import cost_table, prices_of


def obstacles_of(farm):
    return shapely.union_all([obstacle.shape for obstacle in farm.obstacles])


def test_the_demo_farm_is_as_awkward_as_a_real_one(demo, settings):
    assert [field.id for field in demo.fields if field.scoutable] == [f"F{number:02}" for number in range(1, 60)]
    assert sum(field.shape.area < 0.99 * field.shape.convex_hull.area for field in demo.fields) >= 10
    assert sum(field.lane_share < 0.5 for field in demo.fields) >= 12
    assert sum(LineString(field.loop).distance(obstacles_of(demo)) < 4 for field in demo.fields) >= 10
    assert Point(demo.home[:2]).distance(obstacles_of(demo)) == pytest.approx(3.0)
    assert sum(demo.field(name).shape.area for name in ("F49", "F53", "F54")) == pytest.approx(18_000)
    tables = (cost_table(demo, settings, condition) for condition in ("dry", "wet"))
    closed = [np.isinf(prices_of(table, demo, settings).lanes).sum() for table in tables]
    assert closed[0] == 0 < closed[1]


def test_five_demo_fields_have_one_way_in(demo):
    open_ground = (demo.frame - obstacles_of(demo)).buffer(-5.0)  # Closes every track through a wood.
    outside = max(open_ground.geoms, key=lambda part: part.area)
    assert sum(not outside.intersects(field.shape) for field in demo.fields) >= 5


@pytest.mark.parametrize("name", ["small", "demo", in_release("acre")])
def test_every_loop_is_drivable_and_covers_its_field(name, request):
    farm = request.getfixturevalue(name)
    for field in (field for field in farm.fields if field.scoutable):
        loop = LineString(field.loop)
        assert loop.is_ring
        assert np.abs(curvatures(field.loop)).max() <= 1 / 5.5
        assert np.mean(shapely.distance(loop, shapely.points(field.checkpoints)) <= 8) >= 0.95
        assert not loop.distance(obstacles_of(farm)) < 2.5
        assert 1 <= sum(port.is_entry for port in field.ports) <= 6


def test_checkpoints_lie_every_10_m_on_the_boundary(small):
    field = small.field("3")
    assert len(field.checkpoints) == 23  # 226 m round
    assert shapely.distance(field.shape.exterior, shapely.points(field.checkpoints)).max() < 0.01


def test_ground_classes_run_from_lane_to_crop(small):
    places = np.array([(0, -25), (40, 33), (5, -25), (7, -25), (40, 15)], float)
    assert list(classes_at(small.ground, places)) == [kind for kind in GroundClass if kind != GroundClass.HARVEST]


@pytest.mark.release
def test_acre_keeps_its_invalid_overlapping_and_same_named_fields(acre):
    assert len(acre.fields) == 105
    assert {field.id: field.reason for field in acre.fields if field.reason} == {"8": "too small"}
    assert {"34", "21-1", "21-5", "92S", "93", "96", "96E"} <= {field.id for field in acre.fields}
    for words in ("34: its outline", "21: the name repeats", "92S and 93 overlap"):
        assert any(words in note for note in acre.notes), acre.notes


def test_the_hash_follows_the_geometry_and_not_the_order_of_vertices(small, settings, tmp_path):
    def hash_of(change):
        features = [(change(shape), properties) for shape, properties in small_features()[:3]] + small_features()[3:]
        return build_into(tmp_path / "built", [str(write_geojson(tmp_path / "f.geojson", features))], settings).hash

    assert hash_of(shapely.reverse) == small.hash != hash_of(lambda shape: shape.buffer(-0.1))


def test_a_stored_farm_opens_whole_and_a_damaged_or_newer_one_is_refused(small, tmp_path):
    with Output(tmp_path, FILES) as output:
        write_farm(small, output)
    again = read_farm(tmp_path)
    assert (again.hash, again.home, again.notes) == (small.hash, small.home, small.notes)
    assert np.array_equal(again.ground.classes, small.ground.classes)
    next(tmp_path.glob("data-*.npz")).write_bytes(b"PK")
    with pytest.raises(BadInput, match="damaged"):
        read_farm(tmp_path)
    (tmp_path / "farm.json").write_text(json.dumps({"format": "acres-farm-99"}))
    with pytest.raises(BadInput, match="acres-farm-99"):
        read_farm(tmp_path)
