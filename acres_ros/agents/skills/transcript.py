"""The transcript of a run's calls, in its result and its report."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from acres_ros.runtime.judge import JudgedStep
from acres_ros.runtime.mission import Plan
from acres_ros.runtime.results import Result
from acres_ros.runtime.status import Ending
from acres_ros.tasks.harvest.mission import HarvestMission
from acres_ros.tasks.harvest.results import HarvestReporter

_MOST_CHARS = 600  # Of each text in the transcript


class ToolTurn(NamedTuple):
    time_s: float
    words: str
    call: str
    answer: str
    is_refused: bool


def _shown(text: str) -> str:
    shown = "".join(char if char.isprintable() else " " for char in text[:_MOST_CHARS])
    return f"{shown}..." if len(text) > _MOST_CHARS else shown


@dataclass
class Transcript:
    turns: list[ToolTurn] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)  # Further keys of the result

    def add(self, time_s: float, words: str, call: str, answer: str, is_refused: bool) -> None:
        self.turns.append(ToolTurn(time_s, _shown(words), _shown(call), _shown(answer), is_refused))

    def keys(self) -> Result:
        return {"turns": len(self.turns), "refused_turns": sum(turn.is_refused for turn in self.turns), **self.notes}


class SkillsReporter(HarvestReporter):
    def __init__(self, mission: HarvestMission, plan: Plan, transcript: Transcript) -> None:
        super().__init__(mission, plan)
        self._transcript = transcript

    def result(self, step: int, last: JudgedStep, wall_s: float | None, ending: Ending) -> Result:
        return super().result(step, last, wall_s, ending) | self._transcript.keys()

    def page(self, result: Result, turns: Sequence[object] = ()) -> str:
        return super().page(result, self._transcript.turns)
