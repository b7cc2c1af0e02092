"""What OpenStreetMap's tags mean to a farm vehicle."""

from dataclasses import replace

import shapely
from shapely import Geometry

from acres_ros.farm.readers.layer import Layer, Properties
from acres_ros.farm.settings import FarmSettings
from acres_ros.farm.shapes import Nearby

OSM_IDS = ("osm_id", "@id")
_SAME_NODE_DEG = 1e-7


def is_from_osm(values: Properties) -> bool:
    return any(name in values for name in OSM_IDS)


def _pairs(tags: list[str]) -> list[tuple[str, str]]:
    return [(key, value) for key, _, values in (tag.partition("=") for tag in tags) for value in values.split("|")]


class Tags:
    def __init__(self, settings: FarmSettings) -> None:
        self._settings, self._lane_width_m = settings.osm, settings.lanes.width_m
        self._kinds = {
            pair: (rank, kind)
            for rank, (kind, tags) in enumerate(settings.readers.osm_tags.items())
            for pair in _pairs(tags)
        }
        self._impassable, self._line_tags = set(_pairs(settings.osm.impassable)), set(_pairs(settings.osm.line_tags))

    def _listed(self, values: Properties) -> str | None:
        """In other files a column such as `building` may mean anything, so only `yes` matches a wildcard there."""
        if "waterway" not in values:  # A roof takes a stream out of the way, and nothing else.
            values = {key: value for key, value in values.items() if key != "covered"}
        from_osm = is_from_osm(values)
        anything = [(key, "*") for key, value in values.items() if value == "yes" or (from_osm and value != "no")]
        found = (self._kinds[tag] for tag in (*values.items(), *anything) if tag in self._kinds)
        return min(found, default=(0, None))[1]

    def _access(self, values: Properties) -> set[str]:
        """Several may be given, as in `agricultural;forestry`."""
        stated = next(filter(None, map(values.get, self._settings.access_keys)), "")
        return {value.strip() for value in stated.lower().split(";")}

    def _is_shut(self, values: Properties) -> bool:
        return self._access(values) <= set(self._settings.forbidden) or not self._impassable.isdisjoint(values.items())

    def _barrier(self, values: Properties, dimensions: int) -> str | None:
        """What shuts a way is a `building`, since a lane across a `barrier` would open it."""
        barrier = values.get("barrier", "no")
        if barrier in self._settings.no_barriers:
            return None
        if barrier in self._settings.gates:
            return "building" if self._is_shut(values) else "gate"
        if dimensions == 0:
            is_open = not self._access(values).isdisjoint(self._settings.allowed) and not self._is_shut(values)
            return None if is_open else "building"
        return "water" if barrier == "ditch" else "barrier"

    def kind(self, shape: Geometry, values: Properties) -> str | None:
        kind, dimensions = self._listed(values), shapely.get_dimensions(shape)
        if kind == "lane" and dimensions and self._is_shut(values):
            return "closed"
        if is_from_osm(values) and (kind is None or (dimensions == 0 and kind in ("barrier", "lane"))):
            return self._barrier(values, dimensions)
        return kind

    def untangled(self, layer: Layer) -> Layer:
        """With one thing in each feature: a way may be both a field and its fence. A footpath's gate is left shut."""
        pairs = [(shape, dict(tags)) for shape, tags in zip(layer.shapes, layer.properties, strict=True)]
        tagged = [(shape, tags) for shape, tags in pairs if shape and is_from_osm(tags)]
        ways = [(shape, tags) for shape, tags in tagged if "highway" in tags and shapely.get_dimensions(shape) == 1]
        lanes, paths = (
            Nearby([shape for shape, tags in ways if (self._listed(tags) == "lane") == is_lane])
            for is_lane in (True, False)
        )
        for shape, tags in tagged:
            kind = self.kind(shape, tags)
            if kind == "gate" and paths.touches(shape, _SAME_NODE_DEG) and not lanes.touches(shape, _SAME_NODE_DEG):
                del tags["barrier"]
            elif kind == "closed" and "highway" in tags:
                tags.setdefault("width", str(self._lane_width_m))
            elif shapely.get_dimensions(shape) == 2:
                edges = [key for key, value in tags.items() if (key, value) in self._line_tags]
                if kind != "barrier" and self._barrier(tags, 1):
                    edges.append("barrier")
                ids = {name: tags[name] for name in OSM_IDS if name in tags}
                pairs += [(shape.boundary, ids | {key: tags.pop(key)}) for key in edges]
                if edges and not self.kind(shape, tags):
                    pairs = [pair for pair in pairs if pair[1] is not tags]
        return replace(layer, shapes=[shape for shape, _ in pairs], properties=[tags for _, tags in pairs])
