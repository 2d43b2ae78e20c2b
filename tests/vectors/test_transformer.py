"""Encoders of other kinds than BERT, each tiny and random."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
import transformers

from maxcosine import storage
from maxcosine.errors import InputError
from maxcosine.prediction.encoder_lexicon import EncoderLexicon
from maxcosine.sources.demo.tiny_bert import write_encoder
from maxcosine.sources.pretrained import Pretrained
from maxcosine.vectors.deberta import VERSION_3, deberta_graph, is_deberta
from maxcosine.vectors.encoder import Encoder, Reader
from maxcosine.vectors.runtime import Session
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


DEBERTA = {
    "intermediate_size": 16,
    "max_position_embeddings": 40,
    "position_buckets": 8,
    "pos_att_type": ["p2c", "c2p"],
} | {key: value for key, value in VERSION_3.items() if key != "model_type"}


@pytest.mark.parametrize("length", [1, 2, 5, 6, 38])
def test_debertas_own_graph_repeats_transformers_at_near_and_far_distances(save, length):
    model = save("deberta-v2", **DEBERTA)
    ids = np.random.default_rng(length).integers(120, size=(3, length))
    session = Session(deberta_graph(model, (3, 1), 38).SerializeToString())
    [found] = session.run(None, {"ids": ids, "mask": np.ones_like(ids)})
    whole = model(torch.from_numpy(ids), output_hidden_states=True).hidden_states
    assert found == pytest.approx(torch.stack([whole[3], whole[1]], 2).numpy(), abs=1e-4)


@pytest.mark.parametrize(
    "other",
    [{"share_att_key": False}, {"conv_kernel_size": 3}, {"pos_att_type": ["c2p"]}, {"embedding_size": 4}],
)
def test_a_deberta_with_other_parts_does_not_take_that_graph(save, other):
    assert is_deberta(save("deberta-v2", **DEBERTA)) and not is_deberta(save("deberta-v2", **DEBERTA | other))


@pytest.mark.parametrize(
    ("kind", "config"),
    [("deberta-v2", DEBERTA), ("bert", {"intermediate_size": 16, "max_position_embeddings": 40})],
)
def test_eight_bits_give_near_vectors_that_do_not_depend_on_the_other_sentences(save, tmp_path, kind, config):
    save(kind, **config | {"hidden_size": 32, "initializer_range": 0.1})
    rounded = Transformer(tmp_path, (2,)).describe(eight_bits=True)
    operators = [node.op_type for node in onnx.load_from_string(rounded.graph).graph.node]
    assert operators.count("MatMulIntegerToFloat") == 2 * 6
    assert rounded.digest != replace(rounded, eight_bits=False).digest

    random, reader = np.random.default_rng(0), Reader(rounded, (tmp_path / "tokenizer.json").read_bytes())
    sentences = [random.choice(["dog", "runs", "xy"], random.integers(1, 12)).tolist() for _ in range(60)]
    network = rounded.network(rounded.weights(tmp_path / "model.safetensors"))
    together = reader.vectors(sentences, network)
    assert np.array_equal(together, np.concatenate([reader.vectors([each], network) for each in sentences]))
    exact = reader.vectors(sentences, Transformer(tmp_path, (2,)).on("cpu"))
    assert 0.005 < np.linalg.norm(together - exact, axis=1).max() < 0.05 * 7


def test_the_store_keeps_vectors_in_eight_bits_apart(save, tmp_path, corpus_of):
    save("deberta-v2", **DEBERTA)
    corpus, found = corpus_of(train=[("dog runs", "dog")]), []
    for eight_bits in False, True, False:
        encoding = Encoding(corpus, tmp_path, (2,), tmp_path / "store", lambda: "cpu", eight_bits)
        encoded = encoding.write(tmp_path / "encode")
        found.append(encoded.states(tmp_path / "encode")[encoded.rows].tobytes())
    assert found[0] == found[2] != found[1]
