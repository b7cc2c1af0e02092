"""Our harvest of a field beside its operator's, from the ISOXML time logs of a 9 m forage harvester.

python benchmarks/operators.py TASKDATA_FOLDER [FIELD ...] [--picture TRACKS.png]

Each logged field is given as a bare boundary and harvested at L0, since the logged machine had trailers beside it and
no tank. Both machines are measured alike, from their receivers' fixes at about 1 Hz:

- The way runs from the first fix inside the field to the last.
- A fix counts once it is 0.5 m from the last that counted, so that noise adds nothing while a machine waits.
- The step from the end of one log to the start of the next does not count, nor does a jump faster than 12 m/s.
- Seconds that are missing within a log count as a straight line, which is the least that was driven.
- A step is outside if its middle is over 3 m from the field.

Whatever an operator drove unlogged is thus in the operator's favour. Our way includes the drive back out of the field.
The floor is the field's area over the header's width.
"""

import argparse
import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import shapely
import yaml
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from shapely import Geometry

from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.records import Floats
from acres_ros.farm.geojson import geojson_text
from acres_ros.farm.readers.time_logs import LoggedField, TimeLog, read_logged_fields
from acres_ros.farm.shapes import rings_of, valid
from acres_ros.farm.source import Datum
from acres_ros.runtime.results import Result
from acres_ros.tasks.harvest.arguments import HarvestArguments
from acres_ros.tasks.harvest.mission import resolve_harvest
from acres_ros.tasks.harvest.results import broken_in, episode_result
from acres_ros.vehicle.body import STEP_S

WIDTH_M = 9.0
MACHINE = {"vehicle": {"width_m": WIDTH_M, "header_overhang_m": 2.6}, "chassis": {"power_w": 400000}}
LEAST_STEP_M, JUMP_MPS, OUTSIDE_M = 0.5, 12.0, 3.0
STEPS_PER_FIX = round(1 / STEP_S)


class Way(NamedTuple):
    steps: Floats  # The two ends of each, in metres
    is_outside: Floats

    @property
    def lengths_m(self) -> Floats:
        return np.hypot(*(self.steps[:, 1] - self.steps[:, 0]).T)

    @property
    def distance_m(self) -> float:
        return float(self.lengths_m.sum())

    @property
    def outside_m(self) -> float:
        return float(self.lengths_m @ self.is_outside)


class Comparison(NamedTuple):
    name: str
    shape: Geometry
    theirs: Way
    ours: Way
    result: Result | None  # None if the job was refused
    faults: str

    @property
    def succeeds(self) -> bool:
        return bool(self.result and self.result["success"])

    @property
    def meets_c3(self) -> bool:
        return bool(self.result and self.result["constraints"]["C3"]["ok"])


def in_metres(field: LoggedField) -> tuple[Geometry, Datum]:
    datum = Datum(*field.boundary.centroid.coords[0])
    return valid(shapely.transform(field.boundary, lambda places: _projected(places, datum))), datum


def _projected(places: Floats, datum: Datum) -> Floats:
    return np.column_stack(datum.to_wgs84().transform(places[:, 0], places[:, 1], direction="INVERSE"))


def way_of(logs: list[TimeLog], shape: Geometry, datum: Datum) -> Way:
    fixes = [
        (number, time_s, place)
        for number, log in enumerate(logs)
        for time_s, place in zip(log.times_s, _projected(log.places, datum), strict=True)
    ]
    inside = np.flatnonzero(shapely.contains_xy(shape, np.reshape([place for *_, place in fixes], (-1, 2))))
    steps, last_number, last_s, counted = [], -1, 0.0, np.zeros(2)
    for number, time_s, place in fixes[inside[0] : inside[-1] + 1] if len(inside) else []:
        step_m = math.dist(counted, place)
        if number != last_number or step_m > LEAST_STEP_M + JUMP_MPS * abs(time_s - last_s):
            counted = place
        elif step_m >= LEAST_STEP_M:
            steps.append((counted, place))
            counted = place
        last_number, last_s = number, time_s
    ends = np.reshape(steps, (-1, 2, 2))
    return Way(ends, shapely.distance(shape, shapely.points(ends.mean(axis=1))) > OUTSIDE_M)


