"""Finds the reader for a file, and the files in a folder or an archive."""

import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import shapely

from acres_ros.core.errors import BadInput
from acres_ros.core.ownership import is_own_output
from acres_ros.farm.readers.agopengps import FLAGS, LINE_FILES, name_copies_apart, read_boundary, without_working_layers
from acres_ros.farm.readers.gdal import read_geojson, read_layers, read_osm, read_shapefile
from acres_ros.farm.readers.gpx import read_gpx
from acres_ros.farm.readers.isoxml import read_isoxml
from acres_ros.farm.readers.kml import read_kml
from acres_ros.farm.readers.layer import Layer, Part, xml_root
from acres_ros.farm.readers.parquet import read_parquet
from acres_ros.farm.readers.ssurgo import with_drainage
from acres_ros.farm.readers.table import read_table
from acres_ros.farm.readers.wkt import read_wkt
from acres_ros.farm.store import FILES, SUMMARY

FORMATS = "GeoJSON, Shapefile, GeoPackage, GeoParquet, KML, KMZ, GPX, WKT, CSV, OpenStreetMap, ISOXML and AgOpenGPS"
FORMATS += ", and for elevation GeoTIFF, HGT, ASC and other rasters"
MAX_FILES, MAX_UNPACKED_BYTES = 20_000, 2 * 2**30
_SHAPEFILE_PART = re.compile(r"\.(dbf|shx|prj|cpg|qix|qpj|qmd|qml|sbn|sbx|fix|shp\.xml)$")
_TASK_DATA_PART = re.compile(r"([a-z]{3}\d{5}|linklist)\.\w+")

_RASTERS = ".tif .tiff .gtiff .hgt .asc .img .vrt .dem .dt0 .dt1 .dt2 .bil .flt .adf .xyz .grd .sdat .nc .jp2".split()  # noqa: SIM905
# Beside a map, a raster may be a photograph or a yield. It counts as elevation if its name or its folder's says so.
_ELEVATION = re.compile(
    r"(?<![a-z])(dem|dtm|dgm|dsm|mnt|ahn|ned)(?![a-z])|elev|height|altitud|terrain|relief|srtm|lidar|\.hgt|\.dt\d",
    re.IGNORECASE,
)
_DERIVED = re.compile(r"(?i)shade|slope|aspect|curvature|roughness|mask|colou?r|(?<![a-z])(hs|tri|tpi|twi)(?![a-z])")

Reader = Callable[[Path, Part], list[Layer]]


def _read_raster(path: Path, part: Part) -> list[Layer]:
    """It is opened later, when the fields show which window is needed."""
    return [Layer(str(path.resolve()), None, [], [], raster=f"/vsigzip/{path}" if path.suffix == ".gz" else str(path))]


def is_raster(name: str) -> bool:
    return Path(name).suffix.lower() in _RASTERS


def unpack_without_rasters(archive: zipfile.ZipFile, folder: Path) -> None:
    members = archive.infolist()
    others = [member for member in members if not is_raster(member.filename)]
    if len(members) > MAX_FILES or sum(member.file_size for member in others) > MAX_UNPACKED_BYTES:
        raise BadInput(f"it holds more than {MAX_FILES} files or {MAX_UNPACKED_BYTES >> 30} GB.")
    if any(member.flag_bits & 1 for member in members):
        raise BadInput("it has a password. Unpack it first.")
    archive.extractall(folder, others)


def _read_archive(path: Path, part: Part) -> list[Layer]:
    """GDAL reads a raster within the archive, so only a stand-in for it is unpacked."""
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
        unpacked, rasters = Path(folder).resolve() / path.stem.strip("."), {}  # A field may be named after its folder.
        unpack_without_rasters(archive, unpacked)
        for name in filter(is_raster, archive.namelist()):
            stand_in = unpacked.joinpath(*(each for each in Path(name).parts if each not in ("/", "..")))
            stand_in.parent.mkdir(parents=True, exist_ok=True)
            stand_in.write_text(name)
            rasters[str(stand_in)] = f"/vsizip/{{{path}}}/{name}"
        layers = _read_folder(unpacked, part, _IN_ARCHIVES)
    for layer in (layer for layer in layers if layer.raster):
        layer.name = layer.raster = rasters[layer.raster]
    return layers


