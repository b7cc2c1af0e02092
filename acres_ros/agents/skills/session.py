"""One harvest, driven by tool calls."""

import json
import math
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple, Self, cast

from acres_ros.agents.skills.combine import SkillsCombine
from acres_ros.agents.skills.tools import TOOLS
from acres_ros.agents.skills.views import SENSES, job_view, passes_view, picture_of, state_view
from acres_ros.core.console import Progress
from acres_ros.geometry.paths import Place, has_next_stretch, to_stop_m
from acres_ros.geometry.poses import Pose
from acres_ros.llm.tools import BadCall, Picture, find_tool
from acres_ros.logs.recording import Recording
from acres_ros.routing.route import NoRoute
from acres_ros.runtime.results import Result
from acres_ros.runtime.status import INTERRUPTED, Ending
from acres_ros.tasks.harvest.arguments import HarvestArguments
from acres_ros.tasks.harvest.mission import HarvestMission, resolve_harvest
from acres_ros.tasks.harvest.planning.approach import can_line_up
from acres_ros.tasks.harvest.planning.orders import Orders
from acres_ros.tasks.harvest.supervisor import HarvestSupervisor
from acres_ros.vehicle.body import STEP_S

DRIVER, GAVE_UP, OUT_OF_TURNS = "skills", "gave_up", "out_of_turns"
_TOLD_AT_THE_END = ("status", "success", "reason", "score", "constraints", "fuel_l", "time_s", "unloads")
Told = dict[str, Any]


class Answer(NamedTuple):
    """`data` has `refused`, with the reason, if the call was not carried out, and `result` once the job has ended."""

    data: Told
    pictures: list[Picture]

    @property
    def text(self) -> str:
        return json.dumps(self.data, ensure_ascii=False, separators=(",", ":"))


