"""The one error that is the user's to mend, and help with naming what they may have meant."""

import difflib
from collections.abc import Iterable


class BadInput(Exception):
    """An argument, file or setting that cannot be used. The message says why, and is shown with no traceback."""


def unknown(what: str, name: str, valid: Iterable[str]) -> BadInput:
    """The error for a name that is not among the valid ones, with the nearest of those."""

    def likeness(other: str) -> float:
        return difflib.SequenceMatcher(None, name.casefold(), other.casefold()).ratio()

    nearest = sorted(valid, key=likeness, reverse=True)[:5]
    return BadInput(f"Unknown {what} {name!r}. Nearest valid names: {', '.join(nearest)}.")
