"""`acres export`."""

from pathlib import Path
from typing import Annotated

import typer

from acres_ros.cli.logs import FarmOfBag, OwnTask, fail_if_cut
from acres_ros.core.console import say
from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import out_folder

_FORMATS = "ardupilot, nav2, isoxml, agopengps, gpx, kml or shapefile"


def _export_steps(log: Path, farm: str, task: str, out: str) -> None:
    from acres_ros.logs import exporting
    from acres_ros.logs.mission_log import LoggedMission

    exporting.export(logged := LoggedMission(log, farm, task), folder := out_folder(out, "export"))
    print(f"Route: {folder / exporting.ROUTE}\nSteps: {folder / exporting.STEPS}")
    fail_if_cut(logged.log.shortfall())


def _export_as(name: str, given: dict[str, object], source: Path, farm: str, task: str, out: str) -> None:
    from acres_ros.exports import formats, sources
    from acres_ros.logs.mission_log import LoggedMission

    options, notes = formats.checked_options(name, given), list[str]()
    logged = None if sources.is_plan(source) else LoggedMission(source, farm, task)
    itinerary = sources.of_log(logged, notes) if logged else sources.of_plan(source)
    notes += [f"the plan leaves out {omission}" for omission in itinerary.omissions]
    export = formats.make_export(itinerary, name, options)
    paths = formats.write_export(export, name, Path(out).expanduser() if out else out_folder("", "export"))
    for note in notes + export.notes:
        say(f"note: {note}")
    places = paths if len(paths) == 1 else [path for path in paths if path.suffix == ".shp"]
    print(f"{export.summary}:", *(places or dict.fromkeys(path.parent for path in paths)), sep="\n")
    fail_if_cut(logged.log.shortfall() if logged else "")


def export(
    source: Annotated[Path, typer.Argument(metavar="PLAN_OR_LOG", help="The folder of a plan or a run, or a log")],
    name: Annotated[str | None, typer.Option("--format", metavar="FORMAT", help=_FORMATS)] = None,
    out: Annotated[str, typer.Option(help="A folder, a file of the format or a .zip; by default under out/")] = "",
    tolerance_m: Annotated[float | None, typer.Option(help="How far the thinned route may stray from the plan")] = None,
    machine: Annotated[str | None, typer.Option(help="Of several machines: only this one")] = None,
    part: Annotated[int | None, typer.Option(help="Of a route that an autopilot cannot drive in one go")] = None,
    max_items: Annotated[int | None, typer.Option(help="How many mission items your ArduPilot board holds")] = None,
    isoxml_version: Annotated[int | None, typer.Option(help="3, or 4 (the default)")] = None,
    farm: FarmOfBag = "",
    task: OwnTask = "",
) -> None:
    """Write a plan or a log for an autopilot, a terminal or GIS. With no format, write a log's route and steps."""
    from acres_ros.exports.sources import is_plan

    options = {
        "tolerance_m": tolerance_m,
        "machine": machine,
        "part": part,
        "max_items": max_items,
        "isoxml_version": isoxml_version,
    }
    given: dict[str, object] = {key: value for key, value in options.items() if value is not None}
    if name is not None:
        _export_as(name.lower(), given, source, farm, task, out)
    elif given or is_plan(source):
        cause = "These options are for a format" if given else "A plan has no steps to write"
        raise BadInput(f"{cause}. Add --format with {_FORMATS}.")
    else:
        _export_steps(source, farm, task, out)
