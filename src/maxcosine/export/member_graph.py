"""Turns one member of a model into an ONNX graph, through torch's exporter.

The exporter cannot follow training's recurrence, which loops in Python. So the layers of `models.layers`
take the classes below, which call `export.operators`. All else in a model is exported as it is written.
"""

from collections.abc import Sequence
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.onnx.ops import symbolic_multi_out

from maxcosine.config.catalog import Traits
from maxcosine.corpus.tokens import MAX_TOKENS
from maxcosine.errors import quietly
from maxcosine.export.operators import OPSET, OWN
from maxcosine.models.batch import Batch, Side
from maxcosine.models.layers import LSTM, BiLSTM, Gates, Linear, Model
from maxcosine.models.sequences import final
from maxcosine.prediction.onnx_network import SIDES

FLOAT, DOUBLE, INT, BOOL = torch.float32, torch.float64, torch.int64, torch.bool


def member_graph(model: Model, width: int, ties: str) -> onnx.GraphProto:
    """The graph of `Matched.forward`, for batches of any shape. `model` has one member, and is used up.

    Each parameter stays an initialiser, named `model.NAME`, so that another member's can take its place.
    """
    for layer in model.modules():
        layer.__class__ = ONNX_LAYERS.get(type(layer), type(layer))
    words, batch = torch.export.dims("words", "batch")
    times = [torch.export.Dim(f"{side}_time", max=MAX_TOKENS) for side in SIDES]
    rows, lengths = [torch.zeros(3, n, dtype=INT) for n in (7, 5)], [torch.ones(3, dtype=INT) for _ in SIDES]
    example = torch.zeros(11, width), torch.arange(11), rows, lengths
    shapes = {0: words}, {0: words}, [{0: batch, 1: time} for time in times], [{0: batch}] * 2
    with quietly():
        matched = Matched(model, ties).requires_grad_(False)
        program = torch.export.export(matched, example, dynamic_shapes=shapes)
        exported: Any = torch.onnx.export(program, opset_version=OPSET, optimize=False)
        graph = exported.model.graph
        graph.inputs.extend(graph.initializers.values())  # or the first member's weights are folded in
        exported.optimize()
    return exported.model_proto.graph


class Matched(nn.Module):
    """A model behind the matching, which makes its `Batch`."""

    def __init__(self, model: Any, ties: str) -> None:
        super().__init__()
        self.model, self.last = model, int(ties == "last")
        self.learned = Traits.of(model).alignment == "learned"

    def forward(
        self, vectors: Tensor, identities: Tensor, rows: list[Tensor], lengths: list[Tensor]
    ) -> list[Tensor]:
        """Takes each side's rows and lengths. Gives the logits, then each side's matches and cosines."""
        words, real = zip(
            *(_call("Sentences", (r, n), r.shape, INT, BOOL) for r, n in zip(rows, lengths, strict=True)),
            strict=True,
        )
        sides, found = [], []
        for own, other in (0, 1), (1, 0):
            given = vectors, words[own], words[other], real[other]
            at, matched, cosines = _call("Match", given, rows[own].shape, INT, INT, FLOAT, last=self.last)
            own_words, its_match, place, is_real = (x.T[None] for x in (words[own], matched, at, real[own]))
            sides.append(Side(own_words, its_match, place, lengths[own][None], is_real))
            found += [at[None], cosines[None]]
        batch = Batch(vectors, identities, sides[0], sides[1])
        if self.learned:
            found = [part.mT for matches in self.model.align(batch) for part in matches]
        return [self.model(batch), *found]


class OnnxLinear(Linear):
    def forward(self, x: Tensor) -> Tensor:
        y = x @ self.weight.squeeze(0)
        return y if self.bias is None else y + self.bias.flatten()

    def read(self, batch: Batch, *rows: Tensor) -> Tensor:
        zeros = self.weight.new_zeros(self.weight.shape[-1])
        biases = [zeros if self.bias is None else self.bias.flatten()] + [zeros] * (len(rows) - 1)
        first, *others = (
            _call("Project", (batch.table, *part), (*rows[0].shape, len(zeros)), FLOAT)[0]
            for part in zip(rows, self.weight.squeeze(0).chunk(len(rows)), biases, strict=True)
        )
        return sum(others, first)


class OnnxLSTM(LSTM):
    def forward(self, gates: Tensor, first_cell: Tensor | None = None) -> tuple[Tensor, Tensor]:
        weight = self.recurrent.weight.squeeze(0)
        zeros = gates.new_zeros(gates.shape[2], len(weight))
        given = gates.squeeze(0), weight, zeros, zeros if first_cell is None else first_cell.squeeze(0)
        states, cells = _call("Recur", given, (gates.shape[1], *zeros.shape), FLOAT, FLOAT)
        return states[None], cells[None]

    def last(self, gates: Tensor, side: Side) -> Tensor:
        return final(self(gates)[0], side.lengths)


class OnnxBiLSTM(BiLSTM):
    def forward(self, x: Tensor, side: Side) -> Tensor:
        weights = (
            torch.cat([self.ahead.get_parameter(name), self.back.get_parameter(name)])
            for name in ("input.weight", "recurrent.weight", "input.bias")
        )
        hidden = self.ahead.recurrent.weight.shape[1]
        shape = *x.shape[:3], 2 * hidden
        return _call("BothWays", (x, side.lengths, *weights), shape, FLOAT, hidden=hidden)[0]

    def read(self, batch: Batch, side: Side) -> Tensor:
        return self(nn.functional.embedding(side.words, batch.table), side)


ONNX_LAYERS: dict[type, type] = {Linear: OnnxLinear, Gates: OnnxLinear, LSTM: OnnxLSTM, BiLSTM: OnnxBiLSTM}


def _call(
    operator: str, inputs: Sequence[Tensor], shape: Sequence[int], *types: torch.dtype, **attributes: Any
) -> Sequence[Tensor]:
    """The outputs of one of `export.operators`, which have these types and all the same shape."""
    name, shapes = f"{OWN.domain}::{operator}", [shape] * len(types)
    return symbolic_multi_out(name, inputs, attributes, dtypes=types, shapes=shapes, version=OWN.version)
