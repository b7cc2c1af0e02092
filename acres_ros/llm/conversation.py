"""A model's replies, and the messages in which they go back to it."""

import base64
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from acres_ros.llm.tools import Part


class Call(NamedTuple):
    id: str
    name: str
    arguments: str
    reasoning: dict[str, Any]


class Reply(NamedTuple):
    text: str
    calls: list[Call]
    reasoning: dict[str, Any]  # The fields in which the server keeps the model's thoughts. It needs them back.


def _user(parts: Sequence[Part]) -> dict[str, Any]:
    if all(isinstance(part, str) for part in parts):  # Some servers take no list.
        return {"role": "user", "content": "\n\n".join(map(str, parts))}
    content = [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image_url", "image_url": {"url": "data:image/png;base64," + base64.b64encode(part.png).decode()}}
        for part in parts
    ]
    return {"role": "user", "content": content}


def _echoed(call: Call) -> dict[str, Any]:
    """Some servers refuse a history with arguments that are no JSON object."""
    try:
        is_object = isinstance(json.loads(call.arguments), dict)
    except (ValueError, RecursionError):
        is_object = False
    function = {"name": call.name, "arguments": call.arguments if is_object else "{}"}
    return {"id": call.id, "type": "function", "function": function, **call.reasoning}


class Conversation:
    """With `kept_turns`, it keeps the question, only so many turns, and only the newest of their pictures."""

    def __init__(self, system: str, question: Sequence[Part], kept_turns: int | None = None) -> None:
        self._system, self._question, self._kept_turns = system, list(question), kept_turns
        self._first: list[Part] = []
        self._turns: list[tuple[list[dict[str, Any]], list[Part]]] = []  # Its messages, and what the user then says

    def tell(self, parts: Sequence[Part]) -> None:
        """Adds to the question, until the oldest turn is dropped."""
        self._first += parts

    def add(self, reply: Reply, result: list[Part]) -> None:
        """A reply, and the result of its first call."""
        messages: list[dict[str, Any]] = [{"role": "assistant", "content": reply.text, **reply.reasoning}]
        if calls := reply.calls:  # A tool's message takes no picture.
            words = "\n".join(part for part in result if isinstance(part, str))
            messages[0]["tool_calls"] = [_echoed(calls[0])]
            messages.append({"role": "tool", "tool_call_id": calls[0].id, "content": words})
            result = [part for part in result if not isinstance(part, str)]
        if self._kept_turns:
            if len(self._turns) >= self._kept_turns:
                self._first, self._turns = [], self._turns[1:]
            if not all(isinstance(part, str) for part in result):
                for parts in (self._first, *(parts for _, parts in self._turns)):
                    parts[:] = [part for part in parts if isinstance(part, str)]
        self._turns.append((messages, list(result)))

    def messages(self) -> list[dict[str, Any]]:
        messages = [{"role": "system", "content": self._system}, _user(self._question + self._first)]
        for said, parts in self._turns:
            messages += [*said, *([_user(parts)] if parts else [])]
        return messages
