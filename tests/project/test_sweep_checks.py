"""What a sweep refuses and reports, on made-up members."""

import json
from pathlib import Path

import pandas as pd
import pytest
from made_up import experiment, project

from maxcosine.cli.project import preset, set_params
from maxcosine.config import editing
from maxcosine.config.combinations import combinations
from maxcosine.config.params import Params
from maxcosine.errors import InputError
from maxcosine.evaluation.records import join_sweep
from maxcosine.evaluation.study import Study
from maxcosine.paths import Paths
from maxcosine.project import sweep
from maxcosine.project.names import check_sweep_name
from maxcosine.project.reach import check_reach
from maxcosine.project.workspace import Workspace
from maxcosine.report import datafiles, folder, prose
from maxcosine.report.experiment import Experiment
from maxcosine.report.ownership import check_free
from stages import check

OWN = {"name": "trial", "baselines": {"esim": {"learning_rate": 0.002}}}
BASELINE = OWN | {"grid": {"baselines": ["esim"]}}
MIXED = OWN | {"grid": {"variants": ["base"], "baselines": ["esim"], "seeds": [1, 2]}}
RATE = "train.learning_rate"


@pytest.fixture
def arms(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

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
    ("setting", "said"),
    [
        (f"{RATE}=0.01,0.00001", "overridden by baselines.esim.learning_rate"),
        ("grid.dropouts=0.1,0.5", "overridden by baselines.esim.dropout"),
        ("match.fusion=concatenate,scaled", "No model"),
        ("corpus.train_pairs=100,200", "No model"),
        ("export.extra_words=0,5", "No model"),
        ("ensemble.average=probabilities,logits", "No model"),
    ],
)
def test_a_key_that_reaches_no_model_is_refused_beside_one_that_does(arms, setting, said):
    with pytest.raises(InputError, match=f"values of {setting.partition('=')[0]} .*{said}"):
        check_reach(arms(BASELINE, "train.hidden=4,5", setting))


def test_keys_that_reach_one_model_or_only_the_stopping_or_the_ensemble_pass(arms):
    for setting in f"{RATE}=0.01,0.1", "train.patience=1,2", "ensemble.average=probabilities,logits":
        check_reach(arms(MIXED, setting))


@pytest.mark.parametrize(
    ("key", "values", "used"),
    [(RATE, ["0.01", "0.1"], ["0.002"] * 2), ("grid.dropouts", ["0.1", "0.5"], ["", ""])],
)
def test_a_model_is_not_credited_with_a_value_that_it_did_not_use(arms, key, values, used):
    workspaces = arms(MIXED, f"{key}={','.join(values)}")
    made = Experiment("mixed", joined(workspaces))
    table = datafiles.results_table(made).fillna("")
    for workspace, value, own in zip(workspaces, values, used, strict=True):
        rows = table[table["arm"] == f"{key}={value}"]
        assert set(zip(rows["model"], rows[key], strict=True)) == {("base", value), ("esim", own)}
        plain = datafiles.results_table(experiment(workspace.paths)).fillna("")
        assert rows.drop(columns=[key, "arm"]).values.tolist() == plain.values.tolist()
    assert [arm.name for arm in made.results.arms[:2]] == [
        f"base ({key}={values[0]})",
        f"esim ({key}={values[0]} not used)",
    ]
    assert [{each.arm.model for _, each in curve.points} for curve in made.study.curves] == [{"base"}]


@pytest.mark.parametrize("rates", ["1.0,0.01", "1.0,0.01,0.1"])
def test_a_first_arm_that_diverged_is_reported_and_the_name_stays_the_sweeps(arms, capsys, rates):
    content, paths = {"name": "trial", "grid": {"variants": ["base"], "seeds": [1, 2]}}, Paths("size")
    sweep._report(arms(content, f"{RATE}={rates}", lost={RATE: 1}), paths)
    table = pd.read_csv(paths.report / "results.csv").query("seed == 'ensemble'")
    assert table["diverged"].tolist() == [2] + [0] * rates.count(",")
    said, page = capsys.readouterr().out, (paths.report / "README.md").read_text().replace("\\", "")
    assert (
        f"includes base ({RATE}=1.0), dropout" in page and f"base ({RATE}=1.0)/dropout0.3-seed1 div" in said
    )
    assert said.splitlines()[-1] in page.split("\n\n")[1:3]

    check_sweep_name(paths, Params.parse(content), [RATE, "train.hidden"])
    with pytest.raises(InputError, match=f"is a sweep of {RATE}"):
        check_sweep_name(paths, Params.parse(content), ["train.hidden"])
    Path("params.yaml").write_text(text := json.dumps(content))
    for take in (
        lambda: set_params(["name=size"]),
        lambda: preset("demo", ["name=size"]),
        lambda: check.main(Params.parse(content | {"name": "size"})),
    ):
        with pytest.raises(InputError, match="size is the name of a sweep"):
            take()
    assert Path("params.yaml").read_text() == text


def test_a_users_file_is_kept_in_a_folder_that_never_held_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made, paths = experiment(project(tmp_path / "p", BASELINE)), Paths("mine")
    paths.report.mkdir(parents=True)
    (mine := paths.report / "results.csv").write_text("mine")
    for write in (
        lambda: folder.write(made, paths.report),
        lambda: check_sweep_name(paths, Params.parse(BASELINE), [RATE]),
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


def test_the_headline_says_that_its_largest_effect_is_an_average(arms):
    made = Experiment("two", joined(arms(BASELINE, "train.hidden=4,5", "train.batch_size=8,16")))
    assert (
        "the largest average effect of a key here is 0.00" in prose.compose(made, "comparison.jinja")[0].text
    )


def test_brackets_are_named_as_the_cause_and_quotes_keep_a_comma():
    with pytest.raises(InputError, match=r"brackets make one value of train\.hidden"):
        combinations(BASELINE, ["train.hidden=[16,8]"])
    found = combinations(BASELINE, ['sources.glove=a.txt,"b,c.txt"'])
    assert [each.params.sources.glove for each in found] == ["a.txt", "b,c.txt"]


def test_a_key_of_an_evaluation_set_keeps_its_short_forms_source():
    content = editing.with_settings({"evaluation_sets": {"a": "a.tsv"}}, ["evaluation_sets.a.binary=true"])
    assert content == {"evaluation_sets": {"a": {"source": "a.tsv", "binary": True}}}
