"""Finds the farm that an argument names, and builds it if it is a source."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from acres_ros.core.console import say
from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.files import cache_folder, code_digest, digest
from acres_ros.core.outputs import Output
from acres_ros.core.ownership import file_hash
from acres_ros.core.settings import checked
from acres_ros.farm.model import Farm
from acres_ros.farm.source import UNIT_ADVICE
from acres_ros.farm.store import FILES, SUMMARY, read_farm
from acres_ros.runtime.arguments import DEMO_HILLS, DEMOS
from acres_ros.runtime.settings import Settings, load_settings, settings_with
from acres_ros.runtime.staleness import inner_sources, require_fresh
from acres_ros.runtime.task import read_config

if TYPE_CHECKING:
    from acres_ros.farm.model import Farm
    from acres_ros.farm.readers.options import ReadOptions

BUILT_WITH = {"farm", "coverage", "vehicle", "routing", "planning", "task"}  # The settings that a build depends on


def _source_path(name: str) -> Path:
    path = Path(name).expanduser()
    try:
        if not (path.is_dir() or path.is_file()):
            siblings = [str(other) for other in path.parent.glob("[!.]*")] if path.parent.is_dir() else []
            raise BadInput(f"No such file or folder. {unknown('farm', name, [*DEMOS, *siblings])}")
    except OSError as error:
        raise BadInput(f"Cannot read the farm {name}: {error.strerror}.") from error
    return path


def _names(farm: str) -> list[str]:
    is_one = farm in DEMOS or os.path.exists(Path(farm).expanduser())  # noqa: PTH110
    return [farm] if is_one else [name.strip() for name in farm.split(",")]


def source_paths(farm: str) -> list[Path]:
    """What a `farm` argument names, which no command may write over."""
    return [_source_path(name) for name in _names(farm) if name not in DEMOS]


def _build(output: Output, name: str, paths: list[Path], settings: Settings, options: "ReadOptions | None") -> "Farm":
    """With no paths, the name is that of a demo farm."""
    # These bring in GDAL and Matplotlib, which a node that only opens a built farm should not wait for.
    from acres_ros.farm.readers.options import ReadOptions
    from acres_ros.farm.readers.sources import read_source

    options = options or ReadOptions()
    source = read_source(paths, options, settings.farm) if paths else None

    from acres_ros.runtime.building import build_and_store, demo_of

    more = inner_sources(output.folder, paths, options, source)
    return build_and_store(output, source or demo_of(settings, has_hills=name == DEMO_HILLS), settings, more)


def _checked_paths(folder: Path, names: list[str], options: "ReadOptions | None") -> list[Path]:
    if set(names) & set(DEMOS) and (len(names) > 1 or any(options or ())):
        raise BadInput("The demo farm is built alone, with no other source and no flag for reading one.")
    paths = [_source_path(name) for name in names if name not in DEMOS]
    if built := [path for path in paths if (path / SUMMARY).exists() and path.resolve() != folder.resolve()]:
        raise BadInput(f"{built[0]} is a built farm, not a source. Give the files that it was built from.")
    return paths


def build_into(folder: Path, names: list[str], settings: Settings, options: "ReadOptions | None" = None) -> "Farm":
    """Builds the demo farm or some sources. An earlier build in the folder stays until this one is whole."""
    paths = _checked_paths(folder, names, options)
    with Output(folder, FILES, paths) as output:
        return _build(output, names[0], paths, settings, options)


def _contents(name: str) -> list[str]:
    from acres_ros.farm.readers.files import files_of

    parts, source = [], _source_path(name)
    for path in files_of(source):
        try:
            parts += [str(path.relative_to(source.parent)), file_hash(path)]
        except OSError as error:
            raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    return parts


def _cached_build(names: list[str], settings: Settings, options: "ReadOptions | None" = None) -> Path:
    key = digest(
        *(part for name in names if name not in DEMOS for part in _contents(name)),
        ",".join(names) if set(names) & set(DEMOS) else "",
        repr(options) if any(options or ()) else "",
        settings.model_dump_json(include=BUILT_WITH),
        code_digest("acres_ros.runtime.building"),
        code_digest("acres_ros.farm.readers.sources"),
        code_digest("acres_ros.farm.readers.elevation"),
    )
    folder = cache_folder() / "farms" / key
    if not (folder / SUMMARY).is_file():
        paths = _checked_paths(folder, names, options)
        with Output(folder, FILES, wait=True) as output:
            if not (folder / SUMMARY).is_file():  # Or another command has built it meanwhile.
                _build(output, names[0], paths, settings, options)
    return folder


def built_folder(farm: str, settings: Settings) -> Path:
    """The folder of a built farm. Sources, separated by commas, are built once, into the cache."""
    path = Path(farm).expanduser()
    if farm not in DEMOS and os.path.exists(path / SUMMARY):  # noqa: PTH110  (Path.exists raises for a name too long)
        require_fresh(path)
        return path.absolute()
    return _cached_build(_names(farm), settings)


def farm_settings(vehicle: str, config: str, unmapped: str = "") -> Settings:
    """From the arguments of `acres farm`."""
    settings = settings_with(read_config(config), vehicle)
    if unmapped:
        farm = checked(type(settings.farm), dict(settings.farm) | {"unmapped": unmapped}, "argument")
        settings = settings.model_copy(update={"farm": farm})
    return settings.for_the_farm()


def build_sources(names: list[str], out: Path | None, settings: Settings, options: "ReadOptions") -> tuple[Farm, Path]:
    """For `acres farm build` and `build_farm`. With no folder given, the farm is kept in the cache."""
    if out:
        return build_into(out, names, settings, options), out
    return read_farm(folder := _cached_build(names, settings, options)), folder


def open_farm(name: str, settings: Settings, built: str = "") -> Farm:
    """`built` is its folder, if a launch has found and checked that."""
    farm = read_farm(Path(built) if built else built_folder(name, settings))
    usual = load_settings().farm.model_dump(mode="json")
    for key, value in settings.farm.model_dump(mode="json").items():
        if value != usual[key] and value != farm.built_with.get(key, value):
            raise BadInput(
                f"The config sets farm.{key}, and {name} was built otherwise. Build it again with that config."
            )
    if farm.loop_radius_m < settings.vehicle.min_turn_radius_m:
        raise BadInput(
            f"The loops of {name} turn as tightly as {farm.loop_radius_m:g} m, which this vehicle cannot. "
            "Build the farm again with the same --vehicle and --config."
        )
    if not built:
        for note in (note for note in farm.notes if note.endswith(UNIT_ADVICE)):
            say(f"note: {note}")
    return farm
