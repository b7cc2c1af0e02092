"""Reads the window of elevation rasters that a farm needs, and lays it on the farm's map."""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
import rasterio
import scipy
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.vrt import WarpedVRT
from shapely import Polygon

from acres_ros.core.errors import BadInput
from acres_ros.core.records import Floats
from acres_ros.farm.heights import blurred, filled, without_terraces
from acres_ros.farm.readers.layer import WGS84, Layer
from acres_ros.farm.readers.options import LAT_LON, ReadOptions
from acres_ros.farm.settings import TerrainSettings
from acres_ros.farm.shapes import coordinates
from acres_ros.farm.source import UNIT_ADVICE, Source
from acres_ros.farm.terrain import Terrain, nodes_over, samples_in, slopes_at, terrain_over

_FOOT_M = 0.3048
_UNITS_M = {
    r"f(ee|oo)?t|.*survey.*|us.?ft|ft.?us": _FOOT_M,
    r"m|met(er|re)s?": 1.0,
    r"cm|centimet\w+": 0.01,
    r"dm|decimet\w+": 0.1,
}
_LAND_M = (-450.0, 8900.0)  # Any other value is a void that the file does not declare.
_RIM_CELLS = 4  # Of a raster, round the map
_ANY_CRS = "EPSG:3857"  # For GDAL, which cuts a window by a warp from a system to itself


class _Tile(NamedTuple):
    origin: str
    dataset: Any
    to_raster: Transformer  # From the map
    cells_m: Floats  # The size of a cell, from row to row and from column to column
    unit_m: float


class _Patch(NamedTuple):
    """Tiles that share a grid, as one."""

    tiles: list[_Tile]
    transform: Any
    cells_m: Floats
    heights_m: Floats
    gaps_m: Floats  # From each cell to the nearest that was measured

    def at(self, grid: Floats, points: Floats, order: int) -> Floats:
        """A cubic spline is not made to pass through the cells, since it would then overshoot beside a bank."""
        columns, rows = _cells_at(self.tiles[0].to_raster, self.transform, points)
        return scipy.ndimage.map_coordinates(grid, [rows - 0.5, columns - 0.5], None, order, "nearest", prefilter=False)


def _cells_at(to_raster: Transformer, transform: Any, points: Floats) -> Floats:
    """The columns and the rows of points on the map."""
    places = np.array([*to_raster.transform(*points.T), np.ones(len(points))])
    with np.errstate(invalid="ignore"):
        return np.reshape(tuple(~transform), (3, 3))[:2] @ places


