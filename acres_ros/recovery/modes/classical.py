"""Modes with no model: fixed rules, and chance."""

import random

from pydantic import Field

from acres_ros.core.settings import NonNegative, Section, read_shipped
from acres_ros.recovery.documents import Option
from acres_ros.recovery.modes.base import CLASSICAL, Mode, register
from acres_ros.recovery.situation import Situation

_USUAL = read_shipped("classical")


@register(CLASSICAL)
class ClassicalMode(Mode):
    """Wait for things that move, pass with room, reverse, reroute, skip."""

    class Params(Section):
        room_min_m: NonNegative = _USUAL["room_min_m"]
        person_waits: int = Field(_USUAL["person_waits"], ge=0)
        mover_waits: int = Field(_USUAL["mover_waits"], ge=0)
        passes: int = Field(_USUAL["passes"], ge=0)
        reroutes: int = Field(_USUAL["reroutes"], ge=0)

    def decide(self, situation: Situation) -> Option:
        params, thing, ways = self.params, situation.report.thing, situation.report.tried.ways

        def offered(kind: str) -> list[Option]:
            return [option for option in situation.menu.options if option.option == kind]

        def tried(*kinds: str) -> int:
            return sum(way.startswith(kinds) for way in ways)

        waits = offered("wait")
        patience = (
            params.person_waits
            if thing.kind == "person"
            else params.mover_waits * (thing.motion.last_moved_s is not None)
        )
        if tried("wait") < patience:
            return waits[min(tried("wait"), len(waits) - 1)]
        passes = [option for kind in ("slow_pass", "reverse_then_pass") for option in offered(kind)]
        if tried("slow_pass", "reverse_then_pass") < params.passes:
            roomy = [
                option
                for option in passes
                if option.predicted_room_m is None or option.predicted_room_m >= params.room_min_m
            ]
            if roomy:
                return min(
                    roomy, key=lambda one: (ways.count(one.id), one.option != "slow_pass", one.predicted_time_s or 0)
                )
        for kind in ("reroute", "skip_field"):
            if offered(kind) and tried(kind) < params.reroutes:
                return offered(kind)[0]
        # Nothing is left that the rules like. What has been tried least is still better than a wait for nothing.
        rest = [
            *sorted(passes, key=lambda option: -(option.predicted_room_m or 0)),
            *offered("skip_field"),
            *offered("reroute"),
            waits[0],
        ]
        return min(rest, key=lambda option: ways.count(option.id))


@register("random")
class RandomMode(Mode):
    """The floor for any other mode."""

    def decide(self, situation: Situation) -> Option:
        options = situation.menu.options
        return options[int(random.Random(f"{self.seed} {len(situation.history)}").random() * len(options))]
