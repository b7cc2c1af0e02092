"""A harvest job on a farm: its fields and their rows, the lot and the pit."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely import Geometry, MultiPoint, Point, Polygon

from acres_ros.core.errors import BadInput
from acres_ros.core.records import Floats
from acres_ros.farm.crop import Crop, plant_crop
from acres_ros.farm.ground import CELL_M, Ground, GroundClass, with_outlines
from acres_ros.farm.model import Farm, Field
from acres_ros.farm.permit import Permit, permit_of
from acres_ros.farm.raster import Raster
from acres_ros.farm.rows import Row, RowKind, lay_rows
from acres_ros.farm.settings import RowSettings, SiteSettings
from acres_ros.farm.shapes import Nearby, polygons_of
from acres_ros.farm.source import Obstacle, ObstacleKind, Yard
from acres_ros.geometry.poses import Pose

_HALF_DIAGONAL_M = CELL_M * 0.71  # So that every cell which holds any of a job's crop is the job's


@dataclass(frozen=True)
class Site:
    """What follows from the farm and the fields alone."""

    farm: Farm
    fields: list[Field]
    settings: SiteSettings

    @cached_property
    def holes(self) -> list[Geometry]:
        return [Polygon(ring) for field in self.fields for part in polygons_of(field.shape) for ring in part.interiors]

    @cached_property
    def obstacles(self) -> Nearby:
        return Nearby([obstacle.shape for obstacle in self.farm.obstacles] + self.holes)

    @cached_property
    def shapes(self) -> list[Geometry]:
        """The crop of each field. Where two overlap, it is the first one's."""
        shapes: list[Geometry] = []
        for field in self.fields:
            others = shapely.union_all([*self.obstacles.around(field.shape, 1.0), *shapes])
            shapes.append(shapely.union_all(polygons_of(shapely.normalize(field.shape) - others)))
            if shapes[-1].area < 1:
                raise BadInput(
                    f"Field {field.id!r} has no crop of its own: obstacles, a hole or another field cover it."
                )
        return shapes

    @cached_property
    def crop(self) -> Crop:
        """All standing. Cut a copy."""
        return plant_crop(self.shapes)

    @cached_property
    def ground(self) -> Ground:
        """With the job's fields in their own class, and their holes as obstacles."""
        ground, raster = self.farm.ground, Raster(self.farm.frame, CELL_M, 0)
        raster.cells = ground.classes.copy()
        for shape in self.shapes:
            raster.paint(shape.buffer(_HALF_DIAGONAL_M, quad_segs=2), GroundClass.HARVEST)
            for obstacle in self.obstacles.around(shape, 1.0):
                raster.paint(obstacle, GroundClass.OBSTACLE)
        holes = [Obstacle(ObstacleKind.NO_GO, hole) for hole in self.holes]
        return with_outlines(ground._replace(classes=raster.cells), holes)

    def _yard(self, words: list[str]) -> Yard:
        for yard in self.farm.yards:
            if any(
                re.search(rf"(?<![^\W_]){re.escape(word)}s?(?![^\W\d_])", yard.name, re.IGNORECASE) for word in words
            ):
                return yard
        return Yard("the apron at home", Point(self.farm.home[:2]).buffer(self.settings.apron_m, quad_segs=6))

    @cached_property
    def lot(self) -> Geometry:
        return self._yard(self.settings.lot_words).shape

    @cached_property
    def pit_yard(self) -> Geometry:
        return self._yard(self.settings.pit_words).shape

    def yard_names(self) -> dict[str, str]:
        return {"lot": self._yard(self.settings.lot_words).name, "pit": self._yard(self.settings.pit_words).name}

    def poses_in(self, yard: Geometry) -> Floats:
        """From its middle outwards. Each place has eight headings, home's first."""
        middle, (west, south, east, north) = yard.centroid, yard.bounds
        step_m = max(1.5, math.sqrt((east - west) * (north - south)) / 40)
        offsets_m = step_m * np.arange(-40, 41)
        x_m, y_m = (grid.ravel() for grid in np.meshgrid(middle.x + offsets_m, middle.y + offsets_m))
        order = np.argsort(np.hypot(x_m - middle.x, y_m - middle.y).round(3), kind="stable")
        order = order[shapely.contains_xy(yard.buffer(-min(2.0, math.sqrt(yard.area) / 4)), x_m, y_m)[order]]
        yaws_rad = self.farm.home.yaw_rad + math.pi / 4 * np.array([0, 4, 2, -2, 1, -1, 3, -3])
        return np.column_stack([x_m[order].repeat(8), y_m[order].repeat(8), np.tile(yaws_rad, len(order))]).round(4)

    def rows(self, header_m: float, settings: RowSettings) -> list[Row]:
        reach_m, found = settings.turn_depth_m + header_m, []
        crops = Nearby([field.shape for field in self.farm.fields] + self.farm.neighbours)
        for number, (field, shape) in enumerate(zip(self.fields, self.shapes, strict=True)):
            obstacles = shapely.union_all(self.obstacles.around(shape, reach_m))
            others = shapely.union_all(crops.around(shape, reach_m)) - field.shape.buffer(0.01)
            found += lay_rows(number, shape, obstacles, obstacles | others, header_m, settings)
        return found


class Layout(NamedTuple):
    """Where a job's machine parks, unloads, enters its fields and may cut across rows."""

    lot: Geometry
    pit_yard: Geometry
    gates: Geometry  # Points on the fields' boundaries. A field has one at most.
    gateways: Geometry  # The ground round them, on which a wheel may cross a boundary
    links: Geometry  # Unmapped ground that is open for this job, since a gate could not be reached otherwise
    headlands: Geometry
    corners: int  # Those of the fields that are sharper than the machine can follow

    @classmethod
    def unbounded(cls, site: Site) -> "Layout":
        """Of a job that was stored with none: its machine could enter anywhere, and no cut was spared from C1."""
        return cls(site.lot, site.pit_yard, MultiPoint(), site.farm.frame, Polygon(), Polygon(), 0)


@dataclass(frozen=True)
class Job:
    """A log keeps it, so that no later change to how rows are laid can change a score."""

    site: Site
    rows: list[Row]
    start: Pose
    pit: Pose
    layout: Layout

    @cached_property
    def yards(self) -> Geometry:
        return shapely.union_all(
            [self.layout.lot, self.layout.pit_yard, *(yard.shape for yard in self.site.farm.yards)]
        )

    @cached_property
    def permit(self) -> Permit:
        site, layout = self.site, self.layout
        return permit_of(site.farm, site.shapes, self.yards | layout.gateways, layout.links)

    def as_json(self) -> dict[str, Any]:
        return {
            "rows": [[*row[:3], row.line.tolist()] for row in self.rows],
            "start": self.start,
            "pit": self.pit,
            "layout": [*(shape.wkb_hex for shape in self.layout[:-1]), self.layout.corners],
        }

    @classmethod
    def from_json(cls, site: Site, stored: dict[str, Any]) -> "Job":
        rows = [Row(field, RowKind(kind), ring, np.array(line)) for field, kind, ring, line in stored["rows"]]
        *shapes, corners = stored.get("layout") or [None]
        layout = Layout._make([*shapely.from_wkb(shapes), corners]) if shapes else Layout.unbounded(site)
        return cls(site, rows, Pose(*stored["start"]), Pose(*stored["pit"]), layout)
