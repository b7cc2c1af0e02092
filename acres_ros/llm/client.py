"""A conversation with any OpenAI-compatible endpoint. The key comes from the environment, and goes nowhere else."""

import json
import os
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any, TypeVar
from urllib.parse import urlsplit

from acres_ros.core.errors import BadInput
from acres_ros.core.plugins import install_command
from acres_ros.llm.conversation import Call, Conversation, Reply
from acres_ros.llm.settings import ModelSettings
from acres_ros.llm.tools import MAX_ARGUMENT_CHARS, BadCall, Part, Tool, find_tool

KEY = "OPENAI_API_KEY"
NO_CALL = "The reply calls no tool. Answer with one tool call."
_ERROR_CHARS = 300
_TOKEN_CHARS, _PICTURE_TOKENS = 3, 1000  # For a server that reports no usage; both err on the high side.
# Gemini's signatures; the thoughts of DeepSeek and llama.cpp; those of Ollama and vLLM; those of OpenRouter
_REASONING_FIELDS = ("extra_content", "reasoning_content", "reasoning", "reasoning_details")
Answer = TypeVar("Answer")


class NoAnswer(Exception):
    """The model has used up its replies or its faults."""


class Fault(Exception):
    """Of the server or the connection. Its text never holds the key."""


class RequestFailed(Fault):
    """The SDK has made the retries that make sense, with the waits that the server asked for. Do not ask again."""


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
        raise BadInput(f"A language model needs an extra: {install_command('llm')}")


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _reasoning_of(part: Any) -> dict[str, Any]:
    """Of a message or a tool call. A server may refuse a field that it did not send, so none is added or renamed."""
    sent = {name: value for name in _REASONING_FIELDS if (value := getattr(part, name, None)) is not None}
    return json.loads(_encodable(json.dumps(sent, ensure_ascii=False)))


def _estimated_tokens(value: object) -> int:
    if isinstance(value, dict):
        return _PICTURE_TOKENS if "image_url" in value else _estimated_tokens([*value.values()])
    return sum(map(_estimated_tokens, value)) if isinstance(value, list) else len(str(value)) // _TOKEN_CHARS + 1


class Model:
    def __init__(self, url: str, name: str, settings: ModelSettings, tell: Callable[[str], None]) -> None:
        import openai

        self._tell, self.tokens = tell, 0  # Sent and received so far
        self._name, self._settings, self._key = name, settings, os.environ.get(KEY, "").strip()
        self._cap_name = "max_tokens"
        self._client = openai.OpenAI(
            base_url=url, api_key=self._key or "none", timeout=settings.timeout_s, max_retries=settings.max_faults
        )

    def _hidden(self, value: object) -> str:
        """Without the key, and bounded. The end is kept, since a model that thinks aloud answers last."""
        text = str(value or "")
        if len(self._key) > 5:
            text = text.replace(self._key, "[key]")
        return _encodable(text[-MAX_ARGUMENT_CHARS - 1 :])

    def _complete(self, messages: list[Any], definitions: list[Any]) -> Any:
        """Ollama and DeepSeek ignore `max_completion_tokens`, so the cap gets that name only when a server asks."""
        import openai

        wanted = {
            "tools": definitions or None,
            "temperature": self._settings.temperature,
            self._cap_name: self._settings.max_tokens,
        }
        options: dict[str, Any] = {name: value for name, value in wanted.items() if value is not None}
        try:
            return self._client.chat.completions.create(model=self._name, messages=messages, **options)
        except openai.BadRequestError as error:
            if "max_tokens" not in options or "max_completion_tokens" not in error.message:
                raise
        self._cap_name = "max_completion_tokens"
        return self._complete(messages, definitions)

    def _read(self, message: Any) -> Reply:
        calls = [
            Call(
                self._hidden(call.id),
                self._hidden(call.function.name),
                self._hidden(call.function.arguments),
                _reasoning_of(call),
            )
            for call in (message.tool_calls or ())[:1]
        ]
        return Reply(self._hidden(message.content), calls, _reasoning_of(message))

    def reply(self, messages: list[Any], tools: list[Tool]) -> Reply:
        """Raises `Fault`."""
        import openai

        definitions = [tool.definition() for tool in tools]
        try:
            response = self._complete(messages, definitions)
            reply = self._read(response.choices[0].message)
            used = getattr(response.usage, "total_tokens", None)
            is_told = isinstance(used, int) and 0 < used < 2**32
            self.tokens += used if used and is_told else _estimated_tokens([messages, definitions, *reply])
            if response.choices[0].finish_reason == "length" and not (reply.text.strip() or reply.calls):
                cap = self._settings.max_tokens
                limit = f"model.max_tokens ({cap})" if cap else "the server's limit, or set a higher model.max_tokens"
                raise Fault(f"the reply was cut off while still empty: raise {limit}")
            return reply
        except openai.APITimeoutError:
            raise RequestFailed("the model timed out") from None
        except openai.APIStatusError as error:
            # A refusal of the key may quote a part of it.
            words = "" if error.status_code in (401, 403) else f": {self._hidden(error.message)[:_ERROR_CHARS]}"
            raise RequestFailed(f"the server answered with status {error.status_code}{words}") from None
        except openai.OpenAIError:
            raise RequestFailed("the server cannot be reached") from None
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
                reply = self.reply(talk.messages(), tools)
                text, calls = reply.text, reply.calls
                transcript.append(" ".join([text, *(f"{call.name} {call.arguments}" for call in calls)]).strip()[:500])
                if not calls:
                    raise BadCall(NO_CALL)
                result = handle(calls[0].name, find_tool(tools, calls[0].name).parse(calls[0].arguments))
                if not isinstance(result, list):
                    return result
            except (Fault, BadCall) as fault:
                transcript.append(f"fault: {fault}")
                if isinstance(fault, RequestFailed) or (faults := faults + 1) > self._settings.max_faults:
                    raise NoAnswer(str(fault).split(". ")[0].rstrip(".")) from None
                if isinstance(fault, Fault):
                    continue
                result = [str(fault)]
            talk.add(reply, result)
        raise NoAnswer(f"no decision in {self._settings.max_replies} replies")
