"""What features are, by where they lie: outlines round fields, ponds within them, and the cells of a yield map."""

from collections import defaultdict

import numpy as np
import shapely
from shapely import Geometry, Polygon

from acres_ros.farm.readers.columns import crop_column, titled
from acres_ros.farm.readers.coordinates import Plane
from acres_ros.farm.readers.kinds import Basis, Sorted
from acres_ros.farm.readers.names import has_phrase
from acres_ros.farm.settings import FarmSettings
from acres_ros.farm.shapes import Nearby, closed, polygons_of, valid
from acres_ros.farm.source import ObstacleKind

_MOST = 0.5
_CUT_OUT = set(ObstacleKind) - {ObstacleKind.BARRIER}


def _fields(items: list[Sorted]) -> list[Sorted]:
    return [item for item in items if item.kind == "field"]


def _area_m2(shape: Geometry) -> float:
    return Plane(shape).in_metres(shape).area


def with_cells_merged(items: list[Sorted], settings: FarmSettings) -> list[Sorted]:
    """Of one layer. A yield monitor writes a small polygon every second, and no boundary."""
    cells, layout = [item for item in _fields(items) if item.basis != Basis.STATED], settings.layout
    if len(cells) < layout.min_cells:
        return items
    layer, plane = cells[0].layer, Plane(cells[0].shape)
    shapes = plane.in_metres([cell.shape for cell in cells])
    has_yield = any(word in column for column in layer.columns for word in layout.cell_words)
    if np.median(shapely.area(shapes)) >= (layout.cell_m2 if has_yield else settings.loops.min_area_m2):
        return items
    grown = shapely.buffer(shapely.make_valid(shapes), layout.cell_gap_m / 2, join_style="mitre")
    parts = polygons_of(shapely.union_all(grown).buffer(-layout.cell_gap_m / 2, join_style="mitre"))
    parts = [part for part in parts if part.area >= settings.loops.min_area_m2]
    if not 0 < len(parts) * layout.min_cells <= len(cells):
        return items
    layer.notes.append(f"its {len(cells)} small polygons touch, as those of a yield map do, and are joined")
    titles = [*titled(layer.columns, settings.readers.name_columns), crop_column([cells[0].values], settings.readers)]
    shared = {
        title: text
        for title, text in cells[0].values.items()
        if title in titles and all(cell.values.get(title) == text for cell in cells)
    }
    merged = [item for item in items if item.kind != "field" or item.basis == Basis.STATED]
    for part in parts:
        holes = [ring for ring in part.interiors if Polygon(ring).area >= settings.loops.min_area_m2]
        outline = closed(Polygon(part.exterior, holes), layout.cell_gap_m).simplify(layout.cell_gap_m / 8)
        shape = plane.in_degrees(outline)
        merged.append(Sorted("field", Basis.SHAPE, shape, shared, layer, cells[0].number, drawn_as=shape))
    return merged


def _held(outer: list[Sorted], inner: list[Sorted], share: float) -> dict[int, list[Sorted]]:
    """By the number of each outer polygon, the smaller ones that lie in it."""
    held = defaultdict(list)
    middles = shapely.STRtree(shapely.point_on_surface([item.shape for item in inner]))
    for first, second in middles.query(np.array([item.shape for item in outer], object), "contains").T.tolist():
        around, within = outer[first].shape, inner[second].shape
        if within.area < share * around.area and (valid(within) & valid(around)).area >= share * within.area:
            held[first].append(inner[second])
    return held


def _may_be_island(item: Sorted, settings: FarmSettings) -> bool:
    is_unknown = item.basis == Basis.SHAPE and not item.layer.lists_points
    return is_unknown and _area_m2(item.shape) < settings.layout.island_m2


