"""The arguments of a replay."""

from pydantic import Field

from acres_ros.runtime.arguments import Named, Namespace


class ReplayArguments(Named):
    log: str = Field(min_length=1, description="An MCAP file, a mission's folder or a rosbag2 folder")
    rate: float = Field(1.0, ge=0, description="Recorded seconds a second; 0 is as fast as subscribers take them")
    delay_s: float = Field(1.0, ge=0, description="The wait before the first step, for subscribers to connect")
    namespace: Namespace = Field("", description="Moves every topic")
    foxglove: bool = Field(False, description="Serve the replay for Foxglove on loopback")
