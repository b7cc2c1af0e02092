"""`build_farm`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from acres_ros.api.calls import library_call
from acres_ros.api.values import Changes, PathLike, config_text, text, words
from acres_ros.farm.readers.options import parse_options
from acres_ros.farm.store import MAP_PICTURE, summary_of
from acres_ros.runtime.farms import build_sources, farm_settings


class FarmField(NamedTuple):
    id: str
    crop: str
    area_ha: float
    scoutable: bool
    reason: str | None  # Why it cannot be scouted


@dataclass(frozen=True)
class BuiltFarm:
    """Give it as the `farm` of `plan`, `run` or `sweep`. A notebook shows its map."""

    name: str
    folder: Path
    hash: str
    fields: list[FarmField] = field(repr=False, compare=False)
    notes: list[str] = field(repr=False, compare=False)  # The builder's repairs and assumptions

    def __fspath__(self) -> str:
        return str(self.folder)

    def _repr_png_(self) -> bytes:
        return (self.folder / MAP_PICTURE).read_bytes()


def build_farm(
    sources: PathLike | Iterable[PathLike],
    *,
    out: PathLike | None = None,
    home: str | Sequence[float] | None = None,
    crs: str | None = None,
    name_column: str | None = None,
    crop_column: str | None = None,
    heights: Literal["metres", "feet", "decimetres", "centimetres"] | None = None,
    unmapped: Literal["near", "verge", "blocked"] | None = None,
    around: str | Sequence[float] | None = None,
    vehicle: PathLike = "ranger",
    config: PathLike | None = None,
    settings: Changes | None = None,
) -> BuiltFarm:
    """Builds a farm from its files, or from "demo" or "demo_hills", as `acres farm build` does.

    Without `out` it is built once, into the cache. `home` is (lon, lat) or (lon, lat, heading_deg), and `around` is
    (lon, lat, radius_m). Raises `BadInput` for a source that cannot be used.
    """
    flags = {"home": home, "around": around, "crs": crs, "name_column": name_column, "crop_column": crop_column}
    with library_call():
        options = parse_options(**{name: text(name, value) for name, value in flags.items()}, heights=heights or "")
        built_with = farm_settings(text("vehicle", vehicle), config_text(config, settings), unmapped or "")
        place = Path(text("out", out)).expanduser() if out else None
        farm, folder = build_sources(words("sources", sources), place, built_with, options)
    fields = [FarmField(*(each[name] for name in FarmField._fields)) for each in summary_of(farm)["fields"]]
    return BuiltFarm(farm.name, folder.absolute(), farm.hash, fields, farm.notes)
