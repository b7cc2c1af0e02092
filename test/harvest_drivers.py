"""Control policies that the tests name as `harvest_drivers:Class`."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from acres_ros.tasks.harvest.observer import CONTRACT


class RaisesOnce:
    """At 2 m/s, in the first harvest of its process. It then drives straight on, off the map."""

    observations, steps = ("state",), 0

    def act(self, observation):
        RaisesOnce.steps += 1
        return [0, 0.25 + 0 / (RaisesOnce.steps - 50), 1, -1, -1, -1]


class Residual(RaisesOnce):
    residual = (0.04, 0.3)


def write_policy(path):
    """A seeded linear policy of the state, the budget and the mean colour of each picture. It tends to go ahead."""
    vectors, pictures = ("state", "budget"), ("job_map", "camera")
    size = sum(CONTRACT.groups[name][0][0] for name in vectors) + 3 * len(pictures)
    weights = np.random.default_rng(0).normal(0, 0.01, (size, 6)).astype(np.float32)
    weights[-6:] /= 255
    nodes = [helper.make_node("Cast", [name], [f"{name}_f"], to=TensorProto.FLOAT) for name in pictures]
    nodes += [helper.make_node("ReduceMean", [f"{n}_f"], [f"{n}_mean"], axes=[1, 2], keepdims=0) for n in pictures]
    nodes += [
        helper.make_node("Concat", [*vectors, *(f"{name}_mean" for name in pictures)], ["all"], axis=1),
        helper.make_node("Gemm", ["all", "weights", "bias"], ["action"]),
    ]
    kinds = dict.fromkeys(vectors, TensorProto.FLOAT) | dict.fromkeys(pictures, TensorProto.UINT8)
    graph = helper.make_graph(
        nodes,
        "policy",
        [helper.make_tensor_value_info(name, kind, [1, *CONTRACT.groups[name][0]]) for name, kind in kinds.items()],
        [helper.make_tensor_value_info("action", TensorProto.FLOAT, [1, 6])],
        [
            numpy_helper.from_array(weights, "weights"),
            numpy_helper.from_array(np.float32([0, 0.25, 1, 1, -1, -1]), "bias"),
        ],
    )
    path.write_bytes(
        helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()
    )
    return list(kinds)


class Watchful:
    """It cuts ahead, by all that a graph can tell it, and fails after half a minute."""

    observations, steps = ("state", "events", "budget", "near_map", "scan"), 0

    def act(self, observation):
        self.steps += 1
        seen = sum(float(np.mean(group / (255 if group.dtype == np.uint8 else 1))) for group in observation.values())
        return [0.01 * seen, 0.1 + 0 / (self.steps - 300), 1, 1, -1, -1]
