import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from mlflow.entities import Metric, Param

from maxcosine.errors import InputError
from maxcosine.records.joining import join_sweep
from maxcosine.tracking.colours import VARIANT_COLOURS
from maxcosine.tracking.update import track_report
from maxcosine.tracking.view import NOTE, TRAINING_PAGES, VIEW_TAG
from maxcosine.training.stopping import Epoch

BEST = "biEmb-biWay, dropout 0.3, ensemble of 2"
BASE = {"models": ["base"]}
LISTED = "tags.kind != 'member'"
COLOUR = "mlflow.runColor"


def test_a_member_has_its_params_accuracies_and_curves(experiment):
    experiment.track()
    run = experiment.run("biEmb-biWay, seed 1, dropout 0.3")
    params = {"model": "biEmb-biWay", "dropout": "0.3", "seed": "1", "biEmb": "true", "biWay": "true"}
    params |= {"train.hidden": "8", "sources.word2vec": "word2vec.txt", "match.fusion": "concatenate"}
    assert run.data.params.items() >= params.items()
    metrics = {"dev_accuracy": 70, "test_accuracy": 60, "evaluation/hard_accuracy": 50, "kept_epoch": 2}
    assert run.data.metrics.items() >= metrics.items()
    assert experiment.curve(run.info.run_name, "train_loss") == [(1, 1.0), (2, 0.5), (3, 0.25)]
    assert (run.info.status, run.info.end_time - run.info.start_time) == ("FINISHED", 6000)
    base = experiment.run("base, seed 2, dropout 0.3").data
    assert (base.params["biEmb"], base.params["biWay"], base.metrics["dev_accuracy"]) == (
        "false",
        "false",
        40,
    )


def test_members_sit_under_their_ensemble_and_the_best_holds_the_report_and_the_model(experiment):
    experiment.track()
    assert len(experiment.runs()) == 6
    assert experiment.members_of(BEST) == [f"biEmb-biWay, seed {seed}, dropout 0.3" for seed in (1, 2)]
    best = experiment.run(BEST).data
    assert (best.params["seed"], best.metrics["dev_accuracy"], best.tags["best"]) == (
        "ensemble",
        80,
        "on dev",
    )
    assert experiment.contents()["files"] == ["report", "card"]


def test_a_diverged_member_is_a_failed_run_with_no_accuracy(experiment):
    experiment.train(diverged=[("biEmb-biWay", 2), ("base", 1), ("base", 2)])
    experiment.track()
    failed = experiment.runs("status = 'FAILED'")
    assert [run.data.tags["diverged"] for run in failed] == ["epoch 2"] * 3
    assert not any("test_accuracy" in run.data.metrics for run in failed)
    assert len(experiment.runs(LISTED)) == len(experiment.runs()) == 4


def test_a_lone_member_is_one_run_until_it_joins_an_ensemble(experiment):
    experiment.train(models=["base"], seeds=[1])
    experiment.track()
    assert experiment.names() == experiment.names(LISTED) == ["base, seed 1, dropout 0.3"]
    assert experiment.contents()["files"] == ["report", "card"]
    experiment.train(models=["base"])
    experiment.track()
    assert experiment.names(LISTED) == experiment.names("tags.best = 'on dev'")
    assert len(experiment.members_of("base, dropout 0.3, ensemble of 2")) == len(experiment.runs()) - 1 == 2


def test_an_ensemble_has_its_members_mean_curves_as_far_as_all_went(experiment):
    shorter = (Epoch(1, 2.0, 0.9, 30.0, 2.0), Epoch(2, 1.0, 0.7, 70.0, 2.0))
    experiment.join(changes=lambda run: replace(run, history=shorter) if run.member.seed == 2 else run)
    experiment.track()
    assert experiment.curve(BEST, "train_loss") == [(1, 1.5), (2, 0.75)]
    assert experiment.curve(BEST, "dev_accuracy") == [(1, 35.0), (2, 65.0)]


