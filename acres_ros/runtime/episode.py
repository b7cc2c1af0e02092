"""One mission in the batch loop. It can be stopped, inspected and resumed at any step."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np

from acres_ros.control.drivers.base import Driver
from acres_ros.control.gears import GearManager
from acres_ros.control.shield import Shield
from acres_ros.control.supervisor import NEVER, Alarm, Directive, Supervisor, View, is_ringing
from acres_ros.core.compiled import Stage, pinned, specialised
from acres_ros.core.plugins import has_users_methods
from acres_ros.core.records import Rows, new
from acres_ros.estimation.estimator import Estimator
from acres_ros.runtime.judge import Judge, JudgedStep
from acres_ros.runtime.loop import ALARM, ANSWERED, DONE, MOVED, NO_ROOM, LoopState, advance
from acres_ros.runtime.status import DRIVER_FAILED, Ending
from acres_ros.runtime.trace import NO_TRACE, Trace
from acres_ros.sim.world import World
from acres_ros.vehicle.signals import RAYS, Ranges, ShieldState

_STEPS_AT_ONCE = 2000
_USUAL_RECORDS = ("truth", "senses", "request", "commands", "state")


def _is_compiled(stage: Stage) -> bool:
    """The compiled loop would pass over the methods of a user's subclass."""
    return stage.compiled is not None and not has_users_methods(type(stage), "step", "sense", "scan", "work")


