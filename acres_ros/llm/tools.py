"""Tools: what a model is told of them, and the check of what it sends."""

from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

MAX_ARGUMENT_CHARS = 20_000


class BadCall(Exception):
    """A call that cannot be carried out. The message is for the model, and says what to do instead."""


class Picture(NamedTuple):
    png: bytes


Part = str | Picture


class Tool(NamedTuple):
    name: str
    description: str
    arguments: type[BaseModel]

    def definition(self) -> dict[str, Any]:
        function = {
            "name": self.name,
            "description": self.description,
            "parameters": self.arguments.model_json_schema(),
        }
        return {"type": "function", "function": function}

    def parse(self, text: str) -> dict[str, Any]:
        if len(text) > MAX_ARGUMENT_CHARS:
            raise BadCall(f"The arguments of {self.name} are too long.")
        try:
            return self.arguments.model_validate_json(text or "{}").model_dump()
        except ValidationError as error:
            first = error.errors()[0]
            raise BadCall(
                f"Bad arguments for {self.name}: {'.'.join(map(str, first['loc'])):.80} {first['msg']}."
            ) from error


def find_tool(tools: list[Tool], name: str) -> Tool:
    for tool in tools:
        if tool.name == name:
            return tool
    raise BadCall(f"There is no tool {name!r:.80}. Call one of: {', '.join(tool.name for tool in tools)}.")
