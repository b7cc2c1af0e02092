"""What is known of a farm before it is built, in metres east and north of its datum."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from pyproj import CRS, Transformer
from shapely import Geometry, LineString

from acres_ros.farm.terrain import FLAT, Terrain

# The end of each note that doubts the heights. Every mission repeats these notes, since its slope limits rest on them.
UNIT_ADVICE = "Name the heights' unit with `acres farm build --heights`: metres, feet, decimetres or centimetres."


class Datum(NamedTuple):
    """The origin of the map frame, in WGS84."""

    lon_deg: float
    lat_deg: float

    def crs(self) -> CRS:
        return CRS(proj="tmerc", lon_0=self.lon_deg, lat_0=self.lat_deg, datum="WGS84", units="m")

    def to_wgs84(self) -> Transformer:
        return Transformer.from_crs(self.crs(), "EPSG:4326", always_xy=True)

    def place(self, x_m: float, y_m: float) -> dict[str, float]:
        """For a result: on the map and on the globe."""
        lon_deg, lat_deg = self.to_wgs84().transform(x_m, y_m)
        return {"x_m": round(x_m, 1), "y_m": round(y_m, 1), "lon_deg": round(lon_deg, 6), "lat_deg": round(lat_deg, 6)}


class ObstacleKind(StrEnum):
    BUILDING = "building"
    TREE = "tree"
    WOOD = "wood"
    BARRIER = "barrier"  # A fence, wall or hedge
    WATER = "water"
    HIGHWAY = "highway"  # A main road or a railway
    CLOSED = "closed"  # Gardens and works
    UNMAPPED = "unmapped"  # Ground that no source maps, and that `unmapped` does not leave open
    NO_GO = "no_go"

    @property
    def stands_up(self) -> bool:
        """Whether the scan sees it."""
        return self in (ObstacleKind.BUILDING, ObstacleKind.TREE, ObstacleKind.WOOD, ObstacleKind.BARRIER)

    @property
    def can_be_crossed(self) -> bool:
        """Whether a lane that is mapped across it is a way through, such as a forest track or a bridge."""
        return self not in (ObstacleKind.BUILDING, ObstacleKind.TREE, ObstacleKind.NO_GO)


class Boundary(NamedTuple):
    name: str
    crop: str
    shape: Geometry


class Track(NamedTuple):
    line: LineString
    width_m: float | None = None
    is_recorded: bool = False  # Redrawn from a receiver's log

    @property
    def ground(self) -> Geometry:
        return self.line.buffer((self.width_m or 0.0) / 2, quad_segs=4)


class Gate(NamedTuple):
    """A gap in a fence, a hedge or a row of trees."""

    shape: Geometry  # A point, or a line from post to post
    width_m: float | None = None


class Guidance(NamedTuple):
    """A line that the farmer's rows follow: two points for straight rows, more for curved ones."""

    line: LineString
    field: str = ""  # The name of its field, if the source says. In a built farm every line has one.
    name: str = ""
    is_edge: bool = False  # It runs between two swaths, and not down the middle of one.


class Yard(NamedTuple):
    name: str
    shape: Geometry


class Obstacle(NamedTuple):
    kind: ObstacleKind
    shape: Geometry
    width_m: float | None = None  # Of a line or a point, until it is made solid


class SoilZone(NamedTuple):
    """Ground whose strength differs from the farm's, by one factor when dry and another when wet."""

    shape: Geometry
    dry_strength: float
    wet_strength: float


class GivenHome(NamedTuple):
    x_m: float
    y_m: float
    yaw_rad: float | None = None


@dataclass
class Source:
    name: str
    datum: Datum
    boundaries: list[Boundary] = field(default_factory=list)
    neighbours: list[Geometry] = field(default_factory=list)  # Crop that is not the farm's
    tracks: list[Track] = field(default_factory=list)
    gates: list[Gate] = field(default_factory=list)
    guidance: list[Guidance] = field(default_factory=list)
    yards: list[Yard] = field(default_factory=list)
    open_ground: list[Geometry] = field(default_factory=list)  # It may be driven, but for crop and obstacles on it.
    obstacles: list[Obstacle] = field(default_factory=list)
    soils: list[SoilZone] = field(default_factory=list)
    home: GivenHome | None = None
    terrain: Terrain = FLAT
    takes_shortcuts: bool = True  # Whether the builder may add lanes that only make a way shorter
    notes: list[str] = field(default_factory=list)  # Every repair and assumption, for the build summary

    @property
    def crops(self) -> list[Geometry]:
        return [boundary.shape for boundary in self.boundaries] + self.neighbours
