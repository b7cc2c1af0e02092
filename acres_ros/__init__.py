"""Plans, drives and scores farm missions, as a ROS 2 node graph or from Python. docs/python.md describes these names.

    result = acres_ros.run("scouting", fields="F53")
    print(result.time_s, result.steps["speed_mps"].max())

Each name is loaded at its first use, since every command and every node imports this module.
"""

TYPE_CHECKING = False  # Importing `typing` would take longer than all the rest.
if TYPE_CHECKING:
    from acres_ros.api.farms import BuiltFarm, build_farm
    from acres_ros.api.missions import plan, run
    from acres_ros.api.results import HarvestPlan, HarvestResult, PlanResult, RunResult, ScoutingPlan, ScoutingResult
    from acres_ros.api.sweeps import SweepInterrupted, sweep
    from acres_ros.core.errors import BadInput
    from acres_ros.core.outputs import CannotWrite
    from acres_ros.routing.route import NoRoute

    __version__: str

__all__ = [
    "BadInput",
    "BuiltFarm",
    "CannotWrite",
    "HarvestPlan",
    "HarvestResult",
    "NoRoute",
    "PlanResult",
    "RunResult",
    "ScoutingPlan",
    "ScoutingResult",
    "SweepInterrupted",
    "build_farm",
    "plan",
    "run",
    "sweep",
]

_NAMES_BY_MODULE = {
    "api.farms": ("BuiltFarm", "build_farm"),
    "api.missions": ("plan", "run"),
    "api.results": ("HarvestPlan", "HarvestResult", "PlanResult", "RunResult", "ScoutingPlan", "ScoutingResult"),
    "api.sweeps": ("SweepInterrupted", "sweep"),
    "core.errors": ("BadInput",),
    "core.outputs": ("CannotWrite",),
    "routing.route": ("NoRoute",),
}

if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*globals(), *__all__, "__version__"]