def test_tracking_twice_adds_nothing(experiment, capsys):
    experiment.track()
    before = experiment.contents()
    experiment.track()
    assert experiment.contents() == before
    assert "the 6 runs of essai-é, 0 of them new" in capsys.readouterr().out


def test_a_changed_param_adds_runs_and_keeps_the_old(experiment):
    experiment.track()
    experiment.train(hidden=16)
    experiment.track()
    assert [len(experiment.runs(f"params.`train.hidden` = '{k}'")) for k in (8, 16)] == [6, 6]
    [best] = experiment.runs("tags.best = 'on dev'")
    assert best.data.params["train.hidden"] == "16"
    version = experiment.client.get_model_version_by_alias("essai-é", "best")
    assert version.run_id == best.info.run_id


def test_runs_of_other_settings_are_named_by_what_differs_unless_the_user_named_them(experiment):
    def track(**grid):
        experiment.join(models=["base"], seeds=[1], **grid)
        experiment.track()
        return [name.removeprefix("base, seed 1, dropout 0.3 ") for name in experiment.names()]

    track()
    assert track(hidden=16) == ["[hidden 16]", "[hidden 8]"]
    experiment.client.update_run(experiment.runs()[0].info.run_id, name="wide")
    assert track(changes=lambda run: replace(run, key="new code")) == ["[hidden 8, #2]", "[hidden 8]", "wide"]


def test_more_epochs_add_a_run_only_for_a_member_that_went_on(experiment):
    def raised(run):
        more = (Epoch(4, 0.2, 0.9, 45.0, 2.0),) * (run.member.seed == 2)
        return replace(run, settings=replace(run.settings, epochs=40), history=run.history + more)

    for changes in (lambda run: run), raised:
        experiment.join(models=["base"], changes=changes)
        experiment.track()
    assert experiment.members_of("base, dropout 0.3, ensemble of 2 [epochs 40]") == [
        "base, seed 1, dropout 0.3",
        "base, seed 2, dropout 0.3 [epochs 40]",
    ]
    assert len(experiment.runs()) == 5


def test_a_new_evaluation_set_joins_the_runs_and_a_changed_one_keeps_the_old_figures(experiment):
    def hard_and_easy(sets):
        experiment.join(models=["base"], seeds=[1], sets=sets)
        experiment.track()
        found = (run.data.metrics for run in reversed(experiment.runs()))
        return [[each.get(f"evaluation/{name}_accuracy") for name in ("hard", "easy")] for each in found]

    assert hard_and_easy(["hard"]) == hard_and_easy([]) == [[10, None]]
    assert hard_and_easy(["hard", "easy"]) == [[10, 0]]
    assert hard_and_easy(["easy", "hard"]) == [[10, 0], [0, 10]]


def renewed(run):
    return replace(run, key=f"renewed {run.key}", earlier_keys=(run.key, "in between"))


@pytest.fixture(params=["format1", "format2"])
def earlier_release(experiment, request):
    """The store holds what the first or the second release logged for this grid. Gives the grid."""
    client, ids = experiment.client, {}
    client.create_experiment(experiment.params.name, Path("artifacts").absolute().as_uri(), {VIEW_TAG: "{}"})
    for line in (Path(__file__).parent / request.param / "runs.jsonl").read_text().splitlines():
        run = json.loads(line)
        tags = {key: ids.get(value, value) for key, value in run["tags"].items()}
        own = ids[run["name"]] = client.create_run(experiment.id, tags=tags).info.run_id
        metrics = [Metric(key, value, 0, step) for key, value, step in run["metrics"]]
        client.log_batch(own, metrics, [Param(*each) for each in run["params"].items()])
        client.set_terminated(own, run["status"])
    return {"diverged": [("biEmb-biWay", 2)], "changes": renewed}


