"""Harvests with three bales at seeded places, on the demo farm and on field files.

python benchmarks/bales.py [FILE ...] [--levels L0 L1] [--seeds 0 1 2] [--fields F53] [--maps FOLDER]

With no files it takes the demo farm. The seed chooses where the first bale stands: in the first round, in an inner
round, inside the headland, near the gate, or on the way to the pit. The other two stand anywhere in the crop.
A run passes if it gets home with no contact, breaks no hard constraint but C2, and cuts 99 % of the crop that is
over 10 m from the bales. C2 also counts the crop round the bales, so it is reported apart.
"""

import argparse
import math
import random
import time
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import shapely
from crop_picture import draw_crop
from matplotlib.figure import Figure
from shapely import Geometry, LineString, Point

from acres_ros.core.errors import BadInput
from acres_ros.core.records import Floats
from acres_ros.geometry.boxes import corners_of
from acres_ros.runtime.mission import Plan
from acres_ros.sim.scenario import ThingSpec
from acres_ros.sim.things import box_of
from acres_ros.tasks.harvest.arguments import HarvestArguments
from acres_ros.tasks.harvest.fields.crop import Crop, Stand
from acres_ros.tasks.harvest.mission import HarvestMission, resolve_harvest
from acres_ros.tasks.harvest.results import broken_in, episode_result
from acres_ros.tasks.harvest.score import HARD
from acres_ros.tasks.harvest.world import HarvestWorld

PLACES = ("first round", "inner round", "middle", "gate", "way to the pit")
SPARED_M, LEAST_SHARE, OFF_YARDS_M = 10.0, 0.99, 14.0


class Outcome(NamedTuple):
    passes: bool
    is_complete: bool
    share: float
    words: str


def ground_for(place: str, mission: HarvestMission, plan: Plan) -> Geometry:
    job, width_m = plan.details.job, mission.settings.vehicle.width_m
    crop = shapely.union_all(mission.site.shapes)
    inner, middle = crop.buffer(-width_m), crop.buffer(-3 * width_m)
    grounds = {
        "first round": crop - inner,
        "inner round": inner - middle,
        "middle": middle,
        "gate": job.layout.gates.buffer(15.0) & crop,
        "way to the pit": LineString(plan.route.points[plan.route.points.shape[0] - last_leg(plan) :]).buffer(1.0),
    }
    yards = shapely.multipoints([job.start[:2], job.pit[:2], mission.farm.home[:2]]).buffer(OFF_YARDS_M)
    ground = grounds.get(place, crop) - yards
    return crop - yards if ground.is_empty else ground


def last_leg(plan: Plan) -> int:
    """The number of points in the first trip's way to the pit, or to the lot."""
    route = plan.route
    return max(len(route.path) - route.index_at(route.legs[-2].end_m), 2)


def point_in(ground: Geometry, draw: random.Random) -> Point:
    west, south, east, north = ground.bounds
    while not ground.contains(point := Point(draw.uniform(west, east), draw.uniform(south, north))):
        pass
    return point


def with_bales(mission: HarvestMission, plan: Plan, seed: int) -> HarvestMission:
    draw = random.Random(f"{mission.farm.name} {seed}")
    points = [point_in(ground_for(place, mission, plan), draw) for place in (PLACES[seed % len(PLACES)], "", "")]
    bales = [
        ThingSpec.model_validate(
            {"kind": "bale", "at": {"x_m": at.x, "y_m": at.y}, "yaw_rad": draw.uniform(0, math.pi)}
        )
        for at in points
    ]
    return replace(mission, scenario=mission.scenario.model_copy(update={"things": bales}))


def share_cut(crop: Crop, bales: Geometry) -> float:
    """Of the crop that is over 10 m from the bales."""
    near, cut, whole = bales.buffer(SPARED_M), 0, 0
    for field in range(len(crop.windows)):
        stands = crop.stands(field)
        cells = np.nonzero(stands)
        far = stands[cells][~shapely.contains_xy(near, *crop.points_at(field, *cells).T)]
        cut, whole = cut + np.isin(far, (Stand.CUT, Stand.TWICE)).sum(), whole + len(far)
    return float(cut / whole)


