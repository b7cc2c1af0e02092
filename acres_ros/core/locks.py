"""Locks between processes. The kernel frees one when its holder dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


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
