"""The report of a mission of any task, with one machine or several. A task's own page adds to it."""

from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

import numpy as np
import shapely

from acres_ros.core.console import say
from acres_ros.core.errors import BadInput
from acres_ros.core.pages import render_page
from acres_ros.core.plugins import users_code
from acres_ros.core.records import Floats, Ints
from acres_ros.farm.layers import Layer, Lines, Marks
from acres_ros.routing.route import Route
from acres_ros.runtime.figures import BACKWARDS, PLANNED, THING, assumed_band
from acres_ros.runtime.reporter import SPEED, Reporter
from acres_ros.runtime.reports.charts import Chart, chart_data
from acres_ros.runtime.reports.drives import Drive
from acres_ros.runtime.reports.maps import Data, layer_data, map_data, packed
from acres_ros.runtime.reports.things import Things
from acres_ros.runtime.reports.thinning import spans_of
from acres_ros.runtime.reports.verdicts import (
    ENDINGS,
    OTHER_ENDING,
    Event,
    duration_in_words,
    failure_in_words,
    finish_in_words,
    place_in_words,
    sentence,
)
from acres_ros.runtime.results import Result
from acres_ros.runtime.status import Status
from acres_ros.vehicle.body import STEP_S

# With these, and the limit for each layer of the map, a page stays under 10 MB. They are for all machines together.
_MOST_POSES, _MOST_CHART_POINTS = 60_000, 100_000
_WHOLE_STEPS = 600  # Before the end, and before the moment of the verdict, no step is left out.
_BACKWARDS_MPS = -0.01
_REACHED = "#0550ae"
_FOR_ENGINEERS = {
    *("Mismatch", "Gear changes", "Objective J", "Cross-track", "Collisions", "Wall time"),
    *("Yards", "Score", "Off the rows", "Model", "Turns"),
}
_DRIVEN_TO_THE_END = ("complete", "partial")
_IN_THE_WAY = {"object": "an object", "vehicle": "another vehicle", "mapped": "a mapped obstacle"}


def step_at(time_s: float) -> int:
    return round(time_s / STEP_S)


def track_layer(name: str, drive: Drive, colour: str, width: float, spans: Ints) -> Data:
    """These spans of a machine's track, which the page draws as far as the slider's time."""
    style = {"kind": "lines", "colour": colour, "width": width}
    return {"name": name, **style, "machine": drive.number, "spans": packed(spans.ravel())}


