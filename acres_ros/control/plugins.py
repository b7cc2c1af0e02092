"""Users' drivers: a class named as `module:Class` or by an entry point, or an ONNX file."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.extras import install_command
from acres_ros.core.plugins import describe, is_plugin, load_class
from acres_ros.core.records import Floats

REFERENCE, PRECISE = "reference", "precise"
GROUP, RESIDUAL_KEY = "acres_ros.drivers", "acres_residual"
Observation = dict[str, NDArray[Any]]


class DriverFault(BadInput):
    """A user's driver raised an exception, or answered with something that is no action."""


class Contract(NamedTuple):
    """What a task offers a driver, and takes from it."""

    groups: Mapping[str, tuple[tuple[int, ...], type]]  # The shape and type of each observation
    usual: tuple[str, ...]  # For a class that names none
    actions: int


class Driver(NamedTuple):
    name: str
    observations: tuple[str, ...]
    residual: tuple[float, float] | None  # How far it may correct the reference driver
    make: Callable[[], Any]
    actions: int

    def start(self) -> Callable[[Observation], Floats]:
        """For one mission. It raises nothing but `DriverFault`."""
        made: list[Any] = []

        def act(observation: Observation) -> Floats:
            try:
                made[:] = made or [self.make()]
                action = made[0].act(observation)
            except (Exception, SystemExit) as error:
                raise DriverFault(f"The driver {self.name!r} raised {describe(error)}.") from error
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


def is_onnx(name: str) -> bool:
    return name.lower().endswith(".onnx")


def is_class(name: str) -> bool:
    return is_plugin(name) and not is_onnx(name)


@cache
def class_of(name: str) -> str:
    """The `module:Class` behind an entry point's name; any other name as it is."""
    return next((point.value for point in entry_points(group=GROUP, name=name)), name)


def read_policy(name: str) -> bytes:
    try:
        return Path(name).expanduser().read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot read the driver {name}: {error.strerror}.") from error


class _Policy:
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


def _from_onnx(name: str, content: bytes, contract: Contract) -> tuple[Sequence[str], Any, Callable[[], Any]]:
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
    return [given.name for given in session.get_inputs()], scales and scales.split(","), partial(_Policy, session)


def load_driver(name: str, contract: Contract, built_in: Sequence[str], content: bytes = b"") -> Driver | None:
    """None for one that is built in. `content` stands for an ONNX file that is on another machine."""
    if name in built_in:
        return None
    if is_onnx(name):
        groups, scales, make = _from_onnx(name, content or read_policy(name), contract)
    elif is_plugin(class_of(name)):
        make = load_class(class_of(name), "driver", "act")
        groups, scales = getattr(make, "observations", contract.usual), getattr(make, "residual", None)
    else:
        raise unknown("driver", name, [*built_in, *entry_points(group=GROUP).names, "module:Class", "policy.onnx"])
    wanted = tuple(groups) if isinstance(groups, list | tuple | set) else (groups,)
    if strange := [group for group in wanted if group not in tuple(contract.groups)]:
        raise BadInput(f"The driver {name!r} asks for {strange[0]!r}. The observations: {', '.join(contract.groups)}.")
    try:
        return Driver(name, wanted, None if scales is None else checked_residual(scales), make, contract.actions)
    except ValueError as error:
        raise BadInput(f"Bad driver {name!r}. {error}") from error