def draw_map(mission: HarvestMission, crop: Crop, track: Floats, bales: Geometry, path: Path) -> None:
    figure = Figure(figsize=(11, 11), layout="constrained")
    axes = figure.subplots()
    west, south, east, north = shapely.union_all(mission.site.shapes).buffer(25).bounds
    axes.set(xlim=(west, east), ylim=(south, north), aspect="equal")
    draw_crop(axes, crop)
    axes.plot(*track[:, :2].T, color="black", linewidth=0.4)
    axes.plot(*np.where(track[:, 2:] < 0, track[:, :2], np.nan).T, color="blue", linewidth=0.8)
    axes.plot(*track[-1, :2], "kx")
    for bale in shapely.get_parts(bales):
        axes.fill(*shapely.get_coordinates(bale).T, color="red", zorder=9)
    figure.savefig(path, dpi=90)


def harvest(farm: str, fields: str, level: str, seed: int, maps: Path | None) -> Outcome:
    given = {"farm": farm, "fields": fields, "level": level, "seed": seed, "recovery_mode": "classical"}
    mission = resolve_harvest(HarvestArguments.parse(given))
    plan = mission.plan_trips()
    mission, started_s = with_bales(mission, plan, seed), time.process_time()
    bales = shapely.union_all([shapely.Polygon(corners_of(box_of(each))) for each in mission.things(plan.route)[:3]])
    episode, track = mission.episode(plan), []
    while episode.running:
        episode.run(5)
        track.append((episode.truth.x_m, episode.truth.y_m, episode.truth.speed_mps))
    result, crop = episode_result(mission, plan, episode, None), cast(HarvestWorld, episode.world).compiled.land.crop
    if maps:
        draw_map(mission, crop, np.array(track), bales, maps / f"{Path(farm).stem}_{level}_{seed}.png")
    share, broken, rows = share_cut(crop, bales), broken_in(result), result["constraints"]["C1"]
    is_sound = result["status"] in ("complete", "partial") and not set(broken) & set(HARD) - {"C2"}
    words = (
        f"{' '.join([result['status'], *broken])}; {share:.2%} cut beyond {SPARED_M:g} m, "
        f"{1 - result['constraints']['C2']['value']:.2%} of {result['area_ha']:.1f} ha; "
        f"{result['recoveries']} recoveries; {result['constraints']['C4']['value']:.2%} crushed; "
        f"{rows['off_row_m2']:.0f} of {rows['off_row_limit_m2']:.0f} m2 off the rows; "
        f"{result['time_s'] / result['planned_time_s']:.2f} times its planned time; "
        f"{time.process_time() - started_s:.0f} s of CPU"
    )
    return Outcome(is_sound and share >= LEAST_SHARE, result["status"] == "complete", share, words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("farms", nargs="*", default=["demo"], metavar="FILE")
    parser.add_argument("--levels", nargs="+", default=["L0", "L1", "L2", "L3"])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(len(PLACES)))
    parser.add_argument("--fields", default="")
    parser.add_argument("--maps", type=Path, help="a folder for the map of each run")
    arguments, outcomes = parser.parse_args(), []
    if arguments.maps:
        arguments.maps.mkdir(parents=True, exist_ok=True)
    for farm, level, seed in product(arguments.farms, arguments.levels, arguments.seeds):
        name = f"{Path(farm).stem} {level} seed {seed} ({PLACES[seed % len(PLACES)]})"
        try:
            outcomes.append(each := harvest(farm, arguments.fields, level, seed, arguments.maps))
        except BadInput as refusal:
            print(f"{name}: refused before it met a bale: {refusal}", flush=True)
        else:
            print(f"{name}: {'ok' if each.passes else 'FAILS'}, {each.words}", flush=True)
    if not outcomes:
        return
    print(
        f"{len(outcomes)} runs: {sum(each.passes for each in outcomes)} pass, and "
        f"{sum(each.passes and each.is_complete for each in outcomes)} of those also meet C2. "
        f"The median run cuts {np.median([each.share for each in outcomes]):.2%} of the crop beyond {SPARED_M:g} m."
    )


if __name__ == "__main__":
    main()
