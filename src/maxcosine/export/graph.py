"""Writes `model.onnx` from the stored weights: the matching, every member, and the members' average.

Each model here restates its twin in `maxcosine.models`, one member at a time, so a sequence is
(time, batch, width). docs/prediction.md gives the graph's inputs and outputs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from maxcosine import __version__
from maxcosine.config.catalog import MODELS
from maxcosine.export.folder import Manifest
from maxcosine.vectors.matching import GRID

FLOAT, DOUBLE, INT32, INT64 = TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.INT32, TensorProto.INT64
OPSET = helper.make_opsetid("", 18)
MOST_BYTES = 2_000_000_000
"""Of the weights. An ONNX file cannot pass 2 GiB."""

Value = str
"""The name of a tensor in the graph."""
Weights = Mapping[str, np.ndarray]
Alignment = tuple[Value, Value]
"""The position of each word's match, and their cosine. Both are (batch, time)."""


class Graph:
    """Collects operators: `g.Add(x, y)` adds one, and gives the name of its output.

    An input that is an array, a number or a list becomes a constant. Keywords are attributes.
    """

    def __init__(self, outer: "Graph | None" = None) -> None:
        self.nodes: list[Any] = []
        self.constants: dict[tuple, TensorProto] = outer.constants if outer else {}
        self._numbers: count[int] = outer._numbers if outer else count()

    def __getattr__(self, operator: str) -> Callable[..., Any]:
        def add(*inputs: Any, outputs: int = 1, name: str = "", **attributes: Any) -> Any:
            names = [name or self.name(operator) for _ in range(outputs)]
            self.nodes.append(helper.make_node(operator, [*map(self._value, inputs)], names, **attributes))
            return names if outputs > 1 else names[0]

        return add

    def name(self, kind: str) -> Value:
        return f"{kind.lower()}{next(self._numbers)}"

    def _value(self, given: Any) -> Value:
        if isinstance(given, str):
            return given
        array = np.asarray(given, np.float32 if type(given) is float else None)
        key = array.dtype.str, array.shape, array.tobytes()  # both sentences share most layers
        if key not in self.constants:
            self.constants[key] = numpy_helper.from_array(array, self.name("constant"))
        return self.constants[key].name

    def swap(self, x: Value) -> Value:
        """(time, batch, width) to (batch, time, width), or back."""
        return self.Transpose(x, perm=[1, 0, 2])

    def turn(self, x: Value) -> Value:
        """(batch, n, m) to (batch, m, n)."""
        return self.Transpose(x, perm=[0, 2, 1])


@dataclass
class Side:
    """The premises or the hypotheses. What the members share is added to the graph once, on first use."""

    g: Graph
    name: str
    other: "Side" = field(init=False)
    products: Value = field(init=False)
    """(batch, time, other time) float64: the cosine of each word with each word of the other sentence."""
    alignment: Alignment = field(init=False)

    @cached_property
    def words(self) -> Value:
        """(time, batch): rows of `vectors`."""
        return self.g.Transpose(self.name)

    @cached_property
    def vectors(self) -> Value:
        return self.g.Gather("vectors", self.words)

    @cached_property
    def lengths(self) -> Value:
        return self.g.Cast(f"{self.name}_lengths", to=INT32)

    @cached_property
    def real(self) -> Value:
        """(batch, time): true for words, false for padding."""
        g = self.g
        time = g.Range(0, g.Gather(g.Shape(self.name), 1), 1)
        return g.Less(time, g.Unsqueeze(f"{self.name}_lengths", [1]))

    @cached_property
    def padding(self) -> Value:
        """(batch, 1, time): 0 for words and -inf for padding, to add to the scores over this sentence."""
        return self.g.Unsqueeze(self.g.Where(self.real, 0.0, -np.inf), [1])

    @cached_property
    def matched(self) -> Value:
        """(batch, time): the row of each word's max-cosine match."""
        return self.g.GatherElements(self.other.name, self.alignment[0], axis=1)

    @cached_property
    def distinct(self) -> list[tuple[Value, Value]]:
        """For the words and for their matches: the distinct vectors, and each token's place among them."""
        g, found = self.g, []
        for rows in self.words, g.Transpose(self.matched):
            unique, _, places = g.Unique(rows, outputs=3)
            found.append((g.Gather("vectors", unique), g.Reshape(places, g.Shape(rows))))
        return found

    @cached_property
    def cues(self) -> Value:
        """The match's cosine, whether it is the same word, and whether it matches back: (time, batch, 3)."""
        g, (positions, cosines) = self.g, self.alignment
        back = g.GatherElements(self.other.matched, positions, axis=1)
        flags = (g.Cast(g.Equal(self.name, rows), to=FLOAT) for rows in (self.matched, back))
        return g.swap(_stack(g, [cosines, *flags], 2))

    @cached_property
    def static(self) -> Value:
        return self.g.Cast(self.products, to=FLOAT)