def test_an_earlier_releases_runs_are_found_after_an_upgrade_and_gain_what_they_lack(
    experiment, earlier_release
):
    before = {run.info.run_id for run in experiment.runs()}
    for sets in ["hard", "new"], []:
        experiment.train(**earlier_release, sets=sets)
        experiment.track()
        assert {run.info.run_id for run in experiment.runs()} == before
    for name in "base, dropout 0.3, ensemble of 2", "base, seed 1, dropout 0.3":
        assert experiment.curve(name, "train_loss") == [(1, 1.0), (2, 0.5), (3, 0.25)]
        assert "evaluation/new_accuracy" in experiment.run(name).data.metrics
    assert [name for name in experiment.names(LISTED) if "base" in name] == [
        "base, dropout 0.3, ensemble of 2"
    ]
    assert experiment.run("base, dropout 0.3, ensemble of 2").data.tags[COLOUR] == VARIANT_COLOURS["base"]
    assert "orderByKey" in experiment.client.get_experiment(experiment.id).tags[VIEW_TAG]


@pytest.mark.parametrize(("change", "new"), [({"hidden": 16}, 5), ({"average": "logits"}, 1)], ids=str)
def test_an_earlier_releases_runs_are_not_taken_for_others(experiment, earlier_release, change, new):
    before = len(experiment.runs())
    experiment.join(**earlier_release, **change)
    experiment.track()
    assert len(experiment.runs()) == before + new


def swept(experiment, key, grids):
    """Track a sweep of `key`, in which each value gives that grid."""
    for number, grid in enumerate(grids.values()):
        experiment.join(**grid)
        experiment.results.save(Path(f"arm{number}"))
    results = join_sweep([(Path(f"arm{number}"), {key: value}) for number, value in enumerate(grids)])
    results.save(experiment.params.paths.records)
    track_report(experiment.params.paths.report)
    return sorted((run.data.params[key], run.info.run_name) for run in experiment.runs(LISTED))


def test_a_sweep_has_one_run_for_each_arm(experiment):
    for _ in range(2):
        assert swept(experiment, "train.hidden", {k: BASE | {"hidden": k} for k in (4, 5)}) == [
            (k, f"hidden {k}, base, dropout 0.3, ensemble of 2") for k in "45"
        ]
        assert len(experiment.members_of("hidden 4, base, dropout 0.3, ensemble of 2")) == 2
        assert len(experiment.runs()) == 6
    assert len({run.data.tags[COLOUR] for run in experiment.runs(LISTED)}) == 2
    assert "params.`train.hidden`" in experiment.client.get_experiment(experiment.id).tags[VIEW_TAG]


def test_an_ensemble_shows_every_value_that_its_members_used_and_no_other_models(experiment):
    def mixed(run):
        odd = (run.model, run.member.seed) == ("base", 1)
        return replace(run, settings=replace(run.settings, precision="bfloat16")) if odd else run

    experiment.join(changes=mixed)
    experiment.track()
    shown = {run.info.run_name: run.data.params["train.precision"] for run in experiment.runs()}
    assert {name: value for name, value in shown.items() if value != "float32"} == {
        "base, dropout 0.3, ensemble of 2": "bfloat16, float32",
        "base, seed 1, dropout 0.3": "bfloat16",
    }


def test_no_two_seeds_share_a_colour_and_a_users_choice_stays(experiment):
    def colours():
        experiment.track()
        return [run.data.tags[COLOUR] for run in experiment.runs("tags.kind = 'member'")]

    experiment.join(seeds=[1, 2, 3])
    assert len(set(colours())) == 6
    experiment.client.set_tag(experiment.run("base, seed 1, dropout 0.3").info.run_id, COLOUR, "red")
    assert "red" in colours()


