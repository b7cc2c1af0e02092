"""Plans and drives on hills: python benchmarks/hills.py PART... [--shared FOLDER]

The part `plans` needs no files. The parts `scout`, `harvest`, `gazebo` and `build` read the Palouse and the Bayreuth
farm from the folder's `terrain` and `farms`.
"""

import argparse
import json
import math
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

from acres_ros.core.errors import BadInput
from acres_ros.evaluation.scouting_jobs import drive_job
from acres_ros.farm.model import Farm
from acres_ros.farm.store import read_farm
from acres_ros.farm.terrain import FLAT
from acres_ros.runtime.arguments import DEMO_HILLS, listed
from acres_ros.runtime.farms import open_farm
from acres_ros.runtime.results import Result
from acres_ros.runtime.settings import load_settings
from acres_ros.tasks.harvest.arguments import HarvestArguments
from acres_ros.tasks.harvest.mission import resolve_harvest
from acres_ros.tasks.harvest.results import broken_in, episode_result
from acres_ros.tasks.scouting.arguments import ScoutingArguments
from acres_ros.tasks.scouting.mission import ScoutMission
from acres_ros.tasks.scouting.planner import Plans

ACRES = str(Path(sys.executable).with_name("acres"))
SETTINGS = load_settings()
MISSIONS, MOST_FIELDS, CONDITIONS = 100, 4, ("dry", "wet")
EIGHT_DEGREES = f"vehicle: {{max_side_slope_rad: {math.radians(8)}}}"


@cache
def demo_hills() -> Farm:
    return open_farm(DEMO_HILLS, SETTINGS)


@cache
def plans_for(condition: str, knows_slope: bool) -> Plans:
    farm = demo_hills()
    flat = replace(farm, ground=farm.ground._replace(terrain=FLAT), hash=f"{farm.hash}-flat")
    return Plans(farm if knows_slope else flat, SETTINGS, condition)


def both_ways(seed: int) -> list[Result]:
    """One mission, planned with the slopes and without them, and driven on the hills."""
    draw, farm, condition = random.Random(seed), demo_hills(), CONDITIONS[seed % 2]
    names = draw.sample([field.id for field in farm.fields if field.scoutable], draw.randint(1, MOST_FIELDS))
    arguments = ScoutingArguments.parse({"fields": listed(names), "condition": condition, "seed": seed})
    mission, results = ScoutMission.on(farm, SETTINGS, arguments, Path()), list[Result]()
    for knows_slope in (True, False):
        try:
            results.append(drive_job(mission, plans_for(condition, knows_slope).plan(names, "optimal").route).result)
        except BadInput as refusal:
            results.append({"status": "refused", "reason": str(refusal), "max_roll_rad": 0.0, "max_pitch_rad": 0.0})
    return results


def passes_a_limit(result: Result) -> bool:
    vehicle = SETTINGS.vehicle
    return bool(result["max_roll_rad"] > vehicle.max_side_slope_rad or result["max_pitch_rad"] > vehicle.max_grade_rad)


def compare_plans() -> None:
    """A plan that leaves something out, or ends early, uses less. So J is also summed where the work is equal."""
    demo_hills()
    with ProcessPoolExecutor() as pool:
        pairs = list(pool.map(both_ways, range(MISSIONS)))
    for name, results in zip(("With the slopes", "Flat plans"), zip(*pairs, strict=True), strict=True):
        statuses = dict(Counter(result["status"] for result in results))
        print(f"{name}: {statuses}; {sum(map(passes_a_limit, results))} pass a limit")
    at_home = [pair for pair in pairs if all(result["status"] in ("complete", "partial") for result in pair)]
    complete = [pair for pair in pairs if all(result["status"] == "complete" for result in pair)]
    safe = [pair for pair in complete if not any(map(passes_a_limit, pair))]
    for name, own in (("All", pairs), ("Both get home", at_home), ("Both complete", complete), ("And safe", safe)):
        aware_j, flat_j = (sum(pair[side].get("objective_j", 0) for pair in own) for side in (0, 1))
        print(
            f"{name}, {len(own)} missions: J is {aware_j / 1e6:.0f} MJ with the slopes and {flat_j / 1e6:.0f} MJ "
            f"without, a saving of {1 - aware_j / flat_j:.2%}"
        )


