"""The usual draft. It cuts a first round that would not fit in the tank in stages, and then one round after another."""

from collections.abc import Callable

from acres_ros.tasks.harvest.planning.draft import Draft
from acres_ros.tasks.harvest.planning.first_round import FirstRound
from acres_ros.tasks.harvest.planning.passes import RowPass
from acres_ros.tasks.harvest.planning.rounds import RoundCutter
from acres_ros.tasks.harvest.planning.schedule import in_pieces


class StagedDraft(Draft):
    def open_field(self, field: int, stage_m2: float) -> None:
        FirstRound(self, field).cut(stage_m2)

    def cut_rounds(self, field: int, stage_m2: float, unloads_left: bool) -> None:
        RoundCutter(self, field).cut_all(stage_m2, unloads_left)

    def pieces(self, most_m2: Callable[[RowPass], float]) -> list[RowPass]:
        return in_pieces(self.passes, most_m2)
