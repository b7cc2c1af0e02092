"""The `verifiers.v1` taskset acres-crow-nav."""

from acres_ros.agents.turns.tasksets import ChatHarness, TurnsEnv, TurnsTaskset

__all__ = ["ChatHarness", "CrowNavTaskset", "TurnsEnv"]


class CrowNavTaskset(TurnsTaskset):
    BODY = "crow-nav"
