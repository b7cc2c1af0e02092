"""A comparison for a person: the verdict in a sentence, one table, and what the figures cannot tell."""

from collections.abc import Callable, Iterator
from typing import Any

from acres_ros.comparison.figures import Changes, Comparison, Figures, Measured
from acres_ros.comparison.runs import Kind
from acres_ros.core.text_tables import TextTable
from acres_ros.tasks.harvest.score import TITLES

_KINDS = {
    Kind.LOGGED: "a machine's time log",
    Kind.SIMULATED: "simulated",
    Kind.BRIDGED: "driven through the bridge",
    Kind.PLANNED: "planned, not driven",
}


def _minutes(time_s: float) -> str:
    return f"{time_s / 60:.1f} min"


def _percent(share: float) -> str:
    return f"{100 * share:.1f} %"


def _litres(fuel_l: float) -> str:
    return f"{fuel_l:.{1 if fuel_l >= 10 else 2 if fuel_l >= 1 else 3}f} L"


_metres = "{:.0f} m".format
_Rows = dict[str, tuple[str, Callable[[Any], str]]]  # By a figure's key: its title, and how it is written
_ON_FIELD: _Rows = {
    "distance_m": ("Distance", _metres),
    "outside_share": ("Of that, outside the field", _percent),
    "least_m": ("Area over working width", _metres),
    "covered_share": ("Field passed over", _percent),
    "time_s": ("Time", _minutes),
    "standing_s": ("Of that, standing", _minutes),
}
_WHOLE: _Rows = {
    "distance_m": ("Distance", _metres),
    "reverse_m": ("Of that, backwards", _metres),
    "time_s": ("Time", _minutes),
    "fuel_l": ("Fuel", _litres),
    "battery_used_wh": ("Battery", "{:.0f} Wh".format),
    "coverage": ("Coverage (worst field, or points)", _percent),
    "crop_outside_m2": ("Crop crushed", "{:.1f} m2".format),
    "cross_track_rms_m": ("Tracking error, RMS", "{:.3f} m".format),
    "gear_changes": ("Changes of direction", str),
    "score": ("Score", "{:.3f}".format),
}
_ABOUT = ("outcome", "not met", "task", "started", "farm", "fields", "samples", "vehicle", "machines", "width")
_ABOUT_OURS = ("planner", "driver", "condition", "level", "seed")
_MOST_FIELDS = 4  # Named in a cell


def _about(each: Measured) -> dict[str, str]:
    run, fields = each.run, each.run.about.get("fields", [])
    return {name: str(value) for name, value in run.about.items()} | {
        "outcome": run.outcome,
        "not met": ", ".join(f"{name} ({TITLES[name].lower()})" for name in run.about.get("constraints_not_met", ())),
        "fields": ", ".join(fields) if len(fields) <= _MOST_FIELDS else f"{len(fields)} fields",
        "machines": str(len(run.tracks)) if run.tracks[1:] else "",
        "samples": str(len(run.samples) or ""),
        "width": f"{run.width_m:.3g} m" if run.width_m else "",
    }


def _figure_rows(rows: _Rows, figures: list[Figures], changes: list[Figures]) -> Iterator[list[str]]:
    for key, (title, written) in rows.items():
        cells = [
            (written(own[key]) if key in own else "") + (f" ({100 * change[key]:+.1f} %)" if key in change else "")
            for own, change in zip(figures, changes, strict=True)
        ]
        yield [title, *cells]


def sections(comparison: Comparison) -> dict[str, list[list[str]]]:
    """The rows of the table under their headings. Each has a title, and a cell for each run."""
    runs, parts = comparison.runs, dict[str, Iterator[list[str]]]()
    changes, about = [Changes({}, {}), *comparison.changes], [_about(each) for each in runs]
    if comparison.plot and comparison.field:
        heading = f"On the field {comparison.plot.name} ({comparison.field.area / 1e4:.1f} ha)"
        parts[heading] = _figure_rows(_ON_FIELD, [each.on_field for each in runs], [own.on_field for own in changes])
    parts["The whole run"] = _figure_rows(_WHOLE, [each.run.totals for each in runs], [own.whole for own in changes])
    parts["What ran"] = ([key.capitalize(), *(own.get(key, "") for own in about)] for key in (*_ABOUT, *_ABOUT_OURS))
    return {heading: [[cell or "-" for cell in row] for row in rows if any(row[1:])] for heading, rows in parts.items()}


