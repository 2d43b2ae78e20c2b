import json
import re
import shutil
import zipfile
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up import project, results_of, with_split

from maxcosine import storage
from maxcosine.errors import InputError
from maxcosine.evaluation.arms import arrange
from maxcosine.evaluation.origins import public
from maxcosine.evaluation.records import check_same_pairs, join_sweep, keep_joined, load_records
from maxcosine.evaluation.results import Results
from maxcosine.evaluation.scores import Scores
from maxcosine.members.record import Record
from maxcosine.vectors.space import Space

BASE = {"grid": {"variants": ["base"], "seeds": [1, 2]}}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return project(tmp_path_factory.mktemp("first"), BASE)


def answers(results):
    return [(each.arm.name, each.dropout, each.member_probabilities) for each in results.ensembles]


def names(*folders):
    return [arm.name for arm in load_records(folders).arms]


def as_format(version, folder):
    """Rewrite the run.json files below `folder` as an earlier release wrote them."""
    newer = [
        "sha256",
        "traits",
        *["data", "code", "start", "earlier_keys", "pairs"] * (version == 1),
    ]
    for file in folder.glob("*/*/run.json"):
        content = {key: value for key, value in json.loads(file.read_text()).items() if key not in newer}
        file.write_text(json.dumps(content | {"format": version}))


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
    as_format(1, data / "train")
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
    assert [own.settings["embed.window"] for own in results.inputs.values()] == [4, 2]


def test_seeds_from_machines_of_different_precision_are_joined(first, tmp_path):
    sections = {"grid": {"variants": ["base"], "seeds": [3]}, "train": {"precision": "bfloat16"}}
    results = load_records([first.ensemble, project(tmp_path, sections).ensemble])
    assert [run.settings.precision for run in results.runs] == ["float32", "float32", "bfloat16"]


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
    ("sections", "change", "labels"),
    [
        ({"train": {"hidden": 7, "epochs": 9}}, {"parameters": 5}, ["train.hidden=300", "train.hidden=7"]),
        ({"match": {"ties": "last"}}, {}, ["match.ties=first", "match.ties=last"]),
        ({"match": {"single": "word2vec"}}, {}, ["match.single=glove", "match.single=word2vec"]),
        (
            {"ensemble": {"average": "logits"}},
            {},
            ["ensemble.average=probabilities", "ensemble.average=logits"],
        ),
        ({"corpus": {"lowercase": False}}, {}, ["corpus.lowercase=true", "corpus.lowercase=false"]),
        ({"corpus": {"train_pairs": 30}}, {}, ["corpus.train_pairs=60", "corpus.train_pairs=30"]),
        ({}, {"code": ("code", "newer")}, ["code=code", "code=newer"]),
        ({"train": {"epochs": 3}}, {}, ["train.epochs=30", "train.epochs=3"]),
        ({}, {"parameters": 5}, ["parameters=1234", "parameters=5"]),
    ],
)
def test_other_settings_make_another_arm_that_is_named_by_them(first, tmp_path, sections, change, labels):
    other = project(tmp_path, BASE | sections, change=lambda run: replace(run, **change))
    results = load_records([first.ensemble, other.ensemble])
    assert [arm.name for arm in results.arms] == [f"base ({label})" for label in labels]
    assert results.keys == (labels[0].partition("=")[0],)
    results.save(tmp_path / "runs")
    assert Results.load(tmp_path / "runs").fingerprint == results.fingerprint


def test_two_encoders_beside_static_vectors_are_named_by_their_source_and_by_no_digest(first):
    [static] = load_records([first.ensemble]).arms

    def reading(encoder, parameters):
        origin = replace(static.inputs.libraries["glove"], source=encoder, sha256=encoder)
        settings = {key: value for key, value in static.inputs.settings.items() if key != "sources.glove"}
        settings |= {"match.single": "encoder", "sources.encoder": encoder}
        members = tuple(replace(m, run=replace(m.run, parameters=parameters)) for m in static.members)
        inputs = replace(static.inputs, libraries={"encoder": origin}, settings=settings)
        return replace(static, members=members, inputs=inputs)

    assert [arm.label for arm in arrange([static, reading("a/small", 5), reading("b/large", 9)])] == [
        "match.single=glove",
        "match.single=encoder, sources.encoder=a/small",
        "match.single=encoder, sources.encoder=b/large",
    ]


def test_another_sample_of_train_is_named_even_beside_another_setting(tmp_path):
    one = project(tmp_path / "one", BASE | {"corpus": {"train_pairs": 30}})
    two = project(tmp_path / "two", BASE | {"corpus": {"train_pairs": 30, "seed": 1}, "train": {"hidden": 7}})
    assert load_records([one.ensemble, two.ensemble]).keys == ("train.hidden", "train sample")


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