class Episode:
    """Its stages are wired to each other here, as the topics wire them in the graph."""

    def __init__(
        self,
        world: World,
        driver: Driver,
        gears: GearManager,
        judge: Judge,
        shield: Shield | None = None,
        supervisor: Supervisor | None = None,
        estimator: Estimator | None = None,
    ) -> None:
        self.world, self.driver, self.judge, self.shield = world, driver, judge, shield
        self.estimator = estimator
        self._stages, self._supervisor = (world, estimator, driver, shield, gears, judge), supervisor
        self.loop, self.vehicle = new(LoopState), world.vehicles[0]
        self.senses, self.truth, self.request = self.vehicle.senses, self.vehicle.plant.truth, self.loop.request
        self.directive = Directive()  # The answer to the present step. It is obeyed when the episode goes on.
        self.said: dict[int, Directive] | None = None  # If this is set, it keeps each directive that changes anything.
        self._idle, self._alarm, self._no_shield = Directive(), self.loop.alarm, new(ShieldState)
        self._ranges_m = np.full(RAYS, math.inf, np.float32)
        self._compiled_loop: Callable[..., int] | None = None
        if all(_is_compiled(stage) for stage in self._stages if stage):
            classes: list[Any] = [type(stage.compiled) for stage in self._stages if stage]
            self._compiled_loop = pinned(specialised(advance, *classes))
        self._advance(0)

    @property
    def step(self) -> int:
        return int(self.senses.step)

    @property
    def running(self) -> bool:
        return not (self.judge.has_ended or self.driver.is_over)

    @property
    def ending(self) -> Ending:
        """Why it has stopped, if the judge has not ended it."""
        return Ending(DRIVER_FAILED, self.driver.fault) if self.driver.is_over else Ending()

    @property
    def is_compiled(self) -> bool:
        return self._compiled_loop is not None

    def run_in_python(self) -> None:
        """From now on the loop calls each stage by itself, so that a debugger can stop between them."""
        self._compiled_loop = None

    def judged(self) -> JudgedStep:
        return JudgedStep(self.truth, self.world.work(0), self.judge.state)

    def ranges(self) -> Ranges:
        """The present step's scan. The compiled loop takes the next ones itself, which saves a call for each."""
        if not (self._compiled_loop and self.loop.always_scans and self.loop.phase == ANSWERED):
            self.world.scan(0, self._ranges_m)
            self.loop.always_scans = self.is_compiled
        return self._ranges_m

    def trace(self, steps: int, *names: str) -> Trace:
        """Of these records, or of those of them that the episode has. "scan" is what `ranges` has left."""
        records = {
            "truth": self.truth,
            "work": self.world.work(0),
            "plant": self.vehicle.plant,
            "readings": self.vehicle.readings,
            "senses": self.senses,
            "scan": self._ranges_m,
            "request": self.request,
            "driver": self.driver.state,
            "allowed": self.loop.allowed,
            "shield": self.shield and self.shield.state,
            "commands": self.vehicle.commands,
            "state": self.judge.state,
        }
        return Trace({name: records[name] for name in names if records[name] is not None}, steps)

    def _obey(self) -> None:
        directive = self.directive
        self.judge.obey(directive)
        if self.shield:
            self.shield.obey(directive)
        if directive.route:
            self.driver.follow(directive.route)
        if self.said is not None and directive != self._idle:
            self.said[self.step] = directive
        self.directive = self._idle = Directive(hold=directive.hold)

    def view(self) -> View:
        """It stays up to date."""
        state, sight = (self.shield.state, self.shield.sight) if self.shield else (self._no_shield, None)
        return View(self.senses, state, sight, self.driver.state)

    def _supervise(self, supervisor: Supervisor) -> None:
        if is_ringing(supervisor.alarm, self.step, self.shield.state.held_steps if self.shield else 0):
            self.directive = supervisor.answer(self.view())

    def _advance(self, last_step: int, trace: Trace = NO_TRACE, pauses: bool = False) -> int:
        """With `pauses` it returns as soon as a step has been answered."""
        if self.directive is not self._idle:
            self._obey()
        supervisor, alarm, self.loop.last_step = self._supervisor, self._alarm, last_step
        alarm.step = 0 if pauses else supervisor.alarm.step if supervisor else NEVER
        alarm.held_steps = supervisor.alarm.held_steps if supervisor else NEVER
        if self._compiled_loop:
            stages = [stage and stage.compiled for stage in self._stages]
            reason = self._compiled_loop(*stages, self.loop, self._ranges_m, trace.sources, trace.rows)
        else:
            reason = advance(*self._stages, self.loop, self._ranges_m, trace.sources, trace.rows)
        if reason == NO_ROOM:
            self.world.make_room()
        elif reason == ALARM and supervisor:
            self._supervise(supervisor)
        return reason

    def run(self, steps: int = NEVER, trace: Trace = NO_TRACE) -> None:
        """At full speed, to the end or for so many steps. The step that it reaches has no answer yet.

        The trace gets a row for each step that it leaves.
        """
        self.loop.first_step = self.step
        last_step, may_give_up = min(self.step + steps, NEVER), self.driver.compiled is None
        while not self.driver.is_over and self._advance(last_step, trace, may_give_up) != DONE:
            pass

    def traced(self, steps: int, names: Sequence[str] = _USUAL_RECORDS) -> Rows[Any]:
        """As `run`, and returns the trace's rows."""
        self.run(steps, trace := self.trace(steps, *names))
        return cast(Rows[Any], trace.table[: self.step - self.loop.first_step])

    def traces(self, *names: str) -> Iterator[Rows[Any]]:
        """Drives to the end, and gives these records of every step, some at a time. The next rows overwrite them."""
        trace = self.trace(_STEPS_AT_ONCE + 1, *names)
        while True:
            self.run(_STEPS_AT_ONCE, trace)
            if not self.running:
                break
            yield trace.table[:_STEPS_AT_ONCE]
        trace.note(last := self.step - self.loop.first_step)
        yield trace.table[: last + 1]

    def answer_next(self) -> None:
        """Goes on to the first step that has no answer, and answers it, unless the mission ends there."""
        while self._advance(NEVER, pauses=True) == NO_ROOM:
            pass

    def answer_in_team(self, has_moved: bool) -> None:
        """As `answer_next`, in a world that the team steps."""
        self.loop.is_in_team = True
        if has_moved:
            self.loop.phase = MOVED
        self._advance(NEVER)


class ScriptedSupervisor(Supervisor):
    """Repeats the directives of an earlier drive, since a recovery mode need not choose the same twice."""

    def __init__(self, said: Mapping[int, Directive]) -> None:
        self._said, self._steps = said, iter(sorted(said))
        self.alarm = new(Alarm, step=next(self._steps, NEVER), held_steps=NEVER)

    def notice(self, view: View) -> Directive:
        self.alarm.step = next(self._steps, NEVER)
        return self._said[view.step]
