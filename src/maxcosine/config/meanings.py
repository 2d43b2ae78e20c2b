"""What a key or a value means, in the words of meanings.yaml."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from maxcosine.config.catalog import MODELS


@cache
def entries() -> dict[str, dict[str, Any]]:
    """By section. Every value is text, as it would stand in params.yaml."""
    return yaml.load(Path(__file__).with_name("meanings.yaml").read_bytes(), yaml.BaseLoader)


def of_key(key: str) -> str:
    """A noun phrase with a capital. A key that has no entry stands for itself."""
    return re.sub(r"`|\[|\]\(.*?\)", "", _entry(key)[0].partition(". ")[0])


def of_value(key: str, value: str) -> str:
    """A phrase for this value, or nothing if it speaks for itself."""
    phrases = dict(*_entry(key)[1:])
    if key == "model" and value in MODELS and value not in phrases:
        whole, _, part = value.partition("-no-")
        lacks = whole in phrases and entries()["parts"].get(part)
        return f"{phrases[whole]} without {lacks}" if lacks else MODELS[value].title
    return phrases.get(value, phrases.get("*", ""))


def _entry(key: str) -> list[Any]:
    """A baseline's key means what the same key of `train` does, and a part of a key what the whole does."""
    own = re.sub(r"^baselines\..+\.", "train.", key).replace("train.dropout", "grid.dropouts")
    known = entries()["params"] | entries()["others"]
    return next((entry for name, entry in known.items() if f"{own}.".startswith(f"{name}.")), [key])
