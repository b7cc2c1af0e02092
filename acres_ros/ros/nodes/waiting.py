"""A node that has long waited for a message says for which, and why what has come does not count."""

import time

from rclpy.qos import ReliabilityPolicy

from acres_ros.ros.nodes.base import AcresNode
from acres_ros.ros.nodes.lockstep import StepJoin
from acres_ros.runtime import topics
from acres_ros.runtime.settings import GraphSettings
from acres_ros.runtime.topics import Topic, Topics
from acres_ros.vehicle.body import STEP_S

_WALL_CLOCK_STEPS = 10**10  # The year 2001


def why_absent(node: AcresNode, topic: Topic) -> str:
    """What is wrong with its publishers, if anything."""
    ends = node.get_publishers_info_by_topic(node.resolve_topic_name(node.renamed.get(topic, topic.name)))
    if not ends:
        return "nothing publishes it"
    if all(end.topic_type != topic.type for end in ends):
        return f"it is published as {ends[0].topic_type}, not {topic.type}"
    if all(end.qos_profile.reliability != ReliabilityPolicy.RELIABLE for end in ends):
        return "it is published as best effort, and must be reliable"
    return ""


def why_not_counted(stamp: int, wanted: int) -> str:
    clock = ", which looks like the wall clock" if stamp > _WALL_CLOCK_STEPS else ""
    return (
        f"the last was stamped {stamp * STEP_S:.1f} s{clock}. It must have the stamp of the odometry that it answers, "
        f"now {wanted * STEP_S:.1f} s"
    )


class Patience:
    """It speaks only of a message that ought to have come: one of a user's node, or one that has something wrong."""

    def __init__(self, node: AcresNode, settings: GraphSettings, join: StepJoin, outside: Topics) -> None:
        self._node, self._settings, self._join, self._outside = node, settings, join, outside
        self._step, self._due_s = -1, 0.0
        node.every(settings.diagnostics_s, self._look)

    def _look(self) -> None:
        step, missing = self._join.waiting_for()
        if step != self._step or not missing or self._node.is_stopping:
            self._step, self._due_s = step, time.monotonic() + self._settings.patience_s
        if time.monotonic() < self._due_s:
            return
        self._due_s, reasons = time.monotonic() + self._settings.remind_s, dict[str, list[str]]()
        for topic in missing:
            stamp = self._join.passed_over.get(topic)
            why = why_absent(self._node, topic) or ("" if stamp is None else why_not_counted(stamp, step))
            if why or topic in self._outside:
                reasons.setdefault(why or "none has come with that stamp", []).append(topic.name)
        for why, names in reasons.items():
            is_driver = topics.REQUESTS.ulc.name in names and self._outside and why.startswith("nothing")
            other = f". A Twist on {topics.DRIVER_TWIST.name} will do too" if is_driver else ""
            self._node.log(f"warning: waiting at {step * STEP_S:.1f} s for {', '.join(names)}: {why}{other}.")