def build_graph(manifest: Manifest, weights: Sequence[Weights], width: int) -> bytes | None:
    """The content of `model.onnx`, or None for a model that has no graph here."""
    entry = MODELS[manifest.model]
    size = sum(array.nbytes for member in weights for array in member.values())
    if entry.location not in TWINS or size > MOST_BYTES:
        return None
    g = Graph()
    sides = _match(g, manifest.ties)
    members = [Member(g, own) for own in weights]
    logits = _stack(g, [TWINS[entry.location](member, *sides, **entry.options) for member in members], 0)
    if manifest.average == "logits":
        g.Softmax(g.ReduceMean(logits, [0], keepdims=0), name="probabilities")
    else:
        g.ReduceMean(g.Softmax(logits), [0], keepdims=0, name="probabilities")

    tensor = helper.make_tensor_value_info
    inputs = [tensor("vectors", FLOAT, ["words", width])]
    outputs = [tensor("probabilities", FLOAT, ["batch", len(manifest.labels)])]
    for side in sides:
        shape = ["batch", f"{side.name}_time"]
        inputs += [tensor(side.name, INT64, shape), tensor(f"{side.name}_lengths", INT64, ["batch"])]
        found = [member.alignments[side.name] for member in members if member.alignments] or [side.alignment]
        for part, kind, values in zip(
            ("matches", "cosines"), (INT64, FLOAT), zip(*found, strict=True), strict=True
        ):
            name = g.Identity(_stack(g, values, 0), name=f"{side.name}_{part}")
            outputs.append(tensor(name, kind, [len(found), *shape]))
    needed = {output.name for output in outputs}
    graph = helper.make_graph(_used(g.nodes, needed), manifest.model, inputs, outputs)
    graph.initializer.extend(constant for constant in g.constants.values() if constant.name in needed)
    about = {"producer_name": "maxcosine", "producer_version": __version__}
    return helper.make_model_gen_version(graph, opset_imports=[OPSET], **about).SerializeToString()


def _used(nodes: Sequence[Any], needed: set[Value]) -> list[Any]:
    """The nodes that lead to the `needed` values. Their inputs are added to that set."""
    kept = []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            kept.append(node)
            needed.update(node.input, *(inner.input for each in node.attribute for inner in each.g.node))
    return kept[::-1]


def _match(g: Graph, ties: str) -> tuple[Side, Side]:
    """Eq. 1-2, on the same grid as `vectors.matching`, so that every tie falls as it did in training."""
    premise, hypothesis = Side(g, "premise"), Side(g, "hypothesis")
    premise.other, hypothesis.other = hypothesis, premise
    vectors = g.Cast("vectors", to=DOUBLE)
    lengths = g.Max(g.Sqrt(g.ReduceSumSquare(vectors, [1])), np.finfo(np.float64).tiny)
    directions = g.Round(g.Mul(g.Div(vectors, lengths), np.float64(GRID)))
    products = g.MatMul(g.Gather(directions, "premise"), g.turn(g.Gather(directions, "hypothesis")))
    premise.products = g.Mul(products, np.float64(GRID**-2))
    hypothesis.products = g.turn(premise.products)
    for side in premise, hypothesis:
        scores = g.Add(side.products, g.Cast(side.other.padding, to=DOUBLE))
        positions = g.ArgMax(scores, axis=2, keepdims=0, select_last_index=int(ties == "last"))
        side.alignment = positions, g.Clip(g.Cast(g.ReduceMax(scores, [2], keepdims=0), to=FLOAT), -1.0, 1.0)
    return premise, hypothesis


def _stack(g: Graph, values: Sequence[Value], axis: int) -> Value:
    return g.Concat(*(g.Unsqueeze(value, [axis]) for value in values), axis=axis)


