"""ONNX Runtime, imported on demand."""

import ctypes
import os
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from maxcosine.config.machine import cores


def runtime() -> ModuleType:
    """The module, with its telemetry off unless the user has chosen otherwise."""
    off = os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1") == "1"  # it reads this as it is imported
    import onnxruntime

    if off:  # the user's program may have imported it first
        onnxruntime.disable_telemetry_events()
    return onnxruntime


class Session:
    """A graph, ready to run. Each process that runs it opens it for itself, after a fork or a copy too."""

    def __init__(
        self,
        graph: bytes | None,
        weights: Mapping[str, np.ndarray] | None = None,
        files: Mapping[str, bytes] | None = None,
    ) -> None:
        self._parts = graph, weights, files
        _OPEN[self] = _open(*self._parts)

    def run(self, outputs: list[str] | None, inputs: Mapping[str, np.ndarray]) -> Any:
        if self not in _OPEN:
            _OPEN[self] = _open(*self._parts)
        return _OPEN[self].run(outputs, inputs)


_OPEN: WeakKeyDictionary[Session, Any] = WeakKeyDictionary()


def after_fork(action: Callable[[], None]) -> None:
    """Do this in each forked child, which has none of its parent's threads."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=action)


def _abandon_sessions() -> None:
    """Closing one would wait for the parent's threads, so each gets a reference that outlives Python."""
    for session in _OPEN.values():
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))
    _OPEN.clear()


after_fork(_abandon_sessions)


def _open(
    graph: bytes | None, weights: Mapping[str, np.ndarray] | None, files: Mapping[str, bytes] | None
) -> Any:
    """On this job's cores. What the graph was saved without comes as `weights`, or in `files`."""
    onnxruntime = runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle between calls
    if weights:
        values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, weights.values()))
        options.add_external_initializers(list(weights), values)  # the session copies them
    if files:
        contents = list(files.values())
        options.add_external_initializers_from_files_in_memory(list(files), contents, [*map(len, contents)])
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
