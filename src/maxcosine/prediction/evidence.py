"""Finds the sentences of a long premise that bear on a hypothesis, by the cosines of their words."""

import re
from collections.abc import Sequence
from itertools import pairwise
from math import ceil

import numpy as np

from maxcosine.corpus.tokens import tokenise
from maxcosine.prediction.encoder_lexicon import EncoderLexicon
from maxcosine.prediction.lexicon import Lexicon

LONGEST = 500
"""A sentence of more characters, as a text with no full stops has, is cut into stretches."""
WORDS_A_SENTENCE = 8
"""A hypothesis gets a sentence for each so many of its words. A short one states one fact, and a model
would piece that together from the words of several sentences."""
BLOCK = 200
"""This many sentences are embedded at a time, which bounds the memory that it takes."""

_STRETCH = re.compile(r"\S.{0,199}(?<=\S)(?!\S)|\S{1,200}", re.DOTALL)
_BREAK = re.compile(r"\n[ \t\r]*\n|\n(?<!.{60}[a-z,\r]\n)(?![ \t]*[a-z])")
"""A line's end, unless the line was wrapped: it is full and ends in a word, or the next is in lower case."""


def sentences_of(text: str) -> list[str]:
    """Each as it stands in the text."""
    from syntok.segmenter import segment
    from syntok.tokenizer import Tokenizer

    found: list[str] = []
    for line in _BREAK.split(text):
        starts = [tokens[0].offset for tokens in segment(Tokenizer().tokenize(line))]
        for start, end in pairwise([0, *starts[1:], len(line)]):
            sentence = line[start:end].strip()
            found += _STRETCH.findall(sentence) if len(sentence) > LONGEST else [sentence]
    return [sentence for sentence in found if tokenise(sentence)]


class Document:
    """A premise whose sentences are embedded once, for any number of hypotheses."""

    def __init__(self, text: str, lexicon: Lexicon | EncoderLexicon, lowercase: bool, window: int) -> None:
        self._lexicon, self._lowercase, self._window = lexicon, lowercase, window
        found = sentences_of(text)
        self._sentences = list(dict.fromkeys(found))
        self.length = len(found)
        """In sentences. One that is repeated is embedded, and chosen, only once."""
        starts = range(0, len(self._sentences), BLOCK)
        self._blocks = [self._directions(self._sentences[start : start + BLOCK]) for start in starts]

    def evidence(self, hypothesis: str, most: int) -> list[str]:
        """The sentences in which the hypothesis's words have the closest matches, in the text's order."""
        words, _ = self._directions([hypothesis])  # alone, so that no other pair's rounding can tip a choice
        cosines = np.concatenate([np.maximum.reduceat(own @ words.T, starts) for own, starts in self._blocks])
        count = min(most, ceil(len(hypothesis.split()) / WORDS_A_SENTENCE))
        best = np.argsort(-cosines.mean(axis=1), kind="stable")[:count]
        return [self._sentences[number] for number in sorted(best)]

    def _directions(self, sentences: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The unit vectors (words, width) of these sentences end to end, and where each sentence starts."""
        tokens = [tokenise(sentence, self._lowercase) for sentence in sentences]
        corpus, table = self._lexicon.embed([(words, words, 0) for words in tokens], self._window)
        vectors = table[np.concatenate([corpus.tokens[corpus.span(2 * n)] for n in range(len(tokens))])]
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors / np.where(lengths > 0, lengths, 1), np.cumsum([0, *map(len, tokens[:-1])])
