import json
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from made_up import project

from maxcosine import storage
from maxcosine.errors import InputError
from maxcosine.evaluation.origins import public
from maxcosine.evaluation.records import load_records
from maxcosine.evaluation.results import Results
from maxcosine.members.record import Record
from maxcosine.vectors.space import Space

BASE = {"grid": {"variants": ["base"], "seeds": [1, 2]}}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return project(tmp_path_factory.mktemp("first"), BASE)


def test_a_train_folder_gives_the_results_of_its_ensemble_stage(first):
    saved, gathered = load_records([first.ensemble]), load_records([first.data / "train"])
    assert (gathered.fingerprint, gathered.pairs, gathered.inputs) == (
        saved.fingerprint,
        saved.pairs,
        saved.inputs,
    )
    assert saved.inputs["base"].settings["sources.glove"] == "long.txt"
    assert (
        "base" in first.summary.read_text()
        and f"{saved.best.accuracy('test'):.2f}" in first.summary.read_text()
    )


def test_a_train_folder_of_the_first_release_needs_no_predict_stage(first, tmp_path):
    data = shutil.copytree(first.data, tmp_path / "data" / "old")
    shutil.rmtree(data / "train")
    (data / "predict").rename(data / "train")
    for file in data.glob("train/*/*/run.json"):
        content = json.loads(file.read_text())
        newer = ("data", "code", "start", "earlier_keys", "pairs")
        file.write_text(json.dumps({k: v for k, v in content.items() if k not in newer} | {"format": 1}))
    assert load_records([data / "train"]).fingerprint == load_records([first.ensemble]).fingerprint


def test_members_that_were_never_scored_are_named(first, tmp_path):
    data = shutil.copytree(first.data, tmp_path / "data" / "half")
    shutil.rmtree(data / "predict" / "base" / "dropout0.3-seed2")
    with pytest.raises(InputError, match="seed2 has not been scored on test"):
        load_records([data / "train"])


def test_records_hold_no_word_of_the_corpus_and_no_folder_of_its_owner(first):
    stored = b"".join(file.read_bytes() for file in first.ensemble.rglob("*") if file.is_file())
    assert b"sleeps" not in stored and first.root.name.encode() not in stored


def test_folders_are_joined_with_each_member_once_and_each_models_own_settings(first, tmp_path):
    seeds = project(tmp_path / "seeds", {"grid": {"variants": ["base"], "seeds": [2, 3]}})
    other = project(tmp_path / "other", {"grid": {"variants": ["biEmb"]}, "embed": {"window": 2}})
    results = load_records([first.ensemble, other.data / "train", seeds.ensemble])
    assert [(run.model, run.member.seed) for run in results.runs] == [
        *(("base", seed) for seed in (1, 2, 3)),
        ("biEmb", 1),
    ]
    assert [own.settings["embed.window"] for own in results.inputs.values()] == [4, 2]


def test_seeds_from_machines_of_different_precision_are_joined(first, tmp_path):
    sections = {"grid": {"variants": ["base"], "seeds": [3]}, "train": {"precision": "bfloat16"}}
    results = load_records([first.ensemble, project(tmp_path, sections).ensemble])
    assert [run.settings.precision for run in results.runs] == ["float32", "float32", "bfloat16"]


@pytest.mark.parametrize(
    ("sections", "options", "cause"),
    [
        ({}, {"seed": 1}, "different pairs: their train splits differ"),
        ({}, {"categories": ["a"]}, "only one has the evaluation set extra"),
        ({}, {"skill": lambda model: 3}, "Two records of base/dropout0.3-seed1 clash"),
        ({"train": {"hidden": 7}}, {}, "train.hidden is 300 in .* and 7 in"),
        ({"match": {"ties": "last"}}, {}, "match.ties is first in .* and last in"),
        ({"ensemble": {"average": "logits"}}, {}, "averages probabilities and .* averages logits"),
    ],
)
def test_records_that_do_not_belong_together_are_refused(first, tmp_path, sections, options, cause):
    with pytest.raises(InputError, match=cause):
        load_records([first.ensemble, project(tmp_path, BASE | sections, **options).ensemble])