@contextmanager
def _reading(origin: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            yield
    except (RasterioError, ProjError) as error:
        raise BadInput(
            f"Cannot read {origin} as elevation: it is cut short, damaged or no raster ({error})."
        ) from error


def _crs(layer: Layer, dataset: Any, given: str, of_fields: Any, notes: list[str]) -> CRS:
    """A file that names none is in the one that is given, or else in degrees if it can be, or else in the fields'."""
    if dataset.crs:
        return CRS(dataset.crs.to_wkt())
    is_in_degrees = (np.abs(dataset.bounds) <= (181, 91, 181, 91)).all() and max(dataset.res) < 0.1
    crs = CRS(WGS84 if is_in_degrees else given if given and given.lower() != LAT_LON else of_fields or WGS84)
    if crs.is_geographic and not is_in_degrees:
        raise BadInput(
            f"{layer.origin} has coordinates such as ({dataset.bounds.left:.10g}, {dataset.bounds.top:.10g}), and "
            "names no coordinate system. Keep its .prj file beside it, or name it, as in "
            "`acres farm build --crs EPSG:25832`."
        )
    notes.append(f"{layer.origin} names no coordinate system, and is taken as {crs.name}.")
    return crs


def _unit_m(origin: str, dataset: Any, crs: CRS, given: str, notes: list[str]) -> float:
    """As given, or as the file states it. Otherwise heights are in feet if its coordinates are."""
    stated = (given or dataset.units[0] or "").strip().lower()
    if unit_m := next((size_m for words, size_m in _UNITS_M.items() if re.fullmatch(words, stated)), None):
        return unit_m
    if stated and stated != "unknown":
        raise BadInput(
            f"The values of {origin} are in {stated!r}. If they are heights, name their unit with --heights."
        )
    if vertical := [axis for axis in crs.axis_info if axis.direction == "up"]:
        return vertical[0].unit_conversion_factor
    if crs.is_projected and math.isclose(crs.axis_info[0].unit_conversion_factor, _FOOT_M, rel_tol=1e-4):
        notes.append(f"The heights of {origin} are taken as feet, as its coordinates are. {UNIT_ADVICE}")
        return _FOOT_M
    return 1.0


def _tile(layer: Layer, dataset: Any, source: Source, options: ReadOptions, fields_crs: Any) -> _Tile:
    if dataset.count != 1 and (dataset.count == 0 or "uint8" in dataset.dtypes or dataset.count > 2):
        raise BadInput(f"{layer.origin} has {dataset.count} bands, as a picture does. Elevation has one.")
    if dataset.dtypes[0] == "uint8" and not (options.heights or dataset.units[0]):
        raise BadInput(f"{layer.origin} holds bytes, as a hillshade does. If they are heights, give --heights.")
    if dataset.transform.is_identity:
        raise BadInput(f"{layer.origin} does not say where it lies. Keep its world file (such as .tfw) beside it.")
    crs = _crs(layer, dataset, options.crs, fields_crs, source.notes)
    to_raster = Transformer.from_crs(source.datum.crs(), crs.to_2d(), always_xy=True)
    middle, *beside = _cells_at(to_raster, dataset.transform, np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])).T
    cells_m = 1 / np.hypot(*(beside - middle))[::-1]
    return _Tile(
        layer.origin, dataset, to_raster, cells_m, _unit_m(layer.origin, dataset, crs, options.heights, source.notes)
    )


def _reaches(tile: _Tile, outline: Floats) -> bool:
    cells = _cells_at(tile.to_raster, tile.dataset.transform, outline).T
    whole = shapely.box(0, 0, tile.dataset.width, tile.dataset.height)
    return bool(np.isfinite(cells).all() and Polygon(cells).intersects(whole))


def _names(tiles: list[_Tile]) -> str:
    return " and ".join(tile.origin for tile in tiles)


def _require_agreement(tiles: list[_Tile], differences_m: Floats, most_m: float) -> None:
    """Where these rasters do not meet, the difference is NaN."""
    if len(known_m := np.abs(differences_m[~np.isnan(differences_m)])) and (usual_m := np.median(known_m)) > most_m:
        raise BadInput(
            f"{_names(tiles)} differ by {usual_m:.0f} m where they meet. Give only the elevation, in one unit."
        )


def _beside(values: Floats) -> Floats:
    """For each cell that has no value, the greatest of its neighbours'. The rest are NaN."""
    greatest = scipy.ndimage.maximum_filter(np.nan_to_num(values, nan=-np.inf), 3)
    return np.where(np.isnan(values) & np.isfinite(greatest), greatest, np.nan)


