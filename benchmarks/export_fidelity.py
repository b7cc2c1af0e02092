"""How closely the exports keep to a plan, as the tests' checkers read them.

python benchmarks/export_fidelity.py routes PLAN_FOLDER...
python benchmarks/export_fidelity.py rows FIELD_FILE... --schemas FOLDER

`rows` lays each field's rows, exports them for both terminals, builds a farm from each export and lays them again.
"""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import shapely
from shapely import Geometry, MultiLineString

from acres_ros.core.errors import BadInput
from acres_ros.exports.formats import FORMATS, make_export, write_export
from acres_ros.exports.gathering import itinerary_of
from acres_ros.exports.itinerary import Itinerary
from acres_ros.exports.settings import Options
from acres_ros.exports.sources import of_plan
from acres_ros.farm.source import Datum
from acres_ros.routing.route import standing_at
from acres_ros.runtime.mission import Plan
from acres_ros.tasks.harvest.arguments import HarvestArguments
from acres_ros.tasks.harvest.mission import resolve_harvest
from acres_ros.tasks.harvest.planning.survey import FieldSurvey, JobSetup

sys.path.append(str(Path(__file__).parent.parent / "test"))
import export_support as checkers

WITHIN_M = 0.10


def routes(folder: Path) -> None:
    itinerary = of_plan(folder)
    planned = checkers.planned_lines(folder / "plan.geojson", itinerary.datum)
    for name in FORMATS:
        if name == "agopengps" or (name == "isoxml" and itinerary.is_cutting):
            continue
        with TemporaryDirectory() as out:
            started_s = time.process_time()
            try:
                write_export(export := make_export(itinerary, name, Options()), name, Path(out))
            except BadInput as refusal:
                print(f"{folder.name} {name}: {refusal}")
                continue
            took_s = time.process_time() - started_s
            apart_m = checkers.apart_m(checkers.route_in(name, Path(out), itinerary.datum), planned)
        print(f"{folder.name} {name}: {apart_m:.3f} m apart, {export.summary}, in {took_s:.2f} s")


def laid(source: Path) -> Itinerary:
    mission = resolve_harvest(HarvestArguments.parse({"farm": str(source), "level": "L0"}))
    job = FieldSurvey(mission.problem).job
    return itinerary_of(mission, Plan(standing_at(job.start), JobSetup(job, mission.day.climate)))


def shapes_of(itinerary: Itinerary, datum: Datum) -> tuple[Geometry, Geometry]:
    """The first field's boundary and rows, on the map of this datum."""
    plot, to_wgs84 = itinerary.plots[0], itinerary.datum.to_wgs84().transform
    assert plot.work
    shapes = plot.shape.boundary, MultiLineString([row.line for row in plot.work.rows])
    boundary, rows = (checkers.on_map(shapely.transform(each, to_wgs84, interleaved=False), datum) for each in shapes)
    return boundary, rows


def rows(source: Path, schemas: Path | None) -> dict[str, tuple[float, ...]]:
    """For each format, how far these lie from the plan's: the boundary, the lines to steer, and the rows laid again."""
    itinerary, found = laid(source), {}
    datum, work = itinerary.datum, itinerary.plots[0].work
    assert work
    boundary, planned = shapes_of(itinerary, datum)
    for label, options in (("isoxml 3", Options(isoxml_version=3)), ("isoxml 4", Options()), ("agopengps", Options())):
        with TemporaryDirectory() as out:
            name = label.split()[0]
            first, *_ = write_export(make_export(itinerary, name, options), name, Path(out))
            if name == "isoxml":
                where = "//LSG[@A='5' and not(starts-with(@B, 'Rows'))]"
                steered = checkers.task_lines(checkers.task_data(first, schemas), where, datum)
            else:
                field = checkers.OpenGpsField(first.parent, datum)
                tracks = [track for name, track in field.tracks().items() if not name.startswith("Rows")]
                steered = MultiLineString([field.steered(track, work.swath_m) for track in tracks])
            boundary_back, rows_back = shapes_of(laid(Path(out)), datum)
        pairs = (boundary, boundary_back), (planned, steered), (planned, rows_back)
        found[label] = tuple(checkers.apart_m(*pair) for pair in pairs)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("routes", "rows"))
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--schemas", type=Path, help="a folder with the XSD files of ISO 11783-10")
    arguments, results = parser.parse_args(), []
    for path in arguments.paths:
        if arguments.what == "routes":
            routes(path)
            continue
        results.append(found := rows(path, arguments.schemas))
        print(
            path.stem, *(f"| {name} " + " ".join(f"{m:.3f}" for m in each) for name, each in found.items()), flush=True
        )
    for label in results[0] if results else ():
        boundaries_m, steered_m, again_m = zip(*(found[label] for found in results), strict=True)
        print(
            f"{label}: boundaries within {max(boundaries_m):.3f} m, lines within {max(steered_m):.3f} m, and all rows "
            f"laid again within {WITHIN_M} m in {sum(each <= WITHIN_M for each in again_m)} of {len(results)} fields"
        )


if __name__ == "__main__":
    main()
