import runpy
import typing
from dataclasses import is_dataclass
from pathlib import Path

import pytest

from maxcosine.config import meanings
from maxcosine.config.catalog import MODELS
from maxcosine.config.params import Params
from maxcosine.edits import PARTS

ROOT = Path(__file__).parents[2]


def kinds():
    """The type of each key of params.yaml."""
    for name, kind in typing.get_type_hints(Params).items():
        own = typing.get_type_hints(kind) if is_dataclass(kind) else {}
        yield from [(f"{name}.{key}", each) for key, each in own.items()] or [(name, kind)]


def test_every_key_and_every_choice_has_a_meaning():
    assert meanings.entries()["params"].keys() == dict(kinds()).keys()
    for key, kind in kinds():
        if typing.get_origin(kind) is typing.Literal:
            assert all(meanings.of_value(key, value) for value in typing.get_args(kind)), key
    assert all(meanings.of_value(f"code.{part}", "1728bb8b") for part in (*PARTS, "training"))
    assert len({meanings.of_value("model", model) for model in MODELS} - {""}) == len(MODELS)


def test_the_manuals_table_of_keys_is_up_to_date():
    expected = runpy.run_path(str(ROOT / "scripts/write_keys.py"))["page"]()
    assert (ROOT / "docs/params.md").read_text("utf-8") == expected, "Run `python scripts/write_keys.py`."
    assert all(f"\n| `{key}` | " in expected for key, _ in kinds())


@pytest.mark.parametrize(
    ("key", "meaning"),
    [
        ("sources.corpus.train", "The corpus of pairs"),
        ("baselines.esim.dropout", "The dropout rate"),
        ("baselines.plus-learned.optimizer", "The optimiser"),
        ("of.another.release", "of.another.release"),
    ],
)
def test_a_report_gets_a_keys_first_sentence_as_plain_text(key, meaning):
    assert meanings.of_key(key) == meaning
