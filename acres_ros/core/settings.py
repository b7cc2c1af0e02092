"""Settings: checked sections, read from YAML and packed into records for compiled code."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar, cast

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from acres_ros.core.cache import remembered
from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.files import CONFIG

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(gt=0)]


class Section(BaseModel):
    """A group of settings. `config/defaults.yaml` gives each value, its unit and its reason."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def with_those_of(self, other: "Section") -> Self:
        """With each value replaced that the other section has too."""
        return self.model_copy(update={name: value for name, value in other if name in type(self).model_fields})

    def packed(self) -> Self:
        """The numbers of this section as a record with the same names, which compiled code accepts."""
        from acres_ros.core.records import record_of  # `acres --help` does not wait for NumPy.

        return cast(
            Self, record_of({name: value for name, value in vars(self).items() if isinstance(value, int | float)})
        )


Model = TypeVar("Model", bound=BaseModel)


def read_yaml(path: Path, what: str = "config file") -> dict[str, Any]:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        content = YAML(typ="safe").load(path.read_bytes())
    except OSError as error:
        raise BadInput(f"Cannot read the {what} {path}: {error.strerror}.") from error
    except (YAMLError, ValueError) as error:
        raise BadInput(
            f"The {what} {path} is not valid {'JSON' if path.suffix == '.json' else 'YAML'}: {error}"
        ) from error
    if not isinstance(content, dict | None):
        raise BadInput(f"The {what} {path} must hold sections of `name: value` lines.")
    return content or {}


def read_shipped(name: str) -> dict[str, Any]:
    """One of our own files, by its name within `config/`."""
    path = CONFIG / f"{name}.yaml"
    return remembered("config", lambda: read_yaml(path), path.read_bytes())


def overlay(
    defaults: Mapping[str, Any], changes: Mapping[str, Any], within: str = "", what: str = "config"
) -> dict[str, Any]:
    """The defaults with the changes laid over them. A key that the defaults lack is refused."""
    merged = dict(defaults)
    for key, value in changes.items():
        if key not in defaults:
            raise unknown(f"{what} key", f"{within}{key}", [within + name for name in defaults])
        if isinstance(defaults[key], Mapping) and isinstance(value, Mapping | None):
            value = overlay(defaults[key], value or {}, f"{within}{key}.", what)
        elif isinstance(value, bool) and not isinstance(defaults[key], bool):
            raise BadInput(f"Bad {what} value {within}{key}: it takes a number, not {str(value).lower()}.")
        merged[key] = value
    return merged


def checked(model: type[Model], values: Mapping[str, Any], what: str) -> Model:
    """Builds a model, or names the first value that it refuses."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "extra_forbidden":
            raise BadInput(f"Bad {what} {'.'.join(map(str, first['loc']))}: there is no such key.") from error
        given = "" if isinstance(first["input"], dict) else f" (given: {first['input']!r})"
        reason = first["msg"].removeprefix("Value error, ")
        where = f"{what} {'.'.join(map(str, first['loc']))}".rstrip(" :")
        raise BadInput(f"Bad {where}: {reason}{given}.") from error
