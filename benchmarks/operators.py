"""Our harvest of each logged field beside its operator's, as `acres compare FOLDER --field FIELD --simulate` gives it.

python benchmarks/operators.py TASKDATA_FOLDER [FIELD ...] [--picture TRACKS.png]

docs/compare.md has the rule by which both are measured. The floor is the field's area over the header's width.
"""

import argparse
import math
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from acres_ros.comparison.figures import Comparison, compare
from acres_ros.comparison.gathering import Choices, gather
from acres_ros.comparison.simulating import simulated_run
from acres_ros.comparison.task_data import TaskData
from acres_ros.core.errors import BadInput
from acres_ros.farm.shapes import rings_of


class Row(NamedTuple):
    name: str
    comparison: Comparison  # The operator's run, and ours unless the job was refused
    refusal: str = ""

    @property
    def succeeds(self) -> bool:
        return not self.refusal and not self.comparison.runs[1].run.has_failed

    @property
    def faults(self) -> list[str]:
        if self.refusal:
            return [f"refused: {self.refusal}"]
        ours = self.comparison.runs[1].run
        return [ours.outcome] * ours.has_failed + ours.about["constraints_not_met"]

    @property
    def meets_c3(self) -> bool:
        return not self.refusal and "C3" not in self.faults


def row_for(folder: Path, name: str) -> Row:
    runs, plot = gather([str(folder)], Choices(field=name))
    try:
        with TemporaryDirectory() as scratch:
            ours = simulated_run(runs, plot, Path(scratch))
    except BadInput as refusal:
        return Row(name, compare(runs, plot), str(refusal))
    return Row(name, compare([*runs, ours], plot))


def _figures(rows: list[Row]) -> str:
    area_ha = sum(row.comparison.field.area for row in rows if row.comparison.field) / 1e4
    floor_m = sum(row.comparison.runs[0].on_field.get("least_m", 0.0) for row in rows)
    cells, distances_m = [f"{area_ha:.1f}", f"{floor_m:.0f}"], []
    for number in range(2):
        ways = [each.on_field for row in rows for each in row.comparison.runs[number : number + 1]]
        distances_m.append(distance_m := sum(way["distance_m"] for way in ways))
        outside_m = sum(way["distance_m"] * way.get("outside_share", 0.0) for way in ways)
        cells += [f"{distance_m:.0f}", f"{100 * outside_m / distance_m:.1f} %"] if distance_m else ["", ""]
    theirs_m, ours_m = distances_m
    return " | ".join([*cells, f"{100 * (ours_m / theirs_m - 1):+.1f} %" if theirs_m and ours_m else ""])


def line_of(row: Row) -> str:
    verdicts = " | ".join("yes" if is_met else "no" for is_met in (row.succeeds, row.meets_c3))
    return f"| {row.name} | {_figures([row])} | {verdicts} | {', '.join(row.faults)} |"


def totals_of(rows: list[Row]) -> str:
    """A run that failed may have stopped early, so it is neither shorter nor part of the total."""
    done, count = [row for row in rows if row.succeeds], len(rows)
    shorter = sum(row.comparison.changes[0].on_field.get("distance_m", 0.0) < 0 for row in done)
    return (
        f"| The {len(done)} that succeed | {_figures(done)} | {len(done)} of {count} "
        f"| {sum(row.meets_c3 for row in done)} of {count} | |\n\nWe are shorter on {shorter} of {count}."
    )


def draw(rows: list[Row], path: Path) -> None:
    columns = 2 if len(rows) < 4 else 4
    lines = math.ceil(2 * len(rows) / columns)
    figure = Figure(figsize=(5 * columns, 5 * lines), layout="constrained")
    for number, row in enumerate(rows):
        for place, who, each in zip((1, 2), ("operator", "ours"), row.comparison.runs, strict=False):
            assert each.way
            axes = figure.add_subplot(lines, columns, 2 * number + place, aspect="equal")
            axes.add_collection(LineCollection(rings_of(row.comparison.field), colors="black", linewidths=1))
            axes.add_collection(LineCollection(each.way.lines, linewidths=0.7))
            axes.autoscale_view()
            axes.set_title(f"{row.name}, {who}: {each.way.distance_m:.0f} m", parse_math=False)
    figure.savefig(path, dpi=100)


def _rows(folder: Path, names: list[str]) -> list[Row]:
    with ExitStack() as resources:
        names = names or [field.id for field in TaskData(str(folder), folder, (), resources).fields()]
    print("| Field | ha | Floor, m | Operator, m | Outside | Ours, m | Outside | Change | Success | C3 | Faults |")
    print("| --- " * 11 + "|")
    rows = []
    for name in names:
        rows.append(row_for(folder, name))
        print(line_of(rows[-1]), flush=True)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds TASKDATA.XML and its time logs")
    parser.add_argument("fields", nargs="*", help="ids, such as PFD-19; by default all that have logs")
    parser.add_argument("--picture", type=Path, help="draws both tracks of each field side by side")
    arguments = parser.parse_intermixed_args()
    try:
        rows = _rows(arguments.folder, arguments.fields)
    except BadInput as error:
        parser.error(str(error))
    print(totals_of(rows))
    if arguments.picture:
        draw(rows, arguments.picture)


if __name__ == "__main__":
    main()
