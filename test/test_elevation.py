"""Rasters of known ground, in the formats, systems and units that users have."""

import gzip
import json
import math
import tracemalloc
import zipfile

import numpy as np
import pytest
import rasterio
from hill_support import LOCAL, incline, knoll, write_raster
from pyproj import Transformer
from support import acres

from acres_ros.core.errors import BadInput
from acres_ros.farm.readers.options import ReadOptions
from acres_ros.farm.readers.sources import read_source
from acres_ros.farm.store import read_farm
from acres_ros.farm.terrain import heights_at, slopes_at
from acres_ros.runtime.farms import open_farm

FOOT_M = 0.3048
PLACES_M = np.array([(x_m, y_m) for x_m in range(-70, 71, 10) for y_m in range(-50, 51, 10)], float)


def ground(x_m, y_m):
    return 412.0 + incline(3, -5)(x_m, y_m) + knoll(10, 0, 60, 4)(x_m, y_m)


@pytest.fixture
def read(small_file, settings):
    """The elevation and the slope in degrees at each of `PLACES_M`, and the notes."""

    def read(*rasters, **options):
        source = read_source([small_file, *rasters], ReadOptions(**options), settings.farm)
        points = np.column_stack(Transformer.from_crs(LOCAL, source.datum.crs()).transform(*PLACES_M.T))
        elevations_m = source.terrain.base_m + heights_at(source.terrain, points)
        return elevations_m, np.degrees(slopes_at(source.terrain, points)), " ".join(source.notes)

    return read


def is_the_ground(elevations_m, tolerance_m=0.03):
    return elevations_m == pytest.approx(ground(*PLACES_M.T), abs=tolerance_m)


@pytest.mark.parametrize(
    ("name", "profile"),
    [
        ("utm.tif", {}),
        ("fine.TIFF", {"cell": 0.5}),
        ("degrees.tif", {"crs": "EPSG:4326", "cell": 5e-5}),
        ("turned.tif", {"crs": "EPSG:3035"}),
        ("mercator.tif", {"crs": "EPSG:3857"}),
        ("grid.asc", {"driver": "AAIGrid"}),
        ("bare.asc", {"driver": "AAIGrid", "crs": "EPSG:4326", "cell": 5e-5, "named": False}),
        ("erdas.img", {"driver": "HFA"}),
    ],
)
def test_each_format_and_system_gives_the_same_ground(tmp_path, read, name, profile):
    assert is_the_ground(read(write_raster(tmp_path / name, ground, **profile))[0])


def test_heights_are_in_feet_if_the_coordinates_or_the_file_or_the_user_say_so(tmp_path, read):
    def feet(x_m, y_m):
        return ground(x_m, y_m) / FOOT_M

    plane = "+proj=tmerc +lon_0=10 +lat_0=47 +datum=WGS84 +units=ft"
    elevations_m, _, notes = read(write_raster(tmp_path / "plane.tif", feet, plane, cell=10.0))
    assert is_the_ground(elevations_m)
    assert "taken as feet" in notes
    assert is_the_ground(read(write_raster(tmp_path / "mixed.tif", ground, plane, cell=10.0), heights="metres")[0])
    path = write_raster(tmp_path / "utm.tif", feet)
    assert is_the_ground(read(path, heights="feet")[0])
    with rasterio.open(path, "r+") as raster:
        raster.units = ["ft"]
    assert is_the_ground(read(path)[0])


def test_tiles_in_a_zip_are_one_ground_and_a_far_one_is_named(tmp_path, read):
    bounds_m = {"west": (-160, -140, 5, 140), "east": (0, -140, 160, 140), "far": (5000, 0, 5100, 100)}
    with zipfile.ZipFile(path := tmp_path / "tiles.zip", "w") as archive:
        for name, bounds in bounds_m.items():
            archive.write(write_raster(tmp_path / f"{name}.tif", ground, bounds_m=bounds), f"tiles/{name}.tif")
    elevations_m, _, notes = read(path)
    assert is_the_ground(elevations_m)
    assert "far.tif (its middle is 5." in notes


def test_srtm_tiles_meet_at_the_farm_and_only_a_window_is_read(tmp_path, read):
    """By the format: big-endian metres from the north-west, in 1201 rows, with the edges on whole degrees."""
    to_local, paths = Transformer.from_crs("EPSG:4326", LOCAL, always_xy=True), []
    for lon, lat in ((10, 47), (11, 47), (10, 48), (11, 48)):
        heights = np.full((1201, 1201), 300, ">i2")
        near = np.ix_(*(np.arange(20) + 1181 * is_last for is_last in (lat == 48, lon == 10)))
        x_m, y_m = to_local.transform(*np.broadcast_arrays(lon + near[1] / 1200, lat + 1 - near[0] / 1200))
        heights[near] = np.rint(412 + incline(3, -5)(x_m, y_m))
        paths.append(tmp_path / f"N{lat}E0{lon}.hgt")
        heights.tofile(paths[-1])
    paths.append(tmp_path / "N48E011.hgt.gz")
    paths[-1].write_bytes(gzip.compress(paths.pop(-2).read_bytes()))
    read(*paths)
    tracemalloc.start()
    elevations_m, _, _ = read(*paths)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert elevations_m == pytest.approx(412 + incline(3, -5)(*PLACES_M.T), abs=0.5)
    assert peak_bytes < 1201**2 * 2


