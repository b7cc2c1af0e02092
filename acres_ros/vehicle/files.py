"""Vehicle files: what one gives, and what the rules derive from that."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, create_model, model_validator

from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.files import CONFIG
from acres_ros.core.settings import Section, checked, read_shipped, read_yaml
from acres_ros.vehicle.body import Chassis, Vehicle

RANGER = "ranger"
GIVEN, OF_CONFIG = "given", "the config file"
_SHIPPED = CONFIG / "vehicles"
# A file gives the keys of these sections without naming the section.
_UNNAMED: dict[str, type[Section]] = {"vehicle": Vehicle, "chassis": Chassis}
_MOST_WHEELBASE_RADII, _LEAST_KG_PER_M2 = 4.0, 2.0
_FUNCTIONS = {"min": min, "max": max, "atan": math.atan}


class Figures(Section):
    """What no rule can derive. The limits catch a wrong unit."""

    steering: Literal["front", "rear", "skid"]
    wheelbase_m: float = Field(ge=0.2, le=10)
    length_m: float = Field(ge=0.2, le=20)
    width_m: float = Field(ge=0.2, le=20)
    mass_kg: float = Field(ge=2, le=100_000)
    max_speed_mps: float = Field(ge=0.3, le=30)
    min_turn_radius_m: Annotated[float, Field(ge=0.1, le=30)] | None = None
    battery_wh: float = Field(0.0, ge=0)
    tank_l: float = Field(0.0, ge=0)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.min_turn_radius_m is None and self.steering != "skid":
            raise ValueError("min_turn_radius_m is needed, unless the steering is skid")
        if bool(self.battery_wh) == bool(self.tank_l):
            raise ValueError("give one of battery_wh and tank_l")
        if self.wheelbase_m > self.length_m:
            raise ValueError("wheelbase_m is longer than length_m")
        if self.steering != "skid" and self.wheelbase_m > _MOST_WHEELBASE_RADII * (self.min_turn_radius_m or 0.0):
            raise ValueError("no steering turns so long a wheelbase_m on so small a min_turn_radius_m")
        if self.mass_kg < _LEAST_KG_PER_M2 * self.length_m * self.width_m:
            raise ValueError("mass_kg is too little for so large a vehicle, as if it were in tonnes")
        return self


class Value(NamedTuple):
    value: Any
    source: str


Values = dict[str, Value]  # By the names of a file, such as `track_m` and `driver.cruise_mps`


def shipped() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.yaml"))


def _flat(values: Mapping[str, Any], within: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _flat(value, within if key in _UNNAMED else f"{within}{key}.")
        elif value is not None:
            yield f"{within}{key}", value


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for name, value in values.items():
        *sections, key = name.split(".")
        inner = tree
        for section in sections:
            inner = inner.setdefault(section, {})
        inner[key] = value
    return tree


@cache
def _rules() -> tuple[dict[str, str], dict[str, Any]]:
    rules = read_shipped("vehicle_rules")
    return rules.pop("terms"), dict(_flat(rules))


def terms() -> dict[str, str]:
    """The words that the rules use, each with its own rule."""
    return _rules()[0]


@cache
def _read_shipped(name: str) -> dict[str, Any]:
    return read_shipped(f"{_SHIPPED.name}/{name}")


def _inherited(other: Values, own: Mapping[str, Any]) -> Values:
    """A file that changes the kind of steering or of energy does not take what depends on that."""
    theirs = {name: value for name, (value, _) in other.items()}
    changes_energy = ("tank_l" if theirs.get("battery_wh") else "battery_wh") in own
    words = ["electric"] if changes_energy else []
    dropped = {"battery_wh", "tank_l", "churn_fuel_j_per_m", "power_w"} if changes_energy else set()
    if (steering := own.get("steering", theirs["steering"])) != theirs["steering"]:
        words += ["steering", "skid"]
        dropped |= {"min_turn_radius_m"} if "skid" in (steering, theirs["steering"]) else set()
    dropped |= {name for name, rule in _rules()[1].items() if set(words) & set(re.findall(r"\w+", str(rule)))}
    return {name: value for name, value in other.items() if name not in dropped}


def _given(vehicle: str, folder: Path, within: tuple[Path, ...] = ()) -> Values:
    path = folder / Path(vehicle).expanduser()
    if vehicle not in shipped() and not (path.suffix or "/" in vehicle):
        raise BadInput(f"{unknown('vehicle', vehicle, shipped())} Or give a file, such as my_robot.yaml.")
    if path.resolve() in within:
        raise BadInput(f"The vehicle file {path} is `like` itself.")
    own = dict(_flat(_read_shipped(vehicle) if vehicle in shipped() else read_yaml(path, "vehicle file")))
    like = str(own.pop("like", ""))
    if "steering" in own:
        own["steering"] = str(own["steering"]).lower()
    for name in own:
        if "." not in name and name not in (*Figures.model_fields, *_rules()[1]):
            valid = [*Figures.model_fields, "like", *_rules()[1]]
            raise BadInput(f"In the vehicle file {vehicle}: {unknown('key', name, valid)}")
    other = _inherited(_given(like, path.parent, (*within, path.resolve())), own) if like else {}
    values = {name: Value(value, f"like {like}") for name, (value, _) in other.items()}
    values |= {name: Value(value, GIVEN) for name, value in own.items()}
    if own.get("min_turn_radius_m") == 0:  # As one would write it of a vehicle that can turn on the spot
        del values["min_turn_radius_m"]
    most_mps = _figures(values, what := f"vehicle file {vehicle}:").max_speed_mps
    for name in own.keys() & {"driver.cruise_mps", "precise.cruise_mps"}:
        if _numbers(values, what)[name] > most_mps:
            raise BadInput(f"Bad {what} {name} is above max_speed_mps.")
    return values


def _figures(values: Values, what: str) -> Figures:
    return checked(Figures, {name: values[name].value for name in Figures.model_fields if name in values}, what)


def _numbers(values: Values, what: str) -> dict[str, Any]:
    """Those that a rule may read, checked far enough for arithmetic."""
    given = {name: value for name, (value, _) in values.items() if name in _rules()[1] and not isinstance(value, list)}
    model = create_model("Numbers", __base__=Section, **dict.fromkeys(given, (float, ...)))  # type: ignore[call-overload]
    return dict(checked(model, given, what)) | dict(_figures(values, what))


def _derived(values: Values, what: str) -> Values:
    from jinja2 import Environment, StrictUndefined  # A vehicle that gives every value need not wait for it.

    known, evaluate = _numbers(values, what), Environment(undefined=StrictUndefined).compile_expression
    derived = {}
    for name, rule in (terms() | _rules()[1]).items():
        if name not in values:
            try:
                known[name] = evaluate(rule)(**nested(known), **_FUNCTIONS) if isinstance(rule, str) else rule
            except ArithmeticError:
                raise BadInput(f"Bad {what} {name} cannot be derived as {rule}. Is one of those 0?") from None
            derived[name] = Value(known[name], f"derived: {rule}" if isinstance(rule, str) else "assumed")
    return {name: value for name, value in derived.items() if name not in terms()}


def vehicle_values(vehicle: str, changes: Mapping[str, Any] | None = None) -> Values:
    """Of a shipped vehicle or a file. `changes` are those of a config file, from which the rules derive too."""
    values, order = _given(vehicle, Path()), [*Figures.model_fields, *_rules()[1]]
    changed = {name: Value(value, OF_CONFIG) for name, value in _flat(changes or {}) if name in order}
    if _rules()[1].keys() - values.keys():
        _numbers(values, what := f"vehicle file {vehicle}:")
        values |= _derived(values | changed, "config value" if changed else what)
    values |= changed
    return {name: values[name] for name in dict.fromkeys([*order, *values]) if name in values}


def as_settings(vehicle: str, values: Values) -> tuple[dict[str, Any], dict[str, Any]]:
    """The sections of the settings that every vehicle fills in, and this one's changes to the others."""
    given = {"battery_wh": 0.0, "tank_l": 0.0} | {name: value for name, (value, _) in values.items()}
    steering = given.pop("steering")
    given |= {"name": Path(vehicle).stem, "rear_steered": steering == "rear", "skid_steered": steering == "skid"}
    own = {section: {name: given.pop(name) for name in kind.model_fields} for section, kind in _UNNAMED.items()}
    ruled = {name: given.pop(name) for name in _rules()[1] if name in given}
    return own | nested(ruled), nested(given)
