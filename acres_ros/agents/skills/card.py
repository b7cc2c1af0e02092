"""The transcript of a run's calls, in its result and its report."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from acres_ros.core.records import Floats
from acres_ros.missions.cards import HarvestCard
from acres_ros.missions.harvest.mission import HarvestMission, Sheet
from acres_ros.missions.harvest.results import harvest_scores
from acres_ros.missions.results import Ending, Result
from acres_ros.routing.route import Route
from acres_ros.wire.topics import Messages

_MOST_CHARS = 600  # Of each text in the transcript


class Turn(NamedTuple):
    time_s: float
    words: str
    call: str
    answer: str
    is_refused: bool


def _shown(text: str) -> str:
    shown = "".join(char if char.isprintable() else " " for char in text[:_MOST_CHARS])
    return shown + "..." * (len(text) > _MOST_CHARS)


@dataclass
class Transcript:
    turns: list[Turn] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)  # Further keys of the result

    def add(self, time_s: float, words: str, call: str, answer: str, is_refused: bool) -> None:
        self.turns.append(Turn(time_s, _shown(words), _shown(call), _shown(answer), is_refused))

    def keys(self) -> Result:
        return {"turns": len(self.turns), "refused_turns": sum(turn.is_refused for turn in self.turns), **self.notes}


class SkillsCard(HarvestCard):
    def __init__(self, mission: HarvestMission, sheet: Sheet, route: Route, transcript: Transcript) -> None:
        super().__init__(mission, sheet, route, mission.arguments.TASK)
        self._transcript = transcript

    def result(self, last: Messages, wall_s: float | None, ending: Ending) -> Result:
        return super().result(last, wall_s, ending) | self._transcript.keys()

    def _report(self, track: Floats, result: Result) -> tuple[str, dict[str, str]]:
        from acres_ros.missions.harvest.report import render_report  # Matplotlib would delay the start.

        page = render_report(self.mission, self._sheet, self.story.routes[0], track, result, self._transcript.turns)
        return page, harvest_scores(result)
