"""The `verifiers.v1` taskset acres-ranger-nav."""

from acres_ros.agents.turns.tasksets import ChatHarness, TurnsEnv, TurnsTaskset

__all__ = ["ChatHarness", "RangerNavTaskset", "TurnsEnv"]


class RangerNavTaskset(TurnsTaskset):
    BODY = "ranger-nav"
