"""Shapes with tags, written as OpenStreetMap XML and PBF."""

import zlib
from itertools import count
from xml.sax.saxutils import quoteattr

import numpy as np
import shapely
from support import lon_lat


def _osm_items(features):
    """Nodes as (id, lon, lat, tags), ways as (id, nodes, tags), and relations as (id, ways, tags)."""
    nodes, ways, relations, ids = [], [], [], count(1)

    def way(points, tags):
        known = {point: next(ids) for point in dict.fromkeys(points)}
        nodes.extend((number, *point, {}) for point, number in known.items())
        ways.append((next(ids), [known[point] for point in points], tags))
        return ways[-1][0]

    for shape, tags in ((lon_lat(shape), tags) for shape, tags in features):
        if shape.geom_type == "Point":
            nodes.append((next(ids), shape.x, shape.y, tags))
        elif len(outlines := [ring.coords for ring in shapely.get_rings(shape)] or [shape.coords]) == 1:
            way(list(outlines[0]), tags)
        else:
            relations.append((next(ids), [way(list(ring), {}) for ring in outlines], {"type": "multipolygon", **tags}))
    return nodes, ways, relations


def osm(path, features):
    def tagged(tags):
        return "".join(f'<tag k="{key}" v={quoteattr(value)}/>' for key, value in tags.items())

    nodes, ways, relations = _osm_items(features)
    lines = [f'<node id="{n}" lon="{x:.7f}" lat="{y:.7f}">{tagged(tags)}</node>' for n, x, y, tags in nodes]
    for number, refs, tags in ways:
        lines += [f'<way id="{number}">', *(f'<nd ref="{ref}"/>' for ref in refs), f"{tagged(tags)}</way>"]
    for number, refs, tags in relations:
        members = (f'<member type="way" ref="{ref}" role="{"inner" if i else "outer"}"/>' for i, ref in enumerate(refs))
        lines += [f'<relation id="{number}">', *members, f"{tagged(tags)}</relation>"]
    head = ['<?xml version="1.0" encoding="UTF-8"?>', '<osm version="0.6">']
    path.write_text("\n".join([*head, *lines, "</osm>"]), "utf-8")
    return path


def _varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _zigzag(value):
    return 2 * value if value >= 0 else -2 * value - 1


def _message(*entries):
    """Protocol buffers: each entry is a field's number and an integer, bytes, or a list of integers to pack."""
    encoded = b""
    for number, value in entries:
        if isinstance(value, int):
            encoded += _varint(number << 3) + _varint(value)
        else:
            data = value if isinstance(value, bytes) else b"".join(map(_varint, value))
            encoded += _varint(number << 3 | 2) + _varint(len(data)) + data
    return encoded


def pbf(path, features):
    """No library that the project needs can write this format."""
    strings = {"": 0}

    def words(texts):
        return [strings.setdefault(text, len(strings)) for text in texts]

    def item(number, tags, *rest):
        return _message((1, number), *([(2, words(tags)), (3, words(tags.values()))] if tags else []), *rest)

    def deltas(refs):
        return [_zigzag(step) for step in np.diff([0, *refs]).tolist()]

    def block(kind, data):
        blob = _message((2, len(data)), (3, zlib.compress(data)))
        header = _message((1, kind), (3, len(blob)))
        return len(header).to_bytes(4) + header + blob

    nodes, ways, relations = _osm_items(features)
    groups = [
        [
            (1, item(_zigzag(n), tags, (8, _zigzag(round(y * 1e7))), (9, _zigzag(round(x * 1e7)))))
            for n, x, y, tags in nodes
        ],
        [(3, item(n, tags, (8, deltas(refs)))) for n, refs, tags in ways],
        [
            (
                4,
                item(
                    n, tags, (8, words(["outer", *["inner"] * len(refs[1:])])), (9, deltas(refs)), (10, [1] * len(refs))
                ),
            )
            for n, refs, tags in relations
        ],
    ]
    table = _message(*((1, text.encode()) for text in strings))
    blocks = [block(b"OSMData", _message((1, table), (2, _message(*group)))) for group in groups if group]
    path.write_bytes(block(b"OSMHeader", _message((4, b"OsmSchema-V0.6"))) + b"".join(blocks))
    return path
