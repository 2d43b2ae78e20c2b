"""The ONNX graph of a DeBERTa-v3 encoder.

transformers scores each word against all 512 distances, and copies their table for each sentence. This graph
takes only the distances that occur, which makes it several times as fast on sentences.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx

from maxcosine.vectors.nodes import OPSET, RUNTIME, Nodes

VERSION_3 = {
    "model_type": "deberta-v2",
    "relative_attention": True,
    "share_att_key": True,
    "norm_rel_ebd": "layer_norm",
    "position_biased_input": False,
    "type_vocab_size": 0,
    "hidden_act": "gelu",
}


def is_deberta(model: Any) -> bool:
    """Whether this encoder of transformers has exactly the parts that `deberta_graph` writes."""
    config = model.config
    return (
        all(getattr(config, key, None) == value for key, value in VERSION_3.items())
        and sorted(config.pos_att_type) == ["c2p", "p2c"]
        and model.encoder.position_buckets > 0
        and model.encoder.conv is None
        and model.embeddings.embed_proj is None
    )


def deberta_graph(model: Any, layers: Sequence[int], window: int) -> onnx.ModelProto:
    """An encoder's `Network`, for up to `window` pieces. Its weights are the model's, as they are."""
    op, weights, used = Nodes("deberta."), model.state_dict(), {}
    heads, width = model.config.num_attention_heads, model.config.hidden_size

    def weight(name: str) -> str:
        used[name] = weights[name].numpy()
        return name

    def linear(x: str, name: str) -> str:
        product = op("MatMul", x, op("Transpose", weight(f"{name}.weight"), perm=[1, 0]))
        return op("Add", product, weight(f"{name}.bias"))

    def norm(x: str, name: str) -> str:
        scale, shift = weight(f"{name}.LayerNorm.weight"), weight(f"{name}.LayerNorm.bias")
        return op("LayerNormalization", x, scale, shift, epsilon=model.config.layer_norm_eps)

    def by_head(x: str, name: str) -> str:
        """(batch, heads, time, width of a head)."""
        return op("Transpose", op("Reshape", linear(x, name), [0, 0, heads, -1]), perm=[0, 2, 1, 3])

    def turned(x: str) -> str:
        return op("Transpose", x, perm=[0, 1, 3, 2])

    shape = op("Shape", "ids")
    time = op("Gather", shape, 1)
    rows = op(
        "Gather",
        _rows(model.encoder, window),
        op("Range", op("Sub", window, time), op("Add", time, window - 1), 1),
    )
    steps = op("Range", 0, time, 1)
    apart = op("Add", op("Sub", op("Unsqueeze", steps, [1]), steps), op("Sub", time, 1))
    apart = op("Expand", apart, op("Concat", op("Gather", shape, [0]), [heads, 1, 1], axis=0))
    back = turned(apart)
    distances = op("Unsqueeze", norm(weight("encoder.rel_embeddings.weight"), "encoder"), [0])
    padding = op("Where", op("Equal", op("Unsqueeze", "mask", [1, 2]), 0), -1e30, 0.0)

    def to_distances(x: str, name: str, places: str) -> str:
        """Each word's score for its distance to each other word."""
        table = op("Gather", by_head(distances, name), rows, axis=2)
        return op("GatherElements", op("MatMul", x, turned(table)), places, axis=3)

    states = [norm(op("Gather", weight("embeddings.word_embeddings.weight"), "ids"), "embeddings")]
    for layer in (f"encoder.layer.{number}" for number in range(max(layers))):
        x, names = states[-1], [f"{layer}.attention.self.{part}_proj" for part in ("query", "key", "value")]
        query, key, value = (by_head(x, name) for name in names)
        scores = op("Add", to_distances(query, names[1], apart), turned(to_distances(key, names[0], back)))
        scores = op("Mul", op("Add", op("MatMul", query, turned(key)), scores), (3 * width / heads) ** -0.5)
        read = op("MatMul", op("Softmax", op("Add", scores, padding)), value)
        read = op("Reshape", op("Transpose", read, perm=[0, 2, 1, 3]), [0, 0, width])
        x = norm(op("Add", linear(read, f"{layer}.attention.output.dense"), x), f"{layer}.attention.output")
        wide = op("Gelu", linear(x, f"{layer}.intermediate.dense"), domain=RUNTIME)
        states.append(norm(op("Add", linear(wide, f"{layer}.output.dense"), x), f"{layer}.output"))
    op("Concat", *(op("Unsqueeze", states[layer], [2]) for layer in layers), axis=2, output="states")

    declare, kinds = onnx.helper.make_tensor_value_info, onnx.TensorProto
    graph = onnx.helper.make_graph(
        op.written,
        "deberta",
        [declare(name, kinds.INT64, ["batch", "time"]) for name in ("ids", "mask")],
        [declare("states", kinds.FLOAT, ["batch", "time", len(layers), width])],
        [onnx.numpy_helper.from_array(array, name) for name, array in used.items()],
    )
    opsets = [onnx.helper.make_opsetid("", OPSET), onnx.helper.make_opsetid(RUNTIME, 1)]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10)


def _rows(encoder: Any, window: int) -> np.ndarray:
    """The row of the table for each distance from 1 - window to window - 1. Far ones share rows."""
    distance, near = np.arange(1 - window, window), encoder.position_buckets // 2
    far = np.log(abs(distance).clip(near) / near) / np.log((encoder.max_relative_positions - 1) / near)
    bucket = np.where(abs(distance) <= near, distance, np.sign(distance) * (np.ceil(far * (near - 1)) + near))
    return (bucket.astype(np.int64) + encoder.position_buckets).clip(0, 2 * encoder.position_buckets - 1)