@dataclass
class Member:
    """The layers of `models.layers`, with one member's weights."""

    g: Graph
    weights: Weights
    alignments: dict[str, Alignment] = field(default_factory=dict)
    """By side, if the member decides from matches of its own."""

    def linear(self, name: str, x: Value) -> Value:
        y = self.g.MatMul(x, self.weights[f"{name}.weight"])
        return self.g.Add(y, self.weights[f"{name}.bias"][0]) if f"{name}.bias" in self.weights else y

    def bilstm(self, name: str, x: Value, side: Side) -> Value:
        """ONNX's own LSTM, whose gates are in the order input, output, forget, candidate."""

        def both(part: str) -> np.ndarray:
            pair = np.stack([self.weights[f"{name}.{way}.{part}"].T for way in ("ahead", "back")])
            entry, forget, output, candidate = np.split(pair, 4, axis=1)
            return np.concatenate([entry, output, forget, candidate], axis=1)

        g, recurrent, bias = self.g, both("recurrent.weight"), both("input.bias")[..., 0]
        weights = both("input.weight"), recurrent, np.hstack([bias, np.zeros_like(bias)])
        states = g.LSTM(x, *weights, side.lengths, hidden_size=recurrent.shape[2], direction="bidirectional")
        return g.Reshape(g.Transpose(states, perm=[0, 2, 1, 3]), [0, 0, -1])

    def reader(self, name: str, side: Side, parts: int) -> Value:
        """Eq. 3-9: the state after the last word, (batch, hidden).

        Most of the work is the inputs' projection. ONNX's LSTM would repeat it for every token, so this
        projects each distinct word once and writes the steps out.
        """
        g, step, recurrent = self.g, Graph(self.g), self.weights[f"{name}.recurrent.weight"]
        hidden = len(recurrent)
        vectors, places = zip(*side.distinct[:parts], strict=True)
        weights = np.split(self.weights[f"{name}.input.weight"], parts)
        tables = [g.Gemm(vectors[0], weights[0], self.weights[f"{name}.input.bias"])]
        tables += map(g.MatMul, vectors[1:], weights[1:])

        state, cell, *rows = (g.name("step") for _ in range(2 + parts))
        gates = step.Gemm(state, recurrent, step.Sum(*map(step.Gather, tables, rows)))
        gated, candidate = step.Split(gates, [3 * hidden, hidden], axis=1, outputs=2)
        entry, forget, output = step.Split(step.Sigmoid(gated), axis=1, num_outputs=3, outputs=3)
        new_cell = step.Add(step.Mul(forget, cell), step.Mul(entry, step.Tanh(candidate)))
        new_state = step.Mul(output, step.Tanh(new_cell))
        carried = [new_state, new_cell, step.Identity(new_state)]
        inputs, outputs = (
            [*map(helper.make_empty_tensor_value_info, v)] for v in ([state, cell, *rows], carried)
        )
        body = helper.make_graph(step.nodes, g.name("reader"), inputs, outputs)

        last = g.Sub(g.Unsqueeze(f"{side.name}_lengths", [1]), 1)
        zeros = g.Expand(np.zeros(hidden, np.float32), g.Shape(last))
        states = g.Scan(zeros, zeros, *places, body=body, num_scan_inputs=parts, outputs=3)[2]
        return g.GatherND(g.swap(states), last, batch_dims=1)

    def pool(self, x: Value, side: Side) -> Value:
        """The mean and the maximum over each sentence's words, (batch, 2 * width)."""
        g, padding = self.g, self.g.Transpose(side.padding, perm=[2, 0, 1])
        mean = g.ReduceSum(g.Mul(x, g.Softmax(padding, axis=0)), [0], keepdims=0)
        return g.Concat(mean, g.ReduceMax(g.Add(x, padding), [0], keepdims=0), axis=1)

    def take(self, x: Value, positions: Value) -> Value:
        """From `x` (batch, other time, width), the steps at `positions` (batch, time), time first."""
        return self.g.swap(self.g.GatherND(x, self.g.Unsqueeze(positions, [2]), batch_dims=1))


def _maxcosine(
    m: Member, premise: Side, hypothesis: Side, bi_way: bool = False, matched: bool = True
) -> Value:
    sides = (hypothesis, premise) if bi_way else (hypothesis,)
    return m.linear("decide", m.g.Concat(*(m.reader(s.name, s, 1 + matched) for s in sides), axis=1))


