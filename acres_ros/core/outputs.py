"""The rule of every command that writes: replace only files that we made, and only once their successors are whole."""

import errno
import json
import os
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Self

from acres_ros.core.console import show
from acres_ros.core.errors import BadInput
from acres_ros.core.files import cache_folder, digest, locked, require_writable
from acres_ros.core.ownership import LEDGER, Ledger, Origin, file_hash, origin_of, read_ledger

_OWN_FOLDER = ".acres"  # In a folder of results: locks, drafts and what is kept aside. It goes when it is empty.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_FULL_BYTES = 2**20


class CannotWrite(BadInput):
    """The results have no place: the disk is full, the folder is in use, or a file there is not ours."""


def is_out_of_room(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in _NO_ROOM


def _is_full(folder: Path) -> bool:
    return folder.exists() and shutil.disk_usage(folder).free < _FULL_BYTES


def cannot_write(error: OSError, folder: Path | None = None) -> CannotWrite:
    """A write that fails does not name its file, so the message names the folders whose disks are full."""
    others = {"the cache": cache_folder(), "the temporary folder": Path(tempfile.tempdir or "/tmp")}
    places = {str(folder): folder} if folder else {}
    places |= {f"{what} {path}": path for what, path in others.items()}
    full = [name for name, path in places.items() if is_out_of_room(error) and _is_full(path)]
    where = " or ".join(full) or folder or error.filename or " or ".join(places)
    return CannotWrite(f"Cannot write to {where}: {error.strerror or error}. No earlier result has been replaced.")


def as_refusal(error: BadInput | OSError) -> BadInput:
    """What the machine refuses is the user's to mend too."""
    if isinstance(error, BadInput):
        return error
    return cannot_write(error) if is_out_of_room(error) else BadInput(str(error))


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise cannot_write(error, folder) from error


def out_folder(given: str, kind: str) -> Path:
    """The given folder, or a name that no other run has, even of the same second. The folder is not made yet."""
    own = Path("out", time.strftime(f"{kind}-%Y%m%d-%H%M%S-{secrets.token_hex(3)}"))
    require_writable(out := Path(given).expanduser() if given else own)
    return out


def _sync(path: Path) -> None:
    """Some file systems report a full disk only now."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


class Output:
    """The right to write these names in a folder, until it is closed. Take it before any long work.

    New files go into `draft`, and `commit` puts them all in place or none. The last name is the one that readers take
    for the whole result. `sources` are the command's own inputs. `merges` says that the new files hold all that the
    earlier ones do, so that these may have been edited.
    """

    def __init__(
        self, folder: Path, names: Sequence[str], sources: Iterable[Path] = (), wait: bool = False, merges: bool = False
    ) -> None:
        self.folder, self.own_folder, self._names = folder, folder / _OWN_FOLDER, names
        self._sources, self._merges, self._growing = list(sources), merges, dict[str, Path]()
        require_writable(folder)
        with writing_to(folder), ExitStack() as resources:
            made = [path for path in (self.own_folder, *self.own_folder.parents) if not path.exists()]
            resources.callback(_remove_empty, [self.own_folder, *made])
            exclusive = [self._lock(resources, name, wait) for name in sorted(names)]
            self.check(names)
            prefix = f"draft-{digest(*names)[:8]}-"
            for stale in self.own_folder.glob(f"{prefix}*") if any(exclusive) else ():  # Of a killed command
                shutil.rmtree(stale, ignore_errors=True)
            self.draft = self.own_folder / f"{prefix}{secrets.token_hex(4)}"
            with self._alone_in_folder():
                self.draft.mkdir()
            resources.callback(shutil.rmtree, self.draft, ignore_errors=True)
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        refusal = cannot_write(error, self.folder) if isinstance(error, OSError) and is_out_of_room(error) else None
        self.close()
        if refusal:
            raise refusal from error

    def close(self) -> None:
        self._resources.close()

    def _lock(self, resources: ExitStack, name: str, wait: bool) -> bool:
        try:
            return resources.enter_context(locked(self.own_folder / f"{name}.lock", wait))
        except BlockingIOError:
            raise CannotWrite(
                f"Another command is writing {self.folder / name}. Wait for it, or choose another folder."
            ) from None

    @contextmanager
    def _alone_in_folder(self) -> Iterator[None]:
        """Commands that write other names share the ledger."""
        with locked(self.own_folder / f"{LEDGER}.lock", wait=True):
            yield

    def check(self, names: Iterable[str]) -> dict[str, Origin]:
        """Refuses the first that may not be replaced. Returns the origins of those that are there."""
        ledger, found = read_ledger(self.folder), dict[str, Origin]()
        for name in (name for name in names if os.path.lexists(self.folder / name)):
            path, origin = self.folder / name, origin_of(self.folder, name, ledger)
            if path.exists() and any(source.exists() and source.samefile(path) for source in self._sources):
                why = "it is an input of this command"
            elif origin == Origin.FOREIGN:
                why = "it is a link" if path.is_symlink() else "acres did not write it"
            elif origin == Origin.EDITED and not self._merges:
                why = "it has been changed since acres wrote it"
            else:
                found[name] = origin
                continue
            raise CannotWrite(f"Will not replace {path}: {why}. Move it away, or choose another folder.")
        return found

    def growing(self, name: str) -> Path:
        """A new file that is written bit by bit and must outlive a kill, so it lies in the open until the commit.

        It has its final name at once only if there is no earlier result for it to be mistaken as part of.
        """
        path = self.folder / name
        if any(os.path.lexists(self.folder / other) for other in self._names):
            others = (path.with_stem(f"unfinished-{number}") for number in count(1))
            path = next(other for other in others if not os.path.lexists(other))
        elif name in read_ledger(self.folder):
            with self._alone_in_folder():
                self._write_ledger({})
        path.touch(exist_ok=False)
        self._growing[name] = path
        return path

    def _write_ledger(self, changes: Ledger) -> None:
        kept = {name: hashes for name, hashes in read_ledger(self.folder).items() if (self.folder / name).exists()}
        new = self.draft / LEDGER
        new.write_text(json.dumps({"format": "acres-written-1", "files": kept | changes}, indent=1), "utf-8")
        _sync(new)
        new.replace(self.folder / LEDGER)

    def _check_again(self, names: Iterable[str]) -> dict[str, Origin]:
        try:
            return self.check(names)
        except CannotWrite as refusal:
            kept = self.draft.rename(self.own_folder / f"new-{secrets.token_hex(4)}")
            raise CannotWrite(f"{refusal} The new files are in {kept}.") from None

    def commit(
        self, more: Mapping[str, Path] | None = None, outdated: Iterable[str] = (), keep_earlier: bool = False
    ) -> None:
        """`more` are new files that lie outside the draft, by name. Files of ours that are `outdated` go.

        An earlier file is moved aside, not deleted, if it may hold edits or if `keep_earlier` is set.
        """
        with writing_to(self.folder):
            new = {path.name: path for path in sorted(self.draft.iterdir())} | self._growing | dict(more or {})
            for path in new.values():
                _sync(path)
            hashes = {name: [file_hash(path)] for name, path in new.items()}
            coming = [name for name, path in new.items() if path != self.folder / name]
            coming.sort(key=lambda name: name in self._names[-1:])
            with self._alone_in_folder():
                earlier = self._check_again([*coming, *(name for name in outdated if name not in new)])
                for name in (name for name in coming if earlier.get(name) == Origin.OURS):
                    hashes[name].append(file_hash(self.folder / name))  # It stays ours if the moves are undone.
                self._write_ledger(hashes)
                going = sorted(earlier, key=lambda name: name not in self._names[-1:])
                aside = self.own_folder / time.strftime(f"earlier-%Y%m%d-%H%M%S-{secrets.token_hex(3)}")
                _move_all(
                    [(self.folder / name, aside / name) for name in going]
                    + [(new[name], self.folder / name) for name in coming]
                )
        self._growing = {}
        if earlier and (keep_earlier or set(earlier.values()) != {Origin.OURS}):
            show(f"note: the earlier files are kept in {aside}", sys.stderr)
        else:
            shutil.rmtree(aside, ignore_errors=True)

    def add_as_new(self, draft: Path, names: Iterable[str]) -> Path:
        """Gives a whole file the first of the names that is free, and replaces nothing."""
        with writing_to(self.folder), self._alone_in_folder():
            _sync(draft)
            return draft.rename(next(self.folder / name for name in names if not os.path.lexists(self.folder / name)))


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """All or none. The earlier files leave before a new one comes, so that not even a kill leaves a mix."""
    with ExitStack() as undo:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(source, target)
            undo.callback(shutil.move, target, source)
        undo.pop_all()


def _remove_empty(folders: list[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
