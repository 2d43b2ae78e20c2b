import json

import pytest


@pytest.fixture
def write(tmp_path):
    """Write text, bytes, or (premise, hypothesis, label) triples as JSONL, and return the path."""

    def write(name, content):
        if isinstance(content, list):
            keys = ("premise", "hypothesis", "label")
            content = "".join(json.dumps(dict(zip(keys, pair, strict=False))) + "\n" for pair in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
