import shutil

import pytest

from maxcosine.config.params import MatchParams
from maxcosine.errors import InputError
from maxcosine.vectors.fusion import Recipe

BEST = "biEmb-biWay, dropout 0.3, ensemble of 2"


def test_a_member_has_its_params_accuracies_and_curves(experiment):
    experiment.track()
    run = experiment.run("biEmb-biWay, dropout 0.3, seed 1")
    params = {"model": "biEmb-biWay", "dropout": "0.3", "seed": "1", "biEmb": "true", "biWay": "true"}
    params |= {"train.hidden": "8", "sources.word2vec": "word2vec.txt", "match.fusion": "concatenate"}
    assert run.data.params.items() >= params.items()
    metrics = {"dev_accuracy": 70, "test_accuracy": 60, "evaluation/hard_accuracy": 50, "kept_epoch": 2}
    assert run.data.metrics.items() >= metrics.items()
    curve = experiment.client.get_metric_history(run.info.run_id, "epoch/train_loss")
    assert [(point.step, point.value) for point in curve] == [(1, 1.0), (2, 0.5), (3, 0.25)]
    assert (run.info.status, run.info.end_time - run.info.start_time) == ("FINISHED", 6000)
    base = experiment.run("base, dropout 0.3, seed 2").data
    assert (base.params["biEmb"], base.params["biWay"], base.metrics["dev_accuracy"]) == (
        "false",
        "false",
        40,
    )


def test_members_sit_under_their_ensemble_and_the_best_holds_the_report_and_the_model(experiment):
    experiment.track()
    assert len(experiment.runs()) == 6
    assert experiment.members_of(BEST) == [f"biEmb-biWay, dropout 0.3, seed {seed}" for seed in (1, 2)]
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
    members = experiment.members_of("biEmb-biWay, dropout 0.3, ensemble of 1")
    assert members == ["biEmb-biWay, dropout 0.3, seed 1", "biEmb-biWay, dropout 0.3, seed 2 (diverged)"]
    assert len(experiment.runs("tags.kind = 'ensemble'")) == 1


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


def test_a_setting_adds_runs_only_for_the_models_that_were_trained_with_it(experiment):
    experiment.track()
    Recipe.of("both", MatchParams(fusion="cca")).save(experiment.params.paths.match("both"))
    experiment.track()
    assert len(experiment.runs()) == 6, "nothing has been trained with the new setting yet"
    experiment.train()
    experiment.track()
    assert [len(experiment.runs(f"params.model = '{model}'")) for model in ("base", "biEmb-biWay")] == [3, 6]


def test_a_new_seed_adds_one_member_and_an_ensemble_with_all_of_them(experiment):
    experiment.train(models=["base"])
    experiment.track()
    experiment.train(models=["base"], seeds=[1, 2, 3])
    experiment.track()
    members = experiment.members_of("base, dropout 0.3, ensemble of 3")
    assert members == [f"base, dropout 0.3, seed {seed}" for seed in (1, 2, 3)]
    assert len(experiment.runs()) == 5
    assert experiment.run("base, dropout 0.3, ensemble of 2").data.params["ensemble.seeds"] == "1, 2"


def test_a_new_report_and_a_new_export_are_attached(experiment):
    experiment.train(models=["base"], seeds=[1])
    experiment.track()
    experiment.report("new report")
    experiment.export("new card")
    experiment.track()
    assert experiment.contents()["files"] == ["new report", "new card"]


@pytest.mark.parametrize("change", [{"hidden": 16}, {"average": "logits"}, {"seeds": [1]}], ids=str)
def test_a_report_and_a_model_of_earlier_results_are_skipped_until_they_are_made_again(
    experiment, capsys, change
):
    experiment.join(**change)  # another `hidden` leaves every accuracy as it was
    experiment.track()
    [best] = experiment.runs("tags.best = 'on dev'")
    assert not experiment.client.list_artifacts(best.info.run_id)
    assert not experiment.client.search_logged_models([experiment.id])
    assert capsys.readouterr().out.count("does not belong to these results") == 2
    experiment.report("new report")
    experiment.export("new card")
    experiment.track()
    assert experiment.contents()["files"] == ["new report", "new card"]


def test_an_export_that_was_cut_short_is_skipped(experiment, capsys):
    (experiment.params.paths.export / "model.json").unlink()
    experiment.track()
    assert not experiment.client.search_logged_models([experiment.id])
    assert capsys.readouterr().out.count("does not belong to these results") == 1


def test_runs_are_tracked_without_a_report_or_a_model_and_those_follow_later(experiment, tmp_path, capsys):
    absent = {experiment.params.paths.report: tmp_path / "a", experiment.params.paths.export: tmp_path / "b"}
    for folder, aside in absent.items():
        folder.rename(aside)
    experiment.track()
    assert len(experiment.runs("status = 'FINISHED'")) == 6
    assert "There is no report" in capsys.readouterr().out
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


def test_the_receipt_is_the_same_for_every_store(experiment, use_store, tmp_path):
    experiment.train(models=["base"])
    experiment.track().save(tmp_path / "first.json")
    use_store("another")
    receipt = experiment.track()
    receipt.save(tmp_path / "second.json")
    assert (tmp_path / "first.json").read_bytes() == (tmp_path / "second.json").read_bytes()
    assert set(receipt.fingerprints) == {run.info.run_name for run in experiment.runs()}


def test_a_project_without_results_is_told_how_to_get_them(experiment):
    shutil.rmtree("data")
    with pytest.raises(InputError, match=r"no results yet.*dvc pull"):
        experiment.track()
