"""Plans and drives missions through random sample points.

python benchmarks/points.py FARM [--points 60] [--fields 5] [--seeds 10] [--vehicle ranger] [--brute-force]

The time is that of the whole `acres plan` command. It builds the farm and its cost table first, if they are not cached.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import shapely

import acres_ros
from acres_ros.farm.model import Farm
from acres_ros.runtime.farms import open_farm
from acres_ros.runtime.settings import load_settings

ACRES = str(Path(sys.executable).with_name("acres"))


def write_points(path: Path, farm: Farm, count: int, fields: int, seed: int) -> None:
    """Drawn evenly over each of some fields, which take turns."""
    random, rows = np.random.default_rng(seed), ["name,longitude,latitude,dwell_s"]
    shapes = [field.shape for field in farm.fields if field.scoutable]
    shapes = [shapes[number] for number in random.choice(len(shapes), fields, replace=False)]
    for number in range(count):
        shape = shapes[number % fields]
        while not shapely.contains_xy(shape, *(place := random.uniform(shape.bounds[:2], shape.bounds[2:]))):
            pass
        lon_deg, lat_deg = farm.datum.to_wgs84().transform(*place)
        rows.append(f"P{number + 1},{lon_deg:.8f},{lat_deg:.8f},10")
    path.write_text("\n".join(rows))


def planned(folder: Path, *flags: str) -> tuple[float, list[int | None]]:
    """The seconds that it takes, and each point's place in the order."""
    started_s = time.perf_counter()
    subprocess.run([ACRES, "plan", *flags, f"--out={folder}"], check=True, capture_output=True)
    took_s = time.perf_counter() - started_s
    return took_s, [point["visit"] for point in json.loads((folder / "plan.json").read_text())["points"]]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("farm")
    for name, usual in (("points", 60), ("fields", 5), ("seeds", 10), ("vehicle", "ranger")):
        parser.add_argument(f"--{name}", type=type(usual), default=usual)
    parser.add_argument("--brute-force", action="store_true", help="Compares the order with that planner's")
    given = parser.parse_args()
    farm = open_farm(given.farm, load_settings(None, given.vehicle).for_the_farm())
    for seed in range(given.seeds):
        with tempfile.TemporaryDirectory() as scratch:
            write_points(path := Path(scratch, "points.csv"), farm, given.points, given.fields, seed)
            flags = f"--farm={given.farm}", f"--points={path}", f"--vehicle={given.vehicle}"
            took_s, order = planned(Path(scratch, "plan"), *flags)
            result = acres_ros.run("scouting", farm=given.farm, points=path, vehicle=given.vehicle)
            misses_m = [point["miss_m"] for point in result["points"] if not point["reason"]]
            line = (
                f"seed {seed}: planned in {took_s:.1f} s, {result.status}, {len(misses_m)} of {given.points} reached, "
                f"miss {np.mean(misses_m):.2f} m on average and {max(misses_m):.2f} m at most, "
                f"{result.crop_outside_m2:.0f} m2 crushed"
            )
            if given.brute_force:
                is_same = planned(Path(scratch, "plan"), *flags, "--planner=brute_force")[1] == order
                line += f", {'the same order as' if is_same else 'ANOTHER ORDER THAN'} brute force"
            print(line, *{f"({point['reason']})" for point in result["points"] if point["reason"]}, flush=True)


if __name__ == "__main__":
    main()
