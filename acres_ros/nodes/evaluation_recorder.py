"""The recorder's node: logs every step, shows it to viewers, and ends each mission with its result."""

import time
from functools import partial

from acres_ros.missions.recording import Recording
from acres_ros.missions.results import CANCELLED, DRIVER_FAILED, NODE_FAILED, Ending, exit_code, result_without_drive
from acres_ros.missions.stopping import Exit
from acres_ros.nodes.live_view import LiveView
from acres_ros.nodes.lockstep import SteppedNode
from acres_ros.wire import topics
from acres_ros.wire.cdr import encode, restamped, stamp, step_of
from acres_ros.wire.messages import decode_fault, encode_outcome
from acres_ros.wire.topics import Messages
from acres_ros.wire.views import encode_diagnostics, encode_transform


class EvaluationRecorder(SteppedNode):
    def __init__(self) -> None:
        super().__init__("evaluation_recorder")
        graph = self.settings.graph
        self.offer((topics.RECORDED, topics.OUTCOME, topics.DIAGNOSTICS, topics.TF, *topics.SCENERY))
        self._recording: Recording | None = None
        self._claimed: Recording | None = None  # It becomes the recording at step 0.
        self._is_done, self._confirm_every = True, graph.lead_steps // 2
        self._latest: Messages = {}  # In real time a step may have many answers, or none. The log keeps the last.
        inputs = (*topics.PLANNED, *self.mission.WIRING.observed, *self.directives)
        inputs += tuple(topic for topic in self.scanned if topic not in inputs)
        answers = (*self.mission.WIRING.answers, *topics.SHIELDED * self.mission.is_shielded)
        if self.arguments.is_real_time:
            self.join((*inputs, *topics.APPLIED))
            for topic in answers:
                self.listen(topic, partial(self._latest.__setitem__, topic))
        else:
            self.join((*inputs, *answers))
        self._view = LiveView(graph.foxglove_port) if self.arguments.foxglove else None
        self.listen(topics.DRIVER_FAULT, lambda data: setattr(self, "_fault", data))
        self.every(graph.repeat_s, self._look_for_the_end)
        self.every(graph.diagnostics_s, self._diagnose)

    def begin(self) -> None:
        super().begin()
        self._recording, self._is_done, self._ended_s = None, False, 0.0
        self._fault = b""
        if self._claimed:
            self._claimed.close()
        self._claimed = Recording(self.mission)

    def start(self, latched: Messages) -> None:
        if self._claimed and not self._is_done:
            self._claimed.start(latched)
            self._recording, self.notes.log = self._claimed, str(self._claimed.log_path)
            self._show({topic: latched[topic] for topic in topics.PLANNED} | self._recording.log.scenery)

    def _show(self, messages: Messages) -> None:
        self.send(messages)
        if self._view:
            self._view.show(messages)

    def answer(self, step: int, messages: Messages) -> Messages:
        if self._recording is None:
            return {}
        messages |= self._latest
        self._latest.clear()
        self._recording.add(messages)
        if self._view:
            self._view.show(messages)
        if topics.TF in self.outputs:
            self.send({topics.TF: encode_transform(restamped(messages[topics.ODOMETRY], self.first_step + step))})
        if step % self._confirm_every or self._recording.ended:
            return {}
        return {topics.RECORDED: encode(topics.RECORDED, stamp=stamp(step), frame_id="")}

    def _diagnose(self) -> None:
        recording = self._recording
        text, step = (recording.card.news.strip(), recording.log.step) if recording else ("no mission is running", 0)
        values: dict[str, object] = {"fields": self.mission.arguments.fields} if recording else {}
        self._show(encode_diagnostics(step, "evaluation_recorder: mission", True, text, values))

    def _conclude(self, ending: Ending) -> Exit:
        recording, self._recording, self._is_done = self._recording, None, True
        result = recording.finish(ending) if recording else result_without_drive(self.mission, *ending)
        self.notes.log = self.notes.mission = ""
        self.send(encode_outcome(result))
        return exit_code(result)

    def _look_for_the_end(self) -> None:
        """In real time the result waits until the vehicle has parked, so that the log has the stop."""
        recording = self._recording
        has_failed = recording and self._fault and recording.log.step >= step_of(self._fault)
        if self._is_done or not (self.is_cancelled or self.halt or has_failed or (recording and recording.ended)):
            return
        self._ended_s = self._ended_s or time.monotonic()
        if self.can_end(time.monotonic() - self._ended_s):
            ending = Ending(DRIVER_FAILED, decode_fault(self._fault)) if has_failed else self.halt
            code = self._conclude(ending or Ending(CANCELLED))
            if not self.arguments.serve:
                self.exit, self.notes.finished = code, "yes"

    def _conclude_early(self) -> None:
        failure = self.notes.failure
        self.exit = self._conclude(Ending(NODE_FAILED, failure) if failure else Ending())
        self.notes.finished = "yes"

    def finish(self) -> Exit:
        if self._recording and not self.notes.cannot_write:
            self._guarded(self._conclude_early)()
        if self._claimed:
            self._claimed.close()
        if self._view:
            self._view.close()
        return self.exit or Exit.SUCCESS
