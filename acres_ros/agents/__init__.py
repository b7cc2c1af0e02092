"""Interfaces for policies and language models. Importing this package registers the Gymnasium environments."""

from importlib.util import find_spec

from acres_ros.core.plugins import install_command

__all__ = ["FixedMissions", "Residual", "ScoutingMission", "ScoutingVecEnv", "SingleFieldMissions", "VectorResidual"]

if find_spec("gymnasium"):
    from gymnasium import register

    from acres_ros.agents.missions import FixedMissions, ScoutingMission, SingleFieldMissions
    from acres_ros.agents.scouting import ScoutingVecEnv
    from acres_ros.agents.single import Residual, VectorResidual

    register("acres/Scouting-v0", f"{__name__}.single:ScoutingEnv", vector_entry_point=f"{__name__}:ScoutingVecEnv")
    register("acres/HarvestControl-v0", f"{__name__}.harvest.environments:HarvestControlEnv")
    register("acres/HarvestWaypoints-v0", f"{__name__}.harvest.environments:HarvestWaypointsEnv")


def __getattr__(name: str) -> None:
    if name in __all__:
        raise ImportError(f"The environments need an extra: {install_command('gym')}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
