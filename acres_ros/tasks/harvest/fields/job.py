"""A harvest job on a farm: its fields and their rows, the lot and the pit."""

import math
import pickle
import re
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import scipy
import shapely
from shapely import Geometry, LineString, MultiPoint, Point, Polygon

from acres_ros.core.cache import remembered
from acres_ros.core.errors import BadInput
from acres_ros.core.files import code_digest
from acres_ros.core.records import Bytes, Floats
from acres_ros.farm.ground import CELL_M, Ground, GroundClass, make_ground
from acres_ros.farm.model import Farm, Field
from acres_ros.farm.raster import Raster
from acres_ros.farm.shapes import Nearby, coordinates, polygons_of
from acres_ros.farm.source import Obstacle, ObstacleKind, Yard
from acres_ros.geometry.poses import Pose, along_arc, beside
from acres_ros.tasks.harvest.fields.contours import Hillside
from acres_ros.tasks.harvest.fields.crop import Crop, plant_crop
from acres_ros.tasks.harvest.fields.gates import FieldGate, GateFinder
from acres_ros.tasks.harvest.fields.permit import Permit, permit_of
from acres_ros.tasks.harvest.fields.planting import Planting, Row, RowKind, Surroundings, lay_rows
from acres_ros.tasks.harvest.fields.settings import GateSettings, RowSettings, SiteSettings
from acres_ros.vehicle.body import Vehicle

_HALF_DIAGONAL_M = CELL_M * 0.71  # So that every cell which holds any of a job's crop is the job's
_OUTSIDE_M = 4.0  # From a gate to the free ground before it


