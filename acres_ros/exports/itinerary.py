"""All that an export needs of a plan or a log. It is stored beside a plan, and needs neither the farm nor the task."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import shapely
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, ValidationError, model_validator
from shapely import Geometry

from acres_ros.core.errors import BadInput
from acres_ros.core.files import read_json
from acres_ros.core.records import Floats
from acres_ros.farm.source import Datum, ObstacleKind
from acres_ros.routing.route import CUTTING, LegKind

ITINERARY, _FORMAT = "itinerary.json", "acres-itinerary-1"
_DECIMALS = 4  # Of metres and of speeds


def _numbers(given: Any) -> Floats:
    try:
        array = np.asarray(given, float)
    except TypeError as error:
        raise ValueError("it takes numbers") from error
    if not np.isfinite(array).all():
        raise ValueError("it takes finite numbers")
    return array.round(_DECIMALS)  # So a log and a stored plan give the same files.


def _line(given: Any) -> Floats:
    if (line := _numbers(given)).shape[1:] != (2,) or len(line) < 2:
        raise ValueError("a line takes two or more points")
    return line


def _shape(given: Any) -> Geometry:
    try:
        return given if isinstance(given, Geometry) else shapely.from_wkb(str(given))
    except shapely.errors.ShapelyError as error:
        raise ValueError("it is no shape") from error


Numbers = Annotated[Floats, PlainValidator(_numbers), PlainSerializer(np.ndarray.tolist)]
Line = Annotated[Floats, PlainValidator(_line), PlainSerializer(np.ndarray.tolist)]
Shape = Annotated[Geometry, PlainValidator(_shape), PlainSerializer(lambda shape: shape.wkb_hex)]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Sample(_Stored):
    """A halt at a sample point."""

    name: str
    dwell_s: float
    place: tuple[float, float]


class Piece(_Stored):
    """A part of one leg that is driven in one direction, with no halt on the way."""

    leg: int  # Of its route, from 0
    kind: LegKind
    field: str
    direction: Literal[1, -1]
    points: Line
    speeds_mps: Numbers  # As planned, at each point
    limits_mps: Numbers  # What the ground and the vehicle allow there, whatever the bends and the stops
    halts: bool  # At its end
    samples: list[Sample] = []  # Taken there

    @model_validator(mode="after")
    def _has_a_speed_at_each_point(self) -> Self:
        if not self.speeds_mps.shape == self.limits_mps.shape == (len(self.points),):
            raise ValueError("each point takes a speed and a limit")
        return self


class Trip(_Stored):
    """A route, or a part of one between two refills."""

    pieces: list[Piece] = Field(min_length=1)
    first_samples: list[Sample] = []  # Taken before it moves
    is_later: bool = False  # It was planned on the way, from where the machine then stood.

    @property
    def samples(self) -> list[Sample]:
        return self.first_samples + [sample for piece in self.pieces for sample in piece.samples]


class Machine(_Stored):
    name: str  # Empty if it works alone
    trips: list[Trip] = Field(min_length=1)

    @property
    def samples(self) -> list[Sample]:
        return [sample for trip in self.trips for sample in trip.samples]


class Row(_Stored):
    """The line of the implement's centre over one pass."""

    line: Line
    rank: int  # Its round from the boundary inwards, or its place across the field
    is_headland: bool = False


class Work(_Stored):
    """How a field is worked in rows."""

    swath_m: float = Field(gt=0)  # From one row to the next
    rows: list[Row]
    inner: Shape  # The ground inside the headland
    gates: list[tuple[float, float]] = []
    guide: Line | None = None  # The farmer's own curve, down the middle of a swath


class Hazard(_Stored):
    kind: ObstacleKind
    shape: Shape


class Plot(_Stored):
    """A field of the mission."""

    name: str
    crop: str
    shape: Shape
    hazards: list[Hazard]  # The obstacles in it
    work: Work | None = None


class Itinerary(_Stored):
    """In the farm's frame."""

    farm: str
    datum: Datum
    width_m: float = Field(gt=0)  # Of the vehicle
    plots: list[Plot]
    machines: list[Machine] = Field(min_length=1)
    is_team: bool  # Its machines keep apart by reservations. A plan may lack those that are routed only on the way.
    omissions: list[str] = []  # What was asked for and is not in the plan

    @property
    def pieces(self) -> list[Piece]:
        return [piece for machine in self.machines for trip in machine.trips for piece in trip.pieces]

    @property
    def samples(self) -> list[Sample]:
        return [sample for machine in self.machines for sample in machine.samples]

    @property
    def is_cutting(self) -> bool:
        """Also if what is left of the job is only a way home, or a cart's."""
        return any(plot.work for plot in self.plots) or any(piece.kind in CUTTING for piece in self.pieces)

    def plot_at(self, place: tuple[float, ...]) -> Plot:
        """The nearest."""
        return min(self.plots, key=lambda plot: plot.shape.distance(shapely.Point(place)))

    def write(self, path: Path) -> None:
        """The format has a line of its own, by which a copy of the file is known to be ours."""
        path.write_text(f'{{\n "format": "{_FORMAT}",\n {self.model_dump_json()[1:]}\n', "utf-8")

    @classmethod
    def read(cls, path: Path) -> "Itinerary":
        try:
            return cls.model_validate(read_json(path, "plan", _FORMAT))
        except ValidationError as error:
            where = ".".join(map(str, error.errors()[0]["loc"]))
            raise BadInput(f"The plan {path} is damaged at {where}. Run `acres plan` again.") from error