def title_of(each: Measured) -> str:
    return f"{each.run.name} ({_KINDS[each.run.kind]})"


def _more_or_less(share: float) -> str:
    return f"{_percent(abs(share))} {'less' if share < 0 else 'more'}" if round(share, 3) else "the same"


def _on_field_verdict(comparison: Comparison, other: Measured, share: float) -> str:
    first = comparison.runs[0]
    own_m, first_m = other.on_field["distance_m"], first.on_field["distance_m"]
    words = (
        f"{other.letter} ({other.run.kind}) drives {own_m:.0f} m on the field, and {first.letter} ({first.run.kind}) "
        f"{first_m:.0f} m: that is {_more_or_less(share)}."
    )
    if comparison.widths_differ(other):
        return f"{words} Their working widths differ, so that is not the route's doing alone."
    if first.run.kind == Kind.LOGGED != other.run.kind:
        moving_s = first.on_field["time_s"] - first.on_field["standing_s"]
        gain = f"{'saves' if share < 0 else 'costs'} {_minutes(abs(share) * moving_s)}"
        return f"{words} At the mean speed at which {first.letter} moved, it {gain}."
    return words


def verdicts(comparison: Comparison) -> list[str]:
    """About each run after the first."""
    first, sentences = comparison.runs[0], []
    for other, changes in zip(comparison.runs[1:], comparison.changes, strict=True):
        if changes.why_not:
            sentences.append(f"{other.letter} is not set against {first.letter}: {changes.why_not}.")
        elif changes.on_field:
            sentences.append(_on_field_verdict(comparison, other, changes.on_field["distance_m"]))
        else:
            parts = [f"{_more_or_less(share)} {_WHOLE[key][0].lower()}" for key, share in changes.whole.items()]
            sentences += [f"Against {first.letter}, {other.letter} takes {', '.join(parts)}."] if parts else []
    return sentences


def cautions(comparison: Comparison) -> list[str]:
    """What a reader must know before believing the figures."""

    def about(is_meant: Callable[[Measured], object], words: str) -> list[str]:
        letters = ", ".join(each.letter for each in comparison.runs if is_meant(each))
        return [f"{letters}: {words}"] if letters else []

    on_field = [
        "On the field, every run is measured by one rule: from a fix each second, between its first fix inside the "
        "boundary and its last.",
        *about(
            lambda each: any(track.is_helper for track in each.run.tracks),
            "on the field only the harvester counts. Its carts are on the map, and in the whole run.",
        ),
        *about(
            lambda each: sum(not track.is_helper for track in each.run.tracks) > 1,
            "on the field, the distances and the times of its machines are added up.",
        ),
        *about(
            lambda each: each.run.about.get("level", "L0") != "L0" or each.run.plots[1:],
            "trips to unload, or to other fields, count if it came back to this field after them.",
        ),
    ]
    return [
        *(on_field if comparison.plot else []),
        *about(
            lambda each: each.run.kind == Kind.LOGGED,
            "a time log does not tell why the machine waited or drove round, such as for a trailer, wet ground or "
            "fallen crop, nor what it drove unlogged.",
        ),
        *about(
            lambda each: each.run.kind == Kind.LOGGED and len({own.run.kind for own in comparison.runs}) > 1,
            "its time and fuel come from another crop and engine than ours, so only its distance is set against ours.",
        ),
        *about(
            lambda each: each.run.kind == Kind.LOGGED and not each.run.width_m,
            "the log has no working width. Give it with --width-m.",
        ),
        *about(
            lambda each: each.run.kind == Kind.SIMULATED,
            "these figures come from a simulator, which knows only what is mapped. They were not measured in a field.",
        ),
        *about(lambda each: each.run.kind == Kind.PLANNED, "these are a plan's estimates. Nothing has driven it."),
        *(f"{each.letter}: {each.run.shortfall}" for each in comparison.runs if each.run.shortfall),
    ]


def as_text(comparison: Comparison) -> str:
    runs, rows = comparison.runs, list[list[str]]()
    for heading, own in sections(comparison).items():
        rows += [[heading, *[""] * len(runs)], *([f"  {title}", *cells] for title, *cells in own)]
    key = "\n".join(f"{each.letter}  {title_of(each)}" for each in runs)
    table = TextTable(f"{key}\n", ["", *(each.letter for each in runs)], rows)
    parts = table.plain(), "\n".join(verdicts(comparison)), "\n".join(f"- {line}" for line in cautions(comparison))
    return "\n\n".join(filter(None, parts))