def _sort_nested(fields: list[Sorted], settings: FarmSettings) -> None:
    layout, held = settings.layout, _held(fields, fields, settings.layout.inside_share)
    for number in sorted(held, key=lambda number: fields[number].shape.area):
        outer, inner = fields[number], _fields(held[number])
        filled = sum(item.shape.area for item in inner) / outer.shape.area
        islands = [item for item in inner if _may_be_island(item, settings)]
        if inner and outer.basis in (Basis.NAME, Basis.SHAPE):
            sure = [item for item in inner if not _may_be_island(item, settings)]
            is_filled = filled >= (layout.filled_share if sure or outer.basis == Basis.SHAPE else _MOST)
            large = [item for item in sure if _area_m2(item.shape) >= layout.field_m2]
            is_round_several = len(inner) > 1 and (is_filled or len(large) > 1)
            if is_round_several or has_phrase(outer.name, settings.names.outline_words):
                if outer.drawn_as and not any(item.layer is outer.layer for item in inner):
                    _as_drawn(outer)
                else:
                    outer.leave_out("lies round other fields, so it is an outline and no field")
                continue
        for item in islands if filled < _MOST else ():
            item.kind = "no_go"
            item.layer.notes.append(f"{item.label} lies inside a field and has no crop, so it is kept out of")


def _as_drawn(item: Sorted) -> None:
    """A ring round or on a field is no field. In a file of lines it is a lane."""
    if shapely.get_dimensions(item.drawn_as) == 1 and 2 not in shapely.get_dimensions(item.layer.shapes):
        item.kind, item.shape, item.drawn_as = "lane", item.drawn_as, None
    else:
        item.leave_out("covers a field that is mapped already")


def _prefer_polygons(fields: list[Sorted]) -> None:
    polygons = Nearby([valid(item.shape) for item in fields if not item.drawn_as])
    for item in fields:
        if item.drawn_as and item.basis in (Basis.NAME, Basis.SHAPE):
            shared = [
                (shape & item.shape).area / min(shape.area, item.shape.area) for shape in polygons.near(item.shape)
            ]
            if max(shared, default=0.0) > _MOST:
                _as_drawn(item)


def _leave_out_field_work(items: list[Sorted], settings: FarmSettings) -> None:
    """A receiver's log of work in a field is no lane."""
    fields = Nearby([valid(item.shape) for item in _fields(items)])
    for item in items:
        if item.kind == "lane" and item.layer.is_recorded and item.basis in (Basis.NAME, Basis.SHAPE):
            plane = Plane(item.shape)
            crop = shapely.union_all(shapely.buffer(plane.in_metres(fields.near(item.shape)), -settings.edge_band_m))
            points = shapely.get_coordinates(plane.in_metres(item.shape).segmentize(settings.edge_band_m))
            if shapely.contains_xy(crop, *points.T).mean() > _MOST:
                item.leave_out("runs mostly through crop, so it is no lane")


def _cut_out(items: list[Sorted]) -> None:
    """Where a field and an obstacle overlap, the one that lies mostly within the other keeps the ground."""
    areas = [item for item in items if item.kind in _CUT_OUT and shapely.get_dimensions(item.shape) == 2]
    areas, fields = [item for item in areas if item.basis != Basis.STATED], _fields(items)
    tree = shapely.STRtree([item.shape for item in fields])
    for item in areas:
        for field in (fields[index] for index in sorted(tree.query(item.shape))):
            crop, obstacle = valid(field.shape), valid(item.shape)
            if (shared := (crop & obstacle).area) < _MOST * crop.area or obstacle.area < crop.area:
                field.shape = crop - obstacle if shared > 1e-4 * crop.area else field.shape
            elif shapely.get_dimensions(item.drawn_as) == 1:  # A ditch or a windbreak round the field
                item.shape, item.drawn_as = item.drawn_as, None
                break
            elif item.basis == Basis.NAME and item.kind != "no_go":  # A clearing, or a field within a garden wall
                item.shape = obstacle - crop


def sort_by_place(items: list[Sorted], settings: FarmSettings) -> None:
    """Of all layers."""
    if fields := _fields(items):
        _sort_nested(fields, settings)
        if any(item.drawn_as for item in fields):
            _prefer_polygons(_fields(items))
        if any(item.layer.is_recorded for item in items):
            _leave_out_field_work(items, settings)
        _cut_out(items)
