"""Write the table of keys in docs/params.md, from config/meanings.yaml and the `paper` preset."""

import json
import re
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from maxcosine.config import meanings, preset

PAGE = Path(__file__).parents[1] / "docs/params.md"


def written(value: Any) -> str:
    if isinstance(value, dict):
        value = [name for name, own in value.items() if own is not None] or None
    if isinstance(value, list):
        return ", ".join(map(written, value)) if len(value) <= 5 else f"{len(value)} models"
    if type(value) in (int, float):
        return f"{value:,}"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def row(key: str, value: Any, text: str, phrases: dict[str, str] | None = None) -> str:
    values = "; ".join(f"`{name}`: {phrase}" for name, phrase in (phrases or {}).items())
    meaning = f"{text}. {values}." if values else f"{text}." if ". " in text else text
    return f"| `{key}` | {written(value)} | {meaning} |\n"


def page() -> str:
    paper, keys = preset.values("paper"), meanings.entries()["params"]
    rows = "".join(row(key, reduce(getitem, key.split("."), paper), *entry) for key, entry in keys.items())
    table = r"(\| Key \| Value \| Meaning \|\n.+\n)(?:\|.+\n)+"
    return re.sub(table, lambda found: found[1] + rows, PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
