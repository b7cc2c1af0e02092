"""The page of a scouting mission or a fleet's: its checkpoints, its legs, each recovery and the reward."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from acres_ros.core.records import Floats
from acres_ros.farm.layers import Layer, Marks
from acres_ros.routing.left_out import missed_checkpoints
from acres_ros.routing.route import Leg, LegKind, Route
from acres_ros.runtime.figures import BACKWARDS
from acres_ros.runtime.mission import Mission
from acres_ros.runtime.reports.charts import Chart, States
from acres_ros.runtime.reports.drives import IDLE, Drive
from acres_ros.runtime.reports.maps import MOST_POINTS, Data
from acres_ros.runtime.reports.page import MissionPage
from acres_ros.runtime.reports.verdicts import Event, field_called
from acres_ros.tasks.scouting.results import CROSS_TRACK, ScoutingReporter

_CHECKPOINT, _SCOUTING = "#e8710a", "#d4c95a"


def checkpoints_left_out(mission: Mission, route: Route, names: list[str]) -> Floats:
    """The checkpoints of these fields that the slopes keep the route from."""
    is_known = mission.farm.has_elevation and not mission.arguments.resume
    parts = missed_checkpoints(route, mission.farm, names, mission.settings.coverage) if is_known else []
    return np.vstack([np.empty((0, 2)), *(points for _, points in parts)])


def _scout(drive: Drive) -> ScoutingReporter:
    return cast(ScoutingReporter, drive.reporter)


def _leg_in_words(leg: Leg) -> str:
    if leg.kind == LegKind.SCOUT:
        return f"scouting {leg.field}"
    return "driving home" if leg.kind == LegKind.RETURN else f"driving to {leg.field}" if leg.field else "driving"


class ScoutingPage(MissionPage):
    template = "tasks/scouting/report.html.j2"

    def work_done(self) -> str:
        count = len(self.mission.fields)
        return f"{self.result['fields_scouted']} of {count} field{'s' * (count != 1)} scouted"

    def flaw(self) -> Event | None:
        """The recovery that gave up a field, if no machine was lost."""
        log, skipped = self.result.get("recovery_log") or (), self.result.get("skipped_fields") or ()
        for entry, event in reversed(list(zip(log, self.recoveries, strict=True))):
            if entry["field"] in skipped and not self.points:
                words = f"{self.drives[event.machine].who} gave up {field_called(entry['field'])} when it was blocked"
                return next(self.losses(), None) or Event(event.step, words, event.machine, True)
        return super().flaw()

    def work_events(self) -> Iterator[Event]:
        for drive in self.drives:
            firsts = {leg.field: step for step, leg in _scout(drive).legs.items()[::-1] if leg.kind == LegKind.SCOUT}
            for name, step in firsts.items():
                yield Event(step, f"{drive.who} began its lap of {field_called(name)}", drive.number, is_placed=True)

    def _checkpoints(self) -> list[Floats]:
        return [] if self.points else [field.checkpoints for field in self.mission.fields]

    def around(self) -> list[Floats]:
        return [*super().around(), *self._checkpoints()]

    def marks(self) -> Iterator[Layer]:
        if checkpoints := self._checkpoints():
            yield Marks("checkpoint", np.vstack(checkpoints), _CHECKPOINT, size=3.5)
            planned = {name: route for route in self.routes for name in route.fields}
            for field in self.mission.fields:
                missed = checkpoints_left_out(self.mission, planned.get(field.id, self.routes[0]), [field.id])
                yield Marks("left out", missed, BACKWARDS, "x", 6)
        returns = [
            point for drive in self.drives for each in _scout(drive).history.decisions for point in each["returns"]
        ]
        yield Marks("seen at a recovery", np.reshape(returns, (-1, 2))[:MOST_POINTS], BACKWARDS, size=3)

    def charts(self, drive: Drive) -> list[Chart]:
        legs = _scout(drive).legs.items()
        colours = {_leg_in_words(leg): _SCOUTING for _, leg in legs if leg.kind == LegKind.SCOUT}
        doing = States("Leg", [(step, _leg_in_words(leg)) for step, leg in legs], colours, IDLE)
        return [*drive.charts(drive.track[:, CROSS_TRACK]), doing]

    def values(self) -> Data:
        decisions = [iter(_scout(drive).history.decisions) for drive in self.drives]
        entries = zip(self.result.get("recovery_log") or (), self.recoveries, strict=True)
        return {"recoveries": [(next(decisions[each.machine]), entry, self.jump_to(each)) for entry, each in entries]}