@dataclass(frozen=True)
class Site:
    """What follows from the farm and the fields alone."""

    farm: Farm
    fields: list[Field]
    settings: SiteSettings
    wings_m: float = 0.0  # An apron is so much wider on either side, for grain carts to park on.

    @cached_property
    def holes(self) -> list[Geometry]:
        return [Polygon(ring) for field in self.fields for part in polygons_of(field.shape) for ring in part.interiors]

    @cached_property
    def _mapped(self) -> list[Obstacle]:
        return [obstacle for obstacle in self.farm.obstacles if obstacle.kind != ObstacleKind.UNMAPPED]

    @cached_property
    def obstacle_shapes(self) -> list[Geometry]:
        return [obstacle.shape for obstacle in self._mapped] + self.holes

    @cached_property
    def obstacles(self) -> Nearby:
        return Nearby(self.obstacle_shapes)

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
        """With the job's fields in their own class, and their holes as obstacles.

        Unmapped ground is none: a harvester needs other links over it than the farm's, so `Job.permit` closes it.
        """
        farm, raster = self.farm, Raster(self.farm.frame, CELL_M, 0)
        raster.cells = farm.ground.classes.copy()
        for kind, obstacles in ((GroundClass.VERGE, farm.obstacles), (GroundClass.OBSTACLE, self._mapped)):
            for obstacle in obstacles if len(self._mapped) < len(farm.obstacles) else ():
                raster.paint(obstacle.shape, kind)
        for shape in self.shapes:
            raster.paint(shape.buffer(_HALF_DIAGONAL_M, quad_segs=2), GroundClass.HARVEST)
            for obstacle in self.obstacles.around(shape, 1.0):
                raster.paint(obstacle, GroundClass.OBSTACLE)
        holes = [Obstacle(ObstacleKind.NO_GO, hole) for hole in self.holes]
        return make_ground(farm.frame, raster.cells, farm.ground.soil_zones, self._mapped + holes, farm.terrain)

    def _named_yard(self, words: list[str]) -> Yard | None:
        for yard in self.farm.yards:
            if any(
                re.search(rf"(?<![^\W_]){re.escape(word)}s?(?![^\W\d_])", yard.name, re.IGNORECASE) for word in words
            ):
                return yard
        return None

    @cached_property
    def _apron(self) -> Geometry:
        return self._apron_round(self.farm.home)

    def _apron_round(self, middle: Pose) -> Geometry:
        """Its wings keep off the fields, so that they make no new way into one."""
        disc = Point(middle[:2]).buffer(self.settings.apron_m, quad_segs=6)
        if not self.wings_m:
            return disc
        axis = LineString([beside(middle, left_m)[:2] for left_m in (self.wings_m, -self.wings_m)])
        fields = shapely.union_all(self.shapes).buffer(_OUTSIDE_M, quad_segs=2)
        return min(polygons_of(disc | (axis.buffer(self.settings.apron_m, quad_segs=6) - fields)), key=disc.distance)

    def yards_at_home(self) -> tuple[Geometry, Geometry]:
        """The lot and the pit's yard, if an apron lies at home."""
        lot, pit = map(self._named_yard, (self.settings.lot_words, self.settings.pit_words))
        return lot.shape if lot else self._apron, pit.shape if pit else self._apron

    def yard_names(self) -> dict[str, str]:
        apron = "the apron at home" if self.farm.has_given_home else "the apron at the gate"
        yards = map(self._named_yard, (self.settings.lot_words, self.settings.pit_words))
        return {use: yard.name if yard else apron for use, yard in zip(("lot", "pit"), yards, strict=True)}

    def poses_in(self, yard: Geometry, yaw_rad: float) -> Floats:
        """From its middle outwards. Each place has eight headings, this one first."""
        middle, (west, south, east, north) = yard.centroid, yard.bounds
        step_m = max(1.5, math.sqrt((east - west) * (north - south)) / 40)
        offsets_m = step_m * np.arange(-40, 41)
        x_m, y_m = (grid.ravel() for grid in np.meshgrid(middle.x + offsets_m, middle.y + offsets_m))
        order = np.argsort(np.hypot(x_m - middle.x, y_m - middle.y).round(3), kind="stable")
        order = order[shapely.contains_xy(yard.buffer(-min(2.0, math.sqrt(yard.area) / 4)), x_m, y_m)[order]]
        yaws_rad = yaw_rad + math.pi / 4 * np.array([0, 4, 2, -2, 1, -1, 3, -3])
        return np.column_stack([x_m[order].repeat(8), y_m[order].repeat(8), np.tile(yaws_rad, len(order))]).round(4)

    def planting(
        self, number: int, vehicle: Vehicle, settings: RowSettings, hillside: Hillside | None = None
    ) -> Planting:
        field, shape, reach_m = self.fields[number], self.shapes[number], 2 * (vehicle.length_m + vehicle.width_m)
        ways = Nearby([*self.farm.ways, *(yard.shape for yard in self.farm.yards)])
        obstacles, crops, turning = (
            shapely.union_all(each.around(shape, reach_m)) for each in (self.obstacles, Nearby(self.farm.crops), ways)
        )
        around = Surroundings(
            obstacles, crops - field.shape.buffer(0.01), turning, self.farm.guidance_of(field.id), hillside
        )
        lay = partial(lay_rows, number, shape, around, vehicle, settings)
        if hillside:
            return lay()
        libraries = f"{shapely.geos_version} {scipy.__version__} {np.__version__}"
        return remembered(
            "rows",
            lay,
            pickle.dumps((number, shape, around)),
            repr((vehicle, settings)),
            libraries,
            code_digest(__name__),
        )

    def _gates(self, finder: GateFinder) -> list[FieldGate]:
        lot = self._named_yard(self.settings.lot_words)
        home = lot.shape if lot else Point(self.farm.home[:2])
        gates = [finder.gate(shape, home) for shape in self.shapes]
        return sorted(filter(None, gates), key=lambda gate: round(home.distance(Point(gate.pose[:2])), 2))

    def stray_gates(self, settings: GateSettings) -> list[tuple[Point, float]]:
        """Mapped gates near the job's fields that lie on no boundary and no obstacle, each with its distance."""
        own, known = shapely.union_all(self.shapes).boundary, [field.shape.boundary for field in self.farm.fields]
        return [
            (gate, own.distance(gate))
            for gate in shapely.points(coordinates(self.farm.gates))
            if own.dwithin(gate, settings.gap_m)
            and not shapely.dwithin([*known, *self.obstacle_shapes], gate, settings.mapped_m).any()
        ]

    def _apron_outside(self, gate: FieldGate) -> Geometry:
        """On this side of any hedge or ditch."""
        whole = self._apron_round(along_arc(gate.pose, 0.0, -self.settings.apron_m))
        parts = polygons_of(whole - shapely.union_all([*self.shapes, *self.obstacles.around(whole, 0.0)]))
        return min(parts, key=Point(along_arc(gate.pose, 0.0, -_OUTSIDE_M)[:2]).distance, default=whole)

    def layout(self, plantings: list[Planting], vehicle: Vehicle, settings: GateSettings) -> "Layout":
        finder = GateFinder(self.farm, self.obstacle_shapes, vehicle, settings)
        gates, apron = self._gates(finder), self._apron
        if gates and not self.farm.has_given_home:
            apron = self._apron_outside(gates[0])
        lot, pit = (
            yard.shape if (yard := self._named_yard(words)) else apron
            for words in (self.settings.lot_words, self.settings.pit_words)
        )
        links = [finder.link(yard, gate) for yard in ([lot] if lot is pit else [lot, pit]) for gate in gates]
        points = MultiPoint([gate.pose[:2] for gate in gates])
        return Layout(
            lot,
            pit,
            points,
            points.buffer(max(settings.gateway_m, vehicle.width_m), quad_segs=4),
            shapely.union_all([*links, *(gate.approach for gate in gates)]),
            shapely.union_all([planting.headland for planting in plantings]),
            sum(planting.corners for planting in plantings),
        )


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
        return cls(*site.yards_at_home(), MultiPoint(), site.farm.frame, Polygon(), Polygon(), 0)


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

    def permit_within(self, margin_m: float) -> Permit:
        """With smaller gateways and more closed ground, which leaves a driver room for its errors."""
        gateways = self.layout.gateways.buffer(-margin_m) if margin_m else self.layout.gateways
        return permit_of(self.site.farm, self.site.shapes, self.yards | gateways, self.layout.links, margin_m / 2)

    @cached_property
    def permit(self) -> Permit:
        return self.permit_within(0.0)

    @cached_property
    def headland(self) -> Bytes:
        """For each cell of the ground, whether a header whose centre is anywhere in it may cut across rows."""
        raster = Raster(self.site.farm.frame, CELL_M, False)
        raster.paint(self.layout.headlands.buffer(-2 * CELL_M, quad_segs=2), True)
        return raster.cells

    def as_json(self) -> dict[str, Any]:
        return {
            "rows": [[*row[:3], row.line.tolist()] for row in self.rows],
            "start": self.start,
            "pit": self.pit,
            "layout": [*(shape.wkb_hex for shape in self.layout[:-1]), self.layout.corners],
        }

    @classmethod
    def from_json(cls, site: Site, stored: dict[str, Any]) -> "Job":
        kinds = [*RowKind, RowKind.HEADLAND]  # A stored job may have ramps onto its headland.
        rows = [Row(field, kinds[kind], rank, np.array(line)) for field, kind, rank, line in stored["rows"]]
        *shapes, corners = stored.get("layout") or [None]
        layout = Layout._make([*shapely.from_wkb(shapes), corners]) if shapes else Layout.unbounded(site)
        return cls(site, rows, Pose(*stored["start"]), Pose(*stored["pit"]), layout)
