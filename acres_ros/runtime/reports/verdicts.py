"""How a mission went, in one plain sentence: what happened, where and when."""

import math
from typing import NamedTuple

import shapely
from shapely import Geometry, Point

from acres_ros.farm.model import Farm
from acres_ros.farm.source import ObstacleKind
from acres_ros.runtime import status
from acres_ros.runtime.status import Status
from acres_ros.vehicle.body import STEP_S

_BESIDE_M, _AT_HOME_M = 15.0, 5.0
_COMPASS = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")
_OF_THE_JUDGE = {
    Status.COMPLETE: "{who} finished",
    Status.COLLISION: "{who} hit {obstacle}",
    Status.OFF_MAP: "{who} drove off the map",
    Status.STUCK: "{who} got stuck",
    Status.DEEP_IN_CROP: "{who} strayed deep into the crop",
    Status.LOST: "{who} strayed too far from its route",
    Status.TIMEOUT: "time ran out while {who} was",
    Status.BLOCKED: "{who} could not go on{cause} and gave up",
    Status.LIMIT_STALLED: "{who} was stopped for making too little progress",
    Status.PARTIAL: "part of the work was still undone when {who} parked",
    Status.EMPTY: "{who} ran out of {energy}",
    Status.TIPPED: "{who} tipped over",
    Status.FAILED: "{who} could not go on and was given up",
}
# The place follows each of them.
ENDINGS = {ending.name.lower(): words for ending, words in _OF_THE_JUDGE.items()} | {
    status.INTERRUPTED: "the mission was interrupted while {who} was",
    status.CANCELLED: "the mission was cancelled while {who} was",
    status.NODE_FAILED: "a node of the graph failed while {who} was",
    status.NO_ROUTE: "no route could be found while {who} was",
    status.ERROR: "a plugin's code raised an error while {who} was",
    status.DRIVER_FAILED: "a driver's code failed while {who} was",
    status.STOPPED: "{who} was told to stop",
    status.SHIFT_REJECTED: "{who} refused to change gear",
}
OTHER_ENDING = "the mission ended early while {who} was"  # For a status that a plugin has made up
OBSTACLES = {
    ObstacleKind.BUILDING: "a building",
    ObstacleKind.TREE: "a tree",
    ObstacleKind.WOOD: "the edge of a wood",
    ObstacleKind.BARRIER: "a fence, wall or hedge",
    ObstacleKind.WATER: "the edge of water",
    ObstacleKind.HIGHWAY: "the edge of a main road or railway",
    ObstacleKind.CLOSED: "the edge of closed ground",
    ObstacleKind.UNMAPPED: "the edge of unmapped ground",
    ObstacleKind.NO_GO: "the edge of a no-go zone",
}


class Event(NamedTuple):
    """A moment that a reader can jump to."""

    step: int
    words: str  # A clause that a place can follow, such as "scout_2 broke down"
    machine: int = 0
    is_trouble: bool = False
    place: tuple[float, float] | None = None  # If it is not the machine's
    is_placed: bool = False  # The words say where already.


def duration_in_words(time_s: float) -> str:
    minutes, seconds = divmod(round(time_s), 60)
    hours, minutes = divmod(minutes, 60)
    parts = ((hours, "h"), (minutes, "min"), (seconds, "s"))
    return " ".join(f"{count} {unit}" for count, unit in parts if count) or "0 s"


def field_called(name: str) -> str:
    """Such as "field 7", but not "field Field 7"."""
    return name if name.lower().startswith("field") else f"field {name}"


def place_in_words(farm: Farm, x_m: float, y_m: float) -> str:
    point = Point(x_m, y_m)
    if math.dist((x_m, y_m), farm.home[:2]) <= _AT_HOME_M:
        return "at home"
    marks: list[tuple[str, Geometry]] = [(field_called(field.id), field.shape) for field in farm.fields]
    marks += [(f"the yard “{yard.name}”" if yard.name else "the yard", yard.shape) for yard in farm.yards]
    marks.append(("home", Point(farm.home[:2])))
    name, shape = marks[shapely.distance(point, [shape for _, shape in marks]).argmin()]
    east_m, north_m = (x_m, y_m) - shapely.get_coordinates(shapely.shortest_line(shape, point))[0]
    if (distance_m := math.hypot(east_m, north_m)) <= _BESIDE_M:
        return f"{'in' if shape.intersects(point) else 'beside'} {name}"
    return f"{distance_m:.0f} m {_COMPASS[round(math.atan2(north_m, east_m) / math.tau * 8) % 8]} of {name}"


def sentence(words: str) -> str:
    """A machine's name keeps its case."""
    first = words.partition(" ")[0]
    return f"{words[0].upper() if first.isalpha() else words[0]}{words[1:]}."


def failure_in_words(ending: Event, where: str, done: str) -> str:
    """`done` is such as "2 of 3 fields scouted"."""
    return sentence(f"{ending.words} {where}, {duration_in_words(ending.step * STEP_S)} into the mission, with {done}")


def finish_in_words(end: int, is_success: bool, done: str, flaw: Event | None, where: str) -> str:
    """Of a mission that was driven to its last step, `end`. `where` is the place of the flaw."""
    words = (
        f"the mission {'succeeded in' if is_success else 'ended after'} {duration_in_words(end * STEP_S)} with {done}"
    )
    if flaw is None:
        return sentence(words)
    when = f", {duration_in_words(flaw.step * STEP_S)} after the start" if flaw.step < end else ""
    return sentence(f"{words}, {'although' if is_success else 'but'} {flaw.words} {where}{when}")
