"""Where two steps' messages differ."""

from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from acres_ros.wire.cdr import decode
from acres_ros.wire.topics import Messages, Topic


def _differing(name: str, one: Any, other: Any) -> Iterator[tuple[str, Any, Any]]:
    if is_dataclass(one):
        for field in fields(one):
            if field.name not in ("header", "clock"):
                yield from _differing(f"{name}.{field.name}", getattr(one, field.name), getattr(other, field.name))
    elif isinstance(one, np.ndarray) and len(one) == len(other):
        for index in np.flatnonzero(one != other):
            yield from _differing(f"{name}[{index}]", one[index].item(), other[index].item())
    elif isinstance(one, np.ndarray):
        yield f"the length of {name}", len(one), len(other)
    elif repr(one) != repr(other):
        yield name, one, other


def first_difference(topics: Iterable[Topic], one: Messages, other: Messages) -> tuple[str, Any, Any] | None:
    """The name of a value, and what each side has for it. Only topics that both have count, and stamps do not."""
    for topic in topics:
        if topic in one and topic in other and one[topic] != other[topic]:
            for difference in _differing(topic.name, decode(topic, one[topic]), decode(topic, other[topic])):
                return difference
    return None
