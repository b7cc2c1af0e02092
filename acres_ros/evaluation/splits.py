"""The training, validation and test fields of a farm."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from acres_ros.core.files import CONFIG, digest
from acres_ros.farm.model import Farm
from acres_ros.runtime.settings import EvaluationSettings

FORMAT = "acres-splits-1"
_RULES = {"seed", "test_fields", "validation_fields", "most_held_out", "lane_share_bounds", "reserved_fields"}
Stratum = tuple[int, int]  # The tercile of area, and the class of lane-bound share


class Splits(NamedTuple):
    train: list[str]
    validation: list[str]
    test: list[str]


def shuffled(names: Iterable[str], *key: object) -> list[str]:
    """In the order of a hash, which no update of a library can change."""
    return sorted(names, key=lambda name: digest(*map(str, key), name))


def strata(farm: Farm, settings: EvaluationSettings) -> dict[str, Stratum]:
    by_area = sorted((field for field in farm.fields if field.scoutable), key=lambda f: (round(f.shape.area), f.id))
    return {
        field.id: (3 * rank // len(by_area), int(np.digitize(field.lane_share, settings.lane_share_bounds)))
        for rank, field in enumerate(by_area)
    }


def largest_remainders(sizes: Mapping[Stratum, int], seats: int) -> dict[Stratum, int]:
    total = sum(sizes.values())
    ahead = sorted(sizes, key=lambda stratum: (-(sizes[stratum] * seats % total), stratum))
    shares = {stratum: size * seats // total for stratum, size in sizes.items()}
    return shares | {stratum: shares[stratum] + 1 for stratum in ahead[: seats - sum(shares.values())]}


def _drawn(names: list[str], stratum_of: dict[str, Stratum], seats: int) -> list[str]:
    members = {stratum: [name for name in names if stratum_of[name] == stratum] for stratum in stratum_of.values()}
    shares = largest_remainders({stratum: len(inside) for stratum, inside in members.items()}, seats)
    return [name for stratum, share in shares.items() for name in members[stratum][:share]]


def draw_splits(farm: Farm, settings: EvaluationSettings) -> Splits:
    stratum_of = strata(farm, settings)
    names, wanted = shuffled(stratum_of, settings.seed, "splits"), settings.test_fields + settings.validation_fields
    held_out = min(wanted, math.floor(settings.most_held_out * len(names)), len(names) - 1)
    tests = math.ceil(held_out * settings.test_fields / wanted)
    test = [name for name in names if stratum_of[name][1] == 0][: min(settings.reserved_fields, tests)]
    test += _drawn([name for name in names if name not in test], stratum_of, tests - len(test))
    validation = _drawn([name for name in names if name not in test], stratum_of, held_out - tests)
    return Splits(sorted(set(names) - {*test, *validation}), sorted(validation), sorted(test))


def stored_form(farm: Farm, settings: EvaluationSettings, splits: Splits) -> dict[str, object]:
    rules = settings.model_dump(mode="json", include=_RULES)
    return {"format": FORMAT, "farm_hash": farm.hash, "rules": rules, **splits._asdict()}


def splits_of(farm: Farm, settings: EvaluationSettings) -> tuple[Splits, list[str]]:
    """The frozen splits if they are of this map and these rules, else a draw; and a note if it had to be scaled."""
    frozen = json.loads((CONFIG / "demo_splits.json").read_bytes())
    splits = Splits(*(frozen[name] for name in Splits._fields))
    if frozen != stored_form(farm, settings, splits):
        splits = draw_splits(farm, settings)
    note = (
        f"The farm is too small for {settings.test_fields} test and {settings.validation_fields} validation fields. "
        f"The splits are scaled to {len(splits.train)} training, {len(splits.validation)} validation and "
        f"{len(splits.test)} test fields."
    )
    return splits, (
        [note] if len(splits.test + splits.validation) < settings.test_fields + settings.validation_fields else []
    )
