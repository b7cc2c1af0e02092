"""What a name says that a thing is: `Farm cottage` is a building, and `Pond Field` is a field."""

import re
import unicodedata
from itertools import takewhile
from typing import NamedTuple

from shapely import Geometry

from acres_ros.farm.readers.columns import titled
from acres_ros.farm.readers.coordinates import Plane
from acres_ros.farm.readers.layer import Properties
from acres_ros.farm.settings import FarmSettings
from acres_ros.farm.source import ObstacleKind

_OBSTACLES = [kind for kind in ObstacleKind if kind != ObstacleKind.UNMAPPED]
KINDS = ("field", "lane", "yard", "open", "soil", "home", "gate", "guidance", *_OBSTACLES)
SINGLE_POINTS = ("tree", "gate", "home", "dock")
_OF_ANY_SIZE = ("field", "water", "wood", "barrier", "no_go")


def words_of(text: str) -> list[str]:
    """In lower case and without accents. `NorthPond2` has three."""
    plain = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", plain).lower())


def has_phrase(text: str, phrases: list[str]) -> bool:
    words = f"_{'_'.join(words_of(text))}_"
    return any(f"_{phrase}_" in words for phrase in phrases)


def _with_plurals(kinds: dict[str, str]) -> dict[str, str]:
    plurals = {word + ("es" if word.endswith(("s", "sh", "ch")) else "s"): kind for word, kind in kinds.items()}
    return plurals | kinds


class Noun(NamedTuple):
    kind: str
    word: str
    stands_alone: bool  # As in `Pond 2`, and not in `Mill Pond`


class Vocabulary:
    def __init__(self, settings: FarmSettings) -> None:
        self._settings = settings.names
        usual, more = (
            {word: kind for kind, words in listed.items() for word in words}
            for listed in (settings.readers.kind_words, settings.names.nouns)
        )
        self.kinds = _with_plurals({str(kind): str(kind) for kind in KINDS} | usual)
        self.nouns = _with_plurals(more) | self.kinds
        # Only a `kind` or a layer opens ground to the vehicle. A polygon called `Wide Open` is a field.
        self._in_names = {word: kind for word, kind in self.nouns.items() if kind != "open"}
        self._long = _with_plurals(dict.fromkeys(settings.names.long_nouns, ""))
        self._guidance = list(_with_plurals(dict.fromkeys(settings.guidance.words, "")))

    def says_guidance(self, name: str) -> bool:
        """Wherever the words stand: `ab_line_for_top_field` holds no field, and `guidance_tracks` no lane."""
        return has_phrase(name, self._guidance) or [word for word in words_of(name) if not word.isdigit()] == ["ab"]

    def _is_qualifier(self, word: str) -> bool:
        return len(word) == 1 or word.isdigit() or word in self._settings.qualifiers

    def noun(self, name: str) -> Noun | None:
        """The last word that counts, before any preposition, bracket, comma or dash."""
        if has_phrase(name, self._settings.refusals):
            return Noun("no_go", "no_go", True)
        words = words_of(re.split(r"[(\[,:]| [-\u2013] ", name)[0])
        if (whole := "_".join(words)) in self._in_names:
            return Noun(self.nouns[whole], whole, True)
        words = list(takewhile(lambda word: word not in self._settings.prepositions, words))
        while words:
            for count in (3, 2, 1):
                word = "_".join(words[-count:])
                if word in self._in_names and not self._is_qualifier(word):
                    return Noun(self.nouns[word], word, all(map(self._is_qualifier, words[:-count])))
            if ending := next((each for each in self._settings.endings if words[-1].endswith(each)), None):
                return Noun(self.nouns[ending], ending, False)
            if not self._is_qualifier(words.pop()):
                break
        return None

    def is_point(self, noun: Noun | None) -> bool:
        """Whether each row of a list of points is one of these, and not a corner of one."""
        return noun is not None and (
            noun.kind in SINGLE_POINTS or noun.word.removesuffix("s") in self._settings.point_nouns
        )

    def noun_in(self, values: Properties, titles: list[str]) -> Noun | None:
        return next(filter(None, (self.noun(values[name]) for name in titled(list(values), titles))), None)

    def fits(self, noun: Noun, area: Geometry) -> bool:
        """Whether a polygon can be the thing itself, and not a field that is named after it."""
        in_metres = Plane(area).in_metres(area)
        is_small = in_metres.area <= self._settings.small_m2
        is_narrow = 2 * in_metres.area <= self._settings.narrow_m * in_metres.length
        if noun.word in self._long:
            return is_narrow or (noun.stands_alone and is_small)
        return is_small or is_narrow or noun.kind in _OF_ANY_SIZE or noun.word == "trees"
