"""One episode, turn by turn: what the player is shown, and what its replies do."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from acres_ros.agents.turns.body import Body, Budget, Controls
from acres_ros.agents.turns.replies import Decision, read_reply, reply_of
from acres_ros.agents.turns.settings import turn_settings
from acres_ros.core.files import digest


class Turn(NamedTuple):
    panel: str
    reply: str
    decision: Decision
    outcome: str  # A hash of the observation and the return after it, to the last bit


def idle_controls(body: type[Body]) -> Controls:
    return {name: idle if isinstance(idle, bool) else float(idle) for name, (_, idle) in body.controls.items()}


def instructions(body: type[Body], budget: Budget) -> str:
    controls = [
        f"- {name} ({'true or false' if isinstance(idle, bool) else '-1 to 1'}): {meaning}"
        for name, (meaning, idle) in body.controls.items()
    ]
    return "\n\n".join(
        [
            body.briefing,
            f"Time passes in steps of {body.step_s:g} s, and stands still while you think. Each of your replies sets "
            f"the controls and says for how many steps to hold them, from 1 to {budget.max_hold}. Then you see the "
            f"panel again. You have {budget.turns} replies in all, and the episode ends with the last.",
            "\n".join(["The controls:", *controls]),
            "End each reply with one JSON object, in this form:",
            reply_of(idle_controls(body), budget.default_hold),
            "A control that you omit stays as it is. If your reply cannot be read, it is spent, and the controls stay "
            f"as they are for {budget.default_hold} steps.",
        ]
    )


def _shown(controls: Controls) -> str:
    return ", ".join(f"{name} {str(x).lower() if isinstance(x, bool) else f'{x:+.2f}'}" for name, x in controls.items())


class Rollout:
    def __init__(self, body: Body, budget: Budget) -> None:
        self.body, self.budget, self.turns, self.track = body, budget, list[Turn](), [body.position]
        self.observation, self.earned, self.ending = body.observe(), 0.0, ""
        self._last = Decision(idle_controls(type(body)), 0)

    @property
    def steps(self) -> int:
        return len(self.track) - 1

    def panel(self) -> str:
        budget, (controls, hold, problem) = self.budget, self._last
        lines = [
            f"Reply {len(self.turns) + 1} of {budget.turns}, at {self.steps * self.body.step_s:.1f} s.",
            self.body.panel(self.observation),
            f"Controls: {_shown(controls)}" + (f"; held for {hold} steps" if hold else ""),
            *([f"Your last reply was not read: {problem}."] if problem else []),
        ]
        return "\n".join(lines)

    def take(self, reply: str) -> None:
        reply = reply[-turn_settings().harness.reply_chars :].strip().encode(errors="replace").decode()
        panel, decision = self.panel(), read_reply(reply, self._last.controls, self.budget)
        for _ in range(decision.hold):
            reward, self.ending = self.body.step(dict(decision.controls))
            self.earned += float(reward)
            self.track.append(self.body.position)
            self.ending = self.ending or ("out_of_time" if self.steps >= self.body.max_steps else "")
            if self.ending:
                break
        self.observation, self._last = self.body.observe(), decision
        self.turns.append(Turn(panel, reply, decision, digest(json.dumps([self.observation, self.earned]))))
        self.ending = self.ending or ("out_of_turns" if len(self.turns) >= self.budget.turns else "")

    def replayed(self, replies: Iterable[str]) -> "Rollout":
        for reply in replies:
            if not self.ending:
                self.take(reply)
        return self

    def scripted(self, hold: int) -> "Rollout":
        """Played to its end by the body's own controller, through replies like anyone's."""
        while not self.ending:
            self.take(reply_of(self.body.scripted(self.observation), hold))
        return self


def unbounded(body: Body, hold: int) -> Rollout:
    """The scripted controller, with as many turns as it needs."""
    return Rollout(body, Budget(body.max_steps, hold, hold)).scripted(hold)
