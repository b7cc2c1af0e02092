"""The commands, the batch loop, the graph, the environments and the suite, each beside its floor.

All but the suite and `make demo` are the median of three runs.
"""

import io
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, redirect_stderr
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import numba
import zstandard
from environments import ENVS, vector_rate
from mcap.records import Chunk
from mcap.stream_reader import StreamReader
from side_by_side import HARVEST, HERE, SCOUTING, clean_make_s, seconds

from acres_ros.agents import ScoutingVecEnv, SingleFieldMissions
from acres_ros.evaluation.pools import cores
from acres_ros.ros.environment import claim_domain, has_ros
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.task import arguments_for
from acres_ros.sim.state import SUBSTEPS
from acres_ros.tasks.scouting.probes import Start, episode_of
from acres_ros.vehicle.body import STEP_S

ACRES = Path(sys.executable).with_name("acres")
FIELDS = "F53,F34"
EMPTY_STEPS = 3000
EPISODES = 64


def graph_steps_per_s(composed: bool, scenario: str = "") -> float:
    with tempfile.TemporaryDirectory() as out:
        arguments = [f"fields:={FIELDS}", f"composed:={composed}", f"scenario:={scenario}", f"out:={out}"]
        subprocess.run([ACRES, "launch", "scouting", *arguments], check=True, capture_output=True)
        result = json.loads(Path(out, "result.json").read_bytes())
    return result["time_s"] / STEP_S / result["wall_s"]


def empty_steps_per_s(composed: bool) -> float:
    domain = claim_domain(claim := ExitStack())
    env = os.environ | {"ROS_DOMAIN_ID": str(domain)}
    command = [sys.executable, str(Path(__file__).with_name("empty_graph.py")), str(EMPTY_STEPS)]
    others = [] if composed else [subprocess.Popen([*command, number], env=env) for number in "12345"]
    try:
        return float(subprocess.check_output([*command, *("012345" if composed else "0")], env=env))
    finally:
        claim.close()
        for other in others:
            other.kill()
            other.wait()


def batch_steps_per_s(mission: Mission, starts: list[Start]) -> float:
    episodes = [episode_of(mission.farm, mission.settings, start) for start in starts]
    started_s = time.perf_counter()
    for episode in episodes:
        episode.run()
    return sum(episode.step for episode in episodes) / (time.perf_counter() - started_s)


def _bicycle(steps: int) -> float:
    x_m = y_m = yaw_rad = 0.0
    for _ in range(steps * SUBSTEPS):
        x_m, y_m = x_m + 0.08 * math.cos(yaw_rad), y_m + 0.08 * math.sin(yaw_rad)
        yaw_rad += 0.08 * math.tan(math.atan2(-y_m, 8.0) + 0.01 - yaw_rad) / 2.87
    return x_m + y_m


def bicycle_steps_per_s() -> float:
    """The floor: a compiled kinematic bicycle that follows a line at our rate, with no soil, sensors or scores."""
    (bicycle := numba.njit(_bicycle))(1)
    started_s = time.perf_counter()
    bicycle(10**6)
    return 10**6 / (time.perf_counter() - started_s)


def typical(measure: Callable[[], float]) -> float:
    return median(measure() for _ in range(3))


def run_s(*command: object) -> float:
    return seconds(partial(subprocess.run, [*map(str, command)], check=True, capture_output=True))


def show_time(name: str, ours_s: float, floor: str, floor_s: float) -> None:
    print(f"{name}: {ours_s:.2f} s; {floor} {floor_s:.2f} s; ratio {floor_s / ours_s:.2f}", flush=True)


def compressing_s(log: Path) -> float:
    with log.open("rb") as file:
        chunks = [each for each in StreamReader(file, emit_chunks=True).records if isinstance(each, Chunk)]
    contents = [zstandard.decompress(chunk.data) for chunk in chunks]
    return seconds(lambda: [*map(zstandard.ZstdCompressor().compress, contents)])


