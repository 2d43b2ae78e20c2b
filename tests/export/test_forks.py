"""Servers load a model once, and then fork their workers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SERVER = """
import os, signal, sys
{load}
model = load()
expected = answer(model)
for work in "pass", "assert answer(model) == expected", "model = load(); assert answer(model) == expected":
    if not os.fork():
        signal.alarm(60)  # ends a child that hangs
        exec(work)
        sys.exit()
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
assert answer(model) == expected
"""
PREDICTOR = """
from maxcosine import Predictor
load = lambda: Predictor.load(sys.argv[1])
answer = lambda model: [each.label for each in model.predict([("the dog runs " * 30, "a cat sings")] * 200)]
"""
ENCODER = """
import numpy as np
from pathlib import Path
from onnx import TensorProto, helper
from maxcosine.vectors.encoder import Encoder
ids, mask, out = (helper.make_tensor_value_info(n, TensorProto.INT64, [2]) for n in ("ids", "mask", "out"))
graph = helper.make_graph([helper.make_node("Add", ["ids", "mask"], ["out"])], "add", [ids, mask], [out])
graph = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
load = lambda: Encoder(None, (1,), 1, 2, graph.SerializeToString(), {}).network({})
answer = lambda model: model(np.arange(2), np.arange(2)).tolist()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system does not fork.")
@pytest.mark.parametrize(
    ("load", "export"),
    [(PREDICTOR, "format3"), (PREDICTOR, "format1/model"), (ENCODER, "")],
    ids=["graph", "torch", "encoder"],
)
def test_the_child_of_a_process_with_threads_answers_reloads_and_ends(load, export):
    plain = [sys.executable, "-E"]  # without our sitecustomize, so that it ends as any Python does
    command = [*plain, "-c", SERVER.format(load=load), Path(__file__).parent / export]
    done = subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "3"}, capture_output=True, text=True)
    assert (done.stdout.split(), done.returncode) == (["0", "0", "0"], 0), done.stderr
