"""One small farm, written in each format that users have, and ways to read and build it."""

import json
import sys
import zipfile
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import pyogrio.raw
import pytest
import shapely
from osm_files import osm, pbf
from pyproj import CRS, Geod, Transformer
from shapely import LineString, Point, Polygon, box
from support import lon_lat

from acres_ros.cli.main import main
from acres_ros.farm.readers.options import parse_options
from acres_ros.farm.readers.sources import read_source
from acres_ros.farm.shapes import valid
from acres_ros.runtime.settings import load_settings

# The middle of these is the origin of `lon_lat`, so a farm's own frame has the same metres.
WEST = Polygon(box(-100, -40, -4, 40).exterior, [box(-60, -10, -40, 10).exterior])
EAST = box(4, -40, 100, 40)
FIELDS = [(WEST, {"name": "Höhe", "crop": "Maïs"}), (EAST, {"name": "007", "crop": "Rye"})]
UTM = "EPSG:25832"


def placed(shape, crs):
    return shapely.transform(
        lon_lat(shape), Transformer.from_crs(4326, crs, always_xy=True).transform, interleaved=False
    )


def degrees(x_m, y_m):
    return "{:.8f},{:.8f}".format(*lon_lat(Point(x_m, y_m)).coords[0])


def rings(polygon):
    return [ring.coords for ring in shapely.get_rings(polygon)]


def written(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def geojson(path, features=FIELDS, place=lon_lat, **members):
    listed = [
        {"type": "Feature", "properties": values, "geometry": shape and place(shape).__geo_interface__}
        for shape, values in features
    ]
    return written(
        path, json.dumps({"type": "FeatureCollection", **members, "features": listed}, ensure_ascii=False, indent=1)
    )


def with_gdal(path, features=FIELDS, crs=UTM, **options):
    names = list(dict.fromkeys(name for _, values in features for name in values))
    columns = [np.array([values.get(name) for _, values in features], object) for name in names]
    shapes = shapely.to_wkb([placed(shape, crs) for shape, _ in features])
    path.parent.mkdir(parents=True, exist_ok=True)
    kind = features[0][0].geom_type + " Z" * features[0][0].has_z
    pyogrio.raw.write(path, shapes, columns, names, geometry_type=kind, crs=crs, **options)
    return path


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.write(file, f"export/{file.name}")
    return path


def zipped_shapefile(path, features=FIELDS):
    return zipped(path, with_gdal(path.parent / "parts" / "a.shp", features).parent.iterdir())


def parquet(path, features=FIELDS):
    arrow, files = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = arrow.Table.from_pylist([{"shape": placed(shape, UTM).wkb, **values} for shape, values in features])
    geo = {"primary_column": "shape", "columns": {"shape": {"encoding": "WKB", "crs": CRS(UTM).to_json_dict()}}}
    files.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), path)
    return path


def placemark(shape, values):
    data = "".join(
        f'<Data name="{key}"><value>{value}</value></Data>' for key, value in values.items() if key != "name"
    )
    name = f"<name>{escape(values.get('name', ''))}</name>"
    return f"<Placemark>{name}<ExtendedData>{data}</ExtendedData>{kml_shape(lon_lat(shape))}</Placemark>\n"


def kml_shape(shape):
    if shape.geom_type != "Polygon":
        points = " ".join(f"{x},{y},431.5" for x, y in shape.coords)
        return f"<{shape.geom_type}><coordinates>{points}</coordinates></{shape.geom_type}>"
    holes = "".join(f"<innerBoundaryIs>{kml_shape(ring)}</innerBoundaryIs>\n" for ring in shape.interiors)
    return f"<Polygon>\n<outerBoundaryIs>{kml_shape(shape.exterior)}</outerBoundaryIs>\n{holes}</Polygon>"


def kml(path, features=FIELDS, **folders):
    body = "".join(placemark(*feature) for feature in features) + "".join(
        f"<Folder><name>{name}</name>{''.join(placemark(*feature) for feature in held)}</Folder>"
        for name, held in folders.items()
    )
    head = '<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2">'
    return written(path, f"{head}<Document>\n{body}</Document></kml>\n")


def kmz(path, features=FIELDS):
    return zipped(path, [kml(path.parent / "parts" / "doc.kml", features)])


def wkt(path, features=FIELDS):
    return written(path, "".join(f"{lon_lat(shape).wkt}\n" for shape, _ in features))


def wkt_table(path, features=FIELDS):
    rows = "".join(f'{values["name"]},"{lon_lat(shape).wkt}",{values["crop"]}\n' for shape, values in features)
    return written(path, f"name,geometry,crop\n{rows}")


