"""T_ref and J*: the time and objective of the reference driver on the optimal plan, frozen for a map and a model."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from acres_ros.core.errors import BadInput
from acres_ros.core.files import CONFIG, read_json
from acres_ros.core.outputs import Output
from acres_ros.core.settings import Positive, checked
from acres_ros.farm.model import Farm
from acres_ros.runtime.settings import MODEL, Settings

FORMAT, NAME = "acres-references-1", "references.json"
SHIPPED = CONFIG / "demo_references.json"
_UNUSED = (
    "farm",  # The farm's hash stands for these.
    "precise",
    "estimator",
    "rehearsal",
    "perception",
    "shield",
    "recovery",
    "model",
    "scenarios",
)  # By a reference run
Key = tuple[tuple[str, ...], str, int]  # Fields, condition and seed


class Reference(BaseModel):
    """A reference run that failed has no figures."""

    fields: tuple[str, ...]
    condition: str
    seed: int
    t_ref_s: Positive | None
    j_star_j: Positive | None
    plan: list[tuple[str, int, int]]

    @property
    def key(self) -> Key:
        return self.fields, self.condition, self.seed


class _Frozen(BaseModel):
    farm: str
    farm_hash: str
    model: str
    settings: dict[str, Any]
    missions: list[Reference]


def _differences(frozen: Any, present: Any, name: str = "") -> Iterator[str]:
    """A setting that did not exist when the file was frozen is no difference."""
    if isinstance(frozen, dict) and isinstance(present, dict):
        for key in (key for key in frozen if key in present):
            yield from _differences(frozen[key], present[key], f"{name}.{key}".lstrip("."))
    elif frozen != present:
        yield f"{name} was {frozen} and is {present}"


def _objection(frozen: _Frozen, farm: Farm, settings: Settings) -> str | None:
    if frozen.farm_hash != farm.hash:
        was, now = frozen.settings.get("farm", {}).get("unmapped"), farm.built_with.get("unmapped")
        hint = f" (they were frozen with the setting farm.unmapped: {was}, and it has {now})" if was != now else ""
        maps = f"{frozen.farm} with the hash {frozen.farm_hash}, not {farm.name} with {farm.hash}"
        return f"they are of another map: {maps}{hint if was and frozen.farm == farm.name else ''}"
    if frozen.model != MODEL:
        return f"they are of another model: {frozen.model}, not {MODEL}"
    driven_with = {name: value for name, value in settings.of_missions().items() if name not in _UNUSED}
    changed = list(_differences(frozen.settings, driven_with))
    return f"they are of another config: {'; '.join(changed[:3])}" if changed else None


def _read(path: Path) -> _Frozen:
    return checked(_Frozen, read_json(path, "frozen references", FORMAT), f"value in {path}:")


def read_references(path: Path, farm: Farm, settings: Settings) -> dict[Key, Reference]:
    frozen = _read(path)
    if objection := _objection(frozen, farm, settings):
        raise BadInput(f"The frozen references in {path} cannot be used: {objection}. --fresh measures them again.")
    return {reference.key: reference for reference in frozen.missions}


def shipped_references(farm: Farm, settings: Settings) -> tuple[dict[Key, Reference], list[str]]:
    """Those of the demo farm. Where they do not apply, which the user did not ask for, there is a note and no error."""
    frozen = _read(SHIPPED)
    if objection := _objection(frozen, farm, settings):
        return {}, (
            [f"The demo farm's frozen references are not used: {objection}."] if farm.name == frozen.farm else []
        )
    return {reference.key: reference for reference in frozen.missions}, []


def write_references(path: Path, farm: Farm, settings: Settings, references: dict[Key, Reference]) -> None:
    head = {
        "format": FORMAT,
        "farm": farm.name,
        "farm_hash": farm.hash,
        "model": MODEL,
        "settings": settings.of_missions(),
    }
    lines = ",\n".join(references[key].model_dump_json() for key in sorted(references))
    path.write_text(f'{json.dumps(head, ensure_ascii=False)[:-1]}, "missions": [\n{lines}\n]}}\n', "utf-8")


def freeze(path: Path, farm: Farm, settings: Settings, references: dict[Key, Reference], adds: bool) -> None:
    """With `adds` the file keeps what it has, also what another evaluation has frozen meanwhile."""
    with Output(path.parent, [path.name], wait=True, merges=True) as output:
        earlier = read_references(path, farm, settings) if adds and path.exists() else {}
        write_references(output.draft / path.name, farm, settings, earlier | references)
        output.commit()
