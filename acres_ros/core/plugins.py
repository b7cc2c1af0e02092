"""Optional parts: users' own classes, named as `module:Class` or by an entry point, and our extras."""

import shlex
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.metadata import PackageNotFoundError, entry_points, requires
from importlib.util import find_spec
from pathlib import Path

from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.files import PACKAGE


def is_plugin(name: str) -> bool:
    return ":" in name


@cache
def _entry_points() -> dict[str, dict[str, str]]:
    points = entry_points()
    ours = (group for group in points.groups if group.startswith(PACKAGE.name))
    return {group: {point.name: point.value for point in points.select(group=group)} for group in ours}


def registered(group: str) -> dict[str, str]:
    """The `module:Class` behind each name of an entry point group. Ours are in setup.py, as a user's are in theirs."""
    return dict(_entry_points().get(group, {}))


def describe(error: BaseException) -> str:
    """An exception on one line, with the place that raised it."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("<")]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if len(frames) > 1 else ""
    return f"{type(error).__name__}: {error}{place}"


@contextmanager
def users_code(who: str, kind: type[BadInput] = BadInput) -> Iterator[None]:
    """What it raises becomes one line that says where."""
    try:
        yield
    except kind:
        raise
    except (Exception, SystemExit) as error:
        raise kind(f"{who} raised {describe(error)}.") from error


def has_users_methods(kind: type, *names: str) -> bool:
    """Whether any of these methods of a class is written outside this package."""
    methods = (getattr(kind, name) for name in names if hasattr(kind, name))
    return any(not method.__module__.startswith(f"{PACKAGE.name}.") for method in methods)


@cache
def load_class(name: str, what: str, method: str = "") -> type:
    """The module may be installed, on PYTHONPATH or in the working folder."""
    module_name, _, class_name = name.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        module = import_module(module_name)
    except Exception as error:
        absent = isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(f"{error.name}.")
        reason = "its module is not installed, on PYTHONPATH or in this folder" if absent else describe(error)
        if module_name.endswith(".py"):
            reason = "give the module's name, without .py"
        raise BadInput(f"Cannot import the {what} {name!r}: {reason}.") from error
    classes = {key: value for key, value in vars(module).items() if isinstance(value, type)}
    if class_name not in classes:
        raise unknown(what, name, [f"{module_name}:{key}" for key in classes] or ["none"])
    if method and not callable(getattr(classes[class_name], method, None)):
        raise BadInput(f"The {what} {name!r} has no method `{method}`.")
    return classes[class_name]


def module_file(name: str) -> Path:
    """The source of a plugin that has been loaded."""
    return Path(sys.modules[name.partition(":")[0]].__file__ or "")


def install_command(extra: str) -> str:
    """The shell command that adds the libraries of an extra in setup.py to the Python that is running."""
    try:
        requirements = [line.partition(";") for line in requires("acres_ros") or []]
        wanted = [library.strip() for library, _, marker in requirements if f'extra == "{extra}"' in marker]
    except PackageNotFoundError:  # A checkout on PYTHONPATH
        wanted = ["-e", f"{PACKAGE.parent}[{extra}]"]
    if (pins := PACKAGE.parent / "constraints.txt").exists():  # A checkout has the tested versions.
        wanted = ["-c", str(pins), *wanted]
    if find_spec("pip") is None:  # As in a venv that uv has made
        return shlex.join(["uv", "pip", "install", "--python", sys.executable, *wanted])
    return shlex.join([sys.executable, "-m", "pip", "install", *wanted])


def users_class(place: str) -> str:
    """A `module:Class` as it is if it is not our own code, or else nothing."""
    return place if is_plugin(place) and not place.startswith(f"{PACKAGE.name}.") else ""
