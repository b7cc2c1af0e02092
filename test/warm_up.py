"""Compiles what the tests need, half on each core. The tests' two workers would each compile all of it."""

import multiprocessing
import sys
import tempfile
from pathlib import Path

import conftest  # noqa: F401  (It chooses the tests' cache.)
import gymnasium
from support import tiny_features, write_geojson

import acres_ros.agents  # noqa: F401  (It registers the environments.)
from acres_ros.core.files import cache_folder, package_digest
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.task import arguments_for
from acres_ros.runtime.team import TeamEpisode

_JOBS = (
    [
        ("scouting", {}),
        ("scouting", {"recovery_mode": "none"}),
        ("scouting", {"driver": "precise"}),
        ("scouting", {"driver": "precise", "recovery_mode": "none"}),
        ("acres/Scouting-v0", {}),
        ("scouting", {"fleet": 2}),
    ],
    [
        ("harvest", {"level": "L0"}),
        ("harvest", {"level": "L3"}),
        ("acres/HarvestControl-v0", {"level": "L0", "camera": True}),
        ("harvest", {"level": "L1", "carts": 1}),
    ],
)


def _compile(jobs, farm):
    for name, given in jobs:
        print(f"warm-up: compiling {name} {given}", flush=True)
        if name.startswith("acres/"):
            gymnasium.make(name, farm=farm, **given).reset(seed=0)
            continue
        mission = resolve(arguments_for(name, {"farm": farm, **given}))
        if mission.team:
            TeamEpisode(mission.team, mission.checked_plan()).run()
            continue
        plan = mission.plan()
        mission.episode(plan).run()
        (episode := mission.episode(plan)).run_in_python()  # It calls each stage alone, as the nodes do.
        episode.run(2)


if __name__ == "__main__" and not (done := cache_folder() / f"warm-{package_digest()}").exists():
    with tempfile.TemporaryDirectory() as folder:
        farm = str(write_geojson(Path(folder, "tiny.geojson"), tiny_features()))
        halves = [multiprocessing.get_context("fork").Process(target=_compile, args=(jobs, farm)) for jobs in _JOBS]
        for half in halves:
            half.start()
        for half in halves:
            half.join()
    if any(half.exitcode for half in halves):
        sys.exit("The warm-up has failed.")
    done.touch()