def in_words(result: Result) -> str:
    left_out = sum(part.get("length_m") or part["area_m2"] for part in result["left_out"])
    roll_deg, pitch_deg = (math.degrees(result[name]) for name in ("max_roll_rad", "max_pitch_rad"))
    return (
        f"{result['status']}, coverage {result['coverage']:.1%}, {left_out} left out in {len(result['left_out'])} "
        f"parts, roll {roll_deg:.1f} and pitch {pitch_deg:.1f} degrees, {result['climb_m']:.0f} m climbed"
    )


def scout(given: dict[str, str]) -> str:
    with tempfile.TemporaryDirectory() as out:
        command, form = ("launch", "{}:={}") if "sim" in given else ("run", "--{}={}")
        words = [form.format(*pair) for pair in (given | {"out": out, "fields": "all"}).items() if pair[1]]
        subprocess.run([ACRES, command, "scouting", *words], capture_output=True)
        result = json.loads(Path(out, "result.json").read_bytes())
    return f"{in_words(result)}, {result['cross_track_rms_m']:.3f} m RMS, {result['cross_track_max_m']:.2f} m at most"


def harvest(given: dict[str, str]) -> str:
    arguments = HarvestArguments.parse({name: value for name, value in given.items() if value})
    started_s, mission = time.process_time(), resolve_harvest(arguments)
    try:
        plan = mission.plan_trips()
    except BadInput as refusal:
        return f"refused: {refusal}"
    plan_s, episode = time.process_time() - started_s, mission.episode(plan)
    episode.run()
    result = episode_result(mission, plan, episode, None)
    return (
        f"{in_words(result)}, {result['time_s'] / 3600:.1f} h, {result['fuel_l_per_ha']:.1f} L/ha, "
        f"{result['unloads']} unloads, breaks {broken_in(result) or 'nothing'}, planned in {plan_s:.0f} s"
    )


def on_the_palouse(part: str, terrain: Path, limit: Path) -> None:
    farm = {"farm": f"{terrain / 'cook_fields.geojson'},{terrain / 'cook_dem.tif'}"}
    open_farm(farm["farm"], SETTINGS)
    limits, drivers = ("", str(limit)), ("reference", "precise")
    runs = {
        "scout": [
            {"driver": driver, "condition": condition, "config": config}
            for config, driver, condition in product(limits, drivers, CONDITIONS)
        ],
        "gazebo": [{"sim": "gazebo", "driver": "precise", "vehicle": name} for name in ("ranger", "skid_robot")],
        "harvest": [
            {"fields": "A,B,C", "level": "L1", "condition": "wet"},
            *(
                {"fields": field, "level": level, "condition": condition, "config": config}
                for level, condition, config in (
                    ("L1", "", ""),
                    ("L1", "wet", ""),
                    ("L0", "wet", ""),
                    ("L1", "", str(limit)),
                )
                for field in "ABC"
            ),
            {"fields": "B", "level": "L1", "rows": "contour"},
        ],
    }[part]
    with ProcessPoolExecutor() as pool:
        lines = pool.map(harvest if part == "harvest" else scout, [farm | run for run in runs])
        for run, line in zip(runs, lines, strict=True):
            print(f"{' '.join(Path(value).stem for value in run.values() if value)}: {line}", flush=True)


def timed_build(sources: list[Path]) -> tuple[float, set[str]]:
    with tempfile.TemporaryDirectory() as out:
        started_s = time.monotonic()
        subprocess.run([ACRES, "farm", "build", *sources, "--out", out], check=True, capture_output=True)
        return time.monotonic() - started_s, {field.id for field in read_farm(Path(out)).fields if field.scoutable}


def compare_builds(shared: Path) -> None:
    """The faster of two builds counts, since the first may compile."""
    sources = [shared / "farms" / "bayreuth.osm", shared / "terrain" / "bayreuth_srtm.tif"]
    (flat_s, flat), (hilly_s, hilly) = (min(timed_build(sources[:count]) for _ in range(2)) for count in (1, 2))
    print(
        f"Bayreuth builds in {flat_s:.1f} s, and with elevation in {hilly_s / flat_s:.2f} times that. "
        f"It keeps {len(flat & hilly)} of its {len(flat)} scoutable fields."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=("plans", "scout", "harvest", "gazebo", "build"))
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (limit := Path(folder, "8_degrees.yaml")).write_text(EIGHT_DEGREES)
        for part in options.parts:
            if part == "plans":
                compare_plans()
            elif part == "build":
                compare_builds(options.shared)
            else:
                on_the_palouse(part, options.shared.resolve() / "terrain", limit)
