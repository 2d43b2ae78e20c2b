"""How a sentence's pieces become its words' vectors, on a network whose state is a piece's id."""

import numpy as np
import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from maxcosine.errors import InputError
from maxcosine.sources.pretrained import Pretrained
from maxcosine.vectors.encoder import Encoder, Reader

WORDS = "abcdefghijklmnopqrstuvwxyz"
PIECES = [*WORDS, "[CLS]", "[SEP]", "[UNK]"]


def reader_of(template="[CLS] $A [SEP]", normalizer=None):
    """It reads 12 pieces at once, and its file asks for fewer."""
    tokenizer = Tokenizer(models.WordLevel({piece: i for i, piece in enumerate(PIECES)}, "[UNK]"))
    tokenizer.normalizer = normalizer or normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.TemplateProcessing(
        single=template, special_tokens=[("[CLS]", 26), ("[SEP]", 27)]
    )
    tokenizer.enable_truncation(5)
    encoder = Encoder(Pretrained("tiny", None, {}), (1,), len(PIECES), 12, b"", {})
    return Reader(encoder, tokenizer.to_str().encode())


def network(ids, mask):
    return np.eye(len(PIECES), dtype=np.float32)[ids][:, :, None]


@pytest.mark.parametrize("template", ["[CLS] $A [SEP]", "$A [SEP] [CLS]", "$A"])
def test_every_word_of_a_sentence_of_any_length_gets_its_own_pieces_state(template):
    for length in range(1, 27):
        found = reader_of(template).vectors([WORDS[:length]], network)
        assert np.array_equal(found, 7 * np.eye(len(PIECES))[:length])


@pytest.mark.parametrize(
    ("length", "stretches"),
    [
        (10, ["abcdefghij"]),
        (11, ["abcdefghij", "hijk"]),
        (24, ["abcdefghij", "hijklmnopq", "opqrstuvwx"]),
        (26, ["abcdefghij", "hijklmnopq", "opqrstuvwx", "vwxyz"]),
    ],
)
def test_the_stretches_of_a_long_sentence_overlap_by_a_quarter(length, stretches):
    read = []

    def spy(ids, mask):
        read.extend("".join(PIECES[i] for i in row[real > 0]) for row, real in zip(ids, mask, strict=True))
        return network(ids, mask)

    reader_of().vectors([WORDS[:length]], spy)
    assert read == [f"[CLS]{stretch}[SEP]" for stretch in stretches]


@pytest.mark.parametrize("template", ["[CLS] $A [SEP]", "$A"])
def test_an_invisible_word_has_no_vector_and_counts_as_unknown(template):
    reader = reader_of(template)
    found = reader.vectors([["\x9f", "a", "\u200d", "b"], ["\u202a"]], network)
    assert found.sum(1).tolist() == [0, 7, 0, 7, 0] and not reader.knows("\u200d")


def test_a_known_word_that_the_tokenizer_loses_is_an_error():
    reader = reader_of(normalizer=normalizers.Replace(" c", ""))
    with pytest.raises(InputError, match="tiny gave no vector for the word 'c'"):
        reader.vectors([["a"], ["b", "c", "d"]], network)
