"""How the time of each stage, and the memory, grow when a job is ten times as large. The floor of each ratio is 10.

    python benchmarks/scaling.py [fields] [hectares] [vertices] [hours]

Each job has a process of its own, and a cache with nothing but compiled code. Times are CPU time, without imports.
"""

import contextlib
import io
import math
import multiprocessing
import os
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import psutil
import shapely
from carts import large_field
from farms import tiled

from acres_ros.cli.main import app
from acres_ros.core.files import cache_folder
from acres_ros.core.outputs import Output
from acres_ros.core.tuning import tune_process
from acres_ros.farm.demo import demo_source
from acres_ros.farm.source import Source
from acres_ros.farm.store import FILES
from acres_ros.logs import recording
from acres_ros.runtime.building import build_and_store
from acres_ros.runtime.farms import build_into
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.settings import load_settings
from acres_ros.runtime.task import arguments_for

STAGES = ("building", "planning", "driving", "reporting", "exporting")
EXPORTS: tuple[list[str], ...] = ([], ["--format=isoxml"], ["--format=gpx"])  # The first is the table of steps.
Job = Callable[[Path], tuple[str, dict[str, str]]]  # Builds a farm into the folder, and gives a task with its arguments


def _store(folder: Path, source: Source) -> None:
    with Output(folder, FILES) as output:
        build_and_store(output, source, load_settings())


def _demo() -> Source:
    return demo_source(load_settings().farm.demo_seed)


def with_fields(times: int, folder: Path) -> tuple[str, dict[str, str]]:
    _store(folder, tiled(_demo(), *((5, 2) if times > 1 else (1, 1))))
    return "scouting", {"fields": "F53/0/0,F34/0/0"}


def with_hectares(times: float, folder: Path) -> tuple[str, dict[str, str]]:
    """From 2.7 ha."""
    scale = math.sqrt(times / 10)
    build_into(folder, [str(large_field(folder.parent, 600 * scale, 450 * scale))], load_settings())
    return "harvest", {"fields": "all", "level": "L2"}


def with_vertices(times: int, folder: Path) -> tuple[str, dict[str, str]]:
    """Boundaries and tracks as a receiver records them: from a vertex every 5 m, with a centimetre of noise."""
    source, random = _demo(), np.random.default_rng(0)

    def recorded(shape: Any) -> Any:
        known = {tuple(point): point for point in shapely.get_coordinates(shape)}
        return shapely.transform(
            shape.segmentize(5 / times),
            lambda points: np.array([known.get(tuple(point), point + random.normal(0, 0.01, 2)) for point in points]),
        )

    source.boundaries = [field._replace(shape=recorded(field.shape)) for field in source.boundaries]
    source.tracks = [track._replace(line=recorded(track.line)) for track in source.tracks]
    _store(folder, source)
    return "harvest", {"level": "L2"}


def with_hours(times: int, folder: Path) -> tuple[str, dict[str, str]]:
    """Three fields, or all of them."""
    _store(folder, _demo())
    return "scouting", {"fields": "all" if times > 1 else "F05,F23,F41", "planner": "nearest_first"}


JOBS = {"fields": with_fields, "hectares": with_hectares, "vertices": with_vertices, "hours": with_hours}


class Meter:
    def __init__(self) -> None:
        self.figures: dict[str, float] = defaultdict(float)

    @contextlib.contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        """A stage within another is not counted twice."""
        started_s = time.process_time() - sum(self.figures[each] for each in STAGES)
        self.figures[f"MB before {stage}"] = psutil.Process().memory_info().rss / 1e6
        yield
        self.figures[stage] += time.process_time() - sum(self.figures[each] for each in STAGES) - started_s
        self.figures[f"MB after {stage}"] = psutil.Process().memory_info().rss / 1e6

    def run(self, job: Job, folder: Path) -> None:
        folder.mkdir()
        with self.timing("building"):
            task, given = job(folder / "farm")
        planning, reporting = self.timing("planning")(Mission.checked_plan), self.timing("reporting")(recording.publish)
        with patch.object(Mission, "checked_plan", planning), patch.object(recording, "publish", reporting):
            given |= {"farm": str(folder / "farm"), "out": str(folder / "run")}
            with self.timing("driving"):
                result = recording.run_mission(resolve(arguments_for(task, given)))
        assert result["status"] == "complete", result["status"]
        self.figures["hours"] = result["time_s"] / 3600
        with self.timing("exporting"):
            for flags in EXPORTS:
                app(["export", given["out"], *flags, f"--out={tempfile.mkdtemp(dir=folder)}"], standalone_mode=False)


def _measured(job: Job, compiled: Path) -> dict[str, float]:
    tune_process()
    with tempfile.TemporaryDirectory() as name, contextlib.redirect_stderr(said := io.StringIO()):
        os.environ["ACRES_CACHE"] = name
        Path(name, "compiled").symlink_to(compiled)
        with contextlib.redirect_stdout(said):
            Meter().run(partial(with_hectares, 0.2), Path(name, "imports"))
            (meter := Meter()).run(job, Path(name, "job"))
    return meter.figures


def measured(job: Job) -> dict[str, float]:
    (compiled := cache_folder() / "compiled").mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, job, compiled).result()


def main(*names: str) -> None:
    for name in names or JOBS:
        usual, large = (measured(partial(JOBS[name], times)) for times in (1, 10))
        print(f"ten times the {name}; missions of {usual['hours']:.2f} and {large['hours']:.2f} h")
        for stage in STAGES:
            print(f"  {stage}: {usual[stage]:.2f} and {large[stage]:.2f} s, {large[stage] / usual[stage]:.1f} times")
        for when in ("after planning", "before reporting", "after reporting", "after exporting"):
            print(f"  memory {when}: {usual[f'MB {when}']:.0f} and {large[f'MB {when}']:.0f} MB", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
