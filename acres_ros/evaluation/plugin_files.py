"""The files that users' code imports or reads in a worker, so that no evaluation mixes two versions of a plugin.

Python reports each file that it opens. A native library, such as ONNX Runtime, does not. So the files of weights near a
plugin count too, with any file that its source or an ONNX model names.
"""

import ast
import os
import re
import sys
import sysconfig
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.util import source_from_cache
from itertools import islice
from pathlib import Path
from typing import Any

from acres_ros.core.errors import BadInput
from acres_ros.core.files import PACKAGE, cache_folder
from acres_ros.core.ownership import file_hash

Versions = dict[str, str]  # A hash by path. It is empty for a file that is not there.
WRITTEN = "written"  # In place of the hash, for a file that the plugin itself writes
_WEIGHTS = {".onnx", ".ort", ".data", ".bin", ".pt", ".pth", ".safetensors", ".h5", ".hdf5", ".keras", ".tflite", ".pb"}
_LOCATION = re.compile(rb"\n\x08location\x12([\x01-\x7f])")  # The key of that entry, and the length of its value
_MAX_FOLDERS = 500  # Of a search for weights, since a plugin may lie in somebody's home


@lru_cache(2**14)
def _hash_of(path: str, *_: int) -> str:
    return file_hash(Path(path))


def version_of(path: str) -> str:
    with suppress(OSError):
        if Path(path).is_file():
            stat = Path(path).stat()
            return _hash_of(path, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    return ""


def changed_files(versions: Mapping[str, str]) -> list[str]:
    return [path for path, version in versions.items() if version not in (WRITTEN, version_of(path))]


def _files_near(folder: Path) -> Iterator[Path]:
    folders = [folder]
    for each in islice(folders, _MAX_FOLDERS):  # The list grows, nearest first.
        with suppress(OSError):
            for path in sorted(each.glob("[!.]*")):
                if not path.is_dir():
                    yield path
                elif not (path / "pyvenv.cfg").exists():
                    folders.append(path)


def _named_in_source(path: Path, near: list[Path]) -> list[Path]:
    """By its whole path or, if it lies near, by its name."""
    tree = ast.parse(path.read_bytes())
    texts = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    whole = [Path(os.path.expanduser(text)).absolute() for text in texts if "/" in text]  # noqa: PTH111
    return [*filter(os.path.isfile, whole), *(file for file in near if file.name in texts)]


def external_data(model: Path) -> list[Path]:
    """An ONNX model holds their paths. These start at its folder or, if it is loaded as bytes, at the working one."""
    content = model.read_bytes()
    places = (content[found.end() : found.end() + found[1][0]] for found in _LOCATION.finditer(content))
    return [folder / os.fsdecode(place) for place in set(places) for folder in (model.parent, Path.cwd())]


def _unseen_reads(source: Path) -> list[Path]:
    near = [file for folder in {source.parent, Path.cwd()} for file in _files_near(folder)]
    return [*(file for file in near if file.suffix.lower() in _WEIGHTS), *_named_in_source(source, near)]


class _Watcher:
    """There is one in a process, since an audit hook cannot be removed."""

    def __init__(self) -> None:
        self._read: Versions = {}
        self._told: Versions = {}
        self._evaluation, self._plugins = "", tuple[str, ...]()
        self._is_watching, self._own = False, threading.local()
        self._ignored = tuple(f"{folder}/" for folder in ("/proc", "/sys", "/dev", PACKAGE, cache_folder()))
        self._installed = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
        sys.addaudithook(self._on_event)

    def _on_event(self, event: str, details: tuple[Any, ...]) -> None:
        if event not in ("open", "import") or not self._is_watching or getattr(self._own, "is_busy", False):
            return
        name = details[0] if event == "open" else details[1]  # An import names a file only for a native module.
        if isinstance(name, str | bytes | os.PathLike):
            self._own.is_busy = True
            try:
                with suppress(OSError, ValueError, SyntaxError):  # Or the plugin's own call would raise it.
                    is_written = event == "open" and bool(details[2] & (os.O_WRONLY | os.O_RDWR))
                    self._opened(Path(os.fsdecode(name)).absolute(), is_written, event == "import")
            finally:
                self._own.is_busy = False

    def _opened(self, path: Path, is_written: bool, is_native_module: bool) -> None:
        is_compiled = ".pyc" in path.suffixes
        if str(path).startswith(self._ignored) or (is_written and is_compiled):
            return
        if is_written:
            self._read[str(path)] = WRITTEN
        elif is_compiled or is_native_module:  # An import looks for the compiled file, whether or not it is there.
            self._imported(Path(source_from_cache(path)) if is_compiled else path)
        else:
            self._note(path)

    def _imported(self, module: Path) -> None:
        self._note(module)
        is_plugin = module.with_suffix("").as_posix().removesuffix("/__init__").endswith(self._plugins)
        if module.suffix == ".py" and (is_plugin or not str(module).startswith(self._installed)):
            for path in _unseen_reads(module):
                self._note(path)

    def _note(self, path: Path) -> None:
        if self._read.get(str(path)) not in (WRITTEN, version := version_of(str(path))):
            self._read[str(path)] = version
            for data in external_data(path) if version and path.suffix.lower() == ".onnx" else ():
                self._note(data)

    def _begin(self, evaluation: str, plugins: Iterable[str]) -> None:
        if stale := changed_files(self._read):  # A process imports a module once, and that may keep what it has read.
            raise BadInput(f"A worker may still hold an earlier version of {stale[0]}. Start the workers again.")
        self._evaluation, self._told = evaluation, {}
        self._plugins = tuple("/" + name.partition(":")[0].replace(".", "/") for name in plugins)

    @contextmanager
    def watching(self, evaluation: str, plugins: Iterable[str]) -> Iterator[Versions]:
        """Yields what is filled, at the end of a job, with the files that are news to this evaluation."""
        if evaluation != self._evaluation:
            self._begin(evaluation, plugins)
        news, self._is_watching = Versions(), True
        try:
            yield news
        finally:
            self._is_watching = False
            news |= dict(self._read.copy().items() - self._told.items())
            self._told |= news


watcher = cache(_Watcher)