def test_two_members_of_one_archive_are_not_the_same_vectors(first, tmp_path):
    with zipfile.ZipFile(tmp_path / "both.zip", "w") as archive:
        for name in "long.txt", "short.txt":
            archive.write(first.root / name, name)
    grids = {"long": {"seeds": [1]}, "short": {"seeds": [2]}}
    sections = {
        name: {"grid": BASE["grid"] | grid, "sources": {"glove": f"{tmp_path}/both.zip/{name}.txt"}}
        for name, grid in grids.items()
    }
    with pytest.raises(InputError, match="mean length of glove's vectors"):
        load_records([project(tmp_path / name, own).ensemble for name, own in sections.items()])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (
            lambda folder: (folder / "base/dropout0.3-seed1/probabilities.safetensors").unlink(),
            "seed1 does not",
        ),
        (lambda folder: (folder / "gold.safetensors").unlink(), "damaged"),
        (lambda folder: (folder / "results.json").unlink(), "records"),
        (
            lambda folder: (f := folder / "results.json").write_text(
                f.read_text().replace('"dev"', '"../x"')
            ),
            "name",
        ),
    ],
)
def test_damaged_records_are_refused(first, tmp_path, damage, cause):
    damage(folder := shutil.copytree(first.ensemble, tmp_path / "runs"))
    with pytest.raises(InputError, match=cause):
        load_records([folder])


def test_a_large_test_set_is_stored_exactly_in_files_under_a_megabyte(record, tmp_path):
    random, run = np.random.default_rng(0), record("plus", 0.3, 1)
    gold = {"dev": np.array([1]), "test": random.integers(3, size=300_000)}
    predictions = {split: random.random((len(own), 3), np.float32) for split, own in gold.items()}
    alignments = {"plus/dropout0.3-seed1": {"positions": random.integers(50, size=200_000)}}
    replace(Results.of(run.labels, gold, [(run, predictions)], "logits"), alignments=alignments).save(
        tmp_path
    )

    assert max(file.stat().st_size for file in tmp_path.rglob("*")) < 1_000_000
    loaded = Results.load(tmp_path)
    np.testing.assert_equal(
        (loaded.members[0][1], loaded.gold, loaded.alignments), (predictions, gold, alignments)
    )


def test_the_ensemble_folder_of_the_first_release_still_opens(first, tmp_path):
    folder = shutil.copytree(first.ensemble, tmp_path / "ensemble")
    content = storage.load_json(folder / "results.json", 2)
    storage.save_json(
        folder / "results.json", {k: content[k] for k in ("labels", "splits", "average", "members")}, 1
    )
    storage.save_json(
        folder / "origins.json", {"inputs": {"base": {"embed.window": 4}}, "best_weights": []}, 1
    )
    results = load_records([folder])
    assert (len(results.runs), results.inputs["base"].settings) == (2, {"embed.window": 4})


def test_a_source_loses_its_password_and_its_query():
    assert public("https://me:secret@example.org/a/v.zip?token=secret") == "https://example.org/a/v.zip"


def test_a_word_that_ties_with_itself_is_given_as_its_own_match(tmp_path):
    (tmp_path / "tie.csv").write_text("premise,hypothesis,label\nkitten ball cat,cat red,neutral\n")
    (tmp_path / "tie.txt").write_text("cat 1 0\nkitten 1 0\nball 0 1\nred 0 2\n")
    sources = {"glove": str(tmp_path / "tie.txt")}
    paths = project(tmp_path, BASE | {"sources": sources}, own={"test": str(tmp_path / "tie.csv")})
    assert Space.load(paths.match("single")).matches[-2:].tolist() == [0, 1]
    assert load_records([paths.ensemble]).inputs["base"].arrays["matches"].tolist() == [2, 1]


def test_learned_alignments_travel_with_their_member(first, tmp_path):
    data = shutil.copytree(first.data, tmp_path / "data" / "learned")
    member = "base/dropout0.3-seed2"
    folder = data / "predict" / member
    Record.load(folder).save(folder, Record.probabilities(folder), alignments=(np.arange(5), np.ones(5)))
    load_records([data / "train", first.ensemble]).save(tmp_path / "runs")
    np.testing.assert_equal(Record.alignments(tmp_path / "runs" / member), Record.alignments(folder))