def harvest(name: str, shape: Geometry, datum: Datum) -> tuple[TimeLog, Result]:
    with TemporaryDirectory() as folder:
        source, config = Path(folder, "field.geojson"), Path(folder, "machine.yaml")
        source.write_text(geojson_text([(shape, {"name": name})], datum), "utf-8")
        config.write_text(yaml.safe_dump(MACHINE), "utf-8")
        mission = resolve_harvest(HarvestArguments.parse({"farm": str(source), "config": str(config), "level": "L0"}))
    episode, logged = mission.episode(plan := mission.plan_trips()), []
    episode.run(STEPS_PER_FIX)
    while episode.running:
        logged.append((episode.step, episode.senses.odometry.x_m, episode.senses.odometry.y_m))
        episode.run(STEPS_PER_FIX)
    fixes = np.reshape(logged, (-1, 3))
    places = np.column_stack(mission.farm.datum.to_wgs84().transform(fixes[:, 1], fixes[:, 2]))
    return TimeLog(fixes[:, 0] * STEP_S, places), episode_result(mission, plan, episode, None)


def compare(field: LoggedField) -> Comparison:
    shape, datum = in_metres(field)
    theirs = way_of(field.logs, shape, datum)
    try:
        log, result = harvest(field.id, shape, datum)
    except BadInput as refusal:
        return Comparison(field.id, shape, theirs, way_of([], shape, datum), None, f"refused: {refusal}")
    faults = broken_in(result) if result["status"] == "complete" else [result["status"], *broken_in(result)]
    return Comparison(field.id, shape, theirs, way_of([log], shape, datum), result, ", ".join(faults))


def _figures(comparisons: list[Comparison]) -> str:
    area_m2 = sum(each.shape.area for each in comparisons)
    cells, distances_m = [f"{area_m2 / 1e4:.1f}", f"{area_m2 / WIDTH_M:.0f}"], []
    for ways in ([each.theirs for each in comparisons], [each.ours for each in comparisons]):
        distances_m.append(distance_m := sum(way.distance_m for way in ways))
        outside_m = sum(way.outside_m for way in ways)
        cells += [f"{distance_m:.0f}", f"{100 * outside_m / distance_m:.1f} %"] if distance_m else ["", ""]
    theirs_m, ours_m = distances_m
    return " | ".join([*cells, f"{100 * (ours_m / theirs_m - 1):+.1f} %" if theirs_m and ours_m else ""])


def row_of(each: Comparison) -> str:
    verdicts = " | ".join("yes" if is_met else "no" for is_met in (each.succeeds, each.meets_c3))
    return f"| {each.name} | {_figures([each])} | {verdicts} | {each.faults} |"


def totals_of(comparisons: list[Comparison]) -> str:
    """A run that failed may have stopped early, so it is neither shorter nor part of the total."""
    done, count = [each for each in comparisons if each.succeeds], len(comparisons)
    shorter = sum(each.ours.distance_m < each.theirs.distance_m for each in done)
    return (
        f"| The {len(done)} that succeed | {_figures(done)} | {len(done)} of {count} "
        f"| {sum(each.meets_c3 for each in done)} of {count} | |\n\nWe are shorter on {shorter} of {count}."
    )


def draw(comparisons: list[Comparison], path: Path) -> None:
    columns = 2 if len(comparisons) < 4 else 4
    rows = math.ceil(2 * len(comparisons) / columns)
    figure = Figure(figsize=(5 * columns, 5 * rows), layout="constrained")
    ways = [(each, who, way) for each in comparisons for who, way in (("operator", each.theirs), ("ours", each.ours))]
    for number, (each, who, way) in enumerate(ways, start=1):
        axes = figure.add_subplot(rows, columns, number, aspect="equal")
        for ring in rings_of(each.shape):
            axes.plot(*ring.T, color="black", linewidth=1)
        colours = np.where(way.is_outside, "tab:red", "tab:blue").tolist()
        axes.add_collection(LineCollection(list(way.steps), colors=colours, linewidths=0.7))
        axes.autoscale_view()
        axes.set_title(f"{each.name}, {who}: {way.distance_m:.0f} m", parse_math=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds TASKDATA.XML and its time logs")
    parser.add_argument("fields", nargs="*", help="ids, such as PFD-19; by default all that have logs")
    parser.add_argument("--picture", type=Path, help="draws both tracks of each field side by side")
    arguments = parser.parse_intermixed_args()
    try:
        fields = {field.id: field for field in read_logged_fields(arguments.folder / "TASKDATA.XML")}
    except (BadInput, OSError) as error:
        parser.error(f"{arguments.folder}: {error}")
    for name in set(arguments.fields) - fields.keys():
        parser.error(str(unknown("field", name, fields)))
    print("| Field | ha | Floor, m | Operator, m | Outside | Ours, m | Outside | Change | Success | C3 | Faults |")
    print("| --- " * 11 + "|")
    comparisons = []
    for name in arguments.fields or fields:
        comparisons.append(compare(fields[name]))
        print(row_of(comparisons[-1]), flush=True)
    print(totals_of(comparisons))
    if arguments.picture:
        draw(comparisons, arguments.picture)


if __name__ == "__main__":
    main()
