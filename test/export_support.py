"""Reads each export as its target does, with no code of the exports."""

import json
import math
from functools import cache
from types import SimpleNamespace

import numpy as np
import pyogrio
import shapely
import yaml
from lxml import etree
from pymavlink import mavwp
from pyproj import Transformer
from shapely import LineString, MultiLineString, Polygon

WAYPOINT, CHANGE_SPEED, SET_REVERSE = 16, 178, 194


@cache
def _to_map(lon_deg, lat_deg):
    return Transformer.from_crs(4326, f"+proj=tmerc +lon_0={lon_deg} +lat_0={lat_deg} +datum=WGS84", always_xy=True)


def on_map(shape, datum):
    """From WGS84."""
    return shapely.transform(shape, _to_map(*datum).transform, interleaved=False)


def stray_m(shape, other):
    """How far the first lies from the second at most, measured at its points and every 0.5 m."""
    ends = [shapely.get_coordinates(part) for part in shapely.get_parts(other)]
    tree = shapely.STRtree(shapely.linestrings(np.vstack([np.stack([each[:-1], each[1:]], axis=1) for each in ends])))
    points = shapely.points(shapely.get_coordinates(shape.segmentize(0.5)))
    return tree.query_nearest(points, return_distance=True, all_matches=False)[1].max()


def apart_m(shape, other):
    return max(stray_m(shape, other), stray_m(other, shape))


def planned_lines(path, datum, kind=None):
    """Of a plan.geojson or a route.geojson."""
    features = json.loads(path.read_bytes())["features"]
    legs = [each for each in features if "leg" in each["properties"] and kind in (None, each["properties"]["kind"])]
    lines = [each["geometry"]["coordinates"] for each in legs]
    return on_map(MultiLineString(lines), datum)


def rover_waypoints(path, datum):
    """Each with the speed and the direction in force on the way to it. Rover does not drive to item 0."""
    (loader := mavwp.MAVWPLoader()).load(str(path))
    waypoints, speed_mps, is_reversed = [], None, False
    for item in map(loader.wp, range(1, loader.count())):
        if item.command == CHANGE_SPEED:
            speed_mps = item.param2
        elif item.command == SET_REVERSE:
            is_reversed = item.param1 == 1
        else:
            assert item.command == WAYPOINT
            stored = int(item.y * 1e7) / 1e7, int(item.x * 1e7) / 1e7
            waypoints.append(
                SimpleNamespace(place=stored, speed_mps=speed_mps, is_reversed=is_reversed, hold_s=int(item.param1))
            )
    return _placed(waypoints, datum)


def _placed(waypoints, datum):
    places = shapely.get_coordinates(on_map(shapely.MultiPoint([each.place for each in waypoints]), datum))
    return [SimpleNamespace(**vars(each) | {"place": place}) for each, place in zip(waypoints, places, strict=True)]


def nav2_waypoints(path, datum):
    """The tutorial takes these three keys with PyYAML, and its messages take only floats."""
    entries = yaml.safe_load(path.read_text("utf-8"))["waypoints"]
    assert all(type(each[key]) is float for each in entries for key in ("latitude", "longitude", "yaw"))
    return _placed([SimpleNamespace(place=(each["longitude"], each["latitude"]), **each) for each in entries], datum)


def line_through(waypoints):
    return LineString([each.place for each in waypoints])


def gdal_layer(path, datum, layer=None):
    about, _, shapes, columns = pyogrio.raw.read(path, layer=layer)
    assert about["crs"] == "EPSG:4326"
    return on_map(shapely.from_wkb(shapes), datum), dict(zip(about["fields"], columns, strict=True))


def task_data(path, schemas=None):
    tree = etree.parse(path)
    if schemas:
        name = f"ISO11783_TaskFile_V{tree.getroot().get('VersionMajor')}-3.xsd"
        etree.XMLSchema(file=str(schemas / name)).assertValid(tree)
    return tree


