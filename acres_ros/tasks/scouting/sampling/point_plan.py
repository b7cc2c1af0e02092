"""A sampling mission's plan: its points, and its route in pieces that each end at a halt."""

from functools import reduce
from typing import Any, NamedTuple

from acres_ros.geometry.lines import length_of
from acres_ros.geometry.poses import Pose
from acres_ros.routing.route import Route
from acres_ros.tasks.scouting.sampling.points import SamplePoint


class Piece(NamedTuple):
    """From one halt at a point to the next, by way of home if the vehicle must refill. The last ends at home."""

    route: Route
    numbers: list[int]  # Of the points at its end
    used_j: float  # Of the present charge, by its end


class Halt(NamedTuple):
    """Where a piece ends in the whole route."""

    points: int
    legs: int
    numbers: list[int]
    used_j: float


class PointPlan(NamedTuple):
    """The plan's details, so a log needs no file of points."""

    start: Pose
    points: list[SamplePoint]
    reasons: list[str]  # Why each point cannot be reached; empty for the others
    halts: list[Halt]
    earlier: list[tuple[int, float]]  # Each point that the missions which this one resumes have sampled, and its miss
    used_j: float  # Of the charge at the start

    @classmethod
    def stored(cls, values: list[Any]) -> "PointPlan":
        start, points, reasons, halts, earlier, used_j = values
        points, halts = [SamplePoint(*each) for each in points], [Halt(*each) for each in halts]
        return cls(Pose(*start), points, reasons, halts, [(number, miss_m) for number, miss_m in earlier], used_j)

    @property
    def order(self) -> list[int]:
        return [number for halt in self.halts for number in halt.numbers]


def joined(pieces: list[Piece]) -> tuple[Route, list[Halt]]:
    halts, points, legs = [], -1, 0
    for route, numbers, used_j in pieces:
        points, legs = points + 1 + len(route.points), legs + len(route.legs)
        halts.append(Halt(points, legs, numbers, used_j))
    return reduce(lambda whole, piece: whole.then(piece.route, halts=True), pieces[1:], pieces[0].route), halts


def pieces_of(whole: Route, halts: list[Halt]) -> list[Piece]:
    """The inverse of `joined`, but for the routes' figures."""
    pieces, first, first_leg = [], 0, 0
    for end, end_leg, numbers, used_j in halts:
        points, legs = whole.points[first:end], whole.legs[first_leg:end_leg]
        before_m = legs[-1].end_m - length_of(points)
        legs = [leg._replace(end_m=leg.end_m - before_m) for leg in legs]
        pieces.append(
            Piece(Route(points, whole.directions[first:end], whole.speed_limits_mps[first:end], legs), numbers, used_j)
        )
        first, first_leg = end + 1, end_leg
    return pieces