def test_a_variant_gets_its_colour_in_place_of_an_earlier_releases_but_not_of_a_users(experiment):
    def colours():
        experiment.track()
        return {run.data.params["model"]: run.data.tags[COLOUR] for run in experiment.runs(LISTED)}

    experiment.join(models=["biEmb-biWay", "biWay", "biEmb", "base"], seeds=[1])
    assert colours() == VARIANT_COLOURS
    for model, colour in ("base", "#1ba4bb"), ("biWay", "#123456"):
        experiment.client.set_tag(experiment.run(f"{model}, seed 1, dropout 0.3").info.run_id, COLOUR, colour)
    assert colours() == VARIANT_COLOURS | {"biWay": "#123456"}


def test_a_variant_is_paler_at_the_dropouts_that_are_worse_on_dev(experiment):
    def spread(run):
        return replace(run, member=replace(run.member, dropout=run.member.seed / 10))

    experiment.join(**BASE, seeds=[1, 2, 3], changes=spread)
    experiment.track()
    best, *others = (experiment.run(f"base, seed {n}, dropout 0.{n}").data.tags[COLOUR] for n in (3, 2, 1))
    assert VARIANT_COLOURS["base"] == best < others[0] < others[1]


def test_the_description_links_to_the_latest_report_if_there_is_one_and_keeps_a_users_words(experiment):
    def description():
        experiment.track()
        return experiment.client.get_experiment(experiment.id).tags[NOTE]

    experiment.train(**BASE, seeds=[1])
    edited = description() + " Mine."
    experiment.client.set_experiment_tag(experiment.id, NOTE, edited)
    experiment.join(**BASE, seeds=[1], hidden=16)
    without = description()
    assert "report.html" not in without and without.endswith(" Mine.")
    experiment.report()
    [best] = experiment.runs("tags.best = 'on dev'")
    page = f"#/experiments/{experiment.id}/runs/{best.info.run_id}/artifacts/report.html"
    assert description() == description() == f"[Open the report]({page}?{TRAINING_PAGES}). {without}"


def test_the_reports_own_tables_and_figures_are_attached_and_replace_those_before(experiment):
    def attached(*names):
        for name in *names, "tables/mine.csv":
            experiment.write(experiment.params.paths.report / name, name)
        listed = {"format": 1, "files": dict.fromkeys(names, "")}
        experiment.write(experiment.params.paths.report / "written.json", json.dumps(listed))
        experiment.track()
        return sorted(file.read_text() for file in experiment.attached("report").rglob("*.*"))

    experiment.train(models=["base"], seeds=[1])
    assert attached("figures/a.svg", "tables/a.csv", "tables/a.tex") == ["figures/a.svg", "tables/a.csv"]
    assert attached("figures/b.svg") == ["figures/b.svg"]


@pytest.mark.parametrize("keys", [True, False])
def test_an_export_from_before_an_upgrade_is_still_logged(experiment, keys):
    experiment.export(keys=keys)
    experiment.join(changes=renewed)
    experiment.track()
    assert experiment.served().read_text() == "card"


def test_only_the_workspace_moves_best(experiment, monkeypatch, capsys):
    def served_after(card, hidden):
        experiment.join(models=["base"], seeds=[1], hidden=hidden)
        experiment.export(card)
        experiment.track()
        [best] = experiment.runs("tags.best = 'on dev'")
        return experiment.served().read_text(), best.data.params["train.hidden"]

    monkeypatch.setenv("DVC_EXP_NAME", "wider")
    monkeypatch.setenv("DVC_ROOT", str(project := Path.cwd()))
    assert served_after("kept", 8) == ("kept", "8")
    (copy := project / ".dvc/tmp/exps/one").mkdir(parents=True)
    monkeypatch.chdir(copy)
    assert served_after("throwaway", 16) == ("kept", "8")
    assert len(experiment.runs()) == len(experiment.client.search_logged_models([experiment.id])) == 2
    monkeypatch.chdir(project)
    assert served_after("applied", 16) == ("applied", "16")


