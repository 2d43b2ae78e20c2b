import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from synthetic import random_model

from maxcosine import storage
from maxcosine.errors import InputError
from maxcosine.members.key import data_digest
from maxcosine.sources.demo.tiny_bert import write_encoder
from maxcosine.training.batches import PairTensors
from maxcosine.training.inference import probabilities
from maxcosine.vectors import shards
from maxcosine.vectors.encoder import Reader
from maxcosine.vectors.matching import match
from maxcosine.vectors.shards import Encoding
from maxcosine.vectors.space import Context, Space
from maxcosine.vectors.transformer import Transformer

WORDS = ["dog", "runs", "do", *(f"w{number}" for number in range(6))]
TRAIN = [("dog runs", "w1 dog dog"), ("dog runs", "cat runs"), ("w0 w1 w2 w3", "dog runs")]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """It reads 14 pieces at once."""
    folder = tmp_path_factory.mktemp("model")
    vectors = dict(zip(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 5)), strict=True))
    write_encoder(folder, vectors, layers=3, positions=16).save(folder)
    return folder


@pytest.fixture(scope="module")
def described(model):
    return Transformer(model, (2,)).describe()


@pytest.fixture
def encode(model, described, tmp_path, monkeypatch):
    """Gives a corpus's space. `encode.read` lists the sentences that the encoder has read."""
    vectors = Reader.vectors

    def spy(reader, sentences, network):
        if len(run.read) >= run.stop_after:
            raise KeyboardInterrupt
        run.read += map(" ".join, sentences)
        return vectors(reader, sentences, network)

    def run(corpus, output="encode", stop_after=np.inf):
        run.read, run.stop_after, folder = [], stop_after, tmp_path / output
        encoded = Encoding(corpus, model, (2,), tmp_path / "store", lambda: "cpu").write(folder)
        table = encoded.states(folder)
        matches = match(replace(corpus, tokens=encoded.rows), table)[0]
        Space(("encoder",), table, matches, Context(folder, encoded, "first")).save(tmp_path / "match")
        return Space.load(tmp_path / "match")

    monkeypatch.setattr(Reader, "vectors", spy)
    monkeypatch.setattr(Transformer, "describe", lambda *_: described)
    monkeypatch.setattr(shards, "SHARD_WORDS", 20)
    return run


def by_token(space, corpus):
    return space.table[space.rows(corpus)].astype(np.float32)


def reference(model, pieces, layer):
    """The states of these pieces, from the whole model as transformers runs it."""
    vocabulary = json.loads((model / "tokenizer.json").read_bytes())["model"]["vocab"]
    ids = torch.tensor([[vocabulary[piece] for piece in ["[CLS]", *pieces, "[SEP]"]]])
    whole = transformers.BertModel.from_pretrained(model)
    return whole(ids, output_hidden_states=True).hidden_states[layer][0, 1:-1].detach().numpy()


def at_length_7(vectors):
    return 7 * np.array(vectors) / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_a_word_is_the_mean_of_its_pieces_at_that_layer(encode, model, corpus_of):
    corpus = corpus_of(train=[("cat runs", "dog do n't")])
    first = reference(model, ["c", "##a", "##t", "runs"], 2)
    second = reference(model, ["dog", "do", "##n", "'", "t"], 2)
    expected = at_length_7([first[:3].mean(0), first[3], second[0], second[1], second[2:].mean(0)])
    assert by_token(encode(corpus), corpus) == pytest.approx(expected, abs=4e-3)


def test_several_layers_stand_side_by_side(model, described):
    reader = Reader(replace(described, layers=(3, 1), width=10), (model / "tokenizer.json").read_bytes())
    found = reader.vectors([["dog", "runs"]], Transformer(model, (3, 1)).on("cpu"))
    expected = np.hstack([at_length_7(reference(model, ["dog", "runs"], layer)) for layer in (3, 1)])
    assert found == pytest.approx(expected, abs=4e-3)


def test_a_long_sentence_is_read_whole_and_named(encode, corpus_of, capsys):
    corpus = corpus_of(train=[("w0 w1 " * 20 + last, "dog") for last in ("dog", "runs")])
    vectors = by_token(encode(corpus), corpus)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(7, abs=0.02)
    assert not np.allclose(vectors[39], vectors[42 + 39], atol=0.01)  # the word before the last sees it
    assert "2 sentences have more than the 14 pieces" in capsys.readouterr().out


