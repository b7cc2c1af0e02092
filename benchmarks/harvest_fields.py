"""L0 on every field file in a folder, each as a farm of its own. Writes a contact sheet of what was cut.

python benchmarks/harvest_fields.py FOLDER SHEET.png
"""

import math
import sys
import time
from multiprocessing import Pool
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from acres_ros.core.errors import BadInput
from acres_ros.core.records import Bytes
from acres_ros.missions.arguments import HarvestArguments
from acres_ros.missions.harvest.foreman import Foreman
from acres_ros.missions.harvest.mission import resolve_harvest
from acres_ros.missions.harvest.report import STAND_COLOURS
from acres_ros.missions.harvest.results import broken_in
from acres_ros.missions.harvest.run import batch_of, drive_harvest, result_of


class Outcome(NamedTuple):
    name: str
    faults: list[str]
    plan_s: float
    stands: Bytes


def harvest(path: Path) -> Outcome:
    started_s = time.process_time()
    try:
        mission = resolve_harvest(HarvestArguments.parse({"farm": str(path), "level": "L0"}))
        started_s = time.process_time()
        foreman = Foreman(mission)
    except BadInput as refusal:
        return Outcome(path.stem, [str(refusal)], time.process_time() - started_s, np.zeros((1, 1), np.uint8))
    plan_s, batch = time.process_time() - started_s, batch_of(mission, foreman)
    for _ in drive_harvest(batch, foreman):
        pass
    result, stands = result_of(mission, foreman.route, batch, None), batch.harvester.world.land.crop.stands(0)
    stride = math.ceil(max(stands.shape) / 600)
    return Outcome(
        path.stem,
        [result["status"]] * (result["status"] != "complete") + broken_in(result),
        plan_s,
        stands[::stride, ::stride].copy(),
    )


def main(folder: str, sheet: str) -> None:
    paths = sorted(Path(folder).iterdir())
    harvest(paths[0])  # Compiles.
    with Pool() as pool:
        outcomes = pool.map(harvest, paths, chunksize=1)
    columns = math.ceil(math.sqrt(len(paths)))
    figure = Figure(figsize=(2 * columns, 2 * columns), layout="constrained")
    for number, (name, faults, _, stands) in enumerate(outcomes, start=1):
        axes = figure.add_subplot(columns, columns, number)
        axes.imshow(STAND_COLOURS(stands), origin="lower")
        axes.set_title(" ".join([name, *faults])[:36], size=8, color="red" if faults else "black", parse_math=False)
        axes.axis("off")
        if faults:
            print(f"{name}: {', '.join(faults)}")
    figure.savefig(sheet, dpi=110)
    plans_s = [each.plan_s for each in outcomes]
    print(
        f"{len(paths)} fields: {sum(set(each.faults) <= {'C3'} for each in outcomes)} meet every constraint but C3, "
        f"{sum(not each.faults for each in outcomes)} meet all. "
        f"A plan takes {median(plans_s):.2f} s of CPU in the median, and {max(plans_s):.1f} s at most."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
