"""A language model at an OpenAI-compatible endpoint, on the tools."""

from acres_ros.agents.skills.session import HarvestSkills
from acres_ros.agents.skills.tools import INSTRUCTIONS, TOOLS
from acres_ros.core.console import say
from acres_ros.core.stopping import stop_requests
from acres_ros.llm.client import NO_CALL, Fault, Model, RequestFailed
from acres_ros.llm.conversation import Conversation
from acres_ros.runtime.results import Result
from acres_ros.runtime.status import INTERRUPTED
from acres_ros.tasks.harvest.mission import HarvestMission
from acres_ros.tasks.harvest.settings import SkillSettings

MODEL_FAILED, OUT_OF_TOKENS = "model_failed", "out_of_tokens"


class _Agent:
    def __init__(self, skills: HarvestSkills, model: Model, settings: SkillSettings) -> None:
        self._skills, self._model, self._settings, self._faults = skills, model, settings, 0
        job, seen = skills.call("describe_job"), skills.call("observe")
        self._talk = Conversation(INSTRUCTIONS, [f"The job: {job.text}"], settings.kept_turns)
        self._talk.tell([seen.text, *seen.pictures])
        self.is_asking = False

    def _fail(self, words: str, reason: str) -> None:
        self._skills.lose_turn(words, reason)
        self._faults += 1
        if self._faults >= self._settings.max_faults:
            self._skills.end(MODEL_FAILED, f"{self._faults} replies in a row were of no use. The last: {reason}")

    def take_turn(self) -> None:
        skills = self._skills
        try:
            self.is_asking = True
            reply = self._model.reply(self._talk.messages(), TOOLS)
        except RequestFailed as fault:
            self.is_asking = False
            skills.end(MODEL_FAILED, str(fault))
            return
        except Fault as fault:
            self.is_asking = False
            say(f"no reply: {fault}")
            self._fail("", str(fault))
            skills.interrupted.wait(self._settings.retry_s * (skills.result is None))
            return
        self.is_asking, skills.extra_keys["tokens"] = False, self._model.tokens
        if calls := reply.calls:
            answer, self._faults = skills.call(calls[0].name, calls[0].arguments, reply.text), 0
            self._talk.add(reply, [answer.text, *answer.pictures])
        else:
            self._fail(reply.text, NO_CALL)
            self._talk.add(reply, [NO_CALL])
        if self._model.tokens >= self._settings.max_tokens:
            skills.end(OUT_OF_TOKENS, f"the model has used its {self._settings.max_tokens} tokens")


def run_agent(mission: HarvestMission, url: str, name: str, pictures: bool = True) -> Result:
    """Whatever the model does, the run ends with a scored result."""
    retries = mission.settings.harvest.skills.max_faults - 1
    model = Model(url, name, mission.settings.model.model_copy(update={"max_faults": retries}), say)
    with HarvestSkills(mission, pictures) as skills:
        skills.extra_keys.update(language_model=name, tokens=0)
        agent = _Agent(skills, model, mission.settings.harvest.skills)
        with stop_requests(lambda: not agent.is_asking) as skills.interrupted:
            try:
                while skills.result is None and not skills.interrupted.is_set():
                    agent.take_turn()
            except KeyboardInterrupt:
                pass
            return skills.end(INTERRUPTED, "")
