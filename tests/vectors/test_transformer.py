"""Encoders of other kinds than BERT, each tiny and random."""

import numpy as np
import pytest
import torch
import transformers

from maxcosine import storage
from maxcosine.errors import InputError
from maxcosine.prediction.encoder_lexicon import EncoderLexicon
from maxcosine.sources.demo.tiny_bert import write_encoder
from maxcosine.sources.pretrained import Pretrained
from maxcosine.vectors.encoder import Encoder
from maxcosine.vectors.shards import Encoding
from maxcosine.vectors.transformer import Transformer

SIZE = {"vocab_size": 120, "hidden_size": 8, "num_attention_heads": 2, "initializer_range": 0.3}
not_at_the_floor = pytest.mark.skipif(
    transformers.__version__.startswith("5.0."), reason="transformers 5.0 norms no layer, and XLNet exports"
)
MODERN = {"intermediate_size": 8, "max_position_embeddings": 24, "local_attention": 8, "pad_token_id": 0}
IDS = torch.tensor([[2, 4, 5, 3]])
"""Of "dog runs"."""


@pytest.fixture
def save(tmp_path):
    """Writes a model of four layers to `tmp_path`."""

    def save(kind, **config):
        write_encoder(tmp_path, dict.fromkeys(["dog", "runs"], np.ones(2)))
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(kind, num_hidden_layers=4, **SIZE | config)
        model = transformers.AutoModel.from_config(config).eval().requires_grad_(False)
        model.save_pretrained(tmp_path)
        Pretrained.of(tmp_path, "tiny").save(tmp_path)
        return model

    return save


def vectors_of(model, layer):
    states = model(IDS, output_hidden_states=True).hidden_states[layer][0, 1:-1]
    return pytest.approx(7 * torch.nn.functional.normalize(states).numpy(), abs=5e-3)


def digest_in_release_0_2(folder, layers):
    return storage.hashed([Pretrained.load(folder).sha256, layers, 1])


@pytest.mark.parametrize("layers", [(2,), (2, 4), (3, 2)])
def test_a_layer_is_that_of_the_whole_model_whichever_others_are_read(save, tmp_path, layers):
    model = save("modernbert", **MODERN)
    found = Transformer(tmp_path, layers)(IDS, torch.ones_like(IDS))
    whole = model(IDS, output_hidden_states=True).hidden_states
    assert torch.allclose(found, torch.stack([whole[layer] for layer in layers], 2), atol=1e-5)


@not_at_the_floor
def test_states_from_after_the_final_norm_are_not_reused_and_the_export_agrees(save, tmp_path, corpus_of):
    model, corpus = save("modernbert", **MODERN), corpus_of(train=[("dog runs", "dog runs")])
    store, output = tmp_path / "store", tmp_path / "encode"
    encoded = Encoding(corpus, tmp_path, (2,), store, lambda: "cpu").write(output)
    assert encoded.states(output)[encoded.rows[:2]] == vectors_of(model, 2)
    old = digest_in_release_0_2(tmp_path, (2,))
    assert encoded.encoder.digest != old and not (store / old[:16]).exists()

    EncoderLexicon.of(encoded.encoder, tmp_path).save(export := tmp_path / "export")
    lexicon = EncoderLexicon.load(export, ["encoder.safetensors"])
    assert lexicon.embed([(["dog", "runs"], ["dog"], 0)])[1][:2] == vectors_of(model, 2)
    assert lexicon.encoder.digest == encoded.encoder.digest
    assert not any(name.startswith(("layers.2.mlp", "layers.3")) for name in lexicon.weights)


def test_an_encoder_without_a_final_norm_keeps_its_keys(save, tmp_path):
    save("bert", intermediate_size=8, max_position_embeddings=24)
    Transformer(tmp_path, (2,)).describe().save(tmp_path)
    assert Encoder.load(tmp_path).digest == digest_in_release_0_2(tmp_path, (2,))


@pytest.mark.parametrize(("kind", "config"), [("gpt2", {}), ("bert", {"is_decoder": True})])
def test_a_model_whose_words_see_only_earlier_ones_is_refused(save, tmp_path, kind, config):
    save(kind, **config)
    with pytest.raises(InputError, match="tiny is a decoder"):
        Transformer(tmp_path, (2,))


@not_at_the_floor
def test_a_model_that_cannot_be_exported_is_refused(save, tmp_path):
    save("xlnet", d_model=8, n_head=2, d_head=4, d_inner=8)
    with pytest.raises(InputError, match=r"tiny cannot be used as an encoder\. torch cannot export it"):
        Transformer(tmp_path, (1,)).describe()


def test_a_model_whose_states_change_with_padding_is_refused(save, tmp_path, monkeypatch):
    save("bert", intermediate_size=8, max_position_embeddings=24)
    forward = Transformer.forward
    monkeypatch.setattr(Transformer, "forward", lambda self, ids, mask: forward(self, ids, mask * 0 + 1))
    with pytest.raises(InputError, match=r"tiny cannot be used as an encoder.*padding"):
        Transformer(tmp_path, (1,)).describe()
