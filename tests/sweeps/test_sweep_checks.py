"""What a sweep refuses and reports, on made-up members."""

import json
from pathlib import Path

import pandas as pd
import pytest
from made_up import as_earlier, experiment, project

from maxcosine.config import editing
from maxcosine.config.combinations import combinations
from maxcosine.config.params import Params
from maxcosine.errors import InputError
from maxcosine.evaluation.study import Study
from maxcosine.paths import Paths
from maxcosine.records.joining import join_sweep, load_records
from maxcosine.report import datafiles, writing
from maxcosine.report.experiment import Experiment
from maxcosine.report.ownership import check_free, check_own
from maxcosine.sweeps import running, sharing
from maxcosine.sweeps.workspace import Workspace
from stages import check

OWN = {"name": "trial", "baselines": {"esim": {"learning_rate": 0.002}}}
BASELINE = OWN | {"grid": {"baselines": ["esim"]}}
MIXED = OWN | {"grid": {"variants": ["base"], "baselines": ["esim"], "seeds": [1, 2]}}
RATE = "train.learning_rate"


@pytest.fixture
def arms(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("maxcosine.tracking.update.track_report", lambda *_: None)  # tests/tracking has that

    def make(content, *settings, lost=None):
        found = []
        for number, arm in enumerate(combinations(content, settings)):
            values = {key: [v] if key == "grid.dropouts" else v for key, v in arm.values.items()}
            root, sections = tmp_path / f"arm{number}", editing.assigned(content, values)
            project(root, sections, diverged=lambda *_, own=arm: own.values == lost)
            found.append(Workspace(root, arm))
        return found

    return make


def joined(workspaces):
    return join_sweep([(each.paths.ensemble, each.combination.values) for each in workspaces])


@pytest.mark.parametrize(
    "setting", [f"{RATE}=0.01,0.1", "match.fusion=concatenate,scaled", "corpus.train_pairs=100,200"]
)
def test_a_key_that_reaches_no_model_is_refused_beside_one_that_does(arms, setting):
    with pytest.raises(InputError, match=f"values of {setting.partition('=')[0]} all give the same members"):
        joined(arms(BASELINE, "train.hidden=4,5", setting))


@pytest.mark.parametrize(
    ("key", "values", "used"), [(RATE, ["0.01", "0.1"], "0.002"), ("grid.dropouts", ["0.1", "0.5"], "")]
)
def test_a_model_that_a_key_does_not_reach_has_one_arm_and_is_not_credited_with_it(arms, key, values, used):
    content = MIXED | {"grid": MIXED["grid"] | {"baseline_seeds": 1}}
    made = Experiment("mixed", joined(arms(content, f"{key}={','.join(values)}")))
    assert [arm.name for arm in made.results.arms] == [
        f"base ({key}={values[0]})",
        "esim",
        f"base ({key}={values[1]})",
    ]
    table = datafiles.results_table(made).fillna("")
    assert set(zip(table["model"], table[key], strict=True)) == {
        ("esim", used),
        *(("base", v) for v in values),
    }
    assert [{each.arm.model for _, each in curve.points} for curve in made.study.curves] == [{"base"}]
    member, ensemble = table.query("model == 'esim'")["test_low"]
    assert ensemble < member  # the lone member still borrows the spread over seeds of the others


@pytest.mark.parametrize("rates", ["1.0,0.01", "1.0,0.01,0.1"])
def test_a_first_arm_that_diverged_is_reported_and_the_name_stays_the_sweeps(arms, capsys, rates):
    content, paths = {"name": "trial", "grid": {"variants": ["base"], "seeds": [1, 2]}}, Paths("size")
    running._report(arms(content, f"{RATE}={rates}", lost={RATE: 1}), paths)
    table = pd.read_csv(paths.report / "results.csv").query("seed == 'ensemble'")
    assert table["diverged"].tolist() == [2] + [0] * rates.count(",")
    said, page = capsys.readouterr().out, (paths.report / "README.md").read_text().replace("\\", "")
    assert f"for base ({RATE}=1.0) at dropout" in page and f"base ({RATE}=1.0)/dropout0.3-seed1 div" in said
    assert page.split("\n\n")[2] == f"**{said.splitlines()[-1]}**"

    check_own(paths, "sweep")
    with pytest.raises(InputError, match="size was made by a sweep"):
        check.main(Params.parse(content | {"name": "size"}))


def test_a_sweep_that_once_set_records_aside_runs_again_under_its_name_and_keeps_them(arms, monkeypatch):
    content, paths = {"name": "trial", "grid": {"variants": ["base"]}}, Paths("size")
    workspaces, aside = arms(content, "train.hidden=4,5"), paths.data / "replaced_records/0123456789ab"
    for folder in paths.records, aside:
        joined(workspaces).save(folder)
        as_earlier(3, folder)
    Path("params.yaml").write_text(json.dumps(content))
    with monkeypatch.context() as patch:  # the arms have run already
        patch.setattr(running, "_prepare", lambda *_: workspaces)
        for step in "forecast", "_train", "share":
            patch.setattr(running, step, lambda *_: "")
        patch.setattr(Workspace, "sources_changed", lambda _: False)
        with pytest.raises(InputError, match=r"in this order: train\.hidden=4; train\.hidden=5"):
            running.sweep("size", ["train.hidden=4,5"], [], titles=["narrow"])
        running.sweep("size", ["train.hidden=4,5"], [], titles=["narrow", "wide"])
    assert "base (wide)" in (paths.report / "README.md").read_text("utf-8")
    assert load_records([aside]).fingerprint == load_records([paths.report]).fingerprint


def test_a_users_file_is_kept_in_a_folder_that_never_held_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made, paths = experiment(project(tmp_path / "p", BASELINE)), Paths("mine")
    paths.report.mkdir(parents=True)
    (mine := paths.report / "results.csv").write_text("mine")
    for write in (
        lambda: writing.write(made, paths.report),
        lambda: check_own(paths, "sweep"),
        lambda: check.main(Params.parse(BASELINE | {"name": "mine"})),
    ):
        with pytest.raises(InputError, match=r"results\.csv is not a report's"):
            write()
    assert list(paths.report.iterdir()) == [mine] and mine.read_text() == "mine"


@pytest.mark.parametrize(
    "left", [["report.html", "results.csv"], ["plots/learning_curves.csv", "plots/ensemble_size.csv"]]
)
def test_a_report_of_the_first_release_may_be_rebuilt_under_either_engine(tmp_path, left):
    (tmp_path / "plots").mkdir()
    for name in left:
        (tmp_path / name).touch()
    check_free(tmp_path, left)


def test_effects_are_in_numeric_order_after_the_reference(arms):
    study = Study.of(joined(arms(BASELINE, "train.hidden=9,100,4,20")))
    assert [(each.value, each.reference) for each in study.effects] == [(4, 9), (20, 9), (100, 9)]


def test_brackets_are_named_as_the_cause_and_quotes_keep_a_comma():
    with pytest.raises(InputError, match=r"brackets make one value of train\.hidden"):
        combinations(BASELINE, ["train.hidden=[16,8]"])
    found = combinations(BASELINE, ['sources.glove=a.txt,"b,c.txt"'])
    assert [each.params.sources.glove for each in found] == ["a.txt", "b,c.txt"]


def test_a_key_of_an_evaluation_set_keeps_its_short_forms_source():
    content = editing.with_settings({"evaluation_sets": {"a": "a.tsv"}}, ["evaluation_sets.a.binary=true"])
    assert content == {"evaluation_sets": {"a": {"source": "a.tsv", "binary": True}}}


def test_a_sweep_takes_no_folder_of_data_and_no_report_of_other_keys(arms):
    content = {"name": "trial", "grid": {"variants": ["base"]}}
    joined(arms(content, "train.hidden=4,5")).save(Paths("size").records, "sweep")
    Path("params.yaml").write_text(json.dumps(content))
    Path("data/reviews/train").mkdir(parents=True)
    for name, cause in ("reviews", "other than a sweep"), ("size", "a sweep of train.hidden"):
        with pytest.raises(InputError, match=cause):
            running.sweep(name, ["train.epochs=1,2"], [])
    assert not Path("data/reviews/arms").exists()


def test_the_command_that_git_tracks_holds_no_password():
    settings = ["sources.glove=https://me:secret@a.invalid/a.txt?key=secret,b.txt", "grid.seeds=[1,2]"]
    expected = "maxcosine sweep sources.glove=https://a.invalid/a.txt,b.txt 'grid.seeds=[1,2]' --name n"
    assert sharing.command("n", settings) == expected
