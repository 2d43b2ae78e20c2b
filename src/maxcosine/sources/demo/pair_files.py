"""The demo's labelled files: a corpus laid out like SNLI, and an evaluation set like Breaking NLI."""

import json
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random

from maxcosine.sources.demo import senses
from maxcosine.sources.demo.language import Pair, Sentence, draw_pair, draw_sentence
from maxcosine.storage import atomic

SIZES = {"train": 5000, "dev": 600, "test": 600}
UNLABELLED_EVERY = 100  # as in SNLI, a few pairs have "-" for a label
TYPO_RATE = 0.05  # of premises; a mistyped word has no vector
SUBSTITUTED_SENTENCES = 100


def write_corpus(folder: Path) -> Path:
    path = folder / "demo_nli.zip"
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for split, pairs in _splits(Random(0)).items():
            lines = [
                _line(
                    pair if number % UNLABELLED_EVERY else pair._replace(label="-"),
                    pairID=f"{split}-{number}",
                )
                for number, pair in enumerate(pairs, 1)
            ]
            member = zipfile.ZipInfo(f"demo_nli/demo_nli_{split}.jsonl")  # has a fixed date
            archive.writestr(member, "".join(lines), zipfile.ZIP_DEFLATED)
    return path


def write_substitutions(folder: Path) -> Path:
    path = folder / "demo_substitutions.jsonl"
    random = Random(1)
    premises = [replace(draw_sentence(random), frame=None) for _ in range(SUBSTITUTED_SENTENCES)]
    lines = [
        _line(Pair(str(premise), str(hypothesis), label), category=category)
        for premise in premises
        for category, hypothesis, label in _substitutions(premise, random)
    ]
    with atomic(path) as partial:
        partial.write_bytes("".join(lines).encode())
    return path


def _splits(random: Random) -> dict[str, list[Pair]]:
    """As in SNLI, all the pairs of one premise are in one split."""
    splits: dict[str, list[Pair]] = {split: [] for split in SIZES}
    home: dict[str, str] = {}
    while any(len(splits[split]) < size for split, size in SIZES.items()):
        pair = draw_pair(random)
        split = home.setdefault(pair.premise, random.choices(list(SIZES), list(SIZES.values()))[0])
        if random.random() < TYPO_RATE:
            pair = pair._replace(premise=_mistype(pair.premise, random))
        splits[split].append(pair)
    return {split: pairs[: SIZES[split]] for split, pairs in splits.items()}


def _substitutions(premise: Sentence, random: Random) -> Iterator[tuple[str, Sentence, str]]:
    """Hypotheses that differ in one word. The corpus has no synonyms and no co-hyponyms to learn from."""
    noun, adjective = premise.noun, premise.adjective
    if adjective:
        yield "antonyms", replace(premise, adjective=senses.OPPOSITE_ADJECTIVE[adjective]), "contradiction"
    if adjective in senses.SYNONYMS:
        yield "synonyms", replace(premise, adjective=senses.SYNONYMS[adjective]), "entailment"
    if noun in senses.SYNONYMS:
        yield "synonyms", replace(premise, noun=senses.SYNONYMS[noun]), "entailment"
    if noun in senses.HYPONYMS:
        yield "hyponyms", replace(premise, noun=random.choice(senses.HYPONYMS[noun])), "neutral"
    else:
        kind = senses.HYPERNYM[noun]
        other = random.choice([sibling for sibling in senses.HYPONYMS[kind] if sibling != noun])
        yield "hypernyms", replace(premise, noun=kind), "entailment"
        yield "co-hyponyms", replace(premise, noun=other), "contradiction"


def _mistype(sentence: str, random: Random) -> str:
    """Swap the second and third letters of one of the longer words."""
    word = random.choice([word for word in sentence.removesuffix(".").split() if len(word) > 3])
    return sentence.replace(word, word[0] + word[2] + word[1] + word[3:], 1)


def _line(pair: Pair, **more: str) -> str:
    fields = {"gold_label": pair.label, "sentence1": pair.premise, "sentence2": pair.hypothesis}
    return json.dumps(fields | more) + "\n"
