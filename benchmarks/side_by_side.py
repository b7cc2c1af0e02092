"""Times the same work in this checkout and in another one, taking turns, and prints the median of the ratios.

    python benchmarks/side_by_side.py OTHER_CHECKOUT [BEGINNING_OF_A_NAME ...]

Both checkouts need their `make setup-test`. The work uses documented names only, so any release can be the other one.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROUNDS = 6
COMMANDS = {
    "run scouting": "run scouting --fields F53,F34",
    "run scouting, shielded": "run scouting --fields F53,F34 --scenario parked_truck",
    "run harvest": "run harvest --level L2",
    "graph, composed": "launch scouting fields:=F53,F34",
    "graph, composed and shielded": "launch scouting fields:=F53,F34 scenario:=parked_truck",
    "graph, processes": "launch scouting fields:=F53,F34 composed:=false",
    "graph, processes and shielded": "launch scouting fields:=F53,F34 scenario:=parked_truck composed:=false",
    "graph, harvest": "launch harvest level:=L0",
    "suite": "eval suite --fresh --planner optimal --condition dry",
    "recovery evaluation": "eval recovery --fresh --missions R001,R002,R003,R004,R005,R006,R007,R008",
    "harvest evaluation": "eval harvest --level L0 --seeds 4",
}
ENVIRONMENTS = {
    "environments, scouting": ("ScoutingVecEnv(64, SingleFieldMissions('train'))", 600),
    "environments, harvest": ("gymnasium.make('acres/HarvestControl-v0', level='L0')", 6000),
}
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


def seconds(name: str, checkout: Path) -> float:
    """A graph's time is its mission's, and a command's time is from its start to its end."""
    programs = checkout / ".venv" / "bin"
    environment = os.environ | {"ACRES_CACHE": str(checkout / ".pytest_cache" / "acres")}
    if name in ENVIRONMENTS:
        script = _STEPPING.format(*ENVIRONMENTS[name])
        return float(subprocess.check_output([programs / "python", "-c", script], cwd=checkout, env=environment))
    with tempfile.TemporaryDirectory() as out:
        words, started_s = shlex.split(COMMANDS[name]), time.perf_counter()
        is_graph = words[0] == "launch"
        command = [str(programs / "acres"), *words, f"out:={out}" if is_graph else f"--out={out}"]
        subprocess.run(command, cwd=checkout, env=environment, check=True, capture_output=True)
        if is_graph:
            return float(json.loads(Path(out, "result.json").read_bytes())["wall_s"])
        return time.perf_counter() - started_s


def main(other: str, *beginnings: str) -> None:
    """Each side goes first in every second round, since a shared host's speed drifts."""
    here, there = Path(__file__).absolute().parent.parent, Path(other).absolute()
    for name in (name for name in COMMANDS | ENVIRONMENTS if name.startswith(beginnings or "")):
        orders = [(here, there), (there, here)] * (ROUNDS // 2)
        rounds = [{checkout: seconds(name, checkout) for checkout in order} for order in orders]
        ours_s, theirs_s = (median(times_s[checkout] for times_s in rounds) for checkout in (here, there))
        ratios = [times_s[here] / times_s[there] for times_s in rounds]
        spread = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        print(f"{name}: {ours_s:.2f} s here and {theirs_s:.2f} s there; ratio {spread}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
