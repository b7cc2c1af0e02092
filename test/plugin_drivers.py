"""Drivers that the tests name as `plugin_drivers:Class`."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper


class Follower:
    """Corrects its errors to the path and takes cusps, as a user's first driver might."""

    def act(self, observation):
        own, direction_ahead = observation["proprioception"], observation["path"][6]
        direction, to_stop_m = own[4] or 1, own[12] * 20
        if to_stop_m < 0.5:
            return own[2], 0.2 * direction_ahead * (
                direction_ahead != direction or (abs(own[0]) < 0.1 and observation["path"][112] > 0.01)
            )
        curvature = own[11] / 5 - own[8] * 3 / 3**2 - direction * 2 * own[9] / 3
        is_steered = abs(np.clip(5 * curvature, -1, 1) - own[2]) < 0.3
        return 5 * curvature, direction * min(2 if is_steered else 0.3, 0.3 + to_stop_m * 0.3) / (
            6 if direction > 0 else 1.5
        )


class Nothing:
    observations, residual = ("lidar",), (0.04, 0.3)

    def act(self, observation):
        return [0, 0]


class Slower(Nothing):
    def act(self, observation):
        return [0, -1]


class Raises(Nothing):
    steps = 0

    def act(self, observation):
        self.steps += 1
        return [0, 0 / (self.steps - 200)]


class RaisesOnce(Nothing):
    """In the first mission of its process."""

    steps = 0

    def act(self, observation):
        RaisesOnce.steps += 1
        assert RaisesOnce.steps != 500
        return [0, 0]


class NotANumber(Nothing):
    def act(self, observation):
        return [0, np.nan]


class ThreeNumbers(Nothing):
    def act(self, observation):
        return [0, 0, 0]


class WantsACamera(Nothing):
    observations = ("camera",)


def write_policy(path, sizes=(("proprioception", 13), ("path", 117), ("lidar", 360)), residual="0.02,0.2"):
    """A seeded linear policy. Returns its weights."""
    weights = np.random.default_rng(0).normal(0, 0.03, (sum(size for _, size in sizes), 2)).astype(np.float32)
    graph = helper.make_graph(
        [
            helper.make_node("Concat", [name for name, _ in sizes], ["all"], axis=1),
            helper.make_node("MatMul", ["all", "weights"], ["action"]),
        ],
        "policy",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size]) for name, size in sizes],
        [helper.make_tensor_value_info("action", TensorProto.FLOAT, ["batch", 2])],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"acres_residual": residual})
    path.write_bytes(model.SerializeToString())
    return weights
