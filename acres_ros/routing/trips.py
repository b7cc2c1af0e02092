"""Splits a tour that is too long for one charge or one tank into trips home."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from acres_ros.geometry.poses import Pose
from acres_ros.routing.route import NoRoute
from acres_ros.routing.solvers import OptionGraph
from acres_ros.routing.tour_planner import TourPlan
from acres_ros.vehicle.body import Chassis


class OutOfRange(NoRoute):
    """The battery or the tank does not last."""


def split_tour(graph: OptionGraph, tour: list[int], most: float) -> list[list[int]]:
    """The cheapest split that keeps the order (Prins 2004). A stop that is too dear alone still gets its trip."""
    costs, starts = np.array([0.0, *[math.inf] * len(tour)]), [0] * (len(tour) + 1)
    for first in range(len(tour)):
        for end in range(first + 1, len(tour) + 1):
            cost = graph.cost_of(tour[first:end])
            if (cost <= most or end == first + 1) and costs[first] + cost <= costs[end]:
                costs[end], starts[end] = costs[first] + cost, first
    trips, end = list[list[int]](), len(tour)
    while end:
        trips, end = [tour[starts[end] : end], *trips], starts[end]
    return trips


def energy_of(plan: TourPlan) -> float:
    return plan.cost - sum(plan.surcharges)


def in_trips(
    plan: Callable[[Pose | None, list[str]], TourPlan], names: list[str], chassis: Chassis, share: float, used: float
) -> TourPlan:
    """`plan` makes one trip from a pose, or from the start if that is None. Its costs are joules.

    A trip may use this share of the vehicle's range, and `used` is gone from the first charge.
    """
    whole, most = plan(None, names), share * chassis.range_j
    if energy_of(whole) <= most - used or not names:
        return whole
    graph, trips = whole.graph, list[TourPlan]()
    waiting = [[graph.fields[graph.groups[stop]] for stop in trip] for trip in split_tour(graph, whole.tour, most)]
    while waiting:
        start = trips[-1].route.pose_at(math.inf) if trips else None
        trip = plan(start, own := waiting.pop(0))
        if energy_of(trip) <= most - (0.0 if trips else used) or not own:
            trips.append(trip)
        elif len(own) > 1 or (used and not trips):
            waiting[:0] = own[:-1], own[-1:]
        else:
            raise OutOfRange(
                f"Field {own[0]!r} is out of range: the way there, round it and back takes about "
                f"{chassis.in_words(energy_of(trip) / share)}, and a trip may use {chassis.in_words(chassis.range_j)}."
            )
    return whole._replace(
        route=reduce(lambda route, trip: route.then(trip.route, halts=True), trips[1:], trips[0].route),
        cost=sum(trip.cost for trip in trips),
        stops=[stop for trip in trips for stop in trip.stops],
        surcharges=tuple(each for trip in trips for each in trip.surcharges),
        rehearsals=(),
        trips=tuple(trips),
    )
