"""The arguments of a replay."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from acres_ros.runtime.arguments import Named, Namespace

_TIME = re.compile(r"\d{1,9}(:[0-5]\d){0,2}(\.\d+)?", re.ASCII)


def _time(text: str) -> str:
    if text.strip() and not _TIME.fullmatch(text.strip()):
        raise ValueError("it takes seconds from the mission's start, such as 3725.5, or h:mm:ss, such as 1:02:05")
    return text.strip()


def _seconds(text: str) -> float:
    return sum(float(part) * 60.0**place for place, part in enumerate(reversed(text.split(":"))))


Time = Annotated[str, AfterValidator(_time)]


class ReplayArguments(Named):
    log: str = Field(min_length=1, description="An MCAP file, a mission's folder or a rosbag2 folder")
    start: Time = Field("", description="The mission's time to play from, in seconds or as h:mm:ss")
    end: Time = Field("", description="The mission's time to stop at, in seconds or as h:mm:ss")
    rate: float = Field(1.0, ge=0, description="Recorded seconds a second; 0 is as fast as subscribers take them")
    delay_s: float = Field(1.0, ge=0, description="The wait before the first step, for subscribers to connect")
    namespace: Namespace = Field("", description="Moves every topic")
    foxglove: bool = Field(False, description="Serve the replay for Foxglove on loopback")

    @property
    def start_s(self) -> float:
        return _seconds(self.start or "0")

    @property
    def end_s(self) -> float | None:
        return _seconds(self.end) if self.end else None

    @model_validator(mode="after")
    def _ends_after_its_start(self) -> Self:
        if self.end_s is not None and self.end_s < self.start_s:
            raise ValueError(f"the end, {self.end}, is before the start, {self.start}")
        return self