@pytest.mark.parametrize("void", [math.nan, -32768.0, 0.0])
def test_a_small_void_and_the_rim_are_filled(tmp_path, read, void):
    def holed(x_m, y_m):
        return np.where(np.hypot(x_m + 30, y_m - 20) < 15, void, ground(x_m, y_m))

    elevations_m, _, notes = read(write_raster(tmp_path / "dem.tif", holed, bounds_m=(-62, -44, 62, 44)))
    assert is_the_ground(elevations_m, 0.25)
    assert "are filled in" in notes


def test_whole_metres_make_no_cliffs(tmp_path, read):
    """As they stand, the steps are 27 degrees steep."""
    path = write_raster(tmp_path / "dem.tif", lambda *at: np.rint(400 + incline(2)(*at)), cell=2.0, dtype="int16")
    assert read(path)[1] == pytest.approx(2.0, abs=0.7)


@pytest.mark.parametrize(
    ("profile", "words"),
    [
        ({"bounds_m": (3000, 0, 3200, 200)}, r"misses the fields: .*dem\.tif \(its middle is 3\.1 km"),
        ({"bounds_m": (-160, -140, -20, 140)}, r"dem\.tif misses field '22E5'"),
        ({"count": 3, "dtype": "uint8", "nodata": None}, r"dem\.tif has 3 bands"),
        ({"dtype": "uint8", "nodata": None}, r"dem\.tif holds bytes"),
        ({"named": False}, r"dem\.tif has coordinates .* names no coordinate system"),
    ],
)
def test_a_raster_that_cannot_serve_is_refused_by_name(tmp_path, read, profile, words):
    with pytest.raises(BadInput, match=words):
        read(write_raster(tmp_path / "dem.tif", lambda *at: ground(*at) - 300, **profile))


def test_a_raster_that_was_made_from_the_elevation_never_replaces_it(tmp_path, read):
    (folder := tmp_path / "dem").mkdir()
    write_raster(folder / "ground.tif", ground)
    for cell in (4.0, 2.0):
        slope = write_raster(folder / "dem_slope.tif", lambda x_m, y_m: 6.5 + 0 * x_m, cell=cell)
        assert is_the_ground(read(folder)[0])
        with pytest.raises(BadInput, match=r"differ by 4\d\d m where they meet"):
            read(folder / "ground.tif", slope)


def test_the_given_system_is_for_a_raster_that_names_none_and_not_for_the_fields(tmp_path, read):
    path = write_raster(tmp_path / "bare.asc", ground, driver="AAIGrid", named=False)
    assert is_the_ground(read(path, crs="EPSG:32632")[0])


def test_heights_in_another_unit_are_doubted(tmp_path, read):
    assert "--heights" in read(write_raster(tmp_path / "ft.tif", lambda *at: ground(*at) / FOOT_M))[2]
    path = write_raster(tmp_path / "cm.tif", lambda *at: 100 * (ground(*at) - 380))
    with pytest.raises(BadInput, match="--heights"):
        read(path)
    assert is_the_ground(read(path, heights="centimetres")[0] + 380)


def test_a_mission_repeats_a_doubt_about_the_unit_until_the_user_names_it(tmp_path, small_file, read, settings, capsys):
    plane = "+proj=tmerc +lon_0=10 +lat_0=47 +datum=WGS84 +units=ft"
    path = write_raster(tmp_path / "plane.tif", ground, plane, cell=10.0)
    for _ in ("built", "from the cache"):
        open_farm(f"{small_file},{path}", settings)
        assert "plane.tif are taken as feet" in capsys.readouterr().err
    assert "--heights" not in read(write_raster(tmp_path / "steep.tif", incline(20)), heights="metres")[2]


@pytest.mark.parametrize("cell", [4.0, 2.0])
def test_tiles_that_only_touch_must_agree_too(tmp_path, read, cell):
    west = write_raster(tmp_path / "west.tif", ground, bounds_m=(-160, -140, -4, 140))
    east = {"cell": cell, "bounds_m": (4, -140, 160, 140)}
    assert is_the_ground(read(west, write_raster(tmp_path / "east.tif", ground, **east))[0], 0.25)
    with pytest.raises(BadInput, match=r"differ by 9\d\d m where they meet"):
        read(west, write_raster(tmp_path / "feet.tif", lambda *at: ground(*at) / FOOT_M, **east))


def test_a_file_that_is_cut_short_or_comes_alone_is_refused(tmp_path, read, settings):
    path = write_raster(tmp_path / "dem.tif", ground)
    with pytest.raises(BadInput, match=r"dem\.tif.*only elevation"):
        read_source([path], ReadOptions(), settings.farm)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(BadInput, match=r"Cannot read .*dem\.tif as elevation"):
        read(path)


def test_a_build_tells_its_slopes_and_its_map_has_contours(tmp_path, small_file):
    path = write_raster(tmp_path / "dem.tif", lambda *at: 412.0 + incline(0, 5)(*at))
    done = acres("farm", "build", path, small_file, "--out", out := tmp_path / "farm")
    assert done.returncode == 0, done.stderr
    assert "cells of 4 m" in done.stdout
    assert "median slope is 5.0 degrees" in done.stdout
    farm = read_farm(out)
    assert (farm.name, slopes_at(farm.terrain, PLACES_M)) == ("small", pytest.approx(math.radians(5), abs=1e-3))
    features = json.loads((out / "map.geojson").read_bytes())["features"]
    contour = next(each for each in features if each["properties"].get("elevation_m") == 412)
    assert np.ravel(contour["geometry"]["coordinates"])[1::2] == pytest.approx(48.0, abs=1e-5)
