"""A conversation with any OpenAI-compatible endpoint. The key comes from the environment, and goes nowhere else."""

import base64
import json
import os
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from acres_ros.core.errors import BadInput
from acres_ros.llm.settings import ModelSettings
from acres_ros.llm.tools import MAX_ARGUMENT_CHARS, BadCall, Part, Tool, find_tool

KEY = "OPENAI_API_KEY"
NO_CALL = "The reply calls no tool. Answer with one tool call."
_ERROR_CHARS = 300
_TOKEN_CHARS, _PICTURE_TOKENS = 3, 1000  # For a server that reports no usage; both err on the high side.
Answer = TypeVar("Answer")


class NoAnswer(Exception):
    """The model has used up its replies or its faults."""


class Fault(Exception):
    """Of the server or the connection. Its text never holds the key."""


class Call(NamedTuple):
    id: str
    name: str
    arguments: str


def check_endpoint(url: str, name: str) -> None:
    if not (url and name):
        raise BadInput("A language model needs both model_url, such as http://127.0.0.1:8000/v1, and model.")
    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address:
        raise BadInput("model_url must be an address such as http://127.0.0.1:8000/v1.")
    if parts.username or parts.password or parts.query or parts.fragment:
        raise BadInput(f"model_url is written to the log, so it may hold no password and no query. Put a key in {KEY}.")
    if find_spec("openai") is None:
        raise BadInput("A language model needs an extra: pip install 'acres_ros[llm]'")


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


def _plain(text: object) -> str:
    """Bounded, and with nothing that cannot be written as UTF-8."""
    return str(text or "")[: MAX_ARGUMENT_CHARS + 1].encode(errors="replace").decode()


def _echoed(call: Call) -> dict[str, Any]:
    """Some servers refuse a history with arguments that are no JSON object."""
    try:
        is_object = isinstance(json.loads(call.arguments), dict)
    except (ValueError, RecursionError):
        is_object = False
    function = {"name": call.name, "arguments": call.arguments if is_object else "{}"}
    return {"id": call.id, "type": "function", "function": function}


def _estimated_tokens(value: object) -> int:
    if isinstance(value, dict):
        return _PICTURE_TOKENS if "image_url" in value else _estimated_tokens([*value.values()])
    return sum(map(_estimated_tokens, value)) if isinstance(value, list) else len(str(value)) // _TOKEN_CHARS + 1


class Conversation:
    """With `kept_turns`, it keeps the question, only so many turns, and only the newest of their pictures."""

    def __init__(self, system: str, question: Sequence[Part], kept_turns: int | None = None) -> None:
        self._system, self._question, self._kept_turns = system, list(question), kept_turns
        self._first: list[Part] = []
        self._turns: list[tuple[list[dict[str, Any]], list[Part]]] = []  # Its messages, and what the user then says

    def tell(self, parts: Sequence[Part]) -> None:
        """Adds to the question, until the oldest turn is dropped."""
        self._first += parts

    def add(self, text: str, calls: list[Call], result: list[Part]) -> None:
        """A reply, and the result of its first call."""
        messages: list[dict[str, Any]] = [{"role": "assistant", "content": text}]
        if calls:  # A tool's message takes no picture.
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


class Model:
    def __init__(self, url: str, name: str, settings: ModelSettings, tell: Callable[[str], None]) -> None:
        import openai

        self._tell, self.tokens = tell, 0  # Sent and received so far
        self._name, self._settings, self._key = name, settings, os.environ.get(KEY, "").strip()
        self._client = openai.OpenAI(
            base_url=url, api_key=self._key or "none", timeout=settings.timeout_s, max_retries=0
        )

    def _hidden(self, text: object) -> str:
        return _plain(str(text or "").replace(self._key, "[key]") if len(self._key) > 5 else text)

    def reply(self, messages: list[Any], tools: list[Tool]) -> tuple[str, list[Call]]:
        """One try. Raises `Fault`."""
        import openai

        definitions: list[Any] = [tool.definition() for tool in tools]
        try:
            response = self._client.chat.completions.create(
                model=self._name,
                messages=messages,
                tools=definitions or openai.omit,
                temperature=0,
                max_tokens=self._settings.max_tokens,
            )
            message: Any = response.choices[0].message
            calls = [(call.id, call.function.name, call.function.arguments) for call in (message.tool_calls or ())[:1]]
            text, said = self._hidden(message.content), [Call(*map(self._hidden, call)) for call in calls]
            used = getattr(response.usage, "total_tokens", None)
            is_told = isinstance(used, int) and 0 < used < 2**32
            self.tokens += used if used and is_told else _estimated_tokens([messages, definitions, text, said])
            if response.choices[0].finish_reason == "length" and not (text.strip() or said):
                raise Fault(
                    f"the reply was cut off while still empty: raise model.max_tokens ({self._settings.max_tokens})"
                )
            return text, said
        except openai.APITimeoutError:
            raise Fault("the model timed out") from None
        except openai.APIStatusError as error:
            # A refusal of the key may quote a part of it.
            words = "" if error.status_code in (401, 403) else f": {self._hidden(error.message)[:_ERROR_CHARS]}"
            raise Fault(f"the server answered with status {error.status_code}{words}") from None
        except openai.OpenAIError:
            raise Fault("the server cannot be reached") from None
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
            raise Fault("the server's answer is no chat completion") from None

    def ask(
        self,
        system: str,
        question: Sequence[Part],
        tools: list[Tool],
        handle: Callable[[str, dict[str, Any]], Answer | list[Part]],
        transcript: list[str],
    ) -> Answer:
        """Until `handle` turns a call into an answer. A list from it is the tool's result, and the talk goes on."""
        talk, faults = Conversation(system, question), 0
        self._tell(f"asking {self._name}")
        for _ in range(self._settings.max_replies):
            try:
                text, calls = self.reply(talk.messages(), tools)
                transcript.append(" ".join([text, *(f"{call.name} {call.arguments}" for call in calls)]).strip()[:500])
                if not calls:
                    raise BadCall(NO_CALL)
                result = handle(calls[0].name, find_tool(tools, calls[0].name).parse(calls[0].arguments))
                if not isinstance(result, list):
                    return result
            except (Fault, BadCall) as fault:
                transcript.append(f"fault: {fault}")
                if (faults := faults + 1) > self._settings.max_faults:
                    raise NoAnswer(str(fault).split(". ")[0].rstrip(".")) from None
                if isinstance(fault, Fault):
                    continue
                result = [str(fault)]
            talk.add(text, calls, result)
        raise NoAnswer(f"no decision in {self._settings.max_replies} replies")
