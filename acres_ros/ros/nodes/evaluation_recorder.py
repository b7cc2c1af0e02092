"""The recorder's node: logs every step, shows it to viewers, and ends each mission with its result."""

import time
from functools import partial

from acres_ros.core.stopping import Exit
from acres_ros.logs.blocks import MessageBlocks
from acres_ros.logs.cdr import encode, restamped, stamp, step_of
from acres_ros.logs.messages import decode_fault, encode_diagnostics, encode_outcome, values_in
from acres_ros.logs.mission_log import news_of
from acres_ros.logs.recording import Recording
from acres_ros.logs.team_steps import directive_of
from acres_ros.logs.views import STAMPED_POSE, encode_transform
from acres_ros.ros.nodes.base import AcresNode
from acres_ros.ros.nodes.live_view import LiveView
from acres_ros.ros.nodes.session import MissionSession
from acres_ros.runtime import topics
from acres_ros.runtime.mission import Mission, graph_is_estimated
from acres_ros.runtime.results import exit_code, result_without_drive
from acres_ros.runtime.status import CANCELLED, DRIVER_FAILED, NODE_FAILED, Ending, Status
from acres_ros.runtime.topics import Messages, Topics


class RecorderNode(AcresNode):
    def __init__(self) -> None:
        super().__init__("evaluation_recorder")
        self._session = session = MissionSession(self, self._begin)
        graph, wiring, arguments = session.settings.graph, session.wiring, session.arguments
        self.offer((topics.RECORDED, topics.OUTCOME, topics.DIAGNOSTICS, topics.MAP, topics.MARKERS))
        if not arguments.is_external:  # Only the bridge knows which frames an outside vehicle has of its own.
            self.offer((topics.TF, topics.TF_STATIC))
        self._recording: Recording | None = None
        self._claimed: Recording | None = None  # It becomes the recording at step 0.
        self._is_done, self._confirm_every = True, graph.lead_steps // 2
        self._latest: Messages = {}  # In real time a step may have many answers, or none. The log keeps the last.
        inputs = (*session.mission.of_each(self._observed), *session.mission.team_topics)
        answers = session.of_each(lambda own: (*own.answers, *(own.shielded if arguments.is_shielded else ())))
        for topic in answers if arguments.is_real_time else ():
            session.listen(topic, partial(self._latest.__setitem__, topic))
        session.join(
            (*inputs, *(wiring.applied if arguments.is_real_time else answers)), self._answer, start=self._start
        )
        shown = (*session.of_each(lambda own: own.logged), *session.mission.team_topics)
        self._view = LiveView(graph.foxglove_port, shown) if arguments.foxglove else None
        session.listen(topics.DRIVER_FAULT, lambda data: setattr(self, "_fault", data))
        self.every(graph.repeat_s, self._look_for_the_end)
        self.every_ros_time(graph.diagnostics_s, self._diagnose)

    def _observed(self, member: Mission) -> Topics:
        session, readings = (
            self._session,
            [topics.READINGS] if graph_is_estimated(member.arguments, member.settings) else [],
        )
        return (
            *topics.PLANNED,
            *member.wiring.observed,
            *session.directives,
            *session.scanned,
            *readings,
            *member.imu_topics,
        )

    def _begin(self) -> None:
        self._recording, self._is_done, self._ended_s = None, False, 0.0
        self._fault, self._blocks, self._has_ended = b"", MessageBlocks(), False
        if self._claimed:
            self._claimed.close()
        self._claimed = Recording(self._session.mission)

    def _start(self, latched: Messages) -> None:
        self._latched = latched

    def _open_log(self, first: Messages) -> None:
        """Step 0 tells where an outside vehicle has its lidar."""
        if self._claimed and not self._is_done:
            mount = {topic: first[topic] for topic in first.keys() & {topics.SCAN_MOUNT}}
            self._claimed.start(self._latched | mount, self._blocks)
            self._recording, self.launch_state.log = self._claimed, str(self._claimed.log_path)
            if self._view:
                self._view.show(
                    {topic: self._latched[topic] for topic in self._session.of_each(lambda _: topics.PLANNED)}
                )
            self._show(self._recording.log.scenery)

    def _show(self, messages: Messages) -> None:
        self._session.send({topic: data for topic, data in messages.items() if topic in self.outputs})
        if self._view:
            self._view.show(messages)

    def _transform(self, messages: Messages, step: int) -> Messages:
        names = self._session.arguments.machine_names() or [""]
        odometries = {name: restamped(messages[topics.ODOMETRY.of(name)], step) for name in names}
        poses = {name: values_in(topics.ODOMETRY, data, STAMPED_POSE) for name, data in odometries.items()}
        return {topics.TF: encode_transform(poses)}

    def _answer(self, step: int, messages: Messages) -> Messages:
        if step == 0:
            self._open_log(messages)
        if self._recording is None:
            return {}
        messages |= self._latest
        self._latest.clear()
        mission = self._session.mission
        self._blocks.add(messages, directive := directive_of(mission, messages))
        self._has_ended = (
            values_in(mission.state_topic, messages[mission.state_topic], ("status",))[0] != Status.RUNNING
        )
        if self._blocks.is_due or self._has_ended:
            self._recording.write()
        if self._view:
            self._view.show(messages | news_of(mission, step, directive) | self._transform(messages, step))
        if self.outputs.get(topics.TF):
            self._session.send(self._transform(messages, self._session.first_step + step))
        if step % self._confirm_every or self._has_ended:
            return {}
        return {topics.RECORDED: encode(topics.RECORDED, stamp=stamp(step), frame_id="")}

    def _diagnose(self) -> None:
        recording = self._recording
        text, step = (
            (recording.reporting.reporter.news.strip(), self._blocks.end - 1)
            if recording
            else ("no mission is running", 0)
        )
        values: dict[str, object] = {"fields": self._session.mission.arguments.fields} if recording else {}
        self._show(encode_diagnostics(step, "evaluation_recorder: mission", True, text, values))

    def _conclude(self, ending: Ending) -> Exit:
        recording, self._recording, self._is_done = self._recording, None, True
        result = recording.finish(ending) if recording else result_without_drive(self._session.mission, *ending)
        self.launch_state.log = self.launch_state.mission = ""
        self._session.send(encode_outcome(result))
        return exit_code(result)

    def _look_for_the_end(self) -> None:
        """In real time the result waits until the vehicle has parked, so that the log has the stop."""
        recording = self._recording
        has_failed = recording and self._fault and self._blocks.end > step_of(self._fault)
        if self._is_done or not (
            self._session.is_cancelled or self._session.halt or has_failed or (recording and self._has_ended)
        ):
            return
        self._ended_s = self._ended_s or time.monotonic()
        if self.can_end(time.monotonic() - self._ended_s):
            ending = Ending(DRIVER_FAILED, decode_fault(self._fault)) if has_failed else self._session.halt
            code = self._conclude(ending or Ending(CANCELLED))
            if not self._session.arguments.serve:
                self.exit, self.launch_state.finished = code, "yes"

    def _conclude_early(self) -> None:
        failure = self.launch_state.failure
        self.exit = self._conclude(Ending(NODE_FAILED, failure) if failure else Ending())
        self.launch_state.finished = "yes"

    def finish(self) -> Exit:
        if self._recording and not self.launch_state.cannot_write:
            self.guarded(self._conclude_early)()
        if self._claimed:
            self._claimed.close()
        if self._view:
            self._view.close()
        return self.exit or Exit.SUCCESS
