"""Time the stages before training on generated files as large as the official ones.

    python scripts/time_full_size.py [--scale 0.1] [--json]

Run it in the checkout, whose stages it times. At scale 1 the inputs are 550,000 train pairs in SNLI's layout,
2.2M x 300 GloVe text in a zip, and 3M x 300 word2vec binary in a gzip file. They need about 6 GB under
TMPDIR and are deleted at the end. Each stage runs as its own process, as it does in the pipeline.
"""

import argparse
import gzip
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import chain, count, cycle, islice, product
from pathlib import Path
from string import ascii_lowercase

import numpy as np

PAIRS = {"train": 550_000, "dev": 10_000, "test": 10_000}
CORPUS_WORDS, GLOVE_WORDS, WORD2VEC_WORDS, WIDTH = 37_000, 2_200_000, 3_000_000, 300
POOL = 1000  # distinct vectors. They repeat beyond deflate's 32 KB window, so they compress like new ones.
LABELS = ("entailment", "contradiction", "neutral")
SOURCES = {"corpus": "snli.zip", "glove": "glove.zip", "word2vec": "word2vec.gz"}
STAGES = (
    "prepare",
    "embed --library glove",
    "embed --library word2vec",
    "match --space single",
    "match --space both",
)


@dataclass(frozen=True)
class Cost:
    stage: str
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: int


def spellings() -> Iterator[str]:
    """Distinct words, in order of rank."""
    return ("".join(letters) for size in count(4) for letters in product(ascii_lowercase, repeat=size))


def sentences(rng: np.random.Generator, number: int, mean: float, words: int) -> Iterator[list[str]]:
    """Words drawn by Zipf's law, in sentences whose lengths have a long tail."""
    lengths = 2 + rng.negative_binomial(5, 5 / (5 + mean - 2), number)
    weights = 1 / np.arange(1, words + 1) ** 1.2
    vocabulary = np.array(list(islice(spellings(), words)), object)
    tokens = iter(vocabulary[rng.choice(words, lengths.sum(), p=weights / weights.sum())])
    return ([*islice(tokens, length - 1), "."] for length in lengths)


def sentence_fields(key: str, tokens: list[str]) -> dict[str, str]:
    """A sentence and its two parses, which take as many bytes per token as SNLI's."""
    return {
        key: " ".join(tokens[:-1]).capitalize() + ".",
        f"{key}_binary_parse": "( " + " ( ".join(tokens) + " )" * len(tokens),
        f"{key}_parse": "(ROOT (S (NP (NN " + ")) (NP (NN ".join(tokens) + "))))",
    }


def write_corpus(path: Path, scale: float, rng: np.random.Generator) -> None:
    words = round(CORPUS_WORDS * scale**0.5)  # Heaps' law
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for split, full in PAIRS.items():
            number = max(len(LABELS), round(full * scale))
            premises, hypotheses = (sentences(rng, number, mean, words) for mean in (14, 8.3))
            with archive.open(f"snli_1.0/snli_1.0_{split}.jsonl", "w", force_zip64=True) as file:
                for pair, label, premise, hypothesis in zip(count(), cycle(LABELS), premises, hypotheses):
                    caption = f"{pair:010}.jpg#0"
                    row = {"annotator_labels": [label], "captionID": caption, "pairID": f"{caption}r1n"}
                    row |= {"gold_label": label, **sentence_fields("sentence1", premise)}
                    file.write(json.dumps(row | sentence_fields("sentence2", hypothesis)).encode() + b"\n")


def write_glove(path: Path, scale: float, rng: np.random.Generator) -> None:
    pool = [" ".join(f"{value:.5g}" for value in row) for row in rng.normal(0, 0.4, (POOL, WIDTH))]
    words = chain(["."], (word for rank, word in enumerate(spellings()) if rank % 200 != 199))
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("glove.txt", "w", force_zip64=True) as file,
    ):
        for word, values in zip(islice(words, round(GLOVE_WORDS * scale)), cycle(pool)):
            file.write(f"{word} {values}\n".encode())


def write_word2vec(path: Path, scale: float, rng: np.random.Generator) -> None:
    """Like GoogleNews, it lacks the commonest words, and its values use only their upper 16 bits."""
    pool = [
        (row.view("<u4") & 0xFFFF0000).tobytes() for row in rng.normal(0, 0.2, (POOL, WIDTH)).astype("<f4")
    ]
    number = round(WORD2VEC_WORDS * scale)
    words = (word for rank, word in enumerate(spellings()) if rank % 10)
    with gzip.open(path, "wb", compresslevel=1) as file:
        file.write(f"{number} {WIDTH}\n".encode())
        for word, values in zip(islice(words, number), cycle(pool)):
            file.write(word.encode() + b" " + values + b"\n")


def write_project(folder: Path, scale: float) -> None:
    rng = np.random.default_rng(0)
    for name, write in zip(SOURCES.values(), (write_corpus, write_glove, write_word2vec), strict=True):
        write(folder / name, scale, rng)
    params = {"name": "full-size", "sources": SOURCES, "grid": {"variants": ["base", "biEmb"]}}
    (folder / "params.yaml").write_text(json.dumps(params))


def run_stage(stage: str, folder: Path) -> Cost:
    command = [sys.executable, "-m", *f"stages.{stage}".split()]
    start = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=folder, env=os.environ | {"PYTHONPATH": os.getcwd()}, stdout=sys.stderr
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"error: {stage} failed.")
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(stage, round(wall, 1), round(cpu, 1), round(peak / 1e6))


def measure(scale: float) -> list[Cost]:
    with tempfile.TemporaryDirectory(prefix="maxcosine-full-size-") as name:
        folder = Path(name)
        print(f"Writing the inputs to {folder}", file=sys.stderr)
        # A child's peak memory counts from its parent's, so this process must stay small.
        with multiprocessing.Pool(1) as writer:
            writer.apply(write_project, (folder, scale))
        for source in (*SOURCES, "evaluation_sets"):
            run_stage(f"download --source {source}", folder)
        return [run_stage(stage, folder) for stage in STAGES]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full size (default: 1)")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a Markdown table")
    options = parser.parse_args()
    if not 0.0001 <= options.scale <= 10:
        parser.error("--scale must be between 0.0001 and 10")
    if not Path("stages").is_dir():
        parser.error("run this in a project: the current folder has no stages folder")
    costs = measure(options.scale)
    if options.json:
        print(json.dumps({"scale": options.scale, "stages": [asdict(cost) for cost in costs]}, indent=1))
        return
    print("| Stage | Wall (s) | CPU (s) | Peak memory (MB) |\n|---|--:|--:|--:|")
    for cost in costs:
        print(f"| `{cost.stage}` | {cost.wall_seconds} | {cost.cpu_seconds} | {cost.peak_megabytes:,} |")


if __name__ == "__main__":
    main()
