"""A generated encoder: a BERT whose words start from given vectors, and whose layers are random."""

import json
import string
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from maxcosine import storage
from maxcosine.sources.pretrained import CONFIG, TOKENIZER, WEIGHTS, Pretrained

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]


def write_encoder(
    folder: Path, words: Mapping[str, np.ndarray], layers: int = 4, positions: int = 64
) -> Pretrained:
    """Laid out as on the hub. Any other word is spelt with one piece for each letter."""
    width, letters = len(next(iter(words.values()))), string.ascii_lowercase + string.digits
    pieces = dict.fromkeys([*SPECIAL, *words, *letters, *(f"##{c}" for c in letters), *string.punctuation])
    tokenizer = Tokenizer(models.WordPiece({piece: i for i, piece in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.save(str(folder / TOKENIZER))
    config = {
        "model_type": "bert",
        "vocab_size": len(pieces),
        "hidden_size": width,
        "intermediate_size": 4 * width,
        "num_hidden_layers": layers,
        "num_attention_heads": max(width // 32, 1),
        "max_position_embeddings": positions,
    }
    (folder / CONFIG).write_text(json.dumps(config))

    # The weights are large enough that a word's neighbours move it, and not so large that it is lost.
    random = np.random.default_rng(0)
    weights = {
        "embeddings.word_embeddings.weight": np.array(
            [words.get(p, random.normal(size=width)) for p in pieces]
        ),
        "embeddings.position_embeddings.weight": random.normal(0, 0.1, (positions, width)),
        "embeddings.token_type_embeddings.weight": np.zeros((2, width)),
    }
    norms = ["embeddings"]
    for layer in (f"encoder.layer.{number}" for number in range(layers)):
        norms += [f"{layer}.attention.output", f"{layer}.output"]
        attention = (f"attention.{part}" for part in ("self.query", "self.key", "self.value", "output.dense"))
        shapes = dict.fromkeys(attention, (width, width))
        shapes |= {"intermediate.dense": (4 * width, width), "output.dense": (width, 4 * width)}
        for name, shape in shapes.items():
            weights[f"{layer}.{name}.weight"] = random.normal(0, 0.5 / shape[1] ** 0.5, shape)
            weights[f"{layer}.{name}.bias"] = np.zeros(shape[0])
    for name in norms:
        weights |= {f"{name}.LayerNorm.weight": np.ones(width), f"{name}.LayerNorm.bias": np.zeros(width)}
    storage.save_arrays(folder / WEIGHTS, {name: array.astype(np.float32) for name, array in weights.items()})
    return Pretrained.of(folder, "demo")
