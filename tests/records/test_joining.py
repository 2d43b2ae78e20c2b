import re
import shutil
import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from made_up import as_earlier, as_earlier_members, project, record, results_of, with_split

from maxcosine import storage
from maxcosine.edits import edits
from maxcosine.errors import InputError
from maxcosine.evaluation.study import Study
from maxcosine.members.record import Record
from maxcosine.records.inputs import public
from maxcosine.records.joining import check_same_pairs, join_sweep, load_records
from maxcosine.records.results import Results
from maxcosine.report import datafiles, tabular
from maxcosine.report.experiment import Experiment
from maxcosine.report.writing import render
from maxcosine.vectors.space import Space

BASE = {"grid": {"variants": ["base"], "seeds": [1, 2]}}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return project(tmp_path_factory.mktemp("first"), BASE)


@pytest.fixture(scope="module")
def unread(tmp_path_factory):
    """A third seed, with another value for each param that base does not read."""
    sections = {
        "grid": {"variants": ["base"], "seeds": [3]},
        "sources": {"word2vec": None},
        "corpus": {"seed": 7, "train_pairs": 1000},
        "embed": {"layer": 9},
        "match": {"fusion": "cca", "cca_directions": 2},
        "export": {"extra_words": 1},
        "baselines": {"esim": {"hidden": 5}},
    }
    return project(tmp_path_factory.mktemp("unread"), sections)


def answers(results):
    return [(each.arm.name, each.dropout, each.member_probabilities) for each in results.ensembles]


def names(*folders):
    return [arm.name for arm in load_records(folders).arms]


def test_a_train_folder_gives_the_results_of_its_ensemble_stage(first):
    saved, gathered = load_records([first.ensemble]), load_records([first.data / "train"])
    assert (gathered.fingerprint, gathered.pairs, gathered.inputs) == (
        saved.fingerprint,
        saved.pairs,
        saved.inputs,
    )
    assert (
        saved.arms[0].params == gathered.arms[0].params
        and saved.arms[0].params["sources.glove"] == "long.txt"
    )
    assert (
        "base" in first.summary.read_text()
        and f"{saved.best.accuracy('test'):.2f}" in first.summary.read_text()
    )


def test_a_train_folder_of_the_first_release_needs_no_predict_stage(first, tmp_path):
    data = shutil.copytree(first.data, tmp_path / "data" / "old")
    shutil.rmtree(data / "train")
    (data / "predict").rename(data / "train")
    as_earlier_members(1, data / "train")
    np.testing.assert_equal(answers(load_records([data / "train"])), answers(load_records([first.ensemble])))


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
    assert [arm.params["embed.window"] for arm in results.arms] == [4, 2]


@pytest.mark.parametrize(
    ("sections", "options", "cause"),
    [
        ({}, {"seed": 1}, "different pairs: their dev splits differ"),
        ({}, {"categories": ["a"]}, "only one has the evaluation set extra"),
        ({}, {"skill": lambda model: 3}, "Two records of base/dropout0.3-seed1 clash"),
    ],
)
def test_records_that_do_not_belong_together_are_refused(first, tmp_path, sections, options, cause):
    with pytest.raises(InputError, match=cause):
        load_records([first.ensemble, project(tmp_path, BASE | sections, **options).ensemble])


@pytest.mark.parametrize(
    ("sections", "labels"),
    [
        ({"match": {"ties": "last"}}, ["match.ties=first", "match.ties=last"]),
        ({"match": {"single": "word2vec"}}, ["match.single=glove", "match.single=word2vec"]),
        ({"embed": {"unknown": "zero", "window": 9}}, ["embed.unknown=window", "embed.unknown=zero"]),
        ({"corpus": {"lowercase": False}}, ["corpus.lowercase=true", "corpus.lowercase=false"]),
        ({"corpus": {"train_pairs": 30}}, ["corpus.train_pairs=60", "corpus.train_pairs=30"]),
    ],
)
def test_other_params_make_another_arm_that_is_named_by_them(first, tmp_path, sections, labels):
    other = project(tmp_path, BASE | sections)
    results = load_records([first.ensemble, other.ensemble])
    assert [arm.name for arm in results.arms] == [f"base ({label})" for label in labels]
    assert load_records([first.ensemble, other.data / "train"]).fingerprint == results.fingerprint
    results.save(tmp_path / "runs")
    assert Results.load(tmp_path / "runs").fingerprint == results.fingerprint


