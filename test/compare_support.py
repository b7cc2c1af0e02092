"""A terminal's export, whose shapes and tracks are given in the metres of `lon_lat`. And a comparison's map."""

import base64
import json
import re
import struct
from xml.sax.saxutils import quoteattr

import numpy as np
import shapely
from shapely import box
from support import lon_lat

HEADER = '<TIM A="" D="4"><PTN A="" B=""/><DLV A="0043" B="" C="DET-1"/><DLV A="0094" B="" C="DET-1"/></TIM>'


def _line(code, shape):
    places = shapely.get_coordinates(lon_lat(shape))
    return f'<LSG A="{code}">' + "".join(f'<PNT C="{lat:.9f}" D="{lon:.9f}"/>' for lon, lat in places) + "</LSG>"


def field_element(number, name, shape=None, obstacle=None, guidance=None):
    polygons = "".join(f'<PLN A="{code}">{_line(1, own)}</PLN>' for code, own in ((1, shape), (6, obstacle)) if own)
    return f'<PFD A="PFD{number}" C={quoteattr(name)}>{polygons}{_line(5, guidance) if guidance else ""}</PFD>'


def fixes_along(corners, speed_mps=2.0):
    """One for each second. Every side must be a whole number of seconds long."""
    return shapely.get_coordinates(shapely.LineString(corners).segmentize(speed_mps * 1.000001))


def write_log(folder, number, points, width_m=None):
    """A fix each second, and 2 mL of fuel."""
    records = []
    for second, (lon, lat) in enumerate(lon_lat(shapely.LineString(points)).coords):
        values = [(0, round(width_m * 1000))] if width_m and not second else []
        values.append((1, 5000 + 2 * second))
        fix = struct.pack("<IHiiB", 1000 * second, 15000 + number, round(lat * 1e7), round(lon * 1e7), len(values))
        records.append(fix + b"".join(struct.pack("<Bi", *value) for value in values))
    (folder / f"TLG{number:05}.xml").write_text(HEADER)
    (folder / f"TLG{number:05}.bin").write_bytes(b"".join(records))


def write_task_data(folder, fields, tasks, width_m=None):
    """`tasks` are (name, the number of its field or None, fixes), and are numbered from 1."""
    folder.mkdir(parents=True)
    elements = [*fields]
    for number, (name, field, points) in enumerate(tasks, start=1):
        write_log(folder, number, points, width_m)
        inner = f'<TLG A="TLG{number:05}"/><TIM A="2021-08-{number:02}T10:00:00" D="4"/>'
        where = f' E="PFD{field}"' if field else ""
        elements.append(f'<TSK A="TSK{number}" B={quoteattr(name)}{where}>{inner}</TSK>')
    (folder / "TASKDATA.XML").write_text(f"<ISO11783_TaskData>{''.join(elements)}</ISO11783_TaskData>", "utf-8")
    return folder


NORTH, SOUTH = box(0, 0, 60, 18), box(0, -100, 60, -82)
THREE_PASSES = fixes_along([(-9, 3), (59, 3), (59, 9), (1, 9), (1, 15), (69, 15)])  # 186 m on the field
WITH_A_DETOUR = fixes_along([(1, 3), (71, 3), (71, 9), (1, 9), (1, 15), (59, 15)])  # 210 m, 22 m of it outside
ONE_PASS = fixes_along([(1, 3), (59, 3)])
SCRIPT = "</script><script>alert(1)</script>"


def write_season(folder):
    fields = [field_element(1, "North", NORTH), field_element(2, SCRIPT, SOUTH), field_element(3, "Unsurveyed")]
    tasks = [
        ("Wheat, 2020", 1, WITH_A_DETOUR),
        ("Barley", 1, THREE_PASSES),
        ("Oats", 2, THREE_PASSES - [0, 100]),
        ("A start", 1, ONE_PASS),
        ("No boundary", 3, THREE_PASSES),
    ]
    return write_task_data(folder, fields, tasks, width_m=6)


def drawn(page, name):
    """The points of a layer of the page's map."""
    data = json.loads(re.search(r'<script type="application/json">(.*?)</script>', page)[1])
    layer = next(layer for layer in data["layers"] if layer["name"].startswith(name))
    points = np.column_stack([np.frombuffer(base64.b64decode(layer[axis]["float32"]), "<f4") for axis in "xy"])
    return points[np.isfinite(points[:, 0])]
