"""The demo's word vectors: trained by gensim on generated text, and saved in the originals' formats."""

import gzip
import zipfile
from pathlib import Path
from random import Random

import numpy as np

from maxcosine.sources.demo import senses
from maxcosine.storage import atomic

FUNCTION_WORDS = ("the", "from", "to", ".")
NOT_IN_WORD2VEC = ("to", ".")  # GoogleNews lacks these too
LINES_PER_TOPIC = 40
LINES_ALONE = 8  # for each word, so that no two have the same company
WORDS_PER_LINE = 6
LENGTH = 5.0  # of an average vector


def write_glove(folder: Path) -> Path:
    """Zipped text with no header, like glove.840B.300d.zip."""
    path = folder / "demo_glove.32d.zip"
    vectors = train(width=32, seed=1)
    lines = [f"{word} {' '.join(f'{value:.5f}' for value in row)}\n" for word, row in vectors.items()]
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(zipfile.ZipInfo("demo_glove.32d.txt"), "".join(lines), zipfile.ZIP_DEFLATED)
    return path


def write_word2vec(folder: Path) -> Path:
    """Gzipped word2vec binary, like GoogleNews-vectors-negative300.bin.gz."""
    path = folder / "demo_word2vec.24d.bin.gz"
    vectors = {word: row for word, row in train(width=24, seed=2).items() if word not in NOT_IN_WORD2VEC}
    records = [f"{word} ".encode() + row.astype("<f4").tobytes() + b"\n" for word, row in vectors.items()]
    with atomic(path) as partial:
        partial.write_bytes(gzip.compress(b"%d 24\n" % len(records) + b"".join(records), mtime=0))
    return path


def train(width: int, seed: int) -> dict[str, np.ndarray]:
    """Skip-gram vectors of lines that each keep to one topic, most frequent word first."""
    from gensim.models import Word2Vec  # slow to import, and only the demo needs it

    random = Random(seed)
    topics = _topics()
    alone = [(word,) for word in sorted({word for topic in topics for word in topic})]
    lines = topics * LINES_PER_TOPIC + alone * LINES_ALONE
    text = [random.choices(topic, k=WORDS_PER_LINE) for topic in lines]
    random.shuffle(text)
    model = Word2Vec(text, vector_size=width, sg=1, sample=0, epochs=5, seed=seed, workers=1)
    centred = model.wv.vectors - model.wv.vectors.mean(axis=0)
    scaled = centred * LENGTH / np.linalg.norm(centred, axis=1).mean()
    return dict(zip(model.wv.index_to_key, scaled, strict=True))


def _topics() -> list[tuple[str, ...]]:
    """Words that keep company. Sharing a topic draws words together; one of their own keeps them apart."""
    verbs = [(verb.plain, verb.past) for verb in senses.VERBS]
    sides = [  # as in real text, the pleasant words go together, and so do their opposites
        (
            *(pair[side] for pair in senses.OPPOSITE_ADJECTIVES),
            *(w for verb in verbs[side::2] for w in verb),
        )
        for side in (0, 1)
    ]
    things = [verb.objects for verb, _ in senses.OPPOSITE_VERBS]
    topics = [
        *((kind, *nouns) for kind, nouns in senses.HYPONYMS.items()),
        tuple(senses.HYPONYMS),
        *((kind,) for kind in senses.HYPONYMS),
        *senses.OPPOSITE_ADJECTIVES,
        *((adjective,) for adjective in senses.ADJECTIVES),
        *((a.plain, a.past, b.plain, b.past) for a, b in senses.OPPOSITE_VERBS),
        *verbs,
        *sides * 3,
        *things,
        senses.PLACES,
        ("did", "not"),
        ("managed",),
        ("failed",),
        ("hoped", "planned"),
        ("to", "managed", "failed", "hoped", "planned"),
        *((word,) for word in FUNCTION_WORDS),
    ]
    return [(*topic, *(senses.SYNONYMS[w] for w in topic if w in senses.SYNONYMS)) for topic in topics]
