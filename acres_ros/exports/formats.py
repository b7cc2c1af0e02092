"""The table of formats, and where an export's files go."""

import io
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.outputs import Output
from acres_ros.core.settings import checked
from acres_ros.exports.agopengps import agopengps
from acres_ros.exports.ardupilot import ardupilot
from acres_ros.exports.files import Export
from acres_ros.exports.gis import SHAPEFILES, gpx, kml, shapefile
from acres_ros.exports.isoxml import isoxml
from acres_ros.exports.itinerary import Itinerary
from acres_ros.exports.nav2 import nav2
from acres_ros.exports.settings import Options

_ZIP = ".zip"
_OF_ROUTES = ("tolerance_m", "machine")


class Format(NamedTuple):
    make: Callable[[Itinerary, Options], Export]
    suffixes: tuple[str, ...]  # Of its main file. A format that is only a folder has none.
    options: tuple[str, ...] = _OF_ROUTES
    every_file: Sequence[str] = ()  # If an export may have only some of them


FORMATS = {
    "ardupilot": Format(ardupilot, (".waypoints", ".txt", ".wp", ".wpl"), (*_OF_ROUTES, "part", "max_items")),
    "nav2": Format(nav2, (".yaml", ".yml"), (*_OF_ROUTES, "part")),
    "isoxml": Format(isoxml, (".xml",), (*_OF_ROUTES, "isoxml_version")),
    "agopengps": Format(agopengps, (), ("machine",)),
    "gpx": Format(gpx, (".gpx",)),
    "kml": Format(kml, (".kml",)),
    "shapefile": Format(shapefile, (".shp",), every_file=SHAPEFILES),
}


def checked_options(name: str, given: Mapping[str, object]) -> Options:
    if name not in FORMATS:
        raise BadInput(f"Unknown format {name!r}. The formats are {', '.join(FORMATS)}.")
    for option in (option for option in given if option not in FORMATS[name].options):
        users = [other for other, each in FORMATS.items() if option in each.options]
        raise BadInput(f"--{option.replace('_', '-')} is for {', '.join(users)}, and not for {name}. Leave it out.")
    return checked(Options, given, "option")


def make_export(itinerary: Itinerary, name: str, options: Options) -> Export:
    if options.machine is not None:
        machines = {machine.name: machine for machine in itinerary.machines}
        if not itinerary.is_team:
            raise BadInput("--machine is for a fleet or a harvest with carts, and this plan has one machine.")
        if options.machine not in machines:
            raise unknown("machine", options.machine, machines)
        itinerary = itinerary.model_copy(update={"machines": [machines[options.machine]]})
    return FORMATS[name].make(itinerary, options)


def _zipped(files: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def _path_of(file: str, out: Path, kind: Format) -> Path:
    """`out` is the main file if it has one of the format's extensions, and else a folder."""
    if out.suffix.lower() not in kind.suffixes or out.is_dir():
        return (out.parent if out.name == Path(file).parent.name else out) / file  # Not TASKDATA/TASKDATA
    if not kind.every_file:
        return out
    return out.with_name(out.stem + file.removeprefix(Path(kind.every_file[0]).stem))


def write_export(export: Export, name: str, out: Path) -> list[Path]:
    """Returns the files. If any of them may not be replaced, none is."""
    kind, suffix = FORMATS[name], out.suffix.lower()
    if suffix == _ZIP and not out.is_dir():
        files, outdated = {out: _zipped(export.files)}, []
    elif kind.suffixes and suffix[1:].isalpha() and suffix not in kind.suffixes and not out.is_dir():
        raise BadInput(f"--out for {name} is a folder, or a file that ends in {', '.join(kind.suffixes)} or {_ZIP}.")
    else:
        files = {_path_of(file, out, kind): content for file, content in export.files.items()}
        outdated = [_path_of(file, out, kind).name for file in kind.every_file if file not in export.files]
    with ExitStack() as stack:
        outputs = []
        for folder in dict.fromkeys(path.parent for path in files):
            own = {path.name: content for path, content in files.items() if path.parent == folder}
            outputs.append(output := stack.enter_context(Output(folder, [*outdated, *own])))
            for file, content in own.items():
                (output.draft / file).write_bytes(content)
        for output in outputs:
            output.commit(outdated=outdated)
    return list(files)
