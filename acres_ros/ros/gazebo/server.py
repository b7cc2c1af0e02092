"""The script that Gazebo's own Python runs. It imports nothing from acres_ros, and process.py is its other end.

Each line of its input and output is JSON. The first input is the setup. Each further one has the joints' targets for
some physics steps, and is answered with the states that they lead to. The script ends when its input does.
"""

import json
import os
import socket
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO


def confine_to_loopback() -> None:
    """Even with GZ_IP set, Gazebo's discovery listens on every interface, and would relay to whoever writes to it."""
    for entry in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):  # The listing's own descriptor is closed by now.
            if entry.is_socket():
                with socket.socket(fileno=os.dup(int(entry.name))) as each:
                    if each.family == socket.AF_INET and each.type == socket.SOCK_DGRAM:
                        each.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")


def set_tyre(node: Any, wheel: str, **parameters: float) -> None:
    """The WheelSlip system replaces the world's friction with its own parameters, which only a service can set."""
    from gz.msgs.double_pb2 import Double
    from gz.msgs.parameter_error_pb2 import ParameterError
    from gz.msgs.parameter_pb2 import Parameter

    for name, value in parameters.items():
        request = Parameter(name=f"WheelSlip.farm.vehicle.{wheel}_wheel.{name}")
        request.value.Pack(Double(data=value), "gz_msgs")
        is_answered, answer = node.request("/world/farm/set_parameter", request, Parameter, ParameterError, 1000)
        if not is_answered or answer.data != ParameterError.SUCCESS:
            raise RuntimeError(f"WheelSlip has refused the parameter {request.name}.")


def soften_tyres(node: Any, setup: dict[str, Any], softness: int) -> None:
    for wheel, slip_rad in setup["slips_rad"].items():
        across, along = softness * slip_rad, softness * setup["rolling_slip"]
        set_tyre(node, wheel, slip_compliance_lateral=across, slip_compliance_longitudinal=along)


class Vehicle:
    def __init__(self, setup: dict[str, Any], ecm: Any) -> None:
        from gz import sim

        model = sim.Model(sim.World(sim.world_entity(ecm)).model_by_name(ecm, "vehicle"))
        self.body, self._gain_per_s = sim.Link(model.canonical_link(ecm)), setup["steering_gain_per_s"]
        self.axles = [sim.Joint(model.joint_by_name(ecm, f"{name}_axle")) for name in setup["wheels"]]
        self.knuckles = [sim.Joint(model.joint_by_name(ecm, f"{name}_steering")) for name in setup["steered"]]
        self.body.enable_velocity_checks(ecm, True)
        for joint in (*self.axles, *self.knuckles):
            joint.enable_position_check(ecm, True)
            joint.enable_velocity_check(ecm, True)

    def limit_torque(self, ecm: Any, torque_nm: float) -> None:
        from gz.math import Vector2d

        for axle in self.axles:
            axle.set_effort_limits(ecm, [Vector2d(-torque_nm, torque_nm)])

    def drive(self, ecm: Any, wheels_radps: list[float], knuckles_rad: list[float]) -> None:
        """Gazebo's solver gives each joint as much of this velocity as its torque allows, for one step."""
        for axle, radps in zip(self.axles, wheels_radps, strict=True):
            axle.set_velocity(ecm, [radps])
        for knuckle, target_rad in zip(self.knuckles, knuckles_rad, strict=True):
            knuckle.set_velocity(ecm, [self._gain_per_s * (target_rad - knuckle.position(ecm)[0])])

    def state(self, ecm: Any) -> list[list[float]]:
        """The fields of `State` in process.py."""
        pose = self.body.world_pose(ecm)
        turn = pose.rot()
        linear = turn.rotate_vector_reverse(self.body.world_linear_velocity(ecm))
        angular = turn.rotate_vector_reverse(self.body.world_angular_velocity(ecm))
        return [
            [pose.x(), pose.y(), pose.z()],
            [turn.x(), turn.y(), turn.z(), turn.w()],
            [linear.x(), linear.y(), linear.z()],
            [angular.x(), angular.y(), angular.z()],
            [axle.velocity(ecm)[0] for axle in self.axles],
            [knuckle.position(ecm)[0] for knuckle in self.knuckles],
        ]


def serve(setup: dict[str, Any], node: Any, answers: TextIO, ecm: Any) -> Iterator[None]:
    """It runs before each physics step, and yields to let Gazebo take that step."""
    vehicle, last_softness = Vehicle(setup, ecm), 1
    if friction := setup["friction"]:
        for wheel in setup["wheels"]:
            set_tyre(node, wheel, friction_coefficient_primary=friction, friction_coefficient_secondary=friction)
    yield  # The joints have no positions before the first step.
    for line in sys.stdin:
        torque_nm, targets, softness = json.loads(line)
        if softness != last_softness:
            soften_tyres(node, setup, last_softness := softness)
        vehicle.limit_torque(ecm, torque_nm)
        states = []
        for step, (wheels_radps, knuckles_rad) in enumerate(targets, 1):
            vehicle.drive(ecm, wheels_radps, knuckles_rad)
            yield
            if step % setup["steps_per_sample"] == 0:
                states.append(vehicle.state(ecm))
        print(json.dumps(states, allow_nan=False), file=answers, flush=True)


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Gazebo prints to the standard output.
    setup = json.loads(sys.stdin.readline())

    from gz import sim, transport

    node = transport.Node()  # The first node opens the sockets that the whole process shares.
    confine_to_loopback()
    steps: Iterator[None] | None = None

    def before_step(_: Any, ecm: Any) -> None:
        """It ends the process itself, because Gazebo's loop cannot be stopped from Python."""
        nonlocal steps
        steps = steps or serve(setup, node, answers, ecm)
        try:
            next(steps)
        except StopIteration:
            os._exit(0)
        except Exception:
            traceback.print_exc()
            os._exit(1)

    fixture = sim.TestFixture(setup["world"])
    fixture.on_pre_update(before_step)
    fixture.finalize()
    fixture.server().run(True, 0, False)  # It blocks, has no last step, and is not paused.


if __name__ == "__main__":
    main()