class MissionPage:
    template: ClassVar[str] = "runtime/reports/mission.html.j2"
    noun: ClassVar[str] = "vehicle"
    track_width: ClassVar[float] = 1.2

    def __init__(self, reporter: Reporter, result: Result) -> None:
        self.reporter, self.mission, self.result, self.end = reporter, reporter.mission, result, reporter.step
        self.drives = [Drive(own, number, self.noun) for number, own in enumerate(reporter.reporters)]
        self.things, self.points = Things(self.mission, self.routes), result.get("points") or []

    @property
    def routes(self) -> tuple[Route, ...]:
        """The first ones, along which a scenario's things were placed."""
        return self.reporter.plan.routes or (self.reporter.plan.route,)

    def work_done(self) -> str:
        """For the verdict, after "with"."""
        share = self.result.get("coverage")
        return f"{self.result['distance_m']:.0f} m driven" if share is None else f"{share:.1%} of the work done"

    def flaw(self) -> Event | None:
        """What went wrong in a mission that was driven to its end."""
        missed = [
            (f"did not reach point {point['name']} ({point['reason']})", point)
            for point in self.points
            if point["reason"]
        ]
        if self.result["status"] == "partial":
            missed += [("left out ground that is too steep", part) for part in self.result.get("left_out") or ()]
        who = self.drives[0].who
        undone = (Event(self.end, f"{who} {words}", 0, True, (at["x_m"], at["y_m"])) for words, at in missed)
        return next(self.losses(), None) or next(undone, None)

    def work_events(self) -> Iterator[Event]:
        yield from ()

    def work_layers(self) -> Iterator[Layer | Data]:
        """They lie under the tracks."""
        yield Lines("planned", [route.points for route in self.routes], PLANNED, 4)

    def marks(self) -> Iterator[Layer]:
        """They lie over the tracks."""
        yield from ()

    def charts(self, drive: Drive) -> list[Chart]:
        return drive.charts(drive.cross_track_m())

    def around(self) -> list[Floats]:
        """What the map shows at first, besides the tracks."""
        return [route.points for route in self.routes]

    def values(self) -> Data:
        """For a task's own template."""
        return {}

    def drive_of(self, entry: Result) -> Drive:
        """The machine of an entry in the recovery log. One that names none is the first's."""
        return next((drive for drive in self.drives if drive.name == entry.get("machine")), self.drives[0])

    def losses(self) -> Iterator[Event]:
        """Breakdowns come first, since they are why a machine is given up."""
        for each in sorted(self.mission.scenario.breakdowns, key=lambda each: each.at_s):
            if (step := step_at(each.at_s)) <= self.end:
                drive = self.drive_of({"machine": each.machine})
                yield Event(step, f"{drive.who} broke down", drive.number, True)
        for drive in self.drives:
            if (failed := drive.step_of(Status.FAILED)) is not None:
                yield Event(failed, ENDINGS["failed"].format(who=drive.who), drive.number, True)

    @cached_property
    def recoveries(self) -> list[Event]:
        events = []
        for number, entry in enumerate(self.result.get("recovery_log") or (), start=1):
            drive, thing = self.drive_of(entry), _IN_THE_WAY.get(entry["class"], f"a {entry['class']}")
            words = f"{drive.who} stopped for {thing} (recovery {number}: {entry['choice'].replace('_', ' ')})"
            events.append(Event(min(step_at(entry["time_s"]), self.end), words, drive.number))
        return events

    @cached_property
    def _ending(self) -> Event:
        """Of the machine that has ended the job, or else of the last that was at work."""
        status = self.result["status"]
        drive = max(
            self.drives,
            key=lambda each: (
                Status(own := each.reporter.statuses.values[-1]).name.lower() == status,
                own == Status.RUNNING,
                each.reporter.statuses.steps[-1],
            ),
        )
        obstacle = self.things.hit_by(drive, self.drives) if status == "collision" else ""
        energy = "charge" if drive.mission.settings.chassis.battery_wh else "fuel"
        shield = "".join(drive.reporter.shield.values[-1:])
        cause = f", having {shield}," if shield.startswith("stopped for") else ""
        words = ENDINGS.get(status, OTHER_ENDING).format(who=drive.who, obstacle=obstacle, energy=energy, cause=cause)
        return Event(self.end, words, drive.number, status not in _DRIVEN_TO_THE_END)

    def _place_of(self, event: Event) -> tuple[float, float]:
        return event.place or self.drives[event.machine].place_at(event.step)

    def _where(self, event: Event) -> str:
        return place_in_words(self.mission.farm, *self._place_of(event))

    def _in_words(self, event: Event) -> str:
        return sentence(event.words if event.is_placed else f"{event.words} {self._where(event)}")

    def _verdict(self) -> tuple[str, Event | None]:
        """With the moment that it tells of."""
        reached = sum(not point["reason"] for point in self.points)
        done = f"{reached} of {len(self.points)} sample points reached" if self.points else self.work_done()
        status, ending = self.result["status"], self._ending
        flaw = self.flaw() if status in _DRIVEN_TO_THE_END else None
        if status == "complete" or flaw:
            return finish_in_words(self.end, self.result["success"], done, flaw, self._where(flaw or ending)), flaw
        return failure_in_words(ending, self._where(ending), done), ending

    def jump_to(self, event: Event) -> Data:
        """For the template's button."""
        x_m, y_m = self._place_of(event)
        when = duration_in_words(event.step * STEP_S)
        return {"step": event.step, "machine": event.machine, "x_m": round(x_m, 2), "y_m": round(y_m, 2), "when": when}

    def _point_rows(self) -> Iterator[Data]:
        """Those that were missed come first. A jump to one that has no arrival leads to its place, at the end."""
        for point in sorted(self.points, key=lambda point: (not point["reason"], point["arrival_s"] or 0)):
            step = self.end if point["arrival_s"] is None else step_at(point["arrival_s"])
            yield point | {"jump": self.jump_to(Event(step, "", place=(point["x_m"], point["y_m"])))}

    def _point_marks(self) -> Iterator[Marks]:
        for name, colour, symbol, is_missed in (
            ("reached", _REACHED, "circle", False),
            ("missed", BACKWARDS, "x", True),
        ):
            own = [point for point in self.points if bool(point["reason"]) == is_missed]
            places = np.array([(point["x_m"], point["y_m"]) for point in own])
            yield Marks(f"point, {name}", places, colour, symbol, labels=[point["name"] for point in own])

    def _plugins_layers(self) -> list[Data]:
        """A mistake in a drawing must not cost the result."""
        try:
            with users_code(f"The reporter of {self.mission.arguments.task!r}"):
                return [*map(layer_data, self.reporter.layers())]
        except BadInput as fault:
            say(f"{fault} Its layers are left off the map.")
            return []

    def _layers(self, troubles: list[Event]) -> Iterator[Layer | Data]:
        yield from self.work_layers()
        yield from self._plugins_layers()
        bands = [assumed_band(drive.mission, drive.track[:, :3]) for drive in self.drives]
        yield bands[0]._replace(lines=[line for band in bands for line in band.lines])
        for drive in self.drives:
            yield track_layer(drive.name or "driven", drive, drive.colour, self.track_width, np.array([0, self.end]))
            if len(backwards := spans_of(drive.track[1:, SPEED] < _BACKWARDS_MPS)):
                yield track_layer("backwards", drive, BACKWARDS, 2 * self.track_width, backwards)
        yield from self.things.layers()
        yield from self.marks()
        yield from self._point_marks()
        numbers = [str(number + 1) for number in range(len(self.recoveries))]
        yield Marks("recovery", np.array([*map(self._place_of, self.recoveries)]), THING, "diamond", labels=numbers)
        yield Marks("trouble", np.array([*map(self._place_of, troubles)]), BACKWARDS, "x", 13)

    def _data(self, moment: Event | None, troubles: list[Event]) -> Data:
        ends = (self.end, moment.step if moment else self.end)
        wanted = np.unique([np.arange(end - _WHOLE_STEPS, end + 1).clip(0) for end in ends])
        machines = []
        for drive in self.drives:
            charts = [*self.charts(drive), *drive.hill_charts()]
            most = _MOST_CHART_POINTS // (len(self.drives) * len(charts))
            own = {"charts": [chart_data(chart, self.end, most, wanted) for chart in charts]}
            machines.append(drive.motion_data(_MOST_POSES // len(self.drives), wanted) | own)
        points = np.reshape([(point["x_m"], point["y_m"]) for point in self.points], (-1, 2))
        points = points[shapely.contains_xy(self.mission.farm.frame, points)]
        around = np.vstack([*self.around(), points, *(drive.track[:, :2] for drive in self.drives)])
        farm_map = map_data(self.mission.farm, self._layers(troubles), around)
        return {"step_s": STEP_S, "end": self.end, "machines": machines, "map": farm_map}

    def html(self) -> str:
        verdict, moment = self._verdict()
        events = [*self.work_events(), *self.recoveries, *self.losses(), *filter(None, [moment]), self._ending]
        events = sorted(dict.fromkeys(events), key=lambda event: event.step)
        told = {"Reason", *(drive.name for drive in self.drives)}  # Elsewhere on the page
        scores = {name: text for name, text in self.reporter.scores(self.result).items() if name not in told}
        return render_page(
            self.template,
            result=self.result,
            title=self.mission.arguments.task.rpartition(":")[2].capitalize(),
            status=self.reporter.verdict(self.result),
            verdict=verdict,
            moment=moment and self.jump_to(moment) | self.mission.farm.datum.place(*self._place_of(moment)),
            figures={name: text for name, text in scores.items() if name not in _FOR_ENGINEERS},
            details={name: text for name, text in scores.items() if name in _FOR_ENGINEERS},
            events=[(self.jump_to(each), self._in_words(each), each.is_trouble) for each in events],
            points=list(self._point_rows()),
            data=self._data(moment, [event for event in events if event.is_trouble]),
            command=self.mission.arguments.command(),
            **self.values(),
        )
