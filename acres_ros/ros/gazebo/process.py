"""A headless Gazebo in a process of its own, which moves only when it is told to. server.py is its other end."""

import json
import re
import select
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from acres_ros.core.errors import BadInput
from acres_ros.farm.model import Farm
from acres_ros.geometry.poses import Pose
from acres_ros.ros.gazebo.install import require_gazebo
from acres_ros.ros.gazebo.model import Model
from acres_ros.ros.gazebo.settings import SAMPLE_S, GazeboSettings
from acres_ros.ros.gazebo.world import write_world

_LAST_LINES = 3  # Of Gazebo's output, in the message about a crash


class State(NamedTuple):
    """The truth about base_footprint, whose velocities are along its own axes, and about the joints."""

    position_m: list[float]
    quaternion: list[float]  # x, y, z, w
    linear_mps: list[float]
    angular_radps: list[float]
    wheels_radps: list[float]
    knuckles_rad: list[float]


class Targets(NamedTuple):
    """For one physics step."""

    wheels_radps: list[float]
    knuckles_rad: list[float]


class Actuation(NamedTuple):
    torque_nm: float  # The most that each wheel gets
    targets: list[Targets]
    softness: int = 1  # The tyres slip this many times as much as the model's.


class Gazebo:
    def __init__(self, farm: Farm, model: Model, start: Pose, settings: GazeboSettings) -> None:
        """Returns when the vehicle has settled on its wheels."""
        python, physics, self._waits = require_gazebo(), settings.physics, settings.waits
        steered = [wheel.name for wheel in model.wheels if wheel.steers]
        with tempfile.TemporaryDirectory(prefix="acres-gazebo-") as folder:
            setup = {
                "world": str(write_world(Path(folder), farm, model, start, settings)),
                "wheels": [wheel.name for wheel in model.wheels],
                "steered": steered,
                "friction": None if model.slides else physics.friction,
                "slips_rad": model.slips_rad,
                "rolling_slip": settings.tyres.rolling_slip,
                "steering_gain_per_s": settings.drive.steering_gain_per_s,
                "steps_per_sample": physics.steps_per_sample,
            }
            self._output = tempfile.TemporaryFile()  # noqa: SIM115
            self._process = subprocess.Popen(
                [python, "-I", Path(__file__).with_name("server.py")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._output,
                # Nothing is inherited: ROS's libraries would shadow Gazebo's, and a GZ_RELAY would leave loopback.
                env={"HOME": folder, "GZ_IP": "127.0.0.1", "GZ_PARTITION": f"acres-{uuid4().hex}"},
                start_new_session=True,  # After Ctrl-C the bridge still needs Gazebo, to park the vehicle.
            )
            still = Targets([0.0] * len(model.wheels), [0.0] * len(steered))
            steps = round(physics.settle_s / SAMPLE_S) * physics.steps_per_sample
            try:
                self._send(setup)
                self._send(Actuation(model.wheel_load_n * model.radius_m, [still] * steps))
                self.state = self._receive(self._waits.start_s)[-1]
            except BaseException:
                self.close()
                raise

    def _send(self, value: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # The missing answer tells of it.
            self._process.stdin.write(json.dumps(value).encode() + b"\n")
            self._process.stdin.flush()

    def _receive(self, timeout_s: float) -> list[State]:
        assert self._process.stdout
        if not select.select([self._process.stdout], [], [], timeout_s)[0]:
            raise self._failure(f"has not answered for {timeout_s:g} s")
        if not (line := self._process.stdout.readline()).endswith(b"\n"):
            raise self._failure(f"has ended with the code {self._process.wait()}")
        return [State(*fields) for fields in json.loads(line)]

    def _failure(self, what: str) -> BadInput:
        self._output.seek(0)
        text = re.sub(r"\x1b\[[0-9;]*m", "", self._output.read().decode(errors="replace"))
        said = [line for line in text.splitlines() if line.strip() and not line.startswith((" ", "Traceback"))]
        advice = f"Gazebo {what}. If its installation is damaged, remove it and run `make gazebo`."
        return BadInput("\n  ".join([advice, *said[-_LAST_LINES:]]))

    def step(self, actuation: Actuation) -> list[State]:
        """Returns the state at the end of each sample period."""
        self._send(actuation)
        states = self._receive(self._waits.step_s)
        self.state = states[-1]
        return states

    def close(self) -> None:
        """Gazebo has nothing to save."""
        self._process.kill()
        with suppress(BrokenPipeError), self._output, self._process:
            pass