@pytest.mark.parametrize("version", [2, 3, 4])
def test_params_that_a_model_does_not_read_split_no_arm_in_any_format(first, unread, tmp_path, version):
    old = shutil.copytree(first.ensemble, tmp_path / "runs")
    if version < 4:
        as_earlier(version, old)
    [arm] = load_records([old, unread.ensemble]).arms
    assert (arm.name, len(arm.runs), arm.params) == ("base", 3, Results.load(unread.ensemble).arms[0].params)


def test_an_arm_made_with_edited_code_is_named_so_and_the_other_keeps_its_name(first, tmp_path, edit):
    edit("vectors/matching.py", "# only a comment")
    assert edits() == {}
    edit("vectors/matching.py", "best = min")
    edited = project(tmp_path, BASE, skill=lambda model: 3)
    expected = f"base (code.vectors={edits()['vectors'][:8]})"
    assert names(edited.ensemble, first.ensemble) == [expected, "base"]
    for paths, said in (edited, True), (first, False):  # alone, it has no other arm to be named against
        page = render(Experiment("alone", load_records([paths.ensemble])))["README.md"]
        assert ("changes to the code of vectors" in page) == said
    [effect] = Study.of(load_records([first.ensemble, edited.ensemble])).effects
    assert (effect.key, effect.reference) == ("code.vectors", "original")


def test_another_sample_of_train_is_named_even_beside_another_setting(tmp_path):
    one = project(tmp_path / "one", BASE | {"corpus": {"train_pairs": 30}})
    two = project(tmp_path / "two", BASE | {"corpus": {"train_pairs": 30, "seed": 1}, "train": {"hidden": 7}})
    assert load_records([one.ensemble, two.ensemble]).keys == ("train.hidden", "corpus.seed")


@pytest.mark.parametrize("text", [True, False])
def test_the_same_sentences_count_as_the_same_however_they_are_tokenised(tmp_path, text):
    (test := tmp_path / "test.csv").write_text("premise,hypothesis,label\nCat runs,Red ball,neutral\n")
    folders = [
        project(
            tmp_path / str(lower), BASE | {"corpus": {"lowercase": lower}}, own={"test": str(test)}
        ).ensemble
        for lower in (True, False)
    ]
    if not text:
        with_split(Results.load(folders[0]), "test", text="").save(folders[0])
    assert len({arm.pairs["test"].digest for arm in load_records(folders).arms}) == 2


def test_a_sentence_that_differs_only_in_what_the_tokeniser_drops_is_another(tmp_path):
    projects = {}
    for word in "cat", "Cat":
        (test := tmp_path / "test.csv").write_text(
            f"premise,hypothesis,label\n{word} runs,red ball,neutral\n"
        )
        projects[word] = project(tmp_path / str(len(projects)), BASE, own={"test": str(test)})
    with pytest.raises(InputError, match="cat and Cat are tested on different pairs: their test splits"):
        check_same_pairs(projects)


def test_a_folder_within_the_records_gives_only_its_members(tmp_path):
    runs = project(tmp_path, {"grid": {"variants": ["base", "biWay"], "seeds": [1, 2]}}).ensemble
    results = load_records([runs / "biWay", runs / "base/dropout0.3-seed2"])
    assert [(run.model, run.member.seed) for run in results.runs] == [("biWay", 1), ("biWay", 2), ("base", 2)]
    with pytest.raises(InputError, match="esim holds none of the records"):
        load_records([runs / "esim"])


def test_two_members_of_one_archive_are_not_the_same_vectors(first, tmp_path):
    with zipfile.ZipFile(tmp_path / "both.zip", "w") as archive:
        for name in "long.txt", "short.txt":
            archive.write(first.root / name, name)
    grids = {"long": {"seeds": [1]}, "short": {"seeds": [2]}}
    sections = {
        name: {"grid": BASE["grid"] | grid, "sources": {"glove": f"{tmp_path}/both.zip/{name}.txt"}}
        for name, grid in grids.items()
    }
    assert len(names(*(project(tmp_path / name, own).ensemble for name, own in sections.items()))) == 2


