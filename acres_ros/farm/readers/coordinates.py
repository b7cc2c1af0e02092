"""Brings a layer into longitude and latitude, or says why its coordinates cannot be believed."""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError
from shapely import Geometry

from acres_ros.core.errors import BadInput
from acres_ros.farm.readers.layer import WGS84, Layer
from acres_ros.farm.readers.options import LAT_LON
from acres_ros.farm.shapes import coordinates

_FARMED_LATITUDES = (-56.0, 72.0)  # From Tierra del Fuego to the North Cape
_MAX_FEATURE_DEG = 1.0  # With no stated system, a typical feature wider than this is in metres
_M_PER_DEG = 111_200.0


class Plane:
    """Rough metres round a shape in longitude and latitude, good for judging sizes, and the exact way back."""

    def __init__(self, shape: Geometry) -> None:
        self._origin = np.array(shape.bounds[:2])
        self._scale = _M_PER_DEG * np.array([np.cos(np.radians(self._origin[1])), 1.0])

    def in_metres(self, shapes: Any) -> Any:
        return shapely.transform(shapes, lambda points: (points - self._origin) * self._scale)

    def in_degrees(self, shapes: Any) -> Any:
        return shapely.transform(shapes, lambda points: points / self._scale + self._origin)


def transformed(shapes: list[Geometry | None], source_crs: Any, target_crs: Any) -> list[Geometry | None]:
    transformer = Transformer.from_crs(source_crs, target_crs, always_xy=True)
    return list(shapely.transform(shapes, transformer.transform, interleaved=False))


def _farmed(latitudes: Any) -> bool:
    return bool(_FARMED_LATITUDES[0] < np.median(latitudes) < _FARMED_LATITUDES[1])


def _doubt(layer: Layer) -> str | None:
    """What is wrong with taking the layer's coordinates as it states them."""
    if layer.crs and not CRS(layer.crs).is_geographic:
        return None
    points, bounds = coordinates(layer.shapes), shapely.bounds(layer.shapes)
    width = np.ptp(points[:, 0]) if layer.lists_points else np.nanmedian(bounds[:, 2] - bounds[:, 0])
    in_metres = not layer.crs and width > _MAX_FEATURE_DEG
    first = f"({points[0, 0]:.10g}, {points[0, 1]:.10g})"
    if in_metres or np.abs(points).max() > 180 or np.abs(points).min(axis=1).max() > 90:
        return (
            f"has coordinates such as {first}, which are not longitude and latitude, and names no other coordinate "
            "system. Name it, as in `acres farm build --crs EPSG:25832`."
        )
    if not _farmed(points[:, 1]) and (_farmed(points[:, 0]) or np.abs(points[:, 1]).max() > 90):
        return (
            f"has coordinates such as {first}: latitude and longitude seem swapped. Mend that with "
            f"`acres farm build --crs {LAT_LON}`, or keep them with `--crs {WGS84}`."
        )
    return None


def _in_wgs84(layer: Layer, given: str) -> Layer:
    shapes, crs, notes = layer.shapes, given or layer.crs or WGS84, list(layer.notes)
    if given.lower() == LAT_LON:
        shapes, crs = list(shapely.transform(shapes, lambda points: points[:, ::-1])), WGS84
    if given:
        notes.append(f"its coordinates are read as {given}")
    elif not layer.crs:
        notes.append("it names no coordinate system, and is taken as WGS84 longitude and latitude")
    shapes = transformed(shapes, crs, WGS84)
    if not (np.abs(coordinates(shapes)) <= (180, 90)).all():
        raise BadInput(f"{layer.origin} has coordinates that lie outside {CRS(crs).name}. Name its system with --crs.")
    return replace(layer, shapes=shapes, crs=WGS84, notes=notes)


def in_wgs84(sources: list[list[Layer]], given: str, is_taken: bool = False) -> list[Layer]:
    """The given system is for the layers in doubt; else for those that state none; else for the first source.

    If a raster `is_taken` to be in it, it is for those in doubt alone.
    """
    layers = [layer for source in sources for layer in source if len(coordinates(layer.shapes))]
    if broken := [layer.origin for layer in layers if not np.isfinite(coordinates(layer.shapes)).all()]:
        raise BadInput(f"{broken[0]} has a coordinate that is not a number.")
    try:
        doubts = {layer.origin: doubt for layer in layers if (doubt := _doubt(layer))}
        if doubts and not given:
            raise BadInput(" ".join(next(iter(doubts.items()))))
        meant = list(doubts) or [each.origin for each in layers if not each.crs] or [each.origin for each in sources[0]]
        meant = list(doubts) if is_taken else meant
        return [_in_wgs84(layer, given if layer.origin in meant else "") for layer in layers]
    except ProjError as error:
        raise BadInput(f"The coordinate system cannot be used ({error}). Name another with --crs.") from error