def _read_xml(path: Path, part: Part) -> list[Layer]:
    root = xml_root(path, whole=False).tag.rpartition("}")[2]
    if root not in _BY_ROOT:
        raise BadInput(f"it is XML that starts with <{root}>, so neither task data, OpenStreetMap, KML nor GPX.")
    return _BY_ROOT[root](path, part)


def _read_kml(path: Path, part: Part) -> list[Layer]:
    return without_working_layers(read_kml(path, part))


_BY_ROOT: dict[str, Reader] = {"ISO11783_TaskData": read_isoxml, "osm": read_osm, "kml": _read_kml, "gpx": read_gpx}
_IN_ARCHIVES: dict[str, Reader] = {
    "taskdata.xml": read_isoxml,
    "boundary.txt": read_boundary,
    ".geojson": read_geojson,
    ".gpkg": read_layers,
    **dict.fromkeys((".parquet", ".geoparquet"), read_parquet),
    **dict.fromkeys((".osm", ".pbf"), read_osm),
    ".shp": read_shapefile,
    ".kml": _read_kml,
    ".gpx": read_gpx,
    ".wkt": read_wkt,
    **dict.fromkeys((".csv", ".tsv"), read_table),
    **dict.fromkeys(_RASTERS, _read_raster),
}
_IN_FOLDERS = _IN_ARCHIVES | dict.fromkeys((".zip", ".kmz"), _read_archive)
_NAMED_ALONE = _IN_FOLDERS | {".json": read_geojson, ".xml": _read_xml}  # In a folder these may be anything.


def _reader(path: Path, readers: dict[str, Reader]) -> Reader | None:
    if path.name.lower().endswith(".hgt.gz") and readers is not _IN_ARCHIVES:
        return _read_raster
    return readers.get(path.name.lower()) or readers.get(path.suffix.lower())


def _files_under(folder: Path) -> list[Path]:
    found = list(islice(folder.rglob("*"), MAX_FILES + 1))
    if len(found) > MAX_FILES:
        raise BadInput(f"it holds more than {MAX_FILES} files. Name the farm's own files.")
    hidden, built = (".", "__MACOSX"), {path.parent for path in found if path.name == SUMMARY}
    shown = (path for path in found if not any(name.startswith(hidden) for name in path.relative_to(folder).parts))
    theirs = (path for path in shown if not (path.parent in built and path.name in FILES))
    files = sorted(path for path in theirs if path.is_file())
    # What we wrote beside a user's sources is none of them. A folder with only an export for a terminal is a source.
    is_export = any(path.name.lower() in ("taskdata.xml", "boundary.txt") for path in files)
    return [path for path in files if not is_own_output(path)] or (files if is_export else [])


def _read_folder(folder: Path, part: Part, readers: dict[str, Reader] = _IN_FOLDERS) -> list[Layer]:
    files = _files_under(folder)
    chosen = {path: reader for path in files if (reader := _reader(path, readers))}
    rasters = [path for path, reader in chosen.items() if reader is _read_raster]
    pictures = [path for path in rasters if _DERIVED.search(path.stem)]
    unnamed = [path for path in rasters if path in pictures or not _ELEVATION.search(str(path.relative_to(folder)))]
    if len(pictures := unnamed if len(unnamed) < len(chosen) else pictures) < len(chosen):
        chosen = {path: reader for path, reader in chosen.items() if path not in pictures}
    tables = [path for path, reader in chosen.items() if reader is read_table]
    if set(chosen.values()) - {read_table, _read_raster}:  # Beside a map, a table holds records such as soil samples.
        chosen = {path: reader for path, reader in chosen.items() if reader is not read_table}
    # An AgOpenGPS field's folder holds the same boundary again, in its exports.
    native = {path.parent for path, reader in chosen.items() if reader is read_boundary}
    layers = []
    for path, reader in chosen.items():
        if reader is read_boundary or native.isdisjoint(path.parents):
            layers += _read_named(reader, path, part, str(path.relative_to(folder)))
    if not chosen:
        raise BadInput(f"it holds no file of a known format: {FORMATS}.")
    for what, paths in (("tables", tables), ("rasters", pictures)):
        if layers and (skipped := [path.name for path in paths if path not in chosen]):
            note = f"{len(skipped)} {what} beside it, such as {skipped[0]}, are read only if you name them"
            note = note if skipped[1:] or what == "tables" else f"{skipped[0]} beside it is read only if you name it"
            min(layers, key=lambda layer: bool(layer.raster)).notes.append(note)
    return with_drainage(layers, files)