def test_any_file_that_is_lost_or_changed_is_refused_by_name(first, tmp_path):
    folder = shutil.copytree(first.ensemble, tmp_path / "runs")
    files = [*folder.rglob("*.json"), *folder.rglob("*.safetensors")]
    assert len(files) == 9
    for file in files:
        whole = file.read_bytes()
        edited = whole.replace(b'"dev"', b'"Dev"') if file.suffix == ".json" else whole[:-1] + b"\x7f"
        for damaged in edited, whole[:20]:
            file.write_bytes(damaged)
            with pytest.raises(storage.Damaged, match=re.escape(str(file))):
                load_records([folder])
        file.unlink()
        with pytest.raises(InputError, match=r"holds no records|must lie in|is missing"):
            load_records([folder])
        file.write_bytes(whole)


def test_a_member_that_was_sealed_again_after_an_edit_is_refused(first, tmp_path):
    member = shutil.copytree(first.ensemble, tmp_path / "runs") / "base/dropout0.3-seed1"
    replace(Record.load(member), best_epoch=1).save(member, Record.probabilities(member))
    with pytest.raises(storage.Damaged, match=r"seed1/run\.json has been changed"):
        load_records([tmp_path / "runs"])


def test_the_fingerprint_covers_the_probabilities_and_the_gold_labels():
    def fingerprint(label, answer):
        gold, run = {"dev": np.array([label])}, record("base", 0.3, 1)
        return results_of(gold, [(run, {"dev": np.eye(3)[[answer]]})]).fingerprint

    assert len({fingerprint(0, 0), fingerprint(0, 0), fingerprint(1, 0), fingerprint(0, 1)}) == 3


@pytest.mark.parametrize("name", ["english", "snli-partial"])
def test_the_committed_records_saved_again_give_the_committed_results_byte_for_byte(name, tmp_path):
    report = Path(__file__).parents[2] / "reports" / name
    load_records([report]).save(tmp_path)
    table = datafiles.results_table(Experiment(name, Results.load(tmp_path)))
    assert tabular.csv(table).encode() == (report / "results.csv").read_bytes()


@pytest.mark.parametrize("age", [lambda folder: None, partial(as_earlier, 2), partial(as_earlier, 3)])
def test_saving_deletes_only_what_an_earlier_save_wrote(first, tmp_path, age):
    results = load_records([first.ensemble])
    results.save(folder := tmp_path / "runs")
    age(folder)
    theirs = [
        folder / "mine.safetensors",
        folder / "base/dropout0.3-seed1/notes.txt",
        folder / "x/y/run.json",
    ]
    for file in theirs:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("mine")
    fewer = load_records([first.ensemble / "base/dropout0.3-seed2"])
    fewer.save(folder)
    fewer.save(tmp_path / "clean")
    left = {file.relative_to(folder) for file in folder.rglob("*.*") if file.is_file()}
    written = {
        file.relative_to(tmp_path / "clean") for file in (tmp_path / "clean").rglob("*.*") if file.is_file()
    }
    assert left == written | {file.relative_to(folder) for file in theirs}


def test_a_save_that_stops_at_any_file_leaves_the_old_records_or_the_new(first, tmp_path, monkeypatch):
    old = load_records([first.ensemble])
    new = load_records([project(tmp_path / "new", BASE, skill=lambda model: 3).ensemble])
    atomic, found = storage.atomic, []
    for last in count():
        old.save(tmp_path / "runs")
        files = count()
        with monkeypatch.context() as patch, suppress(ZeroDivisionError):
            patch.setattr(storage, "atomic", lambda path: 1 / 0 if next(files) == last else atomic(path))  # noqa: B023
            new.save(tmp_path / "runs")
            break
        found.append(load_records([tmp_path / "runs"]).fingerprint)
    assert set(found) == {old.fingerprint, new.fingerprint}


def test_members_of_other_examples_are_refused_in_a_project(tmp_path):
    with pytest.raises(InputError, match="seed1 was trained on other examples"):
        project(tmp_path, BASE, change=lambda run: replace(run, data="other"))


