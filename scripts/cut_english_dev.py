"""Cuts the dev set of `english`: equal parts of SNLI's dev, WANLI's train and FEVER's train.

    python scripts/cut_english_dev.py SNLI_DEV WANLI FEVER

It writes english-dev.jsonl here, and the rest of the last two as wanli-train.jsonl and fever-train.jsonl.
Accuracy on it is the mean over the three. Its encoder learnt from none of these pairs.
"""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

from maxcosine.corpus.pairs import PairRow, read_rows
from maxcosine.corpus.splits import hold_out, sample

EACH = 2000


def read(file: str) -> list[PairRow]:
    return [row for row in read_rows(Path(file)) if not row.problem]


def write(file: str, rows: Iterable[PairRow]) -> None:
    records = ({"premise": row.premise, "hypothesis": row.hypothesis, "label": row.label} for row in rows)
    Path(file).write_text("".join(json.dumps(record) + "\n" for record in records))


def main(snli_dev: str, wanli: str, fever: str) -> None:
    dev = sample(read(snli_dev), EACH, 0)
    for name, rows in ("wanli", read(wanli)), ("fever", read(fever)):
        cut = hold_out(rows, ["dev"], EACH / len(rows), 0)
        dev += cut["dev"][:EACH]
        write(f"{name}-train.jsonl", cut["train"])
    write("english-dev.jsonl", dev)


if __name__ == "__main__":
    main(*sys.argv[1:])
