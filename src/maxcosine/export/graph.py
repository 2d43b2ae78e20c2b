"""Writes `model.onnx`: one traced member, repeated with each member's weights, and the members' average.

docs/predict.md gives the graph's inputs and outputs.
"""

import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
from onnx import TensorProto, external_data_helper, helper, inliner, numpy_helper

from maxcosine import __version__
from maxcosine.export.member_graph import member_graph
from maxcosine.export.operators import FUNCTIONS, OPSET, OWN
from maxcosine.members.weights import load_stack
from maxcosine.prediction.folder import GRAPH, WEIGHTS, Manifest, weights_file
from maxcosine.prediction.onnx_network import ALIGNMENTS, SIDES
from maxcosine.storage import Arrays
from maxcosine.vectors.runtime import runtime

FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64
INPUTS = ("vectors", "identities", "premise", "hypothesis", "premise_lengths", "hypothesis_lengths")
"""A member's. Where each row is a word, the graph makes `identities` itself."""
IR_VERSION = 8
OPSETS = [helper.make_opsetid("", OPSET), helper.make_opsetid(OWN.domain, OWN.version)]
MOST_BYTES = 2_000_000_000
"""Of the weights. An ONNX file cannot pass 2 GiB."""


def build_graph(manifest: Manifest, weights: Sequence[Arrays], width: int, in_context: bool = False) -> bytes:
    """The content of `model.onnx`. Raises whatever the exporter does, for a model that it cannot follow."""
    if sum(array.nbytes for member in weights for array in member.values()) > MOST_BYTES:
        raise ValueError("Its weights are more than the 2 GB that an ONNX file can hold.")
    model = load_stack(manifest.model, width, manifest.hidden, len(manifest.labels), weights[:1])
    traced = member_graph(model, width, manifest.ties)
    initial = {tensor.name: numpy_helper.to_array(tensor) for tensor in traced.initializer}
    inputs, outputs = ([value.name for value in values] for values in (traced.input, traced.output))
    member = helper.make_function(
        OWN.domain, "Member", [*dict.fromkeys([*inputs, *initial])], outputs, traced.node, OPSETS
    )
    graph = _ensemble(manifest, width, in_context, member.input[len(INPUTS) :])
    trained = {_name(n, key): array[None] for n, own in enumerate(weights) for key, array in own.items()}
    arrays = {f"{n}.{key}": array for n in range(len(weights)) for key, array in initial.items()} | trained
    graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in arrays.items())
    left_out = {} if manifest.weights_in_graph else trained
    # An initialiser that is also an input is left as it is.
    graph.input.extend(helper.make_tensor_value_info(name, FLOAT, a.shape) for name, a in left_out.items())
    functions = [member, *FUNCTIONS]
    whole = helper.make_model(graph, opset_imports=OPSETS, functions=functions, ir_version=IR_VERSION)
    model = _simplified(inliner.inline_local_functions(whole))
    if left_out:
        _leave_out(model.graph, _places(weights))
    about = {"producer_name": "maxcosine", "producer_version": __version__, "ir_version": IR_VERSION}
    return helper.make_model(model.graph, opset_imports=OPSETS[:1], **about).SerializeToString()


def _ensemble(manifest: Manifest, width: int, in_context: bool, weights: Sequence[str]) -> onnx.GraphProto:
    """Calls `Member` once for each member, whose `weights` are named after its number."""
    node, tensor, members = helper.make_node, helper.make_tensor_value_info, range(len(manifest.members))
    nodes, inputs = [], [tensor("vectors", FLOAT, ["words", width])]
    if in_context:
        inputs.append(tensor("identities", INT64, ["words"]))
    else:
        nodes.append(node("Identities", ["vectors"], ["identities"], domain=OWN.domain))
    for n in members:
        own, found = ([f"{n}.{name}" for name in names] for names in (weights, ["logits", *ALIGNMENTS]))
        nodes.append(node("Member", [*INPUTS, *own], found, domain=OWN.domain))
    nodes.append(node("Concat", [f"{n}.logits" for n in members], ["logits"], axis=0))
    average = {"logits": "MeanOfLogits", "probabilities": "MeanOfProbabilities"}[manifest.average]
    nodes.append(node(average, ["logits"], ["probabilities"], domain=OWN.domain))

    aligned = members if manifest.traits.alignment == "learned" else members[:1]
    outputs = [tensor("probabilities", FLOAT, ["batch", len(manifest.labels)])]
    for side in SIDES:
        shape = ["batch", f"{side}_time"]
        inputs += [tensor(side, INT64, shape), tensor(f"{side}_lengths", INT64, ["batch"])]
        for name, kind in (f"{side}_matches", INT64), (f"{side}_cosines", FLOAT):
            nodes.append(node("Concat", [f"{n}.{name}" for n in aligned], [name], axis=0))
            outputs.append(tensor(name, kind, [len(aligned), *shape]))
    return helper.make_graph(nodes, manifest.model, inputs, outputs)


def _name(member: int, key: str) -> str:
    return f"{member}.model.{key}"


def _places(weights: Sequence[Arrays]) -> dict[str, tuple[int, int]]:
    """The offset and length of each member's arrays in the weights' file, which opens with their index."""
    file = weights_file(weights)
    start = 8 + int.from_bytes(file[:8], "little")
    index = json.loads(file[8:start])
    return {
        _name(n, key): (start + index[key]["data_offsets"][0] + n * array.nbytes, array.nbytes)
        for n, own in enumerate(weights)
        for key, array in own.items()
    }


def _leave_out(graph: onnx.GraphProto, places: Mapping[str, tuple[int, int]]) -> None:
    """Make these initialisers external, and no inputs, so that ONNX Runtime rearranges them as it opens."""
    for tensor in graph.initializer:
        if tensor.name in places:
            external_data_helper.set_external_data(tensor, WEIGHTS, *places[tensor.name])
            tensor.ClearField("raw_data")
    for value in [value for value in graph.input if value.name in places]:
        graph.input.remove(value)


def _simplified(model: onnx.ModelProto) -> onnx.ModelProto:
    """With the weights rearranged ahead of time, and what the members have in common computed once.

    ONNX Runtime's basic level keeps to standard operators, which run on any processor.
    """
    onnxruntime = runtime()
    with tempfile.TemporaryDirectory() as scratch:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(Path(scratch, GRAPH))
        options.log_severity_level = 3  # errors only
        onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        return onnx.load(options.optimized_model_filepath)