def test_each_sentence_is_encoded_once_and_a_new_set_changes_no_key(encode, corpus_of, capsys):
    before = corpus_of(train=TRAIN, dev=TRAIN[:1])
    after = corpus_of(train=TRAIN, dev=TRAIN[:1], more=[("dog runs", "w5 一")])
    key = data_digest(before, encode(before))
    assert sorted(encode.read) == ["cat runs", "dog runs", "w0 w1 w2 w3", "w1 dog dog"]
    assert f"They need {11 * 5 * 2}B" in capsys.readouterr().out
    space = encode(after)
    assert encode.read == ["w5 一"] and data_digest(after, space) == key
    assert [
        word for word, known in zip(after.words, space.context.encoded.known, strict=True) if not known
    ] == ["", "一"]


def test_the_key_covers_the_recipe_and_the_text_but_not_the_rounding(encode, corpus_of):
    corpus = corpus_of(train=TRAIN, dev=TRAIN[:1])
    space = encode(corpus)
    context, key = space.context, data_digest(corpus, space)

    def with_encoder(**changes):
        encoded = replace(context.encoded, encoder=replace(context.encoded.encoder, **changes))
        return data_digest(corpus, replace(space, context=replace(context, encoded=encoded)))

    origin = context.encoded.encoder.origin
    assert key == data_digest(corpus, replace(space, table=np.zeros((1, 5)), matches=0 * space.matches))
    assert key == with_encoder(origin=replace(origin, name="a-copy"))
    others = [with_encoder(origin=replace(origin, sha256=origin.sha256 | {f: ""})) for f in origin.sha256]
    others += [
        with_encoder(layers=(1,)),
        data_digest(corpus, replace(space, context=replace(context, ties="last"))),
    ]
    others.append(data_digest(replace(corpus, words=[word.upper() for word in corpus.words]), space))
    assert len({key, *others}) == 7


def test_a_stopped_run_resumes_and_a_damaged_shard_is_made_again(encode, corpus_of, random_pairs, tmp_path):
    corpus = corpus_of(train=random_pairs(np.random.default_rng(0), 15, 6))
    with pytest.raises(KeyboardInterrupt):
        encode(corpus, stop_after=10)
    done = set(encode.read)
    resumed = by_token(encode(corpus), corpus)
    assert encode.read and not done & set(encode.read)
    output = storage.digest(sorted((tmp_path / "encode").iterdir()))
    encode(corpus)
    assert not encode.read and output == storage.digest(sorted((tmp_path / "encode").iterdir()))

    shard = min(tmp_path.glob("encode/*.npy"))
    shard.write_bytes(shard.read_bytes()[:-2] + b"\xff\x33")
    assert by_token(encode(corpus), corpus) == pytest.approx(resumed, abs=4e-3) and 0 < len(encode.read) < 10
    shutil.rmtree(tmp_path / "store")
    assert by_token(encode(corpus), corpus) == pytest.approx(resumed, abs=4e-3)


def test_too_little_disk_is_refused_before_any_work(encode, corpus_of, monkeypatch):
    monkeypatch.setattr(
        shutil, "disk_usage", lambda _, usage=shutil.disk_usage: usage(".")._replace(free=100)
    )
    with pytest.raises(InputError, match=r"need 110B .* has 100B free"):
        encode(corpus_of(train=TRAIN))
    assert not encode.read


@pytest.mark.parametrize("name", ["biWay", "plus", "plus-learned", "esim"])
def test_a_model_reads_from_disk_what_it_would_from_memory(name, encode, corpus_of, random_pairs):
    corpus = corpus_of(train=random_pairs(np.random.default_rng(1), 12, 6))
    space, network = encode(corpus), random_model(name, dtype=torch.float32)
    words = [corpus.words[row] for row in corpus.tokens]
    plain, table = replace(corpus, words=words, tokens=np.arange(len(words))), by_token(space, corpus)
    assert len(space.table.shards) > 2 and np.array_equal(space.matches, match(plain, table)[0])
    on_disk, in_memory = PairTensors.of(corpus, space), PairTensors.of(plain, Space((), table, space.matches))
    assert not on_disk.table.numel()
    expected = probabilities(network, in_memory, range(3, 12))
    assert probabilities(network, on_disk, range(3, 12)) == pytest.approx(expected, abs=1e-5)

    as_on_a_card = replace(on_disk, states=torch.from_numpy(np.concatenate(space.table.shards)))
    for pairs in on_disk, as_on_a_card:
        batch = pairs.batch(torch.arange(3, 12).expand(2, -1), (9, 9))
        assert network(batch).softmax(-1).detach().numpy() == pytest.approx(expected, abs=1e-5)
    same = batch.same_word(batch.premise.words[0, 0], batch.hypothesis.words[0, 0]).tolist()
    assert any(same) and same == [words[a] == words[b] for a, b in corpus.offsets[6:24].reshape(-1, 2)]


