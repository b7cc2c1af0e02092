"""Checks that a change leaves a spread of missions the same to the bit.

    python benchmarks/same_results.py record out/before      # on the earlier commit
    python benchmarks/same_results.py record out/after
    python benchmarks/same_results.py compare out/before out/after

`record` takes the beginnings of names, such as `harvest`, to run only those missions.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from mcap.reader import make_reader

from acres_ros.logs.cdr import decode
from acres_ros.runtime.topics import SETUP

ROOT = Path(__file__).parent.parent
MISSIONS = {
    "scouting-dry": "run scouting --fields F53,F34",
    "scouting-wet": "run scouting --fields F07,F21 --condition wet --seed 3 --planner nearest_first",
    "scouting-shifted": "run scouting --fields F12 --condition hardware_shift --t-ref-s 200",
    "scouting-lost-fix": "run scouting --fields F53 --condition gnss_degraded",
    "scouting-precise": "run scouting --fields F07,F21 --driver precise --planner rehearsed --condition gnss_degraded",
    "scouting-plugin": "run scouting --fields F53 --driver plugin_drivers:Follower",
    "scouting-residual": "run scouting --fields F53 --driver plugin_drivers:Slower --scenario parked_truck",
    "scouting-plugin-fails": "run scouting --fields F53 --driver plugin_drivers:Raises",
    "scouting-tree": "run scouting --fields F53,F34 --scenario fallen_tree",
    "scouting-worker": "run scouting --scenario crossing_worker --driver precise",
    "scouting-random": "run scouting --fields F07,F21 --scenario random --seed 3 --recovery-mode random",
    "scouting-blocked": "run scouting --scenario parked_truck --recovery-mode none",
    "harvest-L0": "run harvest --level L0",
    "harvest-L0-baseline": "run harvest --level L0 --planner baseline --condition hardware_shift --seed 2",
    "harvest-L2": "run harvest --level L2 --seed 3",
    "harvest-L3": "run harvest --level L3 --seed 1 --fields F53,F54",
    "harvest-policy-fails": "run harvest --level L0 --driver harvest_drivers:RaisesOnce",
    "graph-scouting": "launch scouting fields:=F53,F34",
    "graph-scouting-tree": "launch scouting fields:=F53,F34 scenario:=fallen_tree composed:=false",
    "graph-scouting-precise": "launch scouting fields:=F53 driver:=precise condition:=gnss_degraded",
    "graph-harvest": "launch harvest level:=L0",
    "evaluation-suite": "eval suite --missions S1-01,S3-02,S5-16 --workers 1",
    "evaluation-recovery": "eval recovery --missions R001,R002,R003,R004 --workers 1",
    "evaluation-harvest": "eval harvest --level L0 --seeds 2 --workers 1",
}
_VARYING = ("wall_s", "command")


def _steady(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _steady(part) for key, part in value.items() if key not in _VARYING}
    return [_steady(part) for part in value] if isinstance(value, list) else value


def _topic_hashes(log: Path) -> dict[str, Any]:
    """The setup is compared by its values, whose order means nothing."""
    hashes: dict[str, Any] = defaultdict(hashlib.sha256)
    with log.open("rb") as file:
        for _, channel, message in make_reader(file).iter_messages():
            hashes[channel.topic].update(message.log_time.to_bytes(8) + message.data)
            if channel.topic == f"/{SETUP.name}":
                setup = decode(SETUP, message.data)
    stored = {f"argument {name}": value for name, value in json.loads(setup.arguments).items()}
    stored |= {name: getattr(setup, name) for name in ("settings", "scenario", "job")}
    return stored | {topic: total.hexdigest() for topic, total in hashes.items() if topic != f"/{SETUP.name}"}


def _fingerprint(folder: Path) -> dict[str, Any]:
    """Every value of the result, and a hash of each topic's messages and times."""
    if (folder / "results.json").exists():
        return {"results": _steady(json.loads((folder / "results.json").read_bytes()))}
    return _steady(json.loads((folder / "result.json").read_bytes())) | _topic_hashes(folder / "episode.mcap")


def record(out: Path, prefixes: tuple[str, ...]) -> None:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "test")])}
    for name in (name for name in MISSIONS if name.startswith(prefixes or "")):
        words, started = shlex.split(MISSIONS[name]), time.monotonic()
        words += [f"out:={out / name}"] if words[0] == "launch" else ["--out", str(out / name)]
        command = [str(Path(sys.executable).with_name("acres")), *words]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        print(f"{name}: exit {done.returncode} after {time.monotonic() - started:.1f} s", flush=True)
        if done.returncode > 1 or "Traceback" in done.stderr:
            print(done.stderr[-3000:])


def compare(before: Path, after: Path) -> bool:
    are_same = True
    for name in (name for name in MISSIONS if (after / name).exists()):
        old, new = _fingerprint(before / name), _fingerprint(after / name)
        differing, added = [key for key in old if old[key] != new.get(key, "absent")], new.keys() - old.keys()
        verdict = f"differs in {', '.join(differing)}" if differing else "the same"
        print(f"{name}: {verdict}" + (f"; new: {', '.join(sorted(added))}" if added else ""))
        are_same &= not differing
    return are_same


if __name__ == "__main__":
    if sys.argv[1] == "record":
        record(Path(sys.argv[2]).absolute(), tuple(sys.argv[3:]))
    else:
        sys.exit(not compare(Path(sys.argv[2]), Path(sys.argv[3])))
