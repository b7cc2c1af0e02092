"""L0 on every field file in a folder, each as a farm of its own. Draws what was cut of each in one picture.

python benchmarks/harvest_fields.py FOLDER PICTURE.png [NAME ...] [--fence] [--plans FOLDER]

With `--fence`, a fence stands 1 m outside each field. Its one gate is 10 m wide, at a place seeded by its name.
"""

import argparse
import math
import random
import time
from functools import partial
from multiprocessing import Pool
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple, cast

import numpy as np
import shapely
from crop_picture import STAND_COLOURS
from matplotlib.figure import Figure
from shapely.ops import substring

from acres_ros.core.errors import BadInput
from acres_ros.core.records import Bytes
from acres_ros.farm.geojson import Feature, geojson_text
from acres_ros.farm.readers.options import ReadOptions
from acres_ros.farm.readers.sources import read_source
from acres_ros.farm.shapes import polygons_of
from acres_ros.runtime.settings import load_settings
from acres_ros.tasks.harvest.arguments import HarvestArguments
from acres_ros.tasks.harvest.mission import HarvestMission, resolve_harvest
from acres_ros.tasks.harvest.plan_picture import plan_figure
from acres_ros.tasks.harvest.results import broken_in, episode_result
from acres_ros.tasks.harvest.supervisor import HarvestSupervisor
from acres_ros.tasks.harvest.world import HarvestWorld

FENCE_M, GATE_M = 1.0, 10.0


class Outcome(NamedTuple):
    name: str
    faults: list[str]
    figures: str
    plan_s: float
    stands: Bytes


def fenced(path: Path) -> str:
    source = read_source([path], ReadOptions(), load_settings().farm)
    shape = shapely.union_all([boundary.shape for boundary in source.boundaries])
    ring = max(polygons_of(shape.buffer(FENCE_M, join_style="mitre", mitre_limit=2)), key=shapely.area).exterior
    twice_round = shapely.LineString([*ring.coords, *ring.coords[1:]])
    gate_m = random.Random(path.stem).uniform(0, ring.length)
    fence = substring(twice_round, gate_m + GATE_M / 2, gate_m + ring.length - GATE_M / 2)
    features: list[Feature] = [(shape, {"name": path.stem, "kind": "field"}), (fence, {"kind": "barrier"})]
    return geojson_text(features, source.datum)


def mission_in(path: Path, has_fence: bool) -> HarvestMission:
    with TemporaryDirectory() as folder:
        if has_fence:
            text, path = fenced(path), Path(folder, f"{path.stem}.geojson")
            path.write_text(text, "utf-8")
        return resolve_harvest(HarvestArguments.parse({"farm": str(path), "level": "L0"}))


def harvest(path: Path, has_fence: bool, plans: Path | None) -> Outcome:
    started_s = time.process_time()
    try:
        mission = mission_in(path, has_fence)
        started_s = time.process_time()
        plan = mission.plan_trips()
    except BadInput as refusal:
        return Outcome(
            path.stem, ["refused"], str(refusal), time.process_time() - started_s, np.zeros((1, 1), np.uint8)
        )
    plan_s, episode = time.process_time() - started_s, mission.episode(plan)
    episode.run()
    result = episode_result(mission, plan, episode, None)
    stands = cast(HarvestWorld, episode.world).compiled.land.crop.stands(0)
    if plans:
        trips = cast(HarvestSupervisor, plan.supervisor).outlook.trips
        plan_figure(plan.details.job, trips, path.stem).savefig(plans / f"{path.stem}.png")
    left, twice, crushed = (result["constraints"][name]["value"] for name in ("C2", "C3", "C4"))
    spare_m = episode.judge.state.closest_obstacle_m
    stride = math.ceil(max(stands.shape) / 600)
    return Outcome(
        path.stem,
        broken_in(result) if result["status"] == "complete" else [result["status"], *broken_in(result)],
        f"{result['area_ha']:.1f} ha, {left:.2%} left, {twice:.2%} cut twice, {crushed:.2%} crushed, "
        f"{spare_m:.2f} m to spare, "
        f"{result['time_s'] / result['planned_time_s']:.3f} times its planned time",
        plan_s,
        stands[::stride, ::stride].copy(),
    )


def draw(outcomes: list[Outcome], path: Path) -> None:
    columns = math.ceil(math.sqrt(len(outcomes)))
    figure = Figure(figsize=(2 * columns, 2 * columns), layout="constrained")
    for number, each in enumerate(outcomes, start=1):
        axes = figure.add_subplot(columns, columns, number)
        axes.imshow(STAND_COLOURS(each.stands), origin="lower")
        title = " ".join([each.name, *each.faults])[:36]
        axes.set_title(title, size=8, color="red" if each.faults else "black", parse_math=False)
        axes.axis("off")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("names", nargs="*", help="of files, without their suffix; by default all")
    parser.add_argument("--fence", action="store_true")
    parser.add_argument("--plans", type=Path, help="a folder for the picture of each plan")
    arguments = parser.parse_intermixed_args()
    paths = sorted(path for path in arguments.folder.iterdir() if path.stem in arguments.names or not arguments.names)
    if arguments.plans:
        arguments.plans.mkdir(parents=True, exist_ok=True)
    run, outcomes = partial(harvest, has_fence=arguments.fence, plans=arguments.plans), []
    run(paths[0])  # Compiles.
    with Pool() as pool:
        for each in pool.imap_unordered(run, paths):
            print(f"{each.name}: {' '.join(each.faults) or 'ok'}; {each.figures}; plan {each.plan_s:.0f} s", flush=True)
            outcomes.append(each)
    draw(sorted(outcomes, key=lambda each: each.name), arguments.picture)
    plans_s = [each.plan_s for each in outcomes]
    print(
        f"{len(paths)} fields: {sum(set(each.faults) <= {'C3'} for each in outcomes)} meet every constraint but C3, "
        f"{sum(not each.faults for each in outcomes)} meet all. "
        f"A plan takes {median(plans_s):.2f} s of CPU in the median, and {max(plans_s):.1f} s at most."
    )


if __name__ == "__main__":
    main()
