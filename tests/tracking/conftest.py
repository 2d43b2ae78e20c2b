"""An experiment with made-up results whose accuracies are known, and a store of its own."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import mlflow
import numpy as np
import pytest
from made_up import arm_of

from maxcosine.config.grid import Member
from maxcosine.config.params import Params, TrainParams
from maxcosine.members.record import Record
from maxcosine.records.results import Results
from maxcosine.tracking import update
from maxcosine.training.stopping import Epoch

LABELS = ("entailment", "contradiction", "neutral")
HISTORY = (Epoch(1, 1.0, 0.9, 40.0, 2.0), Epoch(2, 0.5, 0.7, 60.0, 2.0), Epoch(3, 0.25, 0.8, 50.0, 2.0))


def member(model, seed, hidden, diverged, splits, changes):
    """Right on `seed` + 2 of ten dev pairs (biEmb-biWay on four more), and one fewer per later split."""
    run = Record(
        model=model,
        member=Member(0.3, seed),
        settings=TrainParams(hidden=hidden),
        key=f"{model} {seed} {hidden}",
        labels=LABELS,
        parameters=1000,
        history=HISTORY[:1] if diverged else HISTORY,
        best_epoch=0 if diverged else 2,
        diverged=2 if diverged else None,
        pairs_per_second=500.0,
        hardware="CPU",
        torch_version="2",
    )
    right = 2 + seed + 4 * (model == "biEmb-biWay")
    rows = np.array([[0.2, 0.5, 0.3], [0.9, 0.05, 0.05]], dtype=np.float32)
    predictions = {split: rows[(np.arange(10) < right - n).astype(int)] for n, split in enumerate(splits)}
    return changes(run), {} if diverged else predictions


def settings(both):
    return {
        "sources.corpus": "pairs.csv",
        **{f"sources.{library}": f"{library}.txt" for library in ["word2vec"] * both + ["glove"]},
        "corpus.train_pairs": 100,
        "corpus.lowercase": True,
        "embed.window": 4,
        "embed.scope": "train",
        "match.fusion": "concatenate" if both else "none",
        "match.ties": "first",
    }


class Experiment:
    params = Params(name="essai-é")

    def __init__(self):
        self.train()

    @staticmethod
    def write(path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def train(self, **grid):
        self.join(**grid)
        self.report()
        self.export()

    def join(
        self,
        models=("base", "biEmb-biWay"),
        seeds=(1, 2),
        hidden=8,
        diverged=(),
        average="probabilities",
        sets=("hard",),
        changes=lambda run: run,
    ):
        """A pipeline that stops after its ensemble stage."""
        gold = {split: np.zeros(10, dtype=np.int64) for split in ("dev", "test", *sets)}
        members = {
            m: [member(m, s, hidden, (m, s) in diverged, gold, changes) for s in seeds] for m in models
        }
        arms = [arm_of(gold, own, average, settings(both="biEmb" in model)) for model, own in members.items()]
        self.results = Results.of(LABELS, gold, arms)
        self.results.save(self.params.paths.ensemble)

    def report(self, text="report"):
        self.write(self.params.paths.report / "report.html", f"{text}\n{self.results.fingerprint}")
        self.write(self.params.paths.report / "results.csv", "results")

    def export(self, card="card", keys=True):
        best, folder = self.results.best, self.params.paths.export
        manifest = {"maxcosine": "0", "model": best.model, "hidden": best.runs[0].settings.hidden}
        manifest |= {"members": [run.member.name for run in best.runs], "average": best.average}
        manifest |= {"accuracy": {split: best.accuracy(split) for split in best.gold}}
        manifest |= {"keys": [run.key for run in best.runs]} if keys else {}
        self.write(folder / "model.json", json.dumps(manifest))
        self.write(folder / "README.md", card)

    def track(self):
        update.track(self.params.paths)

    def names(self, condition=""):
        return sorted(run.info.run_name for run in self.runs(condition))

    def curve(self, name, metric):
        points = self.client.get_metric_history(self.run(name).info.run_id, f"epoch/{metric}")
        return [(point.step, point.value) for point in points]

    @property
    def client(self):
        return mlflow.MlflowClient(os.environ["MLFLOW_TRACKING_URI"])

    @property
    def id(self):
        return self.client.get_experiment_by_name(self.params.name).experiment_id

    def runs(self, condition=""):
        return self.client.search_runs([self.id], condition)

    def run(self, name):
        [found] = self.runs(f"run_name = '{name}'")
        return found

    def members_of(self, name):
        members = self.runs(f"tags.mlflow.parentRunId = '{self.run(name).info.run_id}'")
        return sorted(run.info.run_name for run in members)

    def attached(self, name):
        [best] = self.runs("tags.best = 'on dev'")
        return Path(self.client.download_artifacts(best.info.run_id, name))

    def served(self):
        version = self.client.get_model_version_by_alias(self.params.name, "best").version
        address = self.client.get_model_version_download_uri(self.params.name, version)
        return Path(mlflow.artifacts.download_artifacts(address), "README.md")

    def contents(self):
        """All that the store holds of this experiment, without ids and times."""
        client, runs = self.client, self.runs()
        names = {run.info.run_id: run.info.run_name for run in runs}
        return {
            "runs": [
                (
                    run.info.run_name,
                    run.info.status,
                    run.data.params,
                    {key: names.get(value, value) for key, value in run.data.tags.items()},
                    run.data.metrics,
                    [point.value for point in client.get_metric_history(run.info.run_id, "epoch/dev_loss")],
                    len(run.outputs.model_outputs),
                )
                for run in sorted(runs, key=lambda run: run.info.run_name)
            ],
            "models": [(m.name, m.status, len(m.metrics)) for m in client.search_logged_models([self.id])],
            "versions": len(client.search_model_versions()),
            "files": [self.attached("report.html").read_text().splitlines()[0], self.served().read_text()],
        }


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    file = tmp_path_factory.mktemp("mlflow") / "empty.db"
    mlflow.MlflowClient(f"sqlite:///{file}")
    return file


@pytest.fixture
def use_store(tmp_path, empty_database):
    """Point MLFLOW_TRACKING_URI at a database in a folder of that name, with MLflow's tables if it is new."""
    environment = dict(os.environ)

    def use(folder, tables=True):
        file = tmp_path / folder / "runs.db"
        if tables and not file.exists():
            file.parent.mkdir()
            shutil.copyfile(empty_database, file)
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{file}"
        return file

    yield use
    mlflow.set_tracking_uri(None)
    os.environ.clear()
    os.environ.update(environment)


@pytest.fixture
def empty_store(empty_database, use_store):
    """Empties and selects one database that most tests share, because MLflow is slow to open another."""
    file = use_store(empty_database.parent / "shared é")

    def empty():
        with closing(sqlite3.connect(empty_database)) as source, closing(sqlite3.connect(file)) as target:
            source.backup(target)
        shutil.rmtree(file.parent / "mlruns", ignore_errors=True)
        return file

    return empty


@pytest.fixture
def store(empty_store):
    return empty_store()


@pytest.fixture
def experiment(tmp_path, monkeypatch, store):
    """The model is only copied here. test_mlflow_model.py serves a real one."""
    monkeypatch.setattr(update, "package", partial(shutil.copytree, dirs_exist_ok=True))
    project = tmp_path / "projet é? 100%25"
    project.mkdir()
    monkeypatch.chdir(project)
    return Experiment()