def test_a_sweep_stores_no_folder_or_password_and_still_tells_its_values_apart(first, tmp_path):
    sources = "/home/me/a/v.txt", "/home/me/b/v.txt", "https://me:secret@example.org/v.zip"
    results = Results.load(first.ensemble)
    for number, member in enumerate([slice(0, 1), slice(1, 2), slice(2)]):
        arms = (replace(results.arms[0], members=results.arms[0].members[member]),)
        replace(results, arms=arms).save(tmp_path / str(number))
    join_sweep([(tmp_path / str(n), {"sources.glove": each}) for n, each in enumerate(sources)]).save(
        tmp_path / "all"
    )
    assert [arm.swept["sources.glove"] for arm in Results.load(tmp_path / "all").arms] == [
        "v.txt",
        "v.txt #2",
        "https://example.org/v.zip",
    ]


def test_the_folder_of_a_model_to_start_from_stays_out_of_the_records(tmp_path):
    paths = project(tmp_path, BASE | {"train": {"start_from": "/home/me/model"}})
    assert Results.load(paths.ensemble).runs[0].settings.start_from == "model"


def test_a_large_test_set_is_stored_exactly_in_files_under_a_megabyte(tmp_path):
    random, run = np.random.default_rng(0), record("plus", 0.3, 1)
    gold = {"dev": np.array([1]), "test": random.integers(3, size=300_000)}
    predictions = {split: random.random((len(own), 3), np.float32) for split, own in gold.items()}
    alignments = {"matches": random.integers(50, size=200_000)}
    results_of(gold, [(run, predictions, alignments)]).save(tmp_path)

    assert max(file.stat().st_size for file in tmp_path.rglob("*")) < 1_000_000
    loaded = Results.load(tmp_path)
    [member] = loaded.arms[0].members
    np.testing.assert_equal(
        (member.probabilities, loaded.gold, member.alignments), (predictions, gold, alignments)
    )


def test_the_ensemble_folder_of_the_first_release_opens_and_takes_its_facts_from_its_project(first, tmp_path):
    folder = shutil.copytree(first.data, tmp_path / "data" / "old") / "ensemble"
    as_earlier(2, folder)
    content = storage.load_json(folder / "results.json", 2)
    storage.save_json(
        folder / "results.json", {k: content[k] for k in ("labels", "splits", "average", "members")}, 1
    )
    storage.save_json(
        folder / "origins.json", {"inputs": {"base": {"embed.window": 4}}, "best_weights": []}, 1
    )
    as_earlier_members(1, folder)
    results = Results.load(folder)
    assert (len(results.runs), results.arms[0].params["embed.window"]) == (2, 4)
    assert load_records([folder]).pairs == Results.load(first.ensemble).pairs
    with pytest.raises(InputError, match="needs the prepare, embed and match folders"):
        load_records([shutil.copytree(folder, tmp_path / "moved")])


def test_a_source_loses_its_password_and_its_query():
    assert public("https://me:secret@example.org/a/v.zip?token=secret") == "https://example.org/a/v.zip"


def test_a_word_that_ties_with_itself_is_given_as_its_own_match(tmp_path):
    (tmp_path / "tie.csv").write_text("premise,hypothesis,label\nkitten ball cat,cat red,neutral\n")
    (tmp_path / "tie.txt").write_text("cat 1 0\nkitten 1 0\nball 0 1\nred 0 2\n")
    sources = {"glove": str(tmp_path / "tie.txt")}
    paths = project(tmp_path, BASE | {"sources": sources}, own={"test": str(tmp_path / "tie.csv")})
    assert Space.load(paths.match("single")).matches[-2:].tolist() == [0, 1]
    assert load_records([paths.ensemble]).inputs["base"].arrays["matches"].tolist() == [2, 1]


def test_of_old_alignments_only_one_members_are_kept_and_only_for_the_hypotheses(first, tmp_path):
    data = shutil.copytree(first.data, tmp_path / "data" / "learned")
    lengths = Results.load(first.ensemble).pairs["test"].arrays["lengths"]
    sides = np.concatenate([[0] * premise + [1] * hypothesis for premise, hypothesis in lengths.tolist()])
    for seed, folder in enumerate(sorted(data.glob("predict/base/*")), 1):
        old = {"positions": seed * sides, "cosines": sides / 2}
        Record.load(folder).save(folder, Record.probabilities(folder), alignments=old)
    load_records([data / "train", first.ensemble]).save(tmp_path / "runs")
    kept = {"matches": np.ones(lengths[:, 1].sum()), "cosines": np.full(lengths[:, 1].sum(), 0.5)}
    np.testing.assert_equal(
        [m.alignments for m in Results.load(tmp_path / "runs").arms[0].members], [kept, {}]
    )
