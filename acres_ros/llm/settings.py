"""Limits on a language model."""

from pydantic import Field

from acres_ros.core.settings import Count, NonNegative, Positive, Section


class ModelSettings(Section):
    timeout_s: Positive
    max_tokens: Count | None
    temperature: NonNegative | None
    max_replies: Count
    max_faults: int = Field(ge=0)
