"""Kills missions at random times, resumes them, and measures the work that is driven twice.

    python benchmarks/resume.py [scouting|harvest] [TIMES] [FURTHER ARGUMENTS OF acres run]

The work is a lap in scouting, and driving with the header down in a harvest.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from acres_ros.core.records import Floats
from acres_ros.logs.messages import values_in
from acres_ros.logs.mission_log import LoggedMission
from acres_ros.routing.route import LegKind
from acres_ros.runtime import topics
from acres_ros.tasks.harvest.signals import HARVEST_TRUTH

ACRES = str(Path(sys.executable).with_name("acres"))
JOBS = {"scouting": ["--fields", "F53,F34,F07"], "harvest": ["--fields", "F53,F54", "--level", "L1"]}
SAME_M, SAME_RAD = 0.5, 0.3  # Two drives that are this near cover the same place.


def work_in(folder: Path) -> Floats:
    """A row for each step of work: x, y, the heading's two parts, the field's number and the step's length."""
    logged, rows, last_m = LoggedMission(folder), [], 0.0
    legs, names = logged.plan.route.legs, [field.id for field in logged.mission.fields]
    for messages in logged.log.steps(topics.TRUTH, (topics.STATE, HARVEST_TRUTH)):
        x_m, y_m, yaw_rad, at_m = values_in(
            topics.TRUTH, messages[topics.TRUTH], ("x_m", "y_m", "yaw_rad", "distance_m")
        )
        if HARVEST_TRUTH in messages:
            works, field = values_in(HARVEST_TRUTH, messages[HARVEST_TRUTH], ("header_down",))[0], 0
        else:
            leg = legs[values_in(topics.STATE, messages[topics.STATE], ("leg",))[0]]
            works, field = leg.kind == LegKind.SCOUT, names.index(leg.field) if leg.field else 0
        if works:
            heading = np.array([np.cos(2 * yaw_rad), np.sin(2 * yaw_rad)]) * SAME_M / SAME_RAD / 2
            rows.append([x_m, y_m, *heading, field, at_m - last_m])
        last_m = at_m
    return np.array(rows).reshape(-1, 6)


def twice_m(first: Floats, second: Floats) -> float:
    if not (len(first) and len(second)):
        return 0.0
    return float(second[KDTree(first[:, :5]).query(second[:, :5])[0] < SAME_M, 5].sum())


def run(task: str, out: Path, *more: str) -> dict[str, object]:
    done = subprocess.run([ACRES, "run", task, *more, "--out", str(out)], capture_output=True, text=True)
    return json.loads((out / "result.json").read_bytes()) if done.returncode < 2 else {"status": done.stderr[-300:]}


def kill_at(task: str, job: list[str], out: Path, size: float) -> None:
    """With SIGKILL, once its log has this many bytes."""
    with subprocess.Popen([ACRES, "run", task, *job, "--out", str(out)], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not ((log := out / "episode.mcap").exists() and log.stat().st_size > size):
            time.sleep(0.002)
        process.kill()


def measure(task: str, times: int, job: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        whole = run(task, (folder := Path(name)) / "whole", *job)
        whole_m, size = work_in(folder / "whole")[:, 5].sum(), (folder / "whole" / "episode.mcap").stat().st_size
        least = len(LoggedMission(folder / "whole").mission.farm.packed) + 0.03 * size
        print(f"{task}: {whole['status']}, coverage {whole['coverage']:.3f}, {whole_m:.0f} m of work")
        for number, share in enumerate(np.random.default_rng(1).random(times)):
            killed, resumed = folder / f"killed-{number}", folder / f"resumed-{number}"
            kill_at(task, job, killed, least + share * (0.95 * size - least))
            if "coverage" not in (result := run(task, resumed, "--resume", str(killed))):
                print(f"  killed at {share:.0%}: {result['status']}", flush=True)
                continue
            first, second = work_in(killed), work_in(resumed)
            more_m = first[:, 5].sum() + second[:, 5].sum() - whole_m
            print(
                f"  killed at {share:4.0%}: {result['status']}, success {result['success']}, coverage "
                f"{result['coverage']:.3f}, {twice_m(first, second):.1f} m twice, {more_m:+.1f} m of work in all",
                flush=True,
            )


if __name__ == "__main__":
    for task in sys.argv[1:2] or JOBS:
        measure(task, int(sys.argv[2]) if sys.argv[2:] else 20, sys.argv[3:] or JOBS[task])
