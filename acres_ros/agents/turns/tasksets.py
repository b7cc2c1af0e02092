"""The turn-budget harness under `verifiers.v1`. A taskset's package names its body, and exports these three classes."""

from collections.abc import Iterator
from typing import Any, ClassVar

import verifiers.v1 as vf
from openai import AsyncOpenAI, OpenAIError
from verifiers.v1.dialects.chat import message_to_wire

from acres_ros.agents.turns.rollout import instructions
from acres_ros.agents.turns.task import Scores, WaypointTask, load_task
from acres_ros.runtime.settings import load_settings


class TurnsConfig(vf.TasksetConfig):
    """Left unset, these are the body's own. Any other value makes another task."""

    farm: str = ""
    max_turns: int | None = None
    max_hold: int | None = None


class TurnsData(vf.TaskData):
    body: str
    farm: str
    max_turns: int
    max_hold: int
    scenario: str
    seed: int

    def loaded(self) -> WaypointTask:
        return load_task(self.body, self.farm, self.max_turns, self.max_hold)


class TurnsTask(vf.Task[TurnsData, vf.State, vf.TaskConfig]):
    """It scores a trace by playing its replies again, so a stored trace can be scored too."""

    def _scores(self, trace: vf.Trace) -> Scores:
        task, episode = self.data.loaded(), (self.data.scenario, self.data.seed)
        rollout = task.start(*episode).replayed(message.content or "" for message in trace.assistant_messages)
        messages = trace.branches[-1].messages if trace.branches else []
        shown, panels = [each.content for each in messages if each.role == "user"], [t.panel for t in rollout.turns]
        return task.score(*episode, rollout, shown[: len(panels)] == panels)

    @vf.reward  # type: ignore[untyped-decorator]
    async def rewards(self, trace: vf.Trace) -> dict[str, float]:
        return self._scores(trace).rewards

    @vf.metric  # type: ignore[untyped-decorator]
    async def recorded(self, trace: vf.Trace) -> dict[str, float]:
        return self._scores(trace).recorded


class TurnsTaskset(vf.Taskset[TurnsTask, TurnsConfig]):
    BODY: ClassVar[str]

    def load(self) -> Iterator[TurnsTask]:
        config = self.config
        task = load_task(self.BODY, config.farm, config.max_turns, config.max_hold)
        for scenario, seed in task.episodes():
            data = TurnsData(
                name=f"{scenario}-{seed}",
                system_prompt=instructions(task.body, task.budget),
                prompt=task.start(scenario, seed).panel(),
                body=self.BODY,
                farm=task.farm,
                max_turns=task.budget.turns,
                max_hold=task.budget.max_hold,
                scenario=scenario,
                seed=seed,
            )
            yield TurnsTask(data, config.task)


class ChatHarness(vf.Harness[vf.HarnessConfig]):
    """One completion a turn, from this process. The library's own plain harness would start a program for each."""

    APPENDS_SYSTEM_PROMPT = SUPPORTS_RESUME = True
    EXECUTES_CODE = NEEDS_CONTAINER = False

    async def launch(
        self, ctx: Any, trace: vf.Trace, runtime: Any, endpoint: str, secret: str, mcp_urls: Any, data: vf.TaskData
    ) -> vf.ProgramResult:
        system, prompt = self.resolve_prompt(data)
        said = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else map(message_to_wire, prompt or [])
        messages: list[Any] = [{"role": "system", "content": system}, *said]
        try:
            async with AsyncOpenAI(base_url=endpoint, api_key=secret, timeout=None) as client:
                await client.chat.completions.create(model=ctx.model, messages=messages)
        except OpenAIError as error:
            return vf.ProgramResult(exit_code=1, stdout="", stderr=str(error))
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")


class TurnsEnvConfig(vf.EnvConfig):
    player: vf.AgentConfig = vf.AgentConfig(
        runtime=vf.SubprocessConfig(), sampling=vf.SamplingConfig(max_tokens=load_settings().model.max_tokens)
    )


class TurnsEnv(vf.Env[TurnsEnvConfig]):
    async def run(self, task: Any, agents: Any) -> None:
        rollout = task.data.loaded().start(task.data.scenario, task.data.seed)
        async with agents.player.interaction(task) as interaction:
            segment = await interaction.turn()
            while not segment.terminated:
                rollout.take(segment.last_reply)
                if rollout.ending:
                    break
                segment = await interaction.turn(rollout.panel())
