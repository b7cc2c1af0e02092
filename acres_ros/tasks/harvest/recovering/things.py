"""What a combine knows of the things that stand in its way, from its lidar alone."""

import math
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Geometry, Point

from acres_ros.core.records import Floats
from acres_ros.estimation.perception import Seen
from acres_ros.recovery.scene import Scene, Sighting
from acres_ros.tasks.harvest.fields.job import Site
from acres_ros.tasks.harvest.planning.settings import DetourSettings


class Stop(NamedTuple):
    place: Point
    is_mapped: bool

    @classmethod
    def of(cls, scene: Scene) -> "Stop":
        return cls(scene.contact, scene.cause == Seen.MAPPED)


def _completed(points: Floats) -> Floats:
    """With their mirror image, which turns the two sides of a box that a lidar sees into the whole box."""
    corners = shapely.get_coordinates(shapely.multipoints(points).convex_hull)
    apart_m = np.hypot(*(corners[:, None] - corners).T)
    first, second = np.unravel_index(np.argmax(apart_m), apart_m.shape)
    return np.vstack([corners, corners[first] + corners[second] - corners])


def _span_m(thing: Sighting) -> float:
    return float(2 * shapely.minimum_bounding_radius(thing.hull))


class Things:
    """`scene` is the latest that the machine has seen. `stops` are those at which it has taken a detour."""

    def __init__(self, scene: Scene, site: Site, settings: DetourSettings, stops: list[Stop]) -> None:
        self.scene, self._site, self._settings, self.stops = scene, site, settings, stops

    def _stops_at(self, thing: Sighting) -> int:
        reach_m = self.scene.context.shield.perception.settings.join_m
        return sum(not stop.is_mapped and thing.hull.distance(stop.place) < reach_m for stop in self.stops)

    def _is_bale(self, thing: Sighting) -> bool:
        """A vehicle or a person may leave, and a bale will not. Two sides of one span more than one side does."""
        sides_m = np.hypot(*np.diff(shapely.get_coordinates(thing.hull.oriented_envelope), axis=0).T)
        return not thing.is_small and bool(_span_m(thing) - sides_m.min() / 2 <= self._settings.bale_m)

    def _is_in_view(self, thing: Sighting) -> bool:
        range_m = self.scene.context.shield.perception.settings.motion_range_m
        return bool(thing.hull.distance(Point(self.scene.pose[:2])) < range_m)

    def patience_s(self) -> float:
        """For how long the shield may hold the machine at this stop before a recovery begins."""
        thing = self.scene.blocker
        if self.scene.cause == Seen.MAPPED:  # The route has led too close to an obstacle.
            return self._settings.held_s if self.stops else self._settings.patience_s
        if thing is None or self.scene.cause not in (Seen.THING, Seen.PERSON):
            return math.inf
        is_bale = self._is_bale(thing) and self.scene.description.motion.last_moved_s is None
        return self._settings.held_s if is_bale or self._stops_at(thing) else self._settings.patience_s

    def _outline(self, thing: Sighting, points: Floats, more_m: float) -> Geometry:
        shield = self.scene.context.shield.settings
        margin_m = self._settings.margin_m + more_m + shield.person_margin_m * thing.is_small
        return shapely.multipoints(points).convex_hull.buffer(margin_m, quad_segs=3)

    def _growth_m(self, thing: Sighting) -> float:
        """The second stop at a thing that may have left is the second look at it, and no fault of its outline."""
        return self._settings.growth_m * max(self._stops_at(thing) - (1 if self._is_bale(thing) else 2), 0)

    def _mapped_outlines(self) -> list[Geometry]:
        """The map's obstacles get more room wherever the shield has stopped the machine at one."""
        reach_m, places = self.scene.context.shield.vehicle.length_m, [at for at, is_mapped in self.stops if is_mapped]
        return [
            (shapely.union_all(self._site.obstacles.around(place, reach_m)) & place.buffer(reach_m)).buffer(
                self._settings.growth_m * sum(place.distance(other) < reach_m for other in places), quad_segs=3
            )
            for place in places
        ]

    def rough_outlines(self) -> list[Geometry]:
        """Of the bales and of all that has stopped the machine, with room for the sides that it has not seen."""
        outlines, settings = self._mapped_outlines(), self._settings
        for thing in self.scene.sightings:
            if self._is_bale(thing) or self._stops_at(thing):
                points = _completed(thing.points)
                if thing is self.scene.blocker and not thing.is_small:
                    away = points.mean(axis=0) - self.scene.pose[:2]
                    depth_m = min(_span_m(thing), self.scene.context.settings.hidden_depth_m)
                    points = np.vstack([points, thing.points + away * depth_m / np.hypot(*away)])
                outlines.append(self._outline(thing, points, settings.rough_m + self._growth_m(thing)))
        return outlines

    def close_outlines(self) -> list[Geometry]:
        """For when the machine has been round them. What may have left since has none, so it gets a second look."""
        return self._mapped_outlines() + [
            self._outline(thing, _completed(thing.points), self._growth_m(thing))
            for thing in self.scene.sightings
            if self._is_bale(thing) or self._stops_at(thing) > (0 if self._is_in_view(thing) else 1)
        ]
