"""The hand-written parts of `model.onnx`, in ONNX Script: the matching, and the steps of the layers."""

# ONNX Script reads annotations as the types of tensors and attributes, so mypy cannot check this file.
# mypy: ignore-errors

import numpy as np
from onnx import FunctionProto
from onnxscript import graph, script
from onnxscript import opset18 as op
from onnxscript.onnx_types import DOUBLE, FLOAT, INT32
from onnxscript.values import Opset

from maxcosine.vectors.matching import GRID

OPSET = op.version
OWN = Opset("maxcosine", 1)
TINY = np.array(np.finfo(np.float64).tiny)
NEVER = np.array(-np.inf)
SQUARED_GRID = GRID**2


@script(OWN)
def Identities(vectors):
    """Each row is a word of its own."""
    return op.Range(0, op.Shape(vectors)[0], 1)


@script(OWN)
def Sentences(rows, lengths):
    """`Side.words` and `Side.real`, batch first. Whatever the padding was, it repeats the last word."""
    time, ends = op.Range(0, op.Shape(rows)[1], 1), op.Unsqueeze(lengths, [1])
    return op.GatherElements(rows, op.Min(time, ends - 1), axis=1), time < ends


@script(OWN)
def Match(vectors, words, other, other_real, last: int):
    """Eq. 1-2: each word's match, as its position, its row and its cosine, each (batch, time).

    The directions lie on the grid of `vectors.matching`, so that every tie falls as it did in training.
    """
    precise = op.Cast(vectors, to=DOUBLE.dtype)
    directions = op.Round(precise / op.Max(op.Sqrt(op.ReduceSumSquare(precise, [1])), TINY) * GRID)
    products = op.Gather(directions, words) @ op.Transpose(op.Gather(directions, other), perm=[0, 2, 1])
    scores = op.Where(op.Unsqueeze(other_real, [1]), products, NEVER)
    positions = op.ArgMax(scores, axis=2, keepdims=0, select_last_index=last)
    cosines = op.Cast(op.ReduceMax(scores, [2], keepdims=0) / SQUARED_GRID, to=FLOAT.dtype)
    return positions, op.GatherElements(other, positions, axis=1), cosines


@script(OWN)
def Project(table, rows, weight, bias):
    """`table[rows] @ weight + bias`, with one product for each distinct row."""
    distinct, _first, places, _counts = op.Unique(rows)
    return op.Gather(op.Gemm(op.Gather(table, distinct), weight, bias), op.Reshape(places, op.Shape(rows)))


@script(OWN)
def Recur(inputs, weight, zeros, first_cell):
    """Eq. 4-9: every state and cell. ONNX's own LSTM takes no projected inputs, and keeps only one cell."""

    @graph()
    def step(state, cell, projected):
        entry, forget, output, candidate = op.Split(op.Gemm(state, weight, projected), axis=1, num_outputs=4)
        new_cell = op.Sigmoid(forget) * cell + op.Sigmoid(entry) * op.Tanh(candidate)
        new_state = op.Sigmoid(output) * op.Tanh(new_cell)
        return new_state, new_cell, op.Identity(new_state), op.Identity(new_cell)

    _state, _cell, states, cells = op.Scan(zeros, first_cell, inputs, body=step, num_scan_inputs=1)
    return states, cells


@script(OWN)
def InOnnxOrder(weight):
    """Gates by rows, in ONNX's order: input, output, forget, candidate."""
    entry, forget, output, candidate = op.Split(op.Transpose(weight, perm=[0, 2, 1]), axis=1, num_outputs=4)
    return op.Concat(entry, output, forget, candidate, axis=1)


@script(OWN)
def BothWays(x, lengths, weight, recurrent, bias, hidden: int):
    """A `BiLSTM` as ONNX's own LSTM. The first axis of each weight holds the two directions."""
    first = op.Squeeze(InOnnxOrder(bias), [2])
    states, _state, _cell = op.LSTM(
        op.Squeeze(x, [0]),
        InOnnxOrder(weight),
        InOnnxOrder(recurrent),
        op.Concat(first, op.ConstantOfShape(op.Shape(first)), axis=1),  # ONNX has a second bias
        op.Cast(op.Squeeze(lengths, [0]), to=INT32.dtype),
        hidden_size=hidden,
        direction="bidirectional",
    )
    return op.Unsqueeze(op.Reshape(op.Transpose(states, perm=[0, 2, 1, 3]), [0, 0, -1]), [0])


@script(OWN)
def MeanOfLogits(logits):
    return op.Softmax(op.ReduceMean(logits, [0], keepdims=0))


@script(OWN)
def MeanOfProbabilities(logits):
    return op.ReduceMean(op.Softmax(logits), [0], keepdims=0)


FUNCTIONS: list[FunctionProto] = [
    function.to_function_proto()
    for function in (
        Identities,
        Sentences,
        Match,
        Project,
        Recur,
        InOnnxOrder,
        BothWays,
        MeanOfLogits,
        MeanOfProbabilities,
    )
]