def test_members_of_different_code_share_no_ensemble_within_one_project(tmp_path):
    paths = project(tmp_path, BASE, change=lambda run: replace(run, code=(f"of{run.member.seed}",)))
    found = [(each.arm.name, len(each.runs)) for each in Results.load(paths.ensemble).ensembles]
    assert found == [("base (code=of1)", 1), ("base (code=of2)", 1)]


def test_members_that_name_no_code_join_any_and_the_arm_says_so(first, tmp_path):
    def old(run):
        return replace(run, code=())

    other = project(tmp_path, {"grid": {"variants": ["base"], "seeds": [3, 4]}}, change=old)
    [alone], [joined] = (load_records(f).arms for f in ([first.ensemble], [other.ensemble, first.ensemble]))
    assert (alone.code_compared, joined.code_compared, len(joined.runs)) == (True, False, 4)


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


def test_the_fingerprint_covers_the_probabilities_and_the_gold_labels(record):
    def fingerprint(label, answer):
        gold, run = {"dev": np.array([label])}, record("base", 0.3, 1)
        return results_of(gold, [(run, {"dev": np.eye(3)[[answer]]})]).fingerprint

    assert len({fingerprint(0, 0), fingerprint(0, 0), fingerprint(1, 0), fingerprint(0, 1)}) == 3


@pytest.mark.parametrize(
    "name",
    ["ablation", "choices", "data-size", "english", "in-context", "in-context-control", "snli-partial"],
)
def test_the_committed_records_and_a_copy_saved_again_give_the_committed_results(name, tmp_path):
    report = Path(__file__).parents[2] / "reports" / name
    results = load_records([report])
    results.save(tmp_path)
    again = Results.load(tmp_path)
    assert again.fingerprint == results.fingerprint
    table = pd.read_csv(report / "results.csv").query("seed == 'ensemble'")
    scores = Scores(again, "test", again.pairs["test"].arrays["premise"])
    found = [(scores.of(each).percent, *scores.of(each).interval()) for each in again.ensembles]
    np.testing.assert_allclose(found, table[["test_accuracy", "test_low", "test_high"]], atol=5.1e-5)


def as_format_2(folder):
    """Rewrite a folder of records, with one arm for each model, as the second release wrote it."""
    content = json.loads((folder / "results.json").read_text())
    parts = {"pairs": content["pairs"][0], "inputs": {arm["name"]: arm["inputs"] for arm in content["arms"]}}
    for kind, own in parts.items():
        for name, part in own.items():
            part.pop("text", None)
            storage.save_parts(
                folder, f"{kind}-{name}-arrays", storage.load_parts(folder, part.pop("arrays"))
            )
    for file in folder.glob("arrays-*"):
        file.unlink()
    members = [name for arm in content["arms"] for name in arm["members"]]
    old = {"labels": content["labels"], "splits": content["splits"], "average": "probabilities"}
    storage.save_json(folder / "results.json", old | {"members": members} | parts, 2)
    as_format(2, folder)


@pytest.mark.parametrize("age", [lambda folder: None, as_format_2])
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


def test_the_pipeline_keeps_what_was_joined_into_its_report_and_replaces_its_own(first, tmp_path):
    home = project(tmp_path, {"grid": {"variants": ["biWay", "biEmb"]}})
    load_records([home.ensemble, first.ensemble], home=home).save(home.records)
    project(tmp_path, {"grid": {"variants": ["biWay"]}, "train": {"hidden": 7}})
    for _ in range(2):
        kept = keep_joined(Results.load(home.ensemble), home)
        assert [(arm.name, arm.settings["train.hidden"]) for arm in kept.arms] == [
            ("biWay", 7),
            ("base", 300),
        ]
        kept.save(home.records)

    project(tmp_path, {"grid": {"variants": ["biWay"]}}, seed=1)
    with pytest.raises(InputError, match=r"trial is left as it is.*different pairs"):
        keep_joined(Results.load(home.ensemble), home)


def test_in_a_report_of_format_2_a_record_is_kept_unless_the_project_trained_it(tmp_path):
    home = project(tmp_path, {"grid": {"variants": ["base", "biEmb", "biWay"]}})
    Results.load(home.ensemble).save(home.records)
    as_format_2(home.records)
    trained = home.train("biEmb") / "dropout0.3-seed1"
    Record.load(trained).save(
        home.data / "store/biEmb/dropout0.3-seed1-key-3", Record.probabilities(trained), {}
    )
    project(tmp_path, {"grid": {"variants": ["base"]}}, skill=lambda model: 3)
    assert keep_joined(Results.load(home.ensemble), home).models == ("base", "biWay")


