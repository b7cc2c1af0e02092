"""Policies: users' drivers that turn observations into actions, as a class with `act` or as an ONNX file."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from acres_ros.control.drivers.base import Driver, DriverFault, driver_class, is_onnx
from acres_ros.control.drivers.reference import fill_request
from acres_ros.core.errors import BadInput
from acres_ros.core.plugins import install_command, users_code
from acres_ros.core.records import Floats
from acres_ros.vehicle.signals import Commands, Ranges, Senses, halt_implement, is_usable

Observation = dict[str, NDArray[Any]]


RESIDUAL_KEY = "acres_residual"


class PolicyContract(NamedTuple):
    """What a task offers a driver, and takes from it."""

    groups: Mapping[str, tuple[tuple[int, ...], type]]  # The shape and type of each observation
    usual: tuple[str, ...]  # For a class that names none
    actions: int


class Policy(NamedTuple):
    name: str
    observations: tuple[str, ...]
    residual: tuple[float, float] | None  # How far it may correct the reference driver
    make: Callable[[], Any]
    actions: int

    def start(self) -> Callable[[Observation], Floats]:
        """For one mission. It raises nothing but `DriverFault`."""
        made: list[Any] = []

        def act(observation: Observation) -> Floats:
            with users_code(f"The driver {self.name!r}", DriverFault):
                made[:] = made or [self.make()]
                action = made[0].act(observation)
            try:
                return checked_actions(action, (self.actions,))
            except ValueError as error:
                raise DriverFault(f"The driver {self.name!r} gave a bad action. {error}") from error

        return act


def checked_actions(actions: object, shape: tuple[int, ...]) -> Floats:
    """Clipped to [-1, 1]."""
    try:
        values = np.array(actions, np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"An action must be numbers of the shape {shape}, not {actions!r:.80}.") from error
    if values.shape != shape:
        raise ValueError(f"An action must have the shape {shape}, not {values.shape}.")
    if np.isnan(values).any():
        raise ValueError(f"The action holds NaN, at index {np.argwhere(np.isnan(values))[0].tolist()}.")
    return np.minimum(np.maximum(values, -1.0, out=values), 1.0, out=values)


def checked_residual(scales: Any) -> tuple[float, float]:
    try:
        curvature, speed = map(float, scales)
    except (TypeError, ValueError):
        curvature = speed = math.nan
    if not (0 <= curvature < math.inf and 0 <= speed < 1):
        raise ValueError(f"A residual is a curvature in 1/m and a share of the speed under 1, not {scales!r:.80}.")
    return curvature, speed


def read_policy(name: str) -> bytes:
    try:
        return Path(name).expanduser().read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot read the driver {name}: {error.strerror}.") from error


class _OnnxPolicy:
    def __init__(self, session: Any) -> None:
        self._session, self._outputs = session, [session.get_outputs()[0].name]

    def act(self, observation: Observation) -> Any:
        return self._session.run(self._outputs, {name: value[None] for name, value in observation.items()})[0][0]


@lru_cache(8)
def _session(name: str, content: bytes) -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise BadInput(f"An ONNX driver needs an extra: {install_command('onnx')}") from error
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # More could change the order of a sum.
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise BadInput(f"The driver {name} is no ONNX model with its weights in the file: {error!s:.300}") from error


def _from_onnx(name: str, content: bytes, contract: PolicyContract) -> tuple[Sequence[str], Any, Callable[[], Any]]:
    session = _session(name, content)
    scales = session.get_modelmeta().custom_metadata_map.get(RESIDUAL_KEY)
    for given in (given for given in session.get_inputs() if given.name in contract.groups):
        shape, kind = contract.groups[given.name]
        fits = len(given.shape) == len(shape) + 1 and given.type == f"tensor({np.dtype(kind).name.removesuffix('32')})"
        if not fits or any(isinstance(a, int) and a != b for a, b in zip(given.shape, (1, *shape), strict=True)):
            raise BadInput(
                f"The input {given.name!r} of {name} must be {np.dtype(kind).name} of the shape {[1, *shape]}, "
                f"not {given.type} of {given.shape}."
            )
    return [given.name for given in session.get_inputs()], scales and scales.split(","), partial(_OnnxPolicy, session)


def load_policy(name: str, task: str, contract: PolicyContract, content: bytes = b"") -> Policy | None:
    """None for a driver that is no policy. `content` stands for an ONNX file that is on another machine."""
    if is_onnx(name):
        groups, scales, make = _from_onnx(name, content or read_policy(name), contract)
    elif (found := driver_class(name, task)) and not issubclass(found, Driver):
        groups, scales, make = getattr(found, "observations", contract.usual), getattr(found, "residual", None), found
    else:
        return None
    wanted = tuple(groups) if isinstance(groups, list | tuple | set) else (groups,)
    if strange := [group for group in wanted if group not in tuple(contract.groups)]:
        raise BadInput(f"The driver {name!r} asks for {strange[0]!r}. The observations: {', '.join(contract.groups)}.")
    try:
        return Policy(name, wanted, None if scales is None else checked_residual(scales), make, contract.actions)
    except ValueError as error:
        raise BadInput(f"Bad driver {name!r}. {error}") from error


class PolicyDriver(Driver):
    """Drives by a policy's actions. When the policy fails, it stops the vehicle and the implement, and gives up."""

    def act(self, senses: Senses, ranges_m: Ranges, request: Commands) -> None:
        """One step by the policy. It may raise `DriverFault`."""
        raise NotImplementedError

    def step(self, senses: Senses, ranges_m: Ranges, request: Commands) -> None:
        if not self.fault and is_usable(senses.odometry):
            try:
                self.act(senses, ranges_m, request)
                return
            except DriverFault as fault:
                self.fault = str(fault)
        driver, vehicle = self.settings.driver, self.settings.vehicle
        fill_request(driver.packed(), vehicle.packed(), float(request.steering.cmd), 0.0, request)
        halt_implement(request)
        is_still = max(abs(senses.odometry.speed_mps), abs(senses.ulc.vel_ref)) < driver.stopped_mps
        self.is_over = bool(self.fault and is_still)
