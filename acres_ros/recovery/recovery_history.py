"""What has happened in a mission so far, beyond the tracker's sums."""

from typing import Any

from acres_ros.control.supervisor import Directive
from acres_ros.routing.route import Route


def decision_in_words(decision: dict[str, Any], time_s: float) -> str:
    why = f", as a fallback: {decision['fallback']}" if decision["fallback"] else ""
    return f"blocked at {time_s:.0f} s ({decision['report']['thing']['class']}): {decision['choice']}{why}"


def choices_in_words(log: list[dict[str, Any]]) -> str:
    return ", ".join(entry["choice"] + (" (fallback)" if entry["fallback"] else "") for entry in log)


class RecoveryHistory:
    def __init__(self, route: Route, order: list[str] | None = None) -> None:
        """`order` is the judge's order of the fields, if that is not the route's."""
        self._order = order or route.fields
        self.routes, self.decisions, self.scouted = [route], list[dict[str, Any]](), dict[str, None]()

    def obey(self, directive: Directive) -> None:
        self.routes += filter(None, [directive.route])
        self.decisions += filter(None, [directive.decision])

    def note_scouted(self, number: int) -> None:
        """Those past the first route's fields were scouted before the mission was resumed."""
        self.scouted |= dict.fromkeys(self._order[number : number + 1])

    def keys(self, is_home: bool) -> dict[str, Any]:
        """For the result. A recovery's outcome is in the next report, and the last one's is the mission's."""
        outcomes = [decision["report"]["tried"]["last_recovery"]["result"] for decision in self.decisions[1:]]
        outcomes.append("cleared" if is_home else "the mission ended")
        log = [
            {
                "time_s": decision["report"]["time_s"],
                **{name: decision["report"]["place"][name] for name in ("x_m", "y_m", "skill", "field")},
                "class": decision["report"]["thing"]["class"],
                **{name: decision[name] for name in ("option", "choice", "fallback")},
                "result": outcome,
            }
            for decision, outcome in zip(self.decisions, outcomes, strict=False)
        ]
        return {
            "recoveries": len(log),
            "fallbacks": sum(entry["fallback"] is not None for entry in log),
            "skipped_fields": [name for name in self._order if name not in self.scouted],
            "recovery_log": log,
        }