def _window(tiles: list[_Tile], outline: Floats, settings: TerrainSettings) -> tuple[Any, int, Floats]:
    """Its transform, its stride and the file's own values. An odd stride keeps the cells' middles where they are."""
    first = tiles[0]
    stride = max(2 * int((settings.read_cell_m / first.cells_m.max() - 1) / 2 + 0.01) + 1, 1)
    cells = _cells_at(first.to_raster, first.dataset.transform, outline)
    corner = np.floor(cells.min(axis=1)) - _RIM_CELLS * stride
    width, height = np.ceil((cells.max(axis=1) - corner) / stride).astype(int) + _RIM_CELLS
    steps = np.reshape(tuple(first.dataset.transform), (3, 3)) @ [
        [stride, 0, corner[0]],
        [0, stride, corner[1]],
        [0, 0, 1],
    ]
    transform, values = rasterio.Affine(*steps[:2].ravel()), np.full((height, width), np.nan)
    for tile in tiles:
        grid = {"transform": transform, "width": width, "height": height, "dtype": "float64", "nodata": np.nan}
        with _reading(tile.origin), WarpedVRT(tile.dataset, src_crs=_ANY_CRS, crs=_ANY_CRS, **grid) as view:
            own = view.read(1) * tile.dataset.scales[0] + tile.dataset.offsets[0]
        is_land = (own * tile.unit_m > _LAND_M[0]) & (own * tile.unit_m < _LAND_M[1]) & (own != -999)
        if (own[is_land & (own != 0)] * tile.unit_m).min(initial=np.inf) > settings.clipped_m and own[is_land].any():
            is_land &= own != 0  # A clip leaves zeros.
        so_far, steep_step_m = tiles[: tiles.index(tile) + 1], stride * first.cells_m.max()
        for others, step_m in ((values, 0.0), (_beside(values), steep_step_m)):
            _require_agreement(so_far, (own - others)[is_land] * tile.unit_m, settings.tile_gap_m + step_m)
        values = np.where(np.isnan(values) & is_land, own, values)
    return transform, stride, values


def _patch(tiles: list[_Tile], outline: Floats, settings: TerrainSettings, notes: list[str]) -> _Patch | None:
    transform, stride, values = _window(tiles, outline, settings)
    if not (is_measured := ~np.isnan(values)).any():
        return None
    cells_m, unit_m = tiles[0].cells_m * stride, tiles[0].unit_m
    heights_m = filled(values * unit_m, settings.level_out_m / cells_m.mean())
    if is_rounded := bool((values[is_measured] % 1 == 0).all()):
        heights_m = without_terraces(heights_m, is_measured, unit_m, settings.terrace_m * unit_m / cells_m)
    heights_m = blurred(heights_m, (settings.rounded_smoothing_m if is_rounded else settings.smoothing_m) / cells_m)
    sizes = " by ".join(dict.fromkeys(f"{size_m:.2g}" for size_m in sorted(tiles[0].cells_m)))
    steps = f", whose steps of {unit_m:.2g} m are smoothed" * is_rounded
    notes.append(f"{_names(tiles)}: elevation in cells of {sizes} m{steps}.")
    return _Patch(tiles, transform, cells_m, heights_m, scipy.ndimage.distance_transform_edt(~is_measured, cells_m))