class HarvestSkills:
    """`call` carries out a tool of `TOOLS`, and never raises for what it is sent.

    When the job ends, `result` is set and the files are written. Leaving a `with` block ends it as interrupted, and so
    does setting `interrupted` from another thread or a signal handler.
    """

    def __init__(self, mission: HarvestMission, pictures: bool = True, files: bool = True) -> None:
        with ExitStack() as on_failure:
            recording = on_failure.enter_context(closing(Recording(mission.driven_by(DRIVER)))) if files else None
            progress = Progress("preparing")
            progress("the time limit and the rain (on a new installation this compiles first)")
            plan, settings = mission.plan_trips(progress), mission.settings  # It sets both, and is then dropped.
            progress.done()
            self._mission, self._harvest, self._has_pictures = mission, settings.harvest, pictures
            survey = cast(HarvestSupervisor, plan.supervisor).survey
            self._job, self._engine = survey.job, survey.engine
            self._orders = Orders(
                survey.skills(), settings.routing, self._engine.power(mission.day.climate.start_water)
            )
            mission = mission.driven_by(DRIVER)
            self._machine = SkillsCombine(mission, plan, self._orders, recording)
            on_failure.pop_all()
        self._busy_with, self._events, self._views = "", list[str](), list[str]()
        self.extra_keys, self.interrupted = self._machine.transcript.extra_keys, Event()
        self.result: Result | None = None

    @classmethod
    def open(cls, *, pictures: bool = True, files: bool = True, **arguments: str | int | Path) -> Self:
        """With the arguments of `acres run harvest`."""
        given = HarvestArguments.parse({name: str(value) for name, value in arguments.items()})
        return cls(resolve_harvest(given), pictures, files)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end(INTERRUPTED, "the agent left before the job had ended")

    def end(self, status: str, reason: str) -> Result:
        """Scores the job as it stands. A job that has ended keeps its result."""
        if self.result is None:
            self.result = self._machine.finish(Ending(status, reason))
        return self.result

    def call(self, name: str, arguments: object = None, words: str = "") -> Answer:
        """`arguments` is a dictionary or its JSON. `words` are the agent's own, for the transcript."""
        if self.result is not None:
            return self._with_result({"refused": "The job has ended."}, [])
        time_s, text, self._views = self._machine.step * STEP_S, "", []
        try:
            text = arguments if isinstance(arguments, str) else _as_json(arguments)
            tool = find_tool(TOOLS, name)
            parsed = tool.parse(text)
            data: Told = self._handlers()[tool.name](**parsed)
        except BadCall as refusal:
            data = {"refused": str(refusal)}
        except NoRoute as refusal:
            data = {"refused": f"{refusal} Choose another pass or place, or first cut the crop that is in the way."}
        pictures = [picture_of(self._machine, self._harvest, view) for view in self._views if self._has_pictures]
        self._note(time_s, words, f"{name} {text}", data, GAVE_UP if data.get("gave_up") else "")
        return self._with_result(data, pictures)

    def _handlers(self) -> dict[str, Callable[..., Told]]:
        return {
            "describe_job": self._describe_job,
            "observe": self._observe,
            "look": self._look,
            "list_passes": self._list_passes,
            "harvest_pass": self._harvest_pass,
            "unload": self._unload,
            "call_cart": self._call_cart,
            "drive_to": self._drive_to,
            "wait": self._wait,
            "resume": self._resume,
            "stop": self._stop,
            "allow_tail_swing": self._allow_tail_swing,
            "give_up": self._give_up,
        }

    def lose_turn(self, words: str, reason: str) -> None:
        """A turn of the agent that held no call."""
        self._note(self._machine.step * STEP_S, words, "", {"refused": reason})

    def _note(self, time_s: float, words: str, call: str, data: Told, status: str = "") -> None:
        transcript, most = self._machine.transcript, self._harvest.skills.max_turns
        transcript.add(time_s, words, call, data.get("refused") or Answer(data, []).text, "refused" in data)
        if self.interrupted.is_set() or not self._machine.running:
            self.end(INTERRUPTED, "")
        elif status:
            self.end(status, "the agent gave up")
        elif len(transcript.turns) >= most:
            self.end(OUT_OF_TURNS, f"the agent has used its {most} turns")

    def _with_result(self, data: Told, pictures: list[Picture]) -> Answer:
        if self.result is not None:
            data = data | {"result": {name: self.result[name] for name in _TOLD_AT_THE_END if name in self.result}}
        return Answer(data, pictures)

    def _place(self) -> Place | None:
        """For a new order: the machine's place on its route, if it has not yet come to the end."""
        if self._busy_with:
            raise BadCall(f"The machine is busy with {self._busy_with}. Call resume to go on, or stop to drop it.")
        driver = self._machine.driver
        self._orders.power = self._engine.power(self._machine.observer.state()["soil_water"])
        return None if driver.state.is_done or driver.state.is_full else driver.pacing.place

    def _tank_room_kg(self) -> float:
        return self._harvest.combine.tank_kg - float(self._machine.report.tank_kg)

    def _needs_order(self, hands_over: bool) -> bool:
        machine, orders, settings = self._machine, self._orders, self._harvest.skills
        state, place, path = machine.driver.state, machine.driver.pacing.place, orders.route.path
        if state.is_full and orders.cutting:
            orders.halted(float(place.s_m))
        if state.is_full or state.is_done:
            return True
        may_hand_over = hands_over and orders.cutting and self._tank_room_kg() > settings.handover_kg
        return bool(
            may_hand_over and not has_next_stretch(path, place) and to_stop_m(path, place) < settings.handover_m
        )

    def _run(self, wait_s: float = math.inf, hands_over: bool = True) -> Told:
        """Until the agent is woken."""
        machine, settings, woken_by = self._machine, self._harvest.skills, ""
        first = machine.step
        while not woken_by:
            machine.advance()
            self._note_cart()
            events, passed_s = machine.observer.take_events(), round((machine.step - first) * STEP_S, 6)
            self._events += [name for name in events if name not in self._events]
            if not machine.running or self.interrupted.is_set():
                woken_by, self._busy_with = "end", ""
            elif self._busy_with and self._needs_order(hands_over):
                woken_by, self._busy_with = "tank_full" if machine.driver.state.is_full else "order_done", ""
            elif passed_s >= wait_s:
                woken_by = "order_done"
            elif set(events) & set(settings.waking_events):
                woken_by = "event"
            elif passed_s >= settings.wake_s:
                woken_by = "timer"
        return {"woken_by": woken_by, **self._observe()}

    def _carry_out(self, order: str, hands_over: bool = True) -> Told:
        self._machine.follow(self._orders.route)
        self._busy_with = order
        return self._run(hands_over=hands_over)

    def _describe_job(self) -> Told:
        return job_view(self._mission, self._machine)

    def _observe(self) -> Told:
        machine, events = self._machine, self._events
        self._events, self._views = [], ["job_map", "camera"]
        budget = {name: round(value, 3) for name, value in machine.observer.budget().items()}
        turns_left = self._harvest.skills.max_turns - len(machine.transcript.turns) - 1
        return {
            "busy_with": self._busy_with or None,
            "events": events,
            "state": state_view(machine),
            **({"cart": machine.carts.status} if machine.carts else {}),
            "budget_used": budget,
            "turns_left": turns_left,
        }

    def _look(self, view: str) -> Told:
        if not self._has_pictures:
            raise BadCall("This run has no pictures. Call observe or list_passes.")
        self._views = [view]
        return {"picture": view}

    def _list_passes(self, field: str | None, skip: int) -> Told:
        names = [each.id for each in self._job.site.fields]
        if field and field not in names:
            raise BadCall(f"The job has no field {field!r:.80}. Its fields are {json.dumps(names)}.")
        self._place()  # Ways start where the present order ends.
        return passes_view(self._orders, self._harvest, [names.index(field)] if field else [*range(len(names))], skip)

    def _harvest_pass(self, row: int, start: str, part: int) -> Told:
        place, rows, orders = self._place(), self._job.rows, self._orders
        if row >= len(rows):
            raise BadCall(f"There is no row {row}: they go from 0 to {len(rows) - 1}. Call list_passes.")
        if self._tank_room_kg() <= self._harvest.driver.full_kg:
            raise BadCall("The tank is full. Call unload.")
        if not (parts := orders.standing(row, SENSES[start])):
            raise BadCall(f"No crop that is worth a pass stands on row {row}. Call list_passes.")
        if part >= len(parts):
            raise BadCall(f"Row {row} has no part {part} from {start}: the last is {len(parts) - 1}.")
        if not can_line_up(orders.skills, parts[part]):
            raise BadCall(
                f"Crop or an obstacle leaves no room to line up with row {row} at {start}. Cut the headland there "
                "first, or choose one of list_passes."
            )
        orders.harvest_pass(parts[part], place)
        return self._carry_out(f"harvest_pass on row {row}")

    def _is_at(self, spot: Pose) -> bool:
        return math.dist(self._orders.skills.pose[:2], spot[:2]) < self._harvest.skills.there_m

    def _unload(self) -> Told:
        place = self._place()
        if not self._mission.level.has_tank:
            raise BadCall("On this level the tank has no limit, so there is nothing to unload.")
        if self._machine.report.tank_kg < self._harvest.limits.empty_kg and place is None:
            raise BadCall("The tank is empty. Cut a pass, or drive to the lot if all is cut.")
        self._orders.unload(self._is_at(self._job.pit), place)
        return self._carry_out("unload")

    def _call_cart(self) -> Told:
        if not self._machine.carts:
            raise BadCall("This job has no carts. Call unload.")
        self._machine.carts.call()
        return {"cart": self._machine.carts.status}

    def _note_cart(self) -> None:
        """Once a cart has emptied the tank, there is no need to drive on to the pit."""
        carts, is_empty = self._machine.carts, self._machine.report.tank_kg < self._harvest.limits.empty_kg
        if carts and carts.status == "called" and is_empty and self._busy_with == "unload":
            carts.cancel()
            self._events.append("no_cart_came")
        if carts and carts.has_emptied:
            carts.has_emptied, route = False, self._orders.route
            self._events.append("cart_took_grain")
            if self._busy_with == "unload":
                self._orders.stop(self._machine.driver.pacing.place, self._harvest.skills.there_m)
            if self._orders.route is not route:
                self._machine.follow(self._orders.route)

    def _drive_to(self, place: str, x_m: float | None, y_m: float | None) -> Told:
        on_route, spots = self._place(), {"lot": self._job.start, "pit": self._job.pit}
        if place in spots:
            spot, what = spots[place], f"the {place}"
        elif x_m is None or y_m is None:
            raise BadCall("A point needs both x_m and y_m.")
        else:
            spot, what = Pose(x_m, y_m, 0.0), f"({x_m:.0f}, {y_m:.0f}) m"
        if self._is_at(spot):
            raise BadCall(f"The machine is at {what} already. The job ends in the lot, once it is cut and unloaded.")
        if not len(self._orders.skills.poses_at(spot)):
            raise BadCall(f"The machine does not fit at {what}, for crop, an obstacle or the map's edge. See the map.")
        self._orders.drive_to(spot, what, on_route)
        return self._carry_out(f"drive_to {what}")

    def _wait(self, seconds: float) -> Told:
        self._place()
        return self._run(seconds)

    def _require_order(self) -> None:
        if not self._busy_with:
            raise BadCall("The machine has no order. Call harvest_pass, unload, drive_to or wait.")

    def _resume(self) -> Told:
        self._require_order()
        return self._run()

    def _stop(self) -> Told:
        self._require_order()
        machine, route = self._machine, self._orders.route
        braking_m = float(machine.odometry.speed_mps) ** 2 / (2 * self._mission.settings.driver.braking_mps2)
        self._orders.stop(machine.driver.pacing.place, braking_m + self._harvest.skills.handover_m)
        if self._orders.route is route:  # It ends too soon to be cut short.
            return self._run(hands_over=False)
        return self._carry_out("stop", hands_over=False)

    def _allow_tail_swing(self) -> Told:
        self._place()
        self._orders.skills.let_tail_swing()
        return {"tail_may_swing_over_crop": True}

    def _give_up(self) -> Told:
        return {"gave_up": True}


def _as_json(arguments: object) -> str:
    try:
        return json.dumps({} if arguments is None else arguments)
    except (TypeError, ValueError, RecursionError):
        raise BadCall("The arguments must be a JSON object.") from None
