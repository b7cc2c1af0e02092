"""What a comparison needs of a run, whatever made it. Places are longitudes and latitudes, so any datum will do."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely import Geometry

from acres_ros.comparison.settings import compare_settings
from acres_ros.core.records import Floats
from acres_ros.farm.geojson import Feature
from acres_ros.farm.model import Farm
from acres_ros.farm.readers.time_logs import TimeLog
from acres_ros.farm.shapes import valid
from acres_ros.farm.source import Datum


class Kind(StrEnum):
    LOGGED = "logged"  # By a machine's terminal
    SIMULATED = "simulated"
    BRIDGED = "bridged"  # A mission on the user's own simulator or vehicle
    PLANNED = "planned"


class Plot(NamedTuple):
    """A field."""

    name: str
    shape: Geometry
    things: Sequence[Feature] = ()  # What task data maps in it and round it: obstacles, gates and guidance lines


class Track(NamedTuple):
    """Of one machine. A plan's has no true times."""

    machine: str  # Empty if it works alone
    logs: list[TimeLog]
    is_helper: bool = (
        False  # It hauls for a harvester. A time log has no such machine, so it does not count on a field.
    )


@dataclass(frozen=True)
class Run:
    name: str  # As the user gave it
    kind: Kind
    tracks: list[Track]
    plots: list[Plot]
    width_m: float | None
    about: dict[str, Any]  # What ran, by the keys of result.json
    totals: dict[str, float]  # Of the whole run, by the keys of result.json. What is not known is left out.
    outcome: str = ""  # How a mission ended
    has_failed: bool = False
    shortfall: str = ""  # A sentence, if its log is cut short
    farm: Farm | None = None
    samples: Sequence[Sequence[float]] = ()  # The places at which it is planned to halt for a sample

    @property
    def places(self) -> Floats:
        return np.vstack([log.places for track in self.tracks for log in track.logs])


def in_degrees(points: Floats, datum: Datum) -> Floats:
    return np.column_stack(datum.to_wgs84().transform(points[:, 0], points[:, 1]))


def in_metres(places: Floats, datum: Datum) -> Floats:
    return np.column_stack(datum.to_wgs84().transform(places[:, 0], places[:, 1], direction="INVERSE"))


def shape_in_degrees(shape: Geometry, datum: Datum) -> Geometry:
    return shapely.transform(shape, lambda points: in_degrees(points, datum))


def shape_in_metres(shape: Geometry, datum: Datum) -> Geometry:
    return shapely.transform(shape, lambda places: in_metres(places, datum))


def laid_flat(boundary: Geometry) -> tuple[Geometry, Datum]:
    """A field in metres from its own middle."""
    datum = Datum(*boundary.centroid.coords[0])
    return valid(shape_in_metres(boundary, datum)), datum


def is_same_ground(first: Geometry, second: Geometry) -> bool:
    """Names differ from one program to the next, so fields are matched by where they lie."""
    first, second = valid(first), valid(second)
    return bool((first & second).area > compare_settings().same_ground_share * min(first.area, second.area))