@pytest.mark.parametrize(
    ("config", "layer", "message"),
    [
        ({}, 4, "embed.layer: demo has layers 1 to 3, and no layer 4"),
        ({"num_hidden_layers": 9}, 4, "lacks encoder.layer.3"),
        ({"model_type": "t5"}, 1, "has a decoder too"),
        ({"hidden_size": 6}, 1, "cannot be used as an encoder"),
        ({"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}, 1, "code of its own"),
    ],
)
def test_a_model_that_cannot_serve_is_refused(model, tmp_path, config, layer, message):
    folder = shutil.copytree(model, tmp_path / "model")
    (folder / "config.json").write_text(json.dumps(json.loads((model / "config.json").read_bytes()) | config))
    with pytest.raises(InputError, match=message):
        Transformer(folder, (layer,))


@pytest.mark.parametrize("lost", [False, True])
def test_a_shard_of_release_0_2_is_kept_unless_it_lacks_a_vector(encode, corpus_of, tmp_path, lost):
    corpus = corpus_of(train=TRAIN)
    expected = by_token(encode(corpus), corpus)
    [table] = tmp_path.glob("store/*/*.npy")
    np.load(table, mmap_mode="r+")[-1] *= not lost
    storage.save_sealed(table.with_suffix(".json"), {}, 1, [table, table.with_suffix(".safetensors")])
    assert np.array_equal(by_token(encode(corpus), corpus), expected) and bool(encode.read) == lost


def flip_last_byte(file):
    with file.open("rb+") as stream:
        stream.seek(-1, 2)
        last = stream.read(1)[0]
        stream.seek(-1, 2)
        stream.write(bytes([last ^ 1]))


@pytest.mark.parametrize("damaged", ["encode/*.npy", "encode/encoded.safetensors", "match/*.safetensors"])
def test_no_stage_reads_a_damaged_file_and_its_own_stage_must_run_again(encode, corpus_of, tmp_path, damaged):
    corpus = corpus_of(train=TRAIN)
    expected = by_token(encode(corpus), corpus)
    [file] = tmp_path.glob(damaged)
    before = set(file.parent.iterdir())
    flip_last_byte(file)
    with pytest.raises(InputError, match=f"{file.name} has been changed.*Run the pipeline again"):
        Space.load(tmp_path / "match")
    assert set(file.parent.iterdir()) < before  # which an engine sees, whatever the files' times say
    assert np.array_equal(by_token(encode(corpus), corpus), expected)


def test_a_damaged_copy_of_the_model_encodes_nothing(model, corpus_of, tmp_path):
    folder = shutil.copytree(model, tmp_path / "model")
    flip_last_byte(folder / "model.safetensors")
    with pytest.raises(InputError, match=r"model\.safetensors has been changed"):
        Encoding(corpus_of(train=TRAIN), folder, (2,), tmp_path / "store", lambda: "cpu").write(
            tmp_path / "encode"
        )


def test_the_output_of_release_0_2_opens_without_seals(encode, corpus_of, tmp_path):
    corpus, file = corpus_of(train=TRAIN, dev=TRAIN), tmp_path / "encode/encoded.json"
    space = encode(corpus)
    storage.save_json(file, {"shards": space.context.encoded.shards}, 1)
    content = json.loads((tmp_path / "match/space.json").read_bytes()) | {"digest": space.context.digest}
    del content["sha256"]
    storage.save_json(tmp_path / "match/space.json", content, 1)
    assert data_digest(corpus, Space.load(tmp_path / "match")) == data_digest(corpus, space)
