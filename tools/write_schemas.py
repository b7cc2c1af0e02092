"""Writes config/schemas from the classes that check and make those documents. A test holds the two equal."""

import json
import re
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from acres_ros.core.files import CONFIG
from acres_ros.recovery.documents import Menu, StuckReport
from acres_ros.sim.scenario import Scenario

DOCUMENTS: dict[str, type[BaseModel]] = {"scenario": Scenario, "stuck_report": StuckReport, "recovery_menu": Menu}
_ROW = re.compile(r'"(anyOf|enum|required)": \[[^][]*\]')  # Each is kept on one line.


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def schemas() -> dict[str, dict[str, Any]]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}_v1.schema.json": dialect | kind.model_json_schema(schema_generator=_Untitled)
        for name, kind in DOCUMENTS.items()
    }


if __name__ == "__main__":
    for file_name, schema in schemas().items():
        text = _ROW.sub(lambda found: " ".join(found[0].split()), json.dumps(schema, indent=1))
        (CONFIG / "schemas" / file_name).write_text(text + "\n", encoding="utf-8")
