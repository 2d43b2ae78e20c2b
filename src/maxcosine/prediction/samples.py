"""An export holds no code for its tokens and vectors, nor without a graph for its matches and its model.

So it stores what the exporting code made of some samples, and runs only in code that repeats them.
The samples are made up, so that they give no sentence of the corpus away.
"""

import re
import string
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from maxcosine.corpus.tokenised import Corpus
from maxcosine.corpus.tokens import tokenise
from maxcosine.edits import edited_files
from maxcosine.errors import InputError
from maxcosine.prediction.encoder_lexicon import EncoderLexicon
from maxcosine.prediction.folder import Export, Sample
from maxcosine.prediction.onnx_network import Answers

Network = Callable[[Corpus, np.ndarray], Answers]

TEXTS = (
    "The two men aren't there, and Kim's T-shirt is not red. No, I cannot; we'll say they've gone, I'm sure!",
    "She'd said \"you're a No. 1\" (at 10:30 on 3/4/2001), but won't pay $1,000.50 or 5% of it... Can't he?",
    "Mr. Mrs. Ms. Dr. St. Jr. Mt. Prof. vs. etc. e.g. U.S. AT&T o'clock dogs' gonna 2nd 4x4 McCoy NASA",
    "`` so so '' -- -LRB- <b>a</b> &amp; http://a.org/b?c=1 a@b.org #tag @name :-) soooo\tgood\nto  go\x07",
    "Café cafe\u0301 Straße İz ﬁne Ａ² ½ ‘a’ ‚b“ „c” itʼs it´s «d» e‐f‑g −1 h–i—j… 5\u00a0€ 9° 😀 ❤\ufe0f",
    "a\u00adb\u200bc\u200cd\u200ee\u200ff\u2060g\ufeffh Ёж ΟΔΟΣ 中文。かな 한글 हिन्दी ไทย عَرَبي עברית",
    " ".join(f"a{c}b 1{c}2 a{c}1 {c}Ab ab{c} {c} {c}{c}" for c in string.punctuation),
)
"""For the tokeniser: each of its rules, and those that others have."""
MIXED_IN = ("a", "the", "is", "not", "no", "n't", "'s", ".", ",", "3", "Two", "zqxjv", "overzorping", "ꙮ")
"""For the vectors: words that often get a rule of their own, and some that no library has."""
LENGTHS = ((1, 2), (4, 1), (7, 5), (12, 9), (6, 14), (25, 8), (70, 12)) * 3
READING = "corpus/tokens.py", "vectors/windows.py", "vectors/fusion.py", "vectors/encoder.py"
"""The rules by which text becomes the graph's input."""
ROUNDING = 1e-4
"""The most that a probability differs by between two processors, or two runtimes, in float32."""
EIGHT_BIT_ROUNDING = 0.1
"""The same with an encoder in eight bits, where a float's last digit can move a value by a whole step."""
TIPPED = 0.1
"""This share of the samples, or one, may differ by more, as rounding can tip a match that is all but tied."""


def with_samples(export: Export, network: Network, sentences: Iterable[str]) -> Export:
    """The export with this code's tokens and answers. `sentences` are those that its report scored."""
    random, known, manifest = np.random.default_rng(0), export.lexicon.words, export.manifest

    def draw(words: Sequence[str], count: int) -> list[str]:
        return [words[row] for row in random.integers(len(words), size=count)]

    pairs = []
    for premise, hypothesis in LENGTHS:  # both draw on a few words, so words repeat as they do in real pairs
        words = draw(known, 2 + premise // 2) + draw(MIXED_IN, 2 + premise // 4)
        pairs.append((" ".join(draw(words, premise)), " ".join(draw(words, hypothesis))))
    pairs = list(dict.fromkeys(pairs))
    samples = tuple(
        Sample(*pair, dict(zip(manifest.labels, row, strict=True)))
        for pair, row in zip(pairs, _answers(export, network, pairs).tolist(), strict=True)
    )
    texts = *TEXTS, " ".join(draw(known, 100)), *_rewritten(sentences)
    tokenised = {text: " ".join(tokenise(text, manifest.lowercase)) for text in texts}
    return replace(export, manifest=replace(manifest, samples=samples, tokenised=tokenised))


def with_edits(export: Export) -> Export:
    """Samples can miss a fine edit, so the export also names those of the code that it runs."""
    run = READING if export.graph else (*READING, "vectors/matching.py")
    edited = {name: digest for name, digest in edited_files().items() if name in run}
    return replace(export, manifest=replace(export.manifest, edited=edited))


def check_samples(export: Export, network: Network) -> None:
    manifest, remedy = export.manifest, "Set PYTHONPATH to the src folder of the project that exported it."
    if lacking := manifest.edited and manifest.edited.items() - edited_files().items():
        raise InputError(f"It was made with an edit of {min(lacking)[0]} that the code here lacks. {remedy}")
    if any(" ".join(tokenise(text, manifest.lowercase)) != own for text, own in manifest.tokenised.items()):
        raise InputError(f"The code here splits text into other tokens than it was trained on. {remedy}")
    if manifest.samples and not repeats_samples(export, network):
        raise InputError(f"The code here gives other answers than the code that exported it. {remedy}")


def repeats_samples(export: Export, network: Network) -> bool:
    samples, labels = export.manifest.samples, export.manifest.labels
    stored = [[sample.probabilities[label] for label in labels] for sample in samples]
    found = _answers(export, network, [(sample.premise, sample.hypothesis) for sample in samples])
    tipped = max(1, TIPPED * len(samples))
    coarse = isinstance(export.lexicon, EncoderLexicon) and export.lexicon.encoder.eight_bits
    rounding = EIGHT_BIT_ROUNDING if coarse else ROUNDING
    return bool((~np.isclose(found, stored, rtol=0, atol=rounding)).any(axis=1).sum() <= tipped)


def _answers(export: Export, network: Network, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
    tokens = [(premise.split(" "), hypothesis.split(" "), 0) for premise, hypothesis in pairs]
    return network(*export.lexicon.embed(tokens, export.manifest.window)).probabilities


def _rewritten(sentences: Iterable[str]) -> list[str]:
    """A few short words that the tokeniser drops, splits or respells, which no made-up text foresees."""
    words = set(re.findall(r"[^\W\d_]+", unicodedata.normalize("NFKC", " ".join(set(sentences)))))
    changed = (word for word in words if tokenise(word) != [word.lower()])
    return sorted(changed, key=lambda word: (len(word), word))[:8]