def test_a_report_is_logged_from_its_records_alone_even_with_a_model_that_is_unknown_here(experiment):
    experiment.train(models=["base", "theirs"])
    experiment.results.save(experiment.params.paths.records)
    shutil.rmtree("data")
    track_report(experiment.params.paths.report)
    assert len(experiment.runs("status = 'FINISHED'")) == 6
    assert experiment.attached("report.html").read_text().startswith("report")
    with pytest.raises(InputError, match="reports is not a report"):
        track_report(Path("reports"))


def test_a_new_seed_adds_one_member_and_an_ensemble_with_all_of_them(experiment):
    experiment.train(models=["base"])
    experiment.track()
    experiment.train(models=["base"], seeds=[1, 2, 3])
    experiment.track()
    members = experiment.members_of("base, dropout 0.3, ensemble of 3")
    assert members == [f"base, seed {seed}, dropout 0.3" for seed in (1, 2, 3)]
    assert len(experiment.runs()) == 5
    assert experiment.run("base, dropout 0.3, ensemble of 2").data.params["ensemble.seeds"] == "1, 2"


def test_a_new_report_and_a_new_export_are_attached(experiment):
    experiment.train(models=["base"], seeds=[1])
    experiment.track()
    experiment.report("new report")
    experiment.export("new card")
    experiment.track()
    assert experiment.contents()["files"] == ["new report", "new card"]


@pytest.mark.parametrize(
    "change",
    [{"changes": lambda run: replace(run, key=f"{run.key}!")}, {"average": "logits"}, {"seeds": [1]}],
    ids=lambda change: next(iter(change)),
)
def test_a_report_and_a_model_of_earlier_results_are_skipped_until_they_are_made_again(
    experiment, capsys, change
):
    experiment.join(**change)
    experiment.track()
    [best] = experiment.runs("tags.best = 'on dev'")
    assert not experiment.client.list_artifacts(best.info.run_id)
    assert not experiment.client.search_logged_models([experiment.id])
    assert capsys.readouterr().out.count("of these results, so none is") == 2
    experiment.report("new report")
    experiment.export("new card")
    experiment.track()
    assert experiment.contents()["files"] == ["new report", "new card"]


def test_an_export_that_was_cut_short_is_skipped(experiment, capsys):
    (experiment.params.paths.export / "model.json").unlink()
    experiment.track()
    assert not experiment.client.search_logged_models([experiment.id])
    assert capsys.readouterr().out.count("of these results, so none is") == 1


def test_runs_are_tracked_without_a_report_or_a_model_and_those_follow_later(experiment, tmp_path, capsys):
    absent = {experiment.params.paths.report: tmp_path / "a", experiment.params.paths.export: tmp_path / "b"}
    for folder, aside in absent.items():
        folder.rename(aside)
    experiment.track()
    assert len(experiment.runs("status = 'FINISHED'")) == 6
    assert "holds no report" in capsys.readouterr().out
    for folder, aside in absent.items():
        aside.rename(folder)
    experiment.track()
    assert experiment.contents()["files"] == ["report", "card"]


@pytest.mark.parametrize("deleted", ["experiment", "run", "registered model", "artifacts"])
def test_what_was_deleted_comes_back(experiment, store, deleted):
    experiment.track()
    before = experiment.contents()
    if deleted == "experiment":
        experiment.client.delete_experiment(experiment.id)
    elif deleted == "run":
        experiment.client.delete_run(experiment.run("base, dropout 0.3, ensemble of 2").info.run_id)
    elif deleted == "registered model":
        experiment.client.delete_registered_model("essai-é")
    else:
        shutil.rmtree(store.parent / "mlruns")
    experiment.track()
    assert experiment.contents() == before


def test_a_project_without_results_is_told_how_to_get_them(experiment):
    shutil.rmtree("data")
    with pytest.raises(InputError, match=r"no results yet.*dvc pull"):
        experiment.track()
