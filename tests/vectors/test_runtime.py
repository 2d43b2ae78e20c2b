import os
import sys
from unittest.mock import Mock

import pytest

from maxcosine.vectors.runtime import runtime


@pytest.mark.parametrize(("chosen", "off"), [({}, True), ({"ORT_DISABLE_TELEMETRY": "0"}, False)])
def test_telemetry_is_off_unless_chosen_even_if_the_runtime_was_imported_first(chosen, off, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(chosen))
    monkeypatch.setitem(sys.modules, "onnxruntime", Mock())
    assert runtime().disable_telemetry_events.called == off
