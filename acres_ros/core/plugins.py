"""Users' own classes, named as `module:Class`."""

import sys
import traceback
from functools import cache
from importlib import import_module
from pathlib import Path

from acres_ros.core.errors import BadInput, unknown


def is_plugin(name: str) -> bool:
    return ":" in name


def describe(error: BaseException) -> str:
    """An exception on one line, with the place that raised it."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("<")]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if len(frames) > 1 else ""
    return f"{type(error).__name__}: {error}{place}"


@cache
def load_class(name: str, what: str, method: str) -> type:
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
    if not callable(getattr(classes[class_name], method, None)):
        raise BadInput(f"The {what} {name!r} has no method `{method}`.")
    return classes[class_name]


def module_file(name: str) -> Path:
    """The source of a plugin that has been loaded."""
    return Path(sys.modules[name.partition(":")[0]].__file__ or "")