def test_records_that_were_copied_into_the_report_are_set_aside_before_it_is_replaced(
    first, tmp_path, capsys
):
    home, theirs = project(tmp_path, {"grid": {"variants": ["biWay"]}}), Results.load(first.ensemble)
    theirs.save(home.records)
    assert keep_joined(Results.load(home.ensemble), home).models == ("biWay",)
    [aside] = home.replaced_records.iterdir()
    assert load_records([aside]).fingerprint == theirs.fingerprint and str(aside) in capsys.readouterr().out


def test_members_of_other_examples_are_refused_in_a_project_and_kept_apart_in_a_join(first, tmp_path):
    with pytest.raises(InputError, match="seed1 was trained on other examples"):
        project(tmp_path, BASE, change=lambda run: replace(run, data="other"))
    results = Results.load(first.ensemble)
    [arm] = results.arms
    members = tuple(replace(m, run=replace(m.run, data=f"of{m.run.member.seed}")) for m in arm.members)
    joined = Results.of(results.labels, results.gold, [replace(arm, members=members)])
    assert [arm.name for arm in joined.arms] == ["base (examples=of1)", "base (examples=of2)"]


def test_a_limit_on_epochs_may_differ_between_dropouts_or_where_it_stopped_no_member(tmp_path):
    def ended(name, dropout, seed, epochs):
        grid = {"variants": ["base"], "dropouts": [dropout], "seeds": [seed]}
        return project(tmp_path / name, {"grid": grid, "train": {"epochs": epochs, "patience": 1}}).ensemble

    assert names(ended("a", 0.3, 1, 8), ended("b", 0.3, 2, 9), ended("c", 0.5, 1, 2)) == ["base"]


def test_a_sweep_keeps_arms_apart_by_keys_that_change_no_member_and_stores_its_values(first, tmp_path):
    swept = join_sweep([(first.ensemble, {"export.extra_words": words}) for words in (5, 0)])
    swept.save(tmp_path)
    results = load_records([tmp_path])
    assert [arm.name for arm in results.arms] == [
        "base (export.extra_words=5 not used)",
        "base (export.extra_words=0 not used)",
    ]
    assert [len(each.runs) for each in results.ensembles] == [2, 2]
    assert results.fingerprint == swept.fingerprint


def test_a_sweep_stores_no_folder_or_password_and_still_tells_its_values_apart(first):
    sources = "/home/me/a/v.txt", "/home/me/b/v.txt", "https://me:secret@example.org/v.zip"
    results = join_sweep([(first.ensemble, {"sources.glove": source}) for source in sources])
    assert [arm.swept["sources.glove"] for arm in results.arms] == [
        "v.txt",
        "v.txt #2",
        "https://example.org/v.zip",
    ]


def test_the_folder_of_a_model_to_start_from_stays_out_of_the_records(tmp_path):
    paths = project(tmp_path, BASE | {"train": {"start_from": "/home/me/model"}})
    assert Results.load(paths.ensemble).runs[0].settings.start_from == "model"


def test_a_large_test_set_is_stored_exactly_in_files_under_a_megabyte(record, tmp_path):
    random, run = np.random.default_rng(0), record("plus", 0.3, 1)
    gold = {"dev": np.array([1]), "test": random.integers(3, size=300_000)}
    predictions = {split: random.random((len(own), 3), np.float32) for split, own in gold.items()}
    alignments = {"positions": random.integers(50, size=200_000)}
    results_of(gold, [(run, predictions, alignments)]).save(tmp_path)

    assert max(file.stat().st_size for file in tmp_path.rglob("*")) < 1_000_000
    loaded = Results.load(tmp_path)
    [member] = loaded.arms[0].members
    np.testing.assert_equal(
        (member.probabilities, loaded.gold, member.alignments), (predictions, gold, alignments)
    )


def test_the_ensemble_folder_of_the_first_release_opens_and_takes_its_facts_from_its_project(first, tmp_path):
    folder = shutil.copytree(first.data, tmp_path / "data" / "old") / "ensemble"
    as_format_2(folder)
    content = storage.load_json(folder / "results.json", 2)
    storage.save_json(
        folder / "results.json", {k: content[k] for k in ("labels", "splits", "average", "members")}, 1
    )
    storage.save_json(
        folder / "origins.json", {"inputs": {"base": {"embed.window": 4}}, "best_weights": []}, 1
    )
    as_format(1, folder)
    results = Results.load(folder)
    assert (len(results.runs), results.inputs["base"].settings) == (2, {"embed.window": 4})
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


def test_learned_alignments_travel_with_their_member(first, tmp_path):
    data = shutil.copytree(first.data, tmp_path / "data" / "learned")
    member = "base/dropout0.3-seed2"
    folder = data / "predict" / member
    Record.load(folder).save(folder, Record.probabilities(folder), alignments={"positions": np.arange(5)})
    load_records([data / "train", first.ensemble]).save(tmp_path / "runs")
    np.testing.assert_equal(Record.alignments(tmp_path / "runs" / member), Record.alignments(folder))