def task_lines(tree, where, datum):
    lines = [[(float(point.get("D")), float(point.get("C"))) for point in line] for line in tree.xpath(where)]
    return on_map(MultiLineString(lines), datum)


def route_in(name, folder, datum):
    """The path of an export that was written into a folder."""
    if name == "ardupilot":
        return line_through(rover_waypoints(folder / "mission.waypoints", datum))
    if name == "nav2":
        return line_through(nav2_waypoints(folder / "waypoints.yaml", datum))
    if name == "isoxml":
        return task_lines(task_data(folder / "TASKDATA/TASKDATA.XML"), "//LSG[@A='4']", datum)
    file, layer = {"gpx": ("route.gpx", "tracks"), "kml": ("route.kml", "Route"), "shapefile": ("route.shp", None)}[
        name
    ]
    return MultiLineString(list(shapely.get_parts(gdal_layer(folder / file, datum, layer)[0])))


class OpenGpsField:
    """A field's folder as AgOpenGPS 6 loads it, with its shapes on our map."""

    def __init__(self, folder, datum):
        self._folder, self._datum = folder, datum
        self._origin = [float(value) for value in next(self._lines("Field.txt", skip=8)).split(",")]

    def _lines(self, name, skip=1):
        return iter((self._folder / name).read_text("utf-8").splitlines()[skip:])

    def _rows(self, lines, count=None):
        rows = [next(lines).split(",")[:3] for _ in range(int(next(lines) if count is None else count))]
        return np.array(rows, float).reshape(-1, 3)

    def placed(self, points):
        lat_rad = math.radians(self._origin[0])
        per_lat_m = 111132.92 - 559.82 * math.cos(2 * lat_rad) + 1.175 * math.cos(4 * lat_rad)
        lats_deg = self._origin[0] + points[:, 1] / (per_lat_m - 0.0023 * math.cos(6 * lat_rad))
        rad = np.radians(lats_deg)
        lons_deg = self._origin[1] + points[:, 0] / (
            111412.84 * np.cos(rad) - 93.5 * np.cos(3 * rad) + 0.118 * np.cos(5 * rad)
        )
        return on_map(LineString(np.column_stack([lons_deg, lats_deg])), self._datum)

    def boundary(self):
        """It keeps only the points at which the heading has changed."""
        rings, lines = [], self._lines("Boundary.txt")
        for drive_through in lines:
            assert drive_through == "False"
            kept = [(rows := self._rows(lines))[0]]
            for row in rows:
                kept += [row] if abs(row[2] - kept[-1][2]) > 0.005 else []
            rings.append(self.placed(np.array(kept)).coords)
        return Polygon(rings[0], rings[1:])

    def headland(self):
        lines = self._lines("Headland.txt")
        rings = [self.placed(rows).coords for count in lines if len(rows := self._rows(lines, count))]
        return Polygon(rings[0], rings[1:]) if rings else Polygon()

    def tracks(self):
        tracks, lines = {}, self._lines("TrackLines.txt")
        for name in lines:
            heading_rad = float(next(lines))
            ends = np.array([[*next(lines).split(","), heading_rad] for _ in "AB"], float)
            nudge_m, mode, shown = float(next(lines)), int(next(lines)), next(lines) == "True"
            curve = self._rows(lines)
            tracks[name] = SimpleNamespace(points=ends if mode == 2 else curve, nudge_m=nudge_m, is_shown=shown)
        return tracks

    def steered(self, track, swath_m, paths_away=0):
        """The line that the vehicle follows, to the right of the track."""
        right_m, headings_rad = swath_m * (paths_away + 0.5) + track.nudge_m, track.points[:, 2]
        return self.placed(track.points[:, :2] + right_m * np.c_[np.cos(headings_rad), -np.sin(headings_rad)])

    def recorded_path(self):
        rows = self._rows(self._lines("RecPath.txt"))
        return self.placed(rows) if len(rows) else None

    def flags(self):
        return [line.split(",") for line in self._lines("Flags.txt", skip=2)]
