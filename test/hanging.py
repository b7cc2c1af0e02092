"""Plugins that hang, and say so in a file first."""

import contextlib
import time
from pathlib import Path

from acres_ros.recovery.modes import ClassicalMode, register

STEPS_BEFORE = 30


def hang():
    Path("hung").touch()
    time.sleep(600)


class Planner:
    def solve(self, graph):
        hang()


class Driver:
    observations, residual, steps = ("path",), (0.04, 0.3), 0

    def act(self, observation):
        self.steps += 1
        if self.steps > STEPS_BEFORE:
            self.wait()
        return [0, 0]

    def wait(self):
        hang()


class DeafDriver(Driver):
    def wait(self):
        while True:
            with contextlib.suppress(BaseException):
                hang()


@register("hanging")
class Mode(ClassicalMode):
    def decide(self, situation):
        hang()
