"""A built farm: the map products that everything else reads."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely import Geometry, Polygon

from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.files import digest
from acres_ros.core.records import Floats
from acres_ros.farm.assumed import Assumed, assumed_ground
from acres_ros.farm.ground import Ground
from acres_ros.farm.shapes import coordinates, polygons_of
from acres_ros.farm.source import Datum, Guidance, Obstacle, SoilZone, Yard
from acres_ros.farm.terrain import Terrain, is_hilly
from acres_ros.geometry.poses import Pose

TOO_STEEP = "too steep"


class Lane(NamedTuple):
    """An edge of the transit graph, which may be driven both ways."""

    start: int  # A node
    end: int
    line: Floats
    mapped: bool  # From the source, not derived


class Port(NamedTuple):
    """A node near a loop, where a vehicle can join or leave it."""

    node: int
    s_m: float  # Along the loop
    link_m: float  # From the node to the loop
    is_entry: bool  # A Scout may start and end here


@dataclass(frozen=True)
class Field:
    id: str
    crop: str
    shape: Geometry
    reason: str | None  # Why it cannot be scouted
    checkpoints: Floats
    loop: Floats  # Anticlockwise; the last point repeats the first
    ports: list[Port]  # In order along the loop
    lane_share: float  # Of the loop, on lane or verge

    @property
    def scoutable(self) -> bool:
        return self.reason is None

    @property
    def may_be_tried(self) -> bool:
        """Another vehicle than the one that the farm was built for may take steeper ground."""
        return self.reason in (None, TOO_STEEP)


@dataclass(frozen=True)
class Farm:
    name: str
    datum: Datum
    frame: Polygon
    fields: list[Field]
    lanes: list[Lane]
    home: Pose
    home_node: int
    neighbours: list[Geometry]  # Crop that is not the farm's
    yards: list[Yard]
    obstacles: list[Obstacle]
    soils: list[SoilZone]
    ground: Ground
    loop_radius_m: float  # No loop turns tighter
    notes: list[str]
    hash: str
    tracks: list[Geometry] = dataclasses.field(default_factory=list)  # The ground of each
    open_ground: list[Geometry] = dataclasses.field(
        default_factory=list
    )  # As mapped: crop and obstacles may lie on it.
    links: list[Geometry] = dataclasses.field(default_factory=list)  # Lines along which unmapped ground was opened
    gates: list[Geometry] = dataclasses.field(default_factory=list)  # Points
    guidance: list[Guidance] = dataclasses.field(default_factory=list)
    has_given_home: bool = True
    # Whether its lanes and turns are as short as they can be. Otherwise they stay as frozen references know them.
    takes_shortcuts: bool = False
    built_with: dict[str, Any] = dataclasses.field(default_factory=dict)  # The farm settings
    packed: bytes = b""  # Once stored: the farm in one piece, for a log or another machine

    @property
    def crops(self) -> list[Geometry]:
        return [field.shape for field in self.fields] + self.neighbours

    @property
    def terrain(self) -> Terrain:
        return self.ground.terrain

    @property
    def has_elevation(self) -> bool:
        return is_hilly(self.terrain)

    @cached_property
    def ways(self) -> list[Geometry]:
        """Mapped ground to drive on, other than yards."""
        if not self.open_ground:
            return self.tracks
        return self.tracks + polygons_of(shapely.union_all(self.open_ground) - shapely.union_all(self.crops))

    @cached_property
    def assumed(self) -> Assumed:
        mapped = self.crops + self.tracks + [yard.shape for yard in self.yards]
        return assumed_ground(self.frame, mapped, self.open_ground)

    @cached_property
    def _by_id(self) -> dict[str, Field]:
        return {field.id: field for field in self.fields}

    def any_field(self, name: str) -> Field:
        if name not in self._by_id:
            raise unknown("field", name, self._by_id)
        return self._by_id[name]

    def guidance_of(self, name: str) -> Guidance | None:
        """The line that sets this field's rows: the first of its lines."""
        return next((each for each in self.guidance if each.field == name), None)

    def field(self, name: str) -> Field:
        """The scoutable field of this name."""
        field = self.any_field(name)
        if not field.may_be_tried:
            raise BadInput(f"Field {name!r} cannot be scouted: {field.reason}.")
        return field


def _optional_parts(farm: Farm) -> dict[str, Floats]:
    """What counts in the hash only where a farm has it.

    Frozen references name a farm by its hash. So open ground counts by what it leaves out, which for the demo farm
    is nothing, and a `verge` farm's gates count only by the gaps that they open.
    """
    parts = {
        f"guidance {n} {each.field} {each.is_edge}": coordinates(each.line) for n, each in enumerate(farm.guidance)
    }
    if farm.open_ground:
        parts["not open"] = coordinates(shapely.normalize(farm.frame - shapely.union_all(farm.open_ground)))
    if farm.has_elevation:
        parts["terrain"] = np.append(farm.terrain[:-1], farm.terrain.heights_m)
    if farm.takes_shortcuts:
        parts |= {"gates": coordinates(farm.gates), "tracks": coordinates(farm.tracks)}
        parts[farm.built_with["unmapped"]] = np.array([farm.has_given_home], float)
    return {name: array for name, array in parts.items() if array.size}


def content_hash(farm: Farm, widths_m: list[float]) -> str:
    """Covers what a mission can depend on. Geometry counts to the centimetre, not to the last bit of a library.

    The widths are those with which the ground classes were painted.
    """
    optional = _optional_parts(farm)
    arrays = [
        np.array(farm.home),
        coordinates(farm.frame),
        *(part for field in farm.fields for part in (coordinates(field.shape), field.checkpoints, field.loop)),
        *(np.array(field.ports, float) for field in farm.fields),
        *(lane.line for lane in farm.lanes),
        *(coordinates(thing.shape) for things in (farm.yards, farm.obstacles, farm.soils) for thing in things),
        np.array([zone[1:] for zone in farm.soils]) * 100,
        coordinates(farm.neighbours),
        np.array(widths_m),
        *optional.values(),
    ]
    names = [field.id for field in farm.fields] + [obstacle.kind.value for obstacle in farm.obstacles]
    return digest(*names, *optional, *(np.rint(array * 100).astype("<i8").tobytes() for array in arrays))
