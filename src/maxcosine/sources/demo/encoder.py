"""The demo's encoder: a tiny BERT whose words start from the demo's vectors. Its layers are random."""

import json
import string
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from maxcosine import storage
from maxcosine.sources.demo.vectors import train
from maxcosine.sources.pretrained import CONFIG, TOKENIZER, WEIGHTS

WIDTH, LAYERS, POSITIONS = 32, 4, 64
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
SPREAD = 0.1
"""Of the random weights: enough that a word's neighbours move it, and not so much that it is lost."""


def write_encoder(folder: Path) -> None:
    """Laid out as on the hub. A word that the demo lacks is spelt with one piece for each letter."""
    words, letters = train(WIDTH, seed=1), string.ascii_lowercase + string.digits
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
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": 2,
        "max_position_embeddings": POSITIONS,
    }
    (folder / CONFIG).write_text(json.dumps(config))

    random = np.random.default_rng(0)
    weights = {
        "embeddings.word_embeddings.weight": np.array(
            [words.get(p, random.normal(size=WIDTH)) for p in pieces]
        ),
        "embeddings.position_embeddings.weight": random.normal(0, SPREAD, (POSITIONS, WIDTH)),
        "embeddings.token_type_embeddings.weight": np.zeros((2, WIDTH)),
    }
    norms = ["embeddings"]
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        norms += [f"{layer}.attention.output", f"{layer}.output"]
        attention = [f"attention.{part}" for part in ("self.query", "self.key", "self.value", "output.dense")]
        for name in *attention, "intermediate.dense", "output.dense":
            weights[f"{layer}.{name}.weight"] = random.normal(0, SPREAD, (WIDTH, WIDTH))
            weights[f"{layer}.{name}.bias"] = np.zeros(WIDTH)
    for name in norms:
        weights |= {f"{name}.LayerNorm.weight": np.ones(WIDTH), f"{name}.LayerNorm.bias": np.zeros(WIDTH)}
    storage.save_arrays(folder / WEIGHTS, {name: array.astype(np.float32) for name, array in weights.items()})
