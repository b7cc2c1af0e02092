"""Turns Python values into the text that the command line takes, so that both are checked by the same code."""

import json
import os
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from acres_ros.core.errors import BadInput, unknown
from acres_ros.runtime.arguments import Arguments, listed
from acres_ros.runtime.task import arguments_for, load_task, read_config

PathLike = str | os.PathLike[str]
Changes = Mapping[str, Any]  # Of the settings: nested as in a config file, or with dotted keys


def plain(value: Any) -> Any:
    """With NumPy's numbers and arrays as Python's."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _word(name: str, value: Any) -> str:
    if isinstance(value, type):
        return f"{value.__module__}:{value.__qualname__}"
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value := plain(value), bool) or not isinstance(value, str | int | float):
        raise BadInput(f"Bad argument {name}: it takes text, a number, a path or a list of them, not {value!r:.80}.")
    return str(value)


def words(name: str, value: Any) -> list[str]:
    """Of one value or of several. A mapping gives NAME=VALUE."""
    if isinstance(value := plain(value), Mapping):
        return [f"{key}={_word(name, each)}" for key, each in value.items()]
    is_table = getattr(value, "ndim", 1) > 1  # A DataFrame would give the names of its columns.
    if is_table or isinstance(value, str | bytes | type) or not isinstance(value, Iterable):
        return [_word(name, value)]
    found = [_word(name, each) for each in value]
    if not found:  # As text it would stand for the default, which is not what an empty selection means.
        raise BadInput(f"Bad argument {name}: the list is empty.")
    return sorted(found) if isinstance(value, Set) else found


def text(name: str, value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return listed(words(name, value)) if name == "fields" else ",".join(words(name, value))


def merged(*layers: Changes) -> dict[str, Any]:
    """Each over those before it, with dotted keys as nested ones."""
    whole: dict[str, Any] = {}
    for layer in layers:
        if not isinstance(layer, Mapping):
            raise BadInput(f"`settings` takes a dict, not {layer!r:.80}. Give a YAML file as `config`.")
        for key, value in layer.items():
            name, _, rest = str(key).partition(".")
            value, earlier = {rest: value} if rest else value, whole.get(name)
            if isinstance(value, Mapping):
                value = merged(earlier if isinstance(earlier, Mapping) else {}, value)
            whole[name] = value
    return whole


def _for_json(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return plain(value)
    raise BadInput(f"A setting takes a number, text, a truth value or a list, not {value!r:.80}.")


def config_text(config: PathLike | None, settings: Changes | None) -> str:
    """The value of `--config` that holds both, so that a log and its command need no file that only we would have."""
    if isinstance(config, Mapping):
        raise BadInput("`config` takes a YAML file. Give a dict as `settings`.")
    if not settings:
        return text("config", config)
    return json.dumps(merged(read_config(text("config", config)), settings), ensure_ascii=False, default=_for_json)


def task_name(task: str | type) -> str:
    return _word("task", task)


def as_given(task: str, values: Mapping[str, Any], settings: Changes | None = None) -> dict[str, Any]:
    """The arguments as the command line would pass them on. None stands for the default."""
    kind, given = load_task(task).arguments, dict[str, Any]()
    offered = kind.offered_in_batch()
    for name, value in values.items():
        if name not in offered:
            of_graph = BadInput(f"The argument {name} is for the ROS graph alone: use `acres launch`.")
            raise of_graph if name in kind.offered() else unknown("argument", name, [*offered, "settings"])
        if value is not None and name != "config":
            given[name] = text(name, value) if isinstance(offered[name].default, str) else plain(value)
    if config := config_text(values.get("config"), settings):
        given["config"] = config
    return given


def arguments_from(task: str, values: Mapping[str, Any], settings: Changes | None = None) -> Arguments:
    return arguments_for(task, as_given(task, values, settings))