def gpx(path, tracks=(), routes=(), waypoints=()):
    """Each is a shape with a name. The parts of a track are its segments."""

    def points(tag, shape, inside=""):
        return "".join(f'<{tag} lat="{y:.8f}" lon="{x:.8f}">{inside}</{tag}>\n' for x, y in lon_lat(shape).coords)

    body = "".join(points("wpt", shape, f"<name>{name}</name>") for shape, name in waypoints)
    body += "".join(f"<rte><name>{name}</name>{points('rtept', shape)}</rte>" for shape, name in routes)
    for shape, name in tracks:
        segments = "".join(f"<trkseg>{points('trkpt', part)}</trkseg>" for part in shapely.get_parts(shape))
        body += f"<trk><name>{name}</name>{segments}</trk>"
    return written(path, f'<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">{body}</gpx>')


def recorded(corners, noise_m=0.5, seed=0):
    """A fix every metre."""
    points = shapely.get_coordinates(LineString(corners).segmentize(1.0))
    return LineString(points + np.random.default_rng(seed).normal(0, noise_m, points.shape))


def iso_line(shape, code, more=""):
    points = "".join(f'<PNT A="2" C="{y}" D="{x}"/>\n' for x, y in lon_lat(shape).coords)
    return f'<LSG A="{code}"{more}>\n{points}</LSG>'


def iso_polygon(shape, code):
    lines = [iso_line(ring, 2 if index else 1) for index, ring in enumerate(shapely.get_rings(shape))]
    return f'<PLN A="{code}">{"".join(lines)}</PLN>'


def isoxml(path, features=FIELDS, inside="", external=False):
    body = "".join(
        f'<CTP A="CTP{n}" B="{values["crop"]}"/>\n'
        f'<PFD A="PFD{n}" C={quoteattr(values["name"])} D="0" G="CTP{n}">'
        f"{iso_polygon(shape, 1)}{inside * (n == 1)}</PFD>\n"
        for n, (shape, values) in enumerate(features, start=1)
    )
    if external:
        written(path.with_name("PFD00001.XML"), f"<XFC>{body}</XFC>")
        body = '<XFR A="PFD00001" B="1"/>'
    root = f'<ISO11783_TaskData VersionMajor="4">\n{body}</ISO11783_TaskData>\n'
    return written(path, f'<?xml version="1.0" encoding="UTF-8"?>\n{root}')


def agopengps(folder, shape=WEST, point=".", name="Höhe"):
    """The origin is 300 m south-west of the farm's, along the parallel and the meridian."""
    (lon, lat), geod = lon_lat(Point(-300, -300)).coords[0], Geod(ellps="WGS84")
    start = ",".join(f"{value:.8f}".replace(".", point) for value in (lat, lon))
    written(folder / "Field.txt", f"2024-May-01\n$FieldDir\n{name}\n$Offsets\n0,0\nConvergence\n0\nStartFix\n{start}\n")
    text = "$Boundary\n"
    for ring in rings(lon_lat(shape)):
        text += f"False\n{len(ring) - 1}\n"
        for x, y in ring[:-1]:
            text += f"{geod.inv(lon, y, x, y)[2]:.3f},{geod.inv(lon, lat, lon, y)[2]:.3f},0.0\n"
    return written(folder / "Boundary.txt", text)


def farmland(features=FIELDS):
    return [(shape, {"landuse": "farmland", **values}) for shape, values in features]


WRITERS = {
    "a.geojson": geojson,
    "a.json": geojson,
    "a.shp": with_gdal,
    "a.zip": zipped_shapefile,
    "a.gpkg": with_gdal,
    "a.parquet": parquet,
    "a.kml": kml,
    "a.kmz": kmz,
    "TASKDATA.XML": isoxml,
    "a.osm": lambda path: osm(path, farmland()),
    "a.osm.pbf": lambda path: pbf(path, farmland()),
}


def read(*paths, home="", around="", crs="", name_column="", crop_column=""):
    return read_source(list(paths), parse_options(home, around, crs, name_column, crop_column), load_settings().farm)


def alike(shape, expected, within_m=0.02):
    return shapely.hausdorff_distance(shape, expected) < within_m


def areas(source):
    return {field.name: pytest.approx(valid(field.shape).area, rel=2e-3) for field in source.boundaries}


def kinds(source):
    return sorted(thing.kind.value for thing in source.obstacles)


def assert_is_the_farm(source):
    found = {field.name: field for field in source.boundaries}
    assert {name: field.crop for name, field in found.items()} == {"Höhe": "Maïs", "007": "Rye"}
    assert alike(found["Höhe"].shape, WEST)
    assert alike(found["007"].shape, EAST)


def exit_code(*words):
    """Of `acres farm`, run in this process. Anything that would print a traceback is raised."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(sys, "argv", ["acres", "farm", *map(str, words)])
        patch.setattr(sys, "excepthook", sys.excepthook)
        main()
    return stop.value.code