def _esim(m: Member, premise: Side, hypothesis: Side) -> Value:
    g, sides, pooled = m.g, (premise, hypothesis), []
    states = [m.bilstm("encode", side.vectors, side) for side in sides]
    x, y = map(g.swap, states)
    scores = g.MatMul(x, g.turn(y))
    for side, a, own, other in zip(sides, states, (scores, g.turn(scores)), (y, x), strict=True):
        b = g.swap(g.MatMul(g.Softmax(g.Add(own, side.other.padding)), other))
        compared = g.Relu(m.linear("project", g.Concat(a, b, g.Sub(a, b), g.Mul(a, b), axis=2)))
        pooled.append(m.pool(m.bilstm("compose", compared, side), side))
    return m.linear("decide", g.Tanh(m.linear("mix", g.Concat(*pooled, axis=1))))


def _plus(m: Member, premise: Side, hypothesis: Side, rich: bool = True, **_: bool) -> Value:
    """The ablation's other options show in the weights, which lack the part that was switched off."""
    x, y = _encode(m, premise), _encode(m, hypothesis)
    pooled = [
        _read(m, side, a, m.take(m.g.swap(other), side.alignment[0]), side.cues, rich)
        for side, a, other in ((premise, x, y), (hypothesis, y, x))
    ]
    return m.linear("decide", m.g.Relu(m.linear("mix", m.g.Concat(*pooled, axis=1))))


def _plus_learned(m: Member, premise: Side, hypothesis: Side, rich: bool = True, **_: bool) -> Value:
    g, sides, pooled = m.g, (premise, hypothesis), []
    states = [_encode(m, side) for side in sides]
    x, y = map(g.swap, states)
    unit_x, unit_y = (g.Div(s, g.Max(g.ReduceL2(s, [2]), 1e-12)) for s in (x, y))
    learned = g.MatMul(unit_x, g.turn(unit_y))
    scales = np.exp(m.weights["log_scales"])
    alpha, beta = scales / scales.sum()
    for side, a, own, other in zip(sides, states, (learned, g.turn(learned)), (y, x), strict=True):
        scores = g.Sum(g.Mul(own, alpha), g.Mul(side.static, beta), side.other.padding)
        best = g.ArgMax(scores, axis=2)
        positions = g.Squeeze(best, [2])
        same = g.Equal(side.name, g.GatherElements(side.other.name, positions, axis=1))
        cosines = (g.GatherElements(each, best, axis=2) for each in (own, side.static))
        cues = g.swap(g.Concat(*cosines, g.Unsqueeze(g.Cast(same, to=FLOAT), [2]), axis=2))
        pooled.append(_read(m, side, a, m.take(other, positions), cues, rich))
        m.alignments[side.name] = positions, g.Clip(g.ReduceMax(scores, [2], keepdims=0), -1.0, 1.0)
    return m.linear("decide", g.Relu(m.linear("mix", g.Concat(*pooled, axis=1))))


def _encode(m: Member, side: Side) -> Value:
    parts = [m.bilstm("context", side.vectors, side)] if "context.ahead.input.weight" in m.weights else []
    if "words.weight" in m.weights:
        parts.append(m.g.Relu(m.linear("words", side.vectors)))
    return m.g.Concat(*parts, axis=2)


def _read(m: Member, side: Side, a: Value, b: Value, cues: Value, rich: bool = True) -> Value:
    g = m.g
    parts = (a, b, g.Abs(g.Sub(a, b)), g.Mul(a, b)) if rich else (a, b)
    compared = m.linear("compare", g.Concat(*parts, axis=2))
    if "lexical.weight" in m.weights:
        compared = g.Add(compared, m.linear("lexical", cues))
    compared = g.Relu(compared)
    composed = m.bilstm("compose", compared, side) if "compose.ahead.input.weight" in m.weights else compared
    return m.pool(composed, side)


TWINS: dict[str, Callable[..., Value]] = {
    "maxcosine.MaxCosine": _maxcosine,
    "esim.ESIM": _esim,
    "plus.Plus": _plus,
    "plus_learned.PlusLearned": _plus_learned,
}
"""By `Entry.location`. Each gives one member's logits, (batch, labels)."""
