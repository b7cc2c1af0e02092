"""How the graph ends when a node is killed, how soon the vehicle brakes, and what a long mission costs."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from acres_ros.logs.cdr import decode, step_of
from acres_ros.logs.reader import LogReader
from acres_ros.runtime import topics
from acres_ros.vehicle.body import STEP_S

NODES = ("acres_sim", "route_planner", "reference_driver", "gear_manager", "mission_tracker", "evaluation_recorder")
LONG = "F01,F08,F15,F22,F29,F36,F43,F50,F57"


@contextmanager
def launched(*pairs: str) -> Iterator[tuple[subprocess.Popen[str], Path]]:
    """Yields when the vehicle sets off."""
    with tempfile.TemporaryDirectory() as out, tempfile.NamedTemporaryFile("r") as said, open(said.name, "w") as to:  # noqa: PTH123
        command = [str(Path(sys.executable).with_name("acres")), "launch", "scouting", f"out:={out}", *pairs]
        with subprocess.Popen(command, stdout=to, stderr=to, text=True) as launcher:
            while "scouting:" not in said.read() and launcher.poll() is None:
                time.sleep(0.05)
            yield launcher, Path(out)


def kill(launcher: subprocess.Popen[str], node: str) -> float:
    """Returns the seconds until the launch has ended."""
    next(child for child in psutil.Process(launcher.pid).children() if node in child.cmdline()).kill()
    killed_s = time.monotonic()
    launcher.wait()
    return time.monotonic() - killed_s


def braking(after_s: float) -> str:
    with launched("fields:=F34", "composed:=false", "rate:=1") as (launcher, out):
        time.sleep(after_s)
        kill(launcher, "reference_driver")
        log = LogReader(out)
        died = max(step_of(entry.data) for _, entry in log.messages([topics.REQUESTS.ulc]))
        truths = [decode(topics.TRUTH, messages[topics.TRUTH]) for messages in log.steps(topics.TRUTH)][died:]
    speeds_mps = [abs(truth.speed_mps) for truth in truths]
    stop = next(step for step, truth in enumerate(truths) if truth.commanded_speed_mps == 0)
    falling = next(step for step in range(stop, len(truths)) if speeds_mps[step] < speeds_mps[step - 1])
    return (
        f"at {speeds_mps[0]:.1f} m/s: the stop is carried out {stop * STEP_S:.1f} s after the driver's last answer, "
        f"the speed falls from {falling * STEP_S:.1f} s and is 0 at {speeds_mps.index(0.0, stop) * STEP_S:.1f} s"
    )


def long_mission() -> str:
    with launched(f"fields:={LONG}") as (launcher, out):
        (graph,), sizes_mb = psutil.Process(launcher.pid).children(), []
        while not (out / "result.json").exists():
            sizes_mb.append(graph.memory_info().rss / 1e6)
            time.sleep(0.5)
        launcher.wait()
        hours = sum(1 for _ in LogReader(out).messages([topics.CLOCK])) * STEP_S / 3600
        log_mb = (out / "episode.mcap").stat().st_size / 1e6
    return f"{hours:.2f} h: log {log_mb:.0f} MB; memory {sizes_mb[2]:.0f} MB, then {sizes_mb[-2]:.0f} MB"


def main() -> None:
    print(long_mission(), flush=True)
    for node in NODES:
        with launched(f"fields:={LONG}", "composed:=false") as (launcher, _):
            time.sleep(10)
            print(f"kill -9 {node}: the launch ends in {kill(launcher, node):.1f} s", flush=True)
    for after_s in (2.5, 20.0, 30.0):
        print(braking(after_s), flush=True)


if __name__ == "__main__":
    main()