@contextmanager
def naming_errors(name: str) -> Iterator[None]:
    """Whatever goes wrong in reading a user's file becomes a refusal that begins with this name."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from error
    except OSError as error:
        raise BadInput(f"{name}: {error.strerror or error}.") from error
    except UnicodeError as error:
        raise BadInput(f"{name}: its text is not UTF-8. Save it as UTF-8.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise BadInput(f"{name}: it is cut short or damaged ({error}).") from error


def _read_named(reader: Reader, path: Path, part: Part, name: str) -> list[Layer]:
    """With the name put in front of each layer's origin and of any error."""
    with naming_errors(name):
        if path.is_file() and path.stat().st_size == 0:
            raise BadInput("it is empty.")
        layers = reader(path.absolute(), part)
    for layer in layers:
        inner = layer.origin or (layer.name if len(layers) > 1 else "")
        layer.origin = f"{name}, {inner}" if inner else name
    return layers


def _main_file(path: Path) -> Path:
    """A user may name any file of a shapefile or of an AgOpenGPS field."""
    if (stem := _SHAPEFILE_PART.sub("", path.name.lower())) != path.name.lower() or stem in (
        "field.txt",
        FLAGS,
        *LINE_FILES,
    ):
        wanted = "boundary.txt" if path.suffix.lower() == ".txt" else f"{stem}.shp"
        return next((other for other in path.parent.iterdir() if other.name.lower() == wanted), path)
    return path


def files_of(path: Path) -> list[Path]:
    """Every file that reading this path may open."""
    if path.is_dir():
        try:
            return _files_under(path)
        except BadInput as error:
            raise BadInput(f"Cannot read {path}: {error}") from error
    main = _main_file(path)
    prefixes = {".shp": (f"{main.stem.lower()}.",), ".xml": ("pfd", "ctp"), ".txt": ("field.txt", *LINE_FILES)}
    prefixes |= dict.fromkeys(_RASTERS, prefixes[".shp"])
    beside = prefixes.get(main.suffix.lower(), ())
    return sorted({main, *(p for p in path.parent.iterdir() if p.name.lower().startswith(beside) and p.is_file())})


def _read_path(path: Path, part: Part) -> list[Layer]:
    main = _main_file(path)
    reader = _read_folder if path.is_dir() else _reader(main, _NAMED_ALONE)
    if reader is None:
        raise BadInput(f"Cannot read {path}: its name is not that of a known format: {FORMATS}.")
    try:
        return _read_named(reader, main, part, path.absolute().name)
    except BadInput as error:
        raise BadInput(f"Cannot read {error}") from error


def _is_part_of(path: Path, main: Path) -> bool:
    if path == main or path.parent != main.parent or path.is_dir():
        return False
    if is_raster(main.name):
        return path.name.lower().startswith(f"{main.stem.lower()}.") and (
            path.name.endswith(".aux.xml") or not _reader(path, _NAMED_ALONE)
        )
    if main.name.lower() == "boundary.txt":
        return path.suffix.lower() == ".txt" or path.name.lower() == "field.kml"
    return main.name.lower() == "taskdata.xml" and bool(_TASK_DATA_PART.fullmatch(path.name.lower()))


def read_paths(paths: list[Path], part: Part) -> list[list[Layer]]:
    """The layers of each source, once: a wildcard names every file of a shapefile, and perhaps its archive too."""
    mains = list({main.resolve(): main for main in map(_main_file, paths)}.values())
    sources, seen = [], set()
    for path in (path for path in mains if not any(_is_part_of(path, main) for main in mains)):
        sources.append(layers := list[Layer]())
        for layer in _read_path(path, part):
            content = (layer.name, layer.folders, str(layer.crs), *shapely.to_wkb(layer.shapes), str(layer.properties))
            if content not in seen:
                layers.append(layer)
            seen.add(content)
    name_copies_apart([layer for layers in sources for layer in layers])
    return sources
