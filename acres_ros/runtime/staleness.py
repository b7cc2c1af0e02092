"""Notices when a farm has fallen behind sources that lie in its own folder.

Such a folder stands for both, so whoever names it would expect an edit of the sources to count. A farm that is built
into a folder of its own is a snapshot, and its sources are not looked at again.
"""

import json
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shapely import Geometry

from acres_ros.core.console import say
from acres_ros.core.errors import BadInput
from acres_ros.core.files import digest
from acres_ros.core.ownership import file_hash, is_own_output
from acres_ros.core.settings import overlay
from acres_ros.farm.source import Source
from acres_ros.farm.store import SUMMARY
from acres_ros.farm.terrain import is_hilly
from acres_ros.runtime.settings import load_settings

if TYPE_CHECKING:
    from acres_ros.farm.readers.options import ReadOptions

_KEY = "sources"
_OPTIONAL = ("guidance", "open_ground")  # Stored hashes of sources that have none leave these out.


def _files(folder: Path, names: list[str]) -> dict[str, str]:
    """The hash of each file in the folder that reading these sources may open."""
    from acres_ros.farm.readers.files import files_of

    paths = [folder / name for name in names if (folder / name).exists()]
    paths += [path for path in folder.glob("[!.]*") if os.curdir in names and path.exists()]
    found = {file for path in paths if path != folder for file in files_of(path) if not is_own_output(file)}
    return {os.path.relpath(file, folder): file_hash(file) for file in sorted(found)}


def _content(source: Source) -> str:
    """A hash of all that the builder takes from the files. Their names, and the folder's, are no part of it."""
    left_out = [
        "name",
        "notes",
        "takes_shortcuts",
        "terrain",
        *(name for name in _OPTIONAL if not getattr(source, name)),
    ]
    parts = {name: value for name, value in vars(source).items() if name not in left_out}
    if is_hilly(source.terrain):
        parts["terrain"] = [*source.terrain[:-1], digest(source.terrain.heights_m.tobytes())]
    return digest(json.dumps(parts, default=lambda value: value.wkb_hex if isinstance(value, Geometry) else str(value)))


def inner_sources(folder: Path, paths: list[Path], options: "ReadOptions", source: Source | None) -> dict[str, Any]:
    """What the summary of a farm in this folder must hold for `require_fresh`."""
    folder = folder.resolve()
    places = [path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in paths]
    inner = [str(path.relative_to(folder)) for path in places if path.is_relative_to(folder)]
    if not (source and inner):
        return {_KEY: {}}
    given = [str(path.relative_to(folder) if path.is_relative_to(folder) else path) for path in places]
    return {
        _KEY: {"given": given, "options": options._asdict(), "files": _files(folder, inner), "read": _content(source)}
    }


def _reads_the_same(folder: Path, summary: dict[str, Any]) -> bool:
    """A folder also holds files that no reader opens, and a file may be saved again with the same content."""
    from acres_ros.farm.readers.options import ReadOptions
    from acres_ros.farm.readers.sources import read_source

    stored, usual = summary[_KEY], load_settings().farm
    settings = usual.model_validate(overlay(usual.model_dump(), summary["built_with"]))
    try:
        source = read_source([folder / name for name in stored["given"]], ReadOptions(**stored["options"]), settings)
    except (BadInput, OSError):
        return False
    return _content(source) == stored["read"]


def _note_younger_files(folder: Path) -> None:
    """A farm of an earlier release does not say what its sources were, so it can only be suspected."""
    built_ns = (folder / SUMMARY).stat().st_mtime_ns
    younger = [path for path in folder.glob("[!.]*") if path.is_file() and path.stat().st_mtime_ns > built_ns]
    if names := sorted(path.name for path in younger if not is_own_output(path)):
        say(f"note: {names[0]} is newer than the farm in {folder}. If it is a source, build the farm again.")


def require_fresh(folder: Path) -> None:
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        stored = summary.get(_KEY)
    except (OSError, ValueError, AttributeError):
        return  # Opening the farm will name the damage.
    if stored is None:
        _note_younger_files(folder)
    if not stored:
        return
    files = _files(folder, [name for name in stored["given"] if not Path(name).is_absolute()])
    changed = [name for name in files if files[name] != stored["files"].get(name)]
    # A farm whose sources have all been taken away is a snapshot like any other.
    changed += [name for name in stored["files"] if name not in files and files.keys() & stored["files"].keys()]
    if changed and not _reads_the_same(folder, summary):
        words = ["acres", "farm", "build", *(str(folder / name) for name in stored["given"]), "--out", str(folder)]
        raise BadInput(
            f"The farm in {folder} is older than its sources: {', '.join(changed[:3])} changed after it was built. "
            f"Build it again, with the flags that it had: {shlex.join(words)}"
        )
