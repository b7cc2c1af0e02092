"""What the files of every plan share."""

from collections.abc import Iterator
from itertools import pairwise

from shapely import LineString

from acres_ros.farm.geojson import Feature
from acres_ros.geometry.lines import part_of
from acres_ros.routing.route import Route

PLAN_FORMAT = "acres-plan-1"
PICTURE, GEOJSON, SUMMARY = PLAN_FILES = ("plan.png", "plan.geojson", "plan.json")


def leg_features(route: Route) -> Iterator[Feature]:
    ends_m = pairwise([0.0, *(leg.end_m for leg in route.legs)])
    for number, (leg, (from_m, to_m)) in enumerate(zip(route.legs, ends_m, strict=True)):
        values = {"leg": number, "kind": leg.kind.name.lower(), "field": leg.field, "length_m": round(to_m - from_m, 1)}
        yield LineString(part_of(route.points, from_m, to_m)), values