def time_the_commands() -> None:
    """A mission's floor is to import its libraries, to plan and drive it with no log, and to compress its log."""
    typer_s = typical(partial(run_s, sys.executable, "-c", "import typer"))
    show_time("acres --help", typical(partial(run_s, ACRES, "--help")), "importing Typer", typer_s)
    libraries_s = typical(partial(run_s, sys.executable, "-c", "import numba, pydantic, shapely, typer"))
    for command in (SCOUTING, HARVEST):
        with tempfile.TemporaryDirectory() as out:
            ours_s = typical(partial(run_s, ACRES, *command.split(), f"--out={out}"))
            packing_s = typical(partial(compressing_s, Path(out, "episode.mcap")))
        _, task, flag, value = command.split()
        mission = resolve(arguments_for(task, {flag.removeprefix("--"): value}))
        alone_s = typical(partial(seconds, partial(drive_alone, mission)))
        floor = f"libraries {libraries_s:.2f}, planning and driving {alone_s:.2f} and compressing {packing_s:.2f}, or"
        show_time(f"acres {command}", ours_s, floor, libraries_s + alone_s + packing_s)


def drive_alone(mission: Mission) -> None:
    fresh = replace(mission)
    with redirect_stderr(io.StringIO()):
        fresh.episode(fresh.checked_plan()).run()


def time_the_batch_loop() -> float:
    """Returns the reference driver's steps a second."""
    mission = resolve(arguments_for("scouting", {"fields": FIELDS}))
    route, floor, rates = mission.plan().route, typical(bicycle_steps_per_s), {}
    for driver in ("reference", "precise"):
        starts = [Start(route, "dry", seed, driver=driver) for seed in range(EPISODES)]
        rate = rates[driver] = typical(partial(batch_steps_per_s, mission, starts))
        print(
            f"batch loop, {driver}: {rate:,.0f} steps/s on one core; bicycle {floor:,.0f}; ratio {rate / floor:.2f}",
            flush=True,
        )
    return rates["reference"]


def time_the_graphs() -> None:
    for composed, name in ((True, "composed graph"), (False, "one process a node")):
        ours, floor = (typical(partial(measure, composed)) for measure in (graph_steps_per_s, empty_steps_per_s))
        print(
            f"{name}, recording: {ours * STEP_S:.0f} times real time; "
            f"empty graph {floor * STEP_S:.0f} times; ratio {ours / floor:.2f}",
            flush=True,
        )
        blocked = typical(partial(graph_steps_per_s, composed, "parked_truck"))
        print(f"  with shield and harness: {blocked * STEP_S:.0f} times; ratio {blocked / floor:.2f}", flush=True)


def time_the_environments(steps_per_s: float) -> None:
    with closing(ScoutingVecEnv(ENVS, SingleFieldMissions("train"))) as env:
        rate = typical(lambda: vector_rate(env)[0])
    floor = steps_per_s * cores()
    print(f"{ENVS} environments: {rate:,.0f} steps/s; batch loop on each core {floor:,.0f}; ratio {rate / floor:.2f}")


def time_the_suite(steps_per_s: float) -> None:
    with tempfile.TemporaryDirectory() as out:
        wall_s = run_s(ACRES, "eval", "suite", "--fresh", f"--out={out}")
        runs = json.loads(Path(out, "results.json").read_bytes())["runs"]
    floor_s = sum(run["time_s"] for run in runs) / STEP_S / steps_per_s / cores()
    show_time(f"suite, {len(runs)} runs on {cores()} cores", wall_s, "its steps alone", floor_s)


def main() -> None:
    steps_per_s = time_the_batch_loop()
    time_the_commands()
    if has_ros():
        time_the_graphs()
    time_the_environments(steps_per_s)
    time_the_suite(steps_per_s)
    show_time("make demo in a new clone", clean_make_s("demo", HERE), "make setup", clean_make_s("setup", HERE))


if __name__ == "__main__":
    main()