def _place_of(tile: _Tile) -> str:
    dataset = tile.dataset
    east, north = dataset.xy(dataset.height // 2, dataset.width // 2)
    x_m, y_m = tile.to_raster.transform(east, north, direction="INVERSE")
    away_km = math.hypot(x_m, y_m) / 1e3
    return f"{tile.origin} (its middle is {f'{away_km:,.1f} km' if math.isfinite(away_km) else 'far'} away)"


def _require_cover(source: Source, patches: list[_Patch], settings: TerrainSettings) -> None:
    void_points = points_count = 0
    for boundary in source.boundaries:
        points = np.vstack([samples_in(boundary.shape, settings.void_m / 5), coordinates(boundary.shape)])
        gaps_m = np.array([patch.at(patch.gaps_m, points, 0) for patch in patches])
        beyond_m = (gaps_m - [[max(settings.void_m, 2 * patch.cells_m.max())] for patch in patches]).min(axis=0)
        if beyond_m.max() > 0:
            lon_deg, lat_deg = source.datum.to_wgs84().transform(*points[np.argmax(beyond_m)])
            raise BadInput(
                f"The elevation of {_names([tile for patch in patches for tile in patch.tiles])} misses "
                f"{f'field {boundary.name!r}' if boundary.name else 'a field'} round {lon_deg:.5f},{lat_deg:.5f}, by "
                f"more than the {settings.void_m:g} m that are filled in. Add the tile that covers it."
            )
        void_points, points_count = void_points + int(np.count_nonzero(gaps_m.min(axis=0))), points_count + len(points)
    if void_points:
        source.notes.append(
            f"{max(void_points / points_count, 0.001):.1%} of the fields have no elevation, and are filled in."
        )


def _laid(patches: list[_Patch], frame: Polygon, settings: TerrainSettings) -> Terrain:
    """A finer patch goes over a coarser one, which is shifted to meet it, since their datums may differ."""
    least_m, most_m = settings.cell_m
    cell_m = max(min(max(patches[-1].cells_m.min() / 2, least_m), most_m), math.sqrt(frame.area / settings.most_cells))
    x_m, y_m = nodes_over(frame, cell_m := round(cell_m, 1))
    nodes = np.column_stack([x_m.ravel(), y_m.ravel()])
    elevations_m, gaps_m = np.zeros(x_m.shape), np.full(x_m.shape, np.inf)
    for patch in patches:
        own_m, own_gaps_m = (
            patch.at(grid, nodes, order).reshape(x_m.shape) for grid, order in ((patch.heights_m, 3), (patch.gaps_m, 0))
        )
        is_own = (own_gaps_m == 0) | (own_gaps_m < gaps_m)
        meeting_m = (own_m - elevations_m)[(own_gaps_m == 0) & (gaps_m <= 2 * patches[0].cells_m.max())]
        _require_agreement([tile for each in patches for tile in each.tiles], meeting_m, settings.datum_gap_m)
        if is_own.any():
            elevations_m = elevations_m + filled(
                np.where(is_own, own_m - elevations_m, np.nan), settings.seam_m / cell_m
            )
        gaps_m = np.minimum(gaps_m, own_gaps_m)
    return terrain_over(frame, cell_m, elevations_m)


def _check_slopes(source: Source, terrain: Terrain, names: str, given_unit: str, settings: TerrainSettings) -> None:
    """Heights in a smaller unit than they are taken for make fields too steep to be true."""
    fields = shapely.union_all(shapely.make_valid([boundary.shape for boundary in source.boundaries]))
    slope_rad = float(np.median(slopes_at(terrain, samples_in(fields, max(math.sqrt(fields.area / 2000), 1.0)))))
    slope_deg = math.degrees(slope_rad)
    doubt = f"By {names}, half of the fields' ground is steeper than {slope_deg:.0f} degrees. {UNIT_ADVICE}"
    if slope_rad > settings.doubtful_rad[1]:
        raise BadInput(doubt)
    source.notes += [doubt] if slope_rad > settings.doubtful_rad[0] and not given_unit else []


def lacks_system(layers: list[Layer]) -> bool:
    for layer in layers:
        with _reading(layer.origin), rasterio.open(layer.raster) as dataset:
            if not dataset.crs:
                return True
    return False


def read_terrain(
    layers: list[Layer],
    source: Source,
    frame: Polygon,
    options: ReadOptions,
    fields_crs: Any,
    settings: TerrainSettings,
) -> Terrain:
    """It adds its notes to the source's."""
    outline, grids = coordinates(frame.segmentize(frame.length / 64)), defaultdict(list)
    with ExitStack() as files:
        tiles = []
        for layer in layers:
            with _reading(layer.origin):
                tiles.append(
                    _tile(layer, files.enter_context(rasterio.open(layer.raster)), source, options, fields_crs)
                )
        for tile in (tile for tile in tiles if _reaches(tile, outline)):
            grids[tile.to_raster.definition, tile.unit_m, *tile.cells_m.round(3)].append(tile)
        patches = [*filter(None, (_patch(each, outline, settings, source.notes) for each in grids.values()))]
        used = {tile.origin for patch in patches for tile in patch.tiles}
        missing = ", ".join(_place_of(tile) for tile in tiles if tile.origin not in used)
    if not patches:
        raise BadInput(
            f"The elevation misses the fields: {missing}. Check its coordinate system, or give another tile."
        )
    if missing:
        source.notes.append(f"Elevation that misses the map is left out: {missing}.")
    _require_cover(source, patches, settings)
    terrain = _laid(sorted(patches, key=lambda patch: -patch.cells_m.max()), frame, settings)
    names = _names([tile for patch in patches for tile in patch.tiles])
    _check_slopes(source, terrain, names, options.heights, settings)
    return terrain
