"""A BERT's weights as an ONNX graph for one text at a time, in 8 bits a weight.

The hub has such graphs for few models, and its exporter needs PyTorch. A test holds this one to the outputs
of transformers.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_RUNTIME_OPERATORS = ("DynamicQuantizeMatMul", "MultiHeadAttention", "Gelu")
_RUNTIME_DOMAIN = "com.microsoft"
_LARGEST_FACTOR = 63
"""Seven bits. With eight, the products overflow on CPUs that lack the VNNI instructions."""
_LARGEST_BYTE = 127
_LEAST_SCALE = 1e-12
_OPSET = 17
_IR_VERSION = 9


def is_plain_bert(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") == "bert"
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and "auto_map" not in config
    )


def as_onnx(config: Mapping[str, Any], weights: Path) -> bytes:
    """The graph takes `input_ids` and `position_ids`, and gives the last layer's state of each token."""
    graph = _Graph(load_file(weights), config.get("layer_norm_eps", 1e-12))
    state = graph.embeddings()
    for layer in range(config["num_hidden_layers"]):
        block = f"encoder.layer.{layer}"
        parts = [graph.linear(state, f"{block}.attention.self.{part}") for part in ("query", "key", "value")]
        attended = graph.apply("MultiHeadAttention", *parts, num_heads=config["num_attention_heads"])
        state = graph.added(state, attended, f"{block}.attention.output")
        hidden = graph.apply("Gelu", graph.linear(state, f"{block}.intermediate.dense"))
        state = graph.added(state, hidden, f"{block}.output")
    return graph.serialised(state)


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, weights: Mapping[str, np.ndarray], epsilon: float) -> None:
        self._weights = {_usual_name(name): weight for name, weight in weights.items()}
        self._epsilon = epsilon
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def apply(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [self._name_of(operand) for operand in inputs]
        domain = _RUNTIME_DOMAIN if operator in _RUNTIME_OPERATORS else ""
        result = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [result], domain=domain, **attributes))
        return result

    def embeddings(self) -> str:
        table, scales = _quantised(self._weight("embeddings.word_embeddings.weight"), _LARGEST_BYTE)
        rounded = self.apply("Cast", self.apply("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        words = self.apply("Mul", rounded, self.apply("Gather", scales, "input_ids"))
        first_segment = self._weight("embeddings.token_type_embeddings.weight")[0]
        positions = self._weight("embeddings.position_embeddings.weight") + first_segment
        places = self.apply("Gather", positions, "position_ids")
        return self._normalised(words, places, "embeddings")

    def linear(self, state: str, name: str) -> str:
        matrix, scales = _quantised(self._weight(f"{name}.weight"), _LARGEST_FACTOR)
        no_zero_point = ""
        bias = self._weight(f"{name}.bias")
        return self.apply("DynamicQuantizeMatMul", state, matrix.T, scales.ravel(), no_zero_point, bias)

    def added(self, state: str, branch: str, name: str) -> str:
        """The residual connection that ends each half of a block."""
        return self._normalised(state, self.linear(branch, f"{name}.dense"), name)

    def serialised(self, result: str) -> bytes:
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "position_ids")
        ]
        outputs = [helper.make_tensor_value_info(result, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "bert", inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
        return helper.make_model(graph, ir_version=_IR_VERSION, opset_imports=operators).SerializeToString()

    def _normalised(self, left: str, right: str, name: str) -> str:
        gain = self._weight(f"{name}.LayerNorm.weight")
        bias = self._weight(f"{name}.LayerNorm.bias")
        total = self.apply("Add", left, right)
        return self.apply("LayerNormalization", total, gain, bias, epsilon=self._epsilon)

    def _weight(self, name: str) -> np.ndarray:
        return self._weights[name].astype(np.float32, copy=False)

    def _name_of(self, operand: str | np.ndarray) -> str:
        """A string is a name already. An array is added to the graph as a constant."""
        if isinstance(operand, str):
            return operand
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(operand, name))
        return name


def _usual_name(name: str) -> str:
    """A model with a head prefixes its encoder's names, and the first BERTs wrote gamma and beta."""
    return name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")


def _quantised(matrix: np.ndarray, largest: int) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers up to `largest`, and for each row the scale that restores it."""
    extremes = np.maximum(matrix.max(axis=1), -matrix.min(axis=1))
    scales = np.maximum(extremes / largest, _LEAST_SCALE)[:, None]
    scaled = matrix / scales
    return np.rint(scaled, out=scaled).astype(np.int8), scales
