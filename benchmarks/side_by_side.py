"""Times the same work in this checkout and in another one, taking turns, and prints the median of the ratios.

    python benchmarks/side_by_side.py OTHER_CHECKOUT [BEGINNING_OF_A_NAME ...]

Both checkouts need their `make setup-test`. The work uses documented names only, so any release can be the other one.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

HERE = Path(__file__).absolute().parent.parent
SCOUTING, HARVEST = "run scouting --fields F53,F34", "run harvest --level L2"
GRAPH, SHIELDED = "launch scouting fields:=F53,F34", "scenario:=parked_truck"
_STEPPING = """
import time, gymnasium
from acres_ros.agents import ScoutingVecEnv, SingleFieldMissions
env = {}
env.reset(seed=0)
env.action_space.seed(0)
actions = [env.action_space.sample() for _ in range({})]
env.step(actions[0])
started_s = time.perf_counter()
for action in actions:
    if True in [each is True for each in env.step(action)[2:4]]:
        env.reset()
print(time.perf_counter() - started_s)
"""


def _cache(checkout: Path) -> Path:
    return checkout / ".pytest_cache" / "acres"


def _start(checkout: Path, program: str, *words: str) -> subprocess.Popen[str]:
    environment = os.environ | {"ACRES_CACHE": str(_cache(checkout))}
    command = [str(checkout / ".venv" / "bin" / program), *words]
    return subprocess.Popen(
        command, cwd=checkout, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )


def _output(checkout: Path, program: str, *words: str) -> str:
    said = (process := _start(checkout, program, *words)).communicate()[0]
    if process.returncode:
        sys.exit(f"{said}\n{program} {' '.join(words)} failed in {checkout}")
    return said


def seconds(work: Callable[[], object]) -> float:
    started_s = time.perf_counter()
    work()
    return time.perf_counter() - started_s


def help_s(checkout: Path) -> float:
    return seconds(lambda: _output(checkout, "acres", "--help"))


def command_s(command: str, checkout: Path) -> float:
    """From its start to its end."""
    with tempfile.TemporaryDirectory() as out:
        return seconds(lambda: _output(checkout, "acres", *command.split(), f"--out={out}"))


def new_job_s(command: str, checkout: Path) -> float:
    """The farm and the compiled code are in the cache, but nothing has been planned."""
    for kind in ("routes", "rows"):
        shutil.rmtree(_cache(checkout) / kind, ignore_errors=True)
    return command_s(command, checkout)


def _result(command: str, checkout: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as out:
        _output(checkout, "acres", *command.split(), f"out:={out}" if "launch" in command else f"--out={out}")
        log_mb = Path(out, "episode.mcap").stat().st_size / 1e6
        return {**json.loads(Path(out, "result.json").read_bytes()), "log_mb": log_mb}


def log_mb_per_h(command: str, checkout: Path) -> float:
    return float((result := _result(command, checkout))["log_mb"] / result["time_s"] * 3600)


def graph_s_per_h(command: str, checkout: Path) -> float:
    """While its mission runs."""
    return float((result := _result(command, checkout))["wall_s"] / result["time_s"] * 3600)


def stepping_s(environment: str, steps: int, checkout: Path) -> float:
    return float(_output(checkout, "python", "-c", _STEPPING.format(environment, steps)).split()[-1])


def batch_step_us(checkout: Path) -> float:
    """The batch loop has no documented name, so this is the first figure of the checkout's own benchmark."""
    with _start(checkout, "python", "benchmarks/speed.py") as process:
        rate = next(found[1] for line in process.stdout or () if (found := re.search(r"([\d,]+) steps/s", line)))
        process.kill()
    return 1e6 / float(rate.replace(",", ""))


def clean_make_s(target: str, checkout: Path) -> float:
    """In a clone of its last commit, with an empty cache. The installer's downloads are kept."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "clone", checkout, clone := Path(folder, "clone")], check=True, capture_output=True)
        environment = os.environ | {"ACRES_CACHE": str(Path(folder, "cache"))}
        return seconds(
            partial(subprocess.run, ["make", target], cwd=clone, env=environment, check=True, capture_output=True)
        )


class Case(NamedTuple):
    measure: Callable[[Path], float]
    unit: str = "s"
    rounds: int = 6


def _graph(command: str) -> Case:
    return Case(partial(graph_s_per_h, command), "s an hour")


CASES = {
    "help": Case(help_s),
    "run scouting": Case(partial(command_s, SCOUTING)),
    "run scouting, a new job": Case(partial(new_job_s, SCOUTING)),
    "run scouting, shielded": Case(partial(command_s, f"{SCOUTING} --scenario parked_truck")),
    "run harvest": Case(partial(command_s, HARVEST)),
    "run harvest, a new job": Case(partial(new_job_s, HARVEST)),
    "log of that harvest": Case(partial(log_mb_per_h, HARVEST), "MB an hour", 1),
    "graph, composed": _graph(GRAPH),
    "graph, composed and shielded": _graph(f"{GRAPH} {SHIELDED}"),
    "graph, processes": _graph(f"{GRAPH} composed:=false"),
    "graph, processes and shielded": _graph(f"{GRAPH} {SHIELDED} composed:=false"),
    "batch loop": Case(batch_step_us, "µs a step"),
    "environments, scouting": Case(partial(stepping_s, "ScoutingVecEnv(64, SingleFieldMissions('train'))", 600)),
    "environments, harvest": Case(partial(stepping_s, "gymnasium.make('acres/HarvestControl-v0', level='L0')", 6000)),
    "suite": Case(partial(command_s, "eval suite --fresh"), rounds=4),
    "make demo": Case(partial(clean_make_s, "demo"), rounds=2),
}


def main(other: str, *beginnings: str) -> None:
    """Each side goes first in every second round, since a shared host's speed drifts."""
    sides = (HERE, Path(other).absolute())
    for name, (measure, unit, count) in CASES.items():
        if name.startswith(beginnings or ""):
            rounds = [{side: measure(side) for side in sides[:: (-1) ** number]} for number in range(count)]
            ours, theirs = (median(figures[side] for figures in rounds) for side in sides)
            ratios = [figures[sides[0]] / figures[sides[1]] for figures in rounds]
            spread = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
            print(f"{name}: {ours:.2f} {unit} here and {theirs:.2f} there; ratio {spread}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
