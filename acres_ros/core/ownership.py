"""Which files we made. Each folder of results has a ledger with the hashes of what we wrote there."""

import hashlib
import json
import re
from collections.abc import Mapping
from enum import Enum, auto
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

LEDGER = ".acres-written.json"
_END_BYTES = 512

Ledger = dict[str, list[str]]  # By a file's path within the folder, the hashes that we gave it last


class Origin(Enum):
    OURS = auto()  # Byte for byte as we wrote it
    EDITED = auto()
    LOOKS_OURS = auto()  # In no ledger, so an edit cannot be ruled out
    FOREIGN = auto()


class _Signature(NamedTuple):
    names: str
    pattern: bytes  # Matches the file's first bytes, followed by its last
    beside: tuple[str, ...] = ()  # If the pattern says too little: one of these is there and looks ours too


_PNG = rb"\x89PNG.*Software\0Matplotlib"
_FEATURES = rb'\{"type": "FeatureCollection", "features": \[\n\{"type": "Feature", "properties": \{'
_MAP = _FEATURES + rb'"kind": "(neighbour|yard|field)"'
_PAGE = rb'<!doctype html>\n<html lang="en">\n<head>\n.*<link rel="icon" href="data:,">\n<title>.*</html>\n?\Z'
# A file is in no ledger if an earlier release wrote it, if it was copied alone, or if it is the log of a killed run.
_SIGNATURES = (
    _Signature("*.mcap", rb"\x89MCAP0\r\n\x01.{12}ros2.{4}acres_ros"),
    _Signature("report.html", _PAGE, ("result.json", "results.json", "report.json")),
    _Signature("report.md", rb"# ", ("report.json",)),
    _Signature("comparison.md", rb"# Comparison\n\nA is ", ("comparison.json",)),
    _Signature("contact_sheet.png", _PNG, ("report.json",)),
    _Signature("plan.png", _PNG, ("plan.json",)),
    _Signature("map.png", _PNG, ("farm.json", "map.geojson")),
    _Signature("map.geojson", _MAP, ("farm.json", "map.png")),
    _Signature("plan.geojson", _FEATURES + rb'"leg": 0, "kind": '),
    _Signature("route.geojson", _FEATURES + rb'"leg": 0, "kind": '),
    _Signature("steps.csv", rb"step,time_s,lon_deg,lat_deg,x_m,y_m,"),
    _Signature("data-*.npz", rb"PK.*shapes\.npy"),
    _Signature("*.onnx", rb".*pytorch.*acres_residual"),
    _Signature("*.json", rb'\{\n "format": "acres-[a-z]+-1",\n'),
    _Signature("*", rb'\{"format": "acres-references-1", "farm": '),
)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_ledger(folder: Path) -> Ledger:
    """Empty if there is none that can be read."""
    try:
        return {name: list(hashes) for name, hashes in json.loads((folder / LEDGER).read_bytes())["files"].items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}


def _looks_ours(path: Path, alone: bool = False) -> bool:
    if not (looks := [look for look in _SIGNATURES if fnmatchcase(path.name, look.names)]) or not path.is_file():
        return False
    with path.open("rb") as file:
        ends = file.read(_END_BYTES)
        file.seek(max(len(ends), path.stat().st_size - _END_BYTES))
        ends += file.read()
    return any(
        re.match(look.pattern, ends, re.DOTALL)
        and (alone or not look.beside or any(_looks_ours(path.with_name(name), alone=True) for name in look.beside))
        for look in looks
    )


def origin_of(folder: Path, name: str, ledger: Mapping[str, list[str]]) -> Origin:
    """Of something that exists. We make no links, so a link is foreign wherever it leads."""
    path = folder / name
    if path.is_symlink() or not path.is_file():
        return Origin.FOREIGN
    if name in ledger:
        return Origin.OURS if file_hash(path) in ledger[name] else Origin.EDITED
    return Origin.LOOKS_OURS if _looks_ours(path) else Origin.FOREIGN


def is_own_output(path: Path) -> bool:
    """Whether one of our commands wrote this file. One that the user is known to have edited since is theirs."""
    try:
        return origin_of(path.parent, path.name, read_ledger(path.parent)) in (Origin.OURS, Origin.LOOKS_OURS)
    except OSError:
        return False
