"""Builds a source, checks that a route reaches each field, and stores the farm with its maps."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from acres_ros.core import console
from acres_ros.core.files import digest
from acres_ros.core.outputs import Output
from acres_ros.farm.builder import NO_WAY, Progress, build_farm
from acres_ros.farm.demo import demo_source, with_hills
from acres_ros.farm.geojson import geojson_text, map_features
from acres_ros.farm.model import TOO_STEEP, Farm, Field
from acres_ros.farm.picture import save_map
from acres_ros.farm.relief import steepness_in_words
from acres_ros.farm.source import Source
from acres_ros.farm.store import MAP_GEOJSON, MAP_PICTURE, write_farm
from acres_ros.farm.terrain import FLAT
from acres_ros.farm.tidy import map_frame
from acres_ros.routing.lane_graph import length_prices
from acres_ros.routing.left_out import left_out_by
from acres_ros.routing.planners import OPTIMAL, make_solver
from acres_ros.routing.route import NoRoute, Route
from acres_ros.routing.slopes import is_too_steep
from acres_ros.routing.tour_planner import TourPlanner
from acres_ros.runtime.settings import Settings


def _route_to(planner: TourPlanner, field: Field, settings: Settings) -> Route | NoRoute:
    try:
        return planner.plan([field.id], make_solver(OPTIMAL, len(planner.parts([field.id])), settings.planning)).route
    except NoRoute as refusal:
        return refusal


def _planner_of(farm: Farm, settings: Settings) -> TourPlanner:
    limits = farm.terrain, settings.vehicle.packed(), settings.routing.driven_margin_rad
    whole = frozenset(field.id for field in farm.fields if field.may_be_tried and not is_too_steep(*limits, field.loop))
    return TourPlanner(farm, length_prices(farm)._replace(driven=whole), *settings.of_tours())


def with_own_limits(farm: Farm, settings: Settings) -> Farm:
    """A field that was too steep for the vehicle that the farm was built for may not be for this one."""
    planner = _planner_of(farm, settings)
    fields = [
        replace(field, reason=None)
        if field.reason == TOO_STEEP and isinstance(_route_to(planner, field, settings), Route)
        else field
        for field in farm.fields
    ]
    return replace(farm, fields=fields)


def _with_routes_checked(farm: Farm, settings: Settings, progress: Progress) -> Farm:
    """Lanes may lead to a field and still have no room for the turns. This is geometry alone: nothing is driven."""
    planner = _planner_of(farm, settings)
    fields, notes, vehicle = list(farm.fields), list(farm.notes), settings.vehicle.name

    @cache
    def on_the_level() -> TourPlanner:
        return TourPlanner(
            replace(farm, ground=farm.ground._replace(terrain=FLAT)), length_prices(farm), *settings.of_tours()
        )

    for index, field in enumerate(farm.fields):
        progress(f"route {index + 1} of {len(fields)}")
        if not field.scoutable:
            continue
        if isinstance(route := _route_to(planner, field, settings), NoRoute):
            route = _route_to(on_the_level(), field, settings) if farm.has_elevation else route
            is_steep = not isinstance(route, NoRoute)
            fields[index] = replace(field, reason=TOO_STEEP if is_steep else NO_WAY)
            notes += [] if is_steep else [str(route)]
        elif farm.has_elevation and (parts := left_out_by(route, farm, [field.id], settings.coverage)):
            length_m = sum(part["length_m"] for part in parts)
            notes.append(f"Field {field.id}: the slope limits of the {vehicle} leave out {length_m} m of its boundary.")
    if steep := [field.shape for field in fields if field.reason == TOO_STEEP]:
        slopes = steepness_in_words(farm, steep, settings.vehicle)
        notes.append(f"No drivable way is gentle enough for some fields. {slopes}".strip())
    return replace(farm, fields=fields, notes=notes, hash=digest(farm.hash, *(str(field.reason) for field in fields)))


def write_maps(farm: Farm, folder: Path) -> None:
    save_map(farm, folder / MAP_PICTURE)
    (folder / MAP_GEOJSON).write_text(geojson_text(map_features(farm), farm.datum), encoding="utf-8")


def demo_of(settings: Settings, has_hills: bool) -> Source:
    source, farm = demo_source(settings.farm.demo_seed), settings.farm
    return with_hills(source, map_frame(source, farm), farm.demo_hills_seed) if has_hills else source


def build_and_store(output: Output, source: Source, settings: Settings, more: Mapping[str, Any] | None = None) -> Farm:
    """`more` are further keys of its summary."""
    progress = console.Progress(f"building {source.name}")
    try:
        farm = build_farm(source, settings.farm, settings.coverage, settings.vehicle.min_turn_radius_m, progress)
        farm = _with_routes_checked(farm, settings, progress)
        progress("map")
        write_maps(farm, output.draft)
        progress.done()
        write_farm(farm, output, more)
    finally:
        progress.done()
    return farm
