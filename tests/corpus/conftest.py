import json

import pyarrow.parquet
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


@pytest.fixture
def hub_file(tmp_path):
    """Write integer labels as Parquet, with the metadata in which Hugging Face names them."""

    def write(numbers, names):
        table = pyarrow.table(
            {"premise": ["P"] * len(numbers), "hypothesis": ["H"] * len(numbers), "label": numbers}
        )
        features = {"label": {"names": names, "_type": "ClassLabel"}}
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
        pyarrow.parquet.write_table(table.replace_schema_metadata(metadata), tmp_path / "hub.parquet")
        return tmp_path / "hub.parquet"

    return write
