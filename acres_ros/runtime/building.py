"""Builds a source, checks that a route reaches each field, and stores the farm with its maps."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from acres_ros.core import console
from acres_ros.core.files import digest
from acres_ros.core.outputs import Output
from acres_ros.farm.builder import NO_WAY, Progress, build_farm
from acres_ros.farm.demo import demo_source
from acres_ros.farm.geojson import geojson_text, map_features
from acres_ros.farm.model import Farm
from acres_ros.farm.picture import save_map
from acres_ros.farm.source import Source
from acres_ros.farm.store import MAP_GEOJSON, MAP_PICTURE, write_farm
from acres_ros.routing.lane_graph import length_prices
from acres_ros.routing.route import NoRoute
from acres_ros.routing.solvers import exact
from acres_ros.routing.tour_planner import TourPlanner
from acres_ros.runtime.settings import Settings


def _with_routes_checked(farm: Farm, settings: Settings, progress: Progress) -> Farm:
    """Lanes may lead to a field and still have no room for the turns. This is geometry alone: nothing is driven."""
    planner = TourPlanner(farm, length_prices(farm), *settings.of_tours())
    fields, notes = list(farm.fields), list(farm.notes)
    for index, field in enumerate(farm.fields):
        progress(f"route {index + 1} of {len(fields)}")
        try:
            if field.scoutable:
                planner.plan([field.id], exact)
        except NoRoute as refusal:
            fields[index] = replace(field, reason=NO_WAY)
            notes.append(str(refusal))
    return replace(farm, fields=fields, notes=notes, hash=digest(farm.hash, *(str(field.reason) for field in fields)))


def write_maps(farm: Farm, folder: Path) -> None:
    save_map(farm, folder / MAP_PICTURE)
    (folder / MAP_GEOJSON).write_text(geojson_text(map_features(farm), farm.datum), encoding="utf-8")


def build_and_store(
    output: Output, source: Source | None, settings: Settings, more: Mapping[str, Any] | None = None
) -> Farm:
    """With no source it builds the demo farm. `more` are further keys of its summary."""
    source = source or demo_source(settings.farm.demo_seed)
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
