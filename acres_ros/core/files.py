"""Where shipped and cached files live, writing so that no reader sees half a result, and locks between processes."""

import fcntl
import hashlib
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from acres_ros.core.errors import BadInput

PACKAGE = Path(__file__).parent.parent
CONFIG = PACKAGE / "share" / "config"
INTERFACES = PACKAGE / "share" / "acres_msgs"


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "acres_ros"
    return Path(os.environ.get("ACRES_CACHE") or default).absolute()


def digest(*parts: bytes | str) -> str:
    """A short content hash."""
    total = hashlib.sha256()
    for part in parts:
        total.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return total.hexdigest()[:16]


@cache
def code_digest(module: str) -> str:
    """A hash of a module and of all of ours that it imports, for caches that must follow the code."""
    if module.startswith(f"{PACKAGE.name}."):
        path = PACKAGE.parent / module.replace(".", "/")
        path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    else:
        path = Path(sys.modules[module].__file__ or "")
    source = path.read_text(encoding="utf-8")
    imported = re.findall(r"^from (acres_ros(?:\.\w+){2,}) import", source, re.MULTILINE)
    return digest(source, *map(code_digest, imported))


@cache
def package_digest() -> str:
    """A hash of all our code."""
    return digest(*(path.read_bytes() for path in sorted(PACKAGE.rglob("*.py"))))


@contextmanager
def drafting(folder: Path, last: str = "") -> Iterator[Path]:
    """Yields a scratch folder. Its files replace those of the same names in `folder` only if the block ends well.

    The file named `last` goes in after all others.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as scratch:
        yield Path(scratch)
        for draft in sorted(Path(scratch).iterdir(), key=lambda path: path.name == last):
            draft.replace(folder / draft.name)


def write_text(path: Path, text: str) -> None:
    with drafting(path.parent) as scratch:
        (scratch / path.name).write_text(text, encoding="utf-8")


def require_writable(folder: Path) -> None:
    """Refuses a folder that could not be made or written to, without making it."""
    try:
        existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
        if not existing.is_dir():
            raise BadInput(f"Cannot write to {folder}: {existing} is a file, not a folder.")
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise BadInput(f"Cannot write to {folder}: {error.strerror}.") from error


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path, what: str, known_format: str) -> dict[str, Any]:
    """One of our own files."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise BadInput(f"Cannot read the {what} {path}: {error.strerror}.") from error
    except ValueError as error:
        raise BadInput(f"Cannot read the {what} {path}: it is cut short or not JSON ({error}).") from error
    found = content.get("format") if isinstance(content, dict) else None
    if found != known_format:
        raise BadInput(
            f"Cannot read the {what} {path}: its format is {found!r}, and this version reads {known_format!r}."
        )
    return content


def _opened(path: Path, tries: int = 5) -> BinaryIO:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("ab")
    except FileNotFoundError:  # Another command has just removed the folder, which was empty.
        if tries == 1:
            raise
        return _opened(path, tries - 1)


@contextmanager
def locked(path: Path, wait: bool) -> Iterator[bool]:
    """Raises BlockingIOError if another holds it. Yields False on a file system that has no locks, as on some clusters.

    The file is there only while it is held, so whoever was waiting for it starts again with a new one.
    """
    with _opened(path) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            is_exclusive = True
        except BlockingIOError:
            raise
        except OSError:
            is_exclusive = False
        if _is_at(path, file.fileno()):
            try:
                yield is_exclusive
            finally:
                with suppress(OSError):
                    path.unlink()
            return
    with locked(path, wait) as is_exclusive:
        yield is_exclusive


def _is_at(path: Path, descriptor: int) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    except FileNotFoundError:
        return False
