"""A log's route for GIS, and its steps for pandas."""

import csv
from array import array
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
from shapely import LineString

from acres_ros.core.console import Progress
from acres_ros.core.outputs import Output
from acres_ros.farm.geojson import Feature, geojson_text
from acres_ros.logs.mission_log import LoggedMission
from acres_ros.logs.step_table import MachineSteps, StepTable
from acres_ros.runtime.results import leg_features

ROUTE, STEPS = "route.geojson", "steps.csv"


def _as_text(name: str) -> str:
    """A spreadsheet would take some names for formulas."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name


def _features(machine: MachineSteps, track: "array[float]") -> Iterator[Feature]:
    for number, route in enumerate(machine.routes):
        yield from ((line, machine.name | values | {"route": number}) for line, values in leg_features(route))
    driven = LineString(np.reshape(track + track[-2:], (-1, 2))).simplify(0.01, preserve_topology=False)
    yield driven, machine.name | {"kind": "driven", "length_m": round(driven.length, 1)}


def export(logged: LoggedMission, out: Path) -> None:
    steps, progress = StepTable(logged), Progress("exporting")
    tracks = [array("d") for _ in steps.machines]
    with Output(out, (ROUTE, STEPS), [logged.log.path]) as output:
        with (output.draft / STEPS).open("w", encoding="utf-8", newline="") as file:
            table = csv.DictWriter(file, steps.columns)
            table.writeheader()
            for row, track in zip(steps.rows(), cycle(tracks)):
                if "field" in row:
                    row["field"] = _as_text(row["field"])
                table.writerow({name: value for name, value in row.items() if value == value})  # NaN stays empty.
                track.extend((row["x_m"], row["y_m"]))
                progress(f"{row['time_s']:.0f} s")
        features = [feature for own in zip(steps.machines, tracks, strict=True) for feature in _features(*own)]
        (output.draft / ROUTE).write_text(geojson_text(features, logged.mission.farm.datum), "utf-8")
        progress.done()
        output.commit(keep_earlier=bool(logged.log.shortfall()))
