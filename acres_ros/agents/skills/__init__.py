"""The harvest's Skills interface: tool calls for language models and planners."""

from acres_ros.agents.skills.session import Answer, HarvestSkills
from acres_ros.agents.skills.tools import INSTRUCTIONS, TOOLS

__all__ = ["INSTRUCTIONS", "TOOLS", "Answer", "HarvestSkills"]
