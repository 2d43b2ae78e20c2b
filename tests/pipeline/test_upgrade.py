"""A project that an earlier release made and ran is upgraded with no training."""

import json

import pytest

from maxcosine import Predictor


@pytest.mark.parametrize(
    ("release", "records", "goal", "models"),
    [
        ("168f61e", "data/demo/train", ["report"], ["base"]),
        ("64d8829", "reports/demo", ["report"], ["base"]),
        ("5a65509", "reports/demo", [], ["base", "mine"]),
        ("7b60f52", "reports/demo", ["report"], ["base"]),
    ],
)
def test_members_exports_and_records_of_a_release_survive_an_upgrade(
    tmp_path, released, project_at, release, records, goal, models
):
    project = project_at(released(release, tmp_path))
    project.call("git", "init")

    def results(name):
        return (project.root / f"reports/{name}/results.csv").read_bytes()

    before = results("demo")
    assert ("old-code-1" in project.call("maxcosine", "init", ".", "--update")) == (
        release in ("168f61e", "64d8829")
    )
    project.call("maxcosine", "report", records, "--name", "again")
    assert results("again") == before

    assert "report" in project.run("dvc", *goal)
    assert all(f"{model}: 0 members trained and 2 kept" in project.said for model in models)
    assert project.epochs() == [] and results("demo") == before
    for model in models:
        expected = json.loads((project.root / f"exports/{model}.json").read_bytes())
        [found] = Predictor.load(project.root / "exports" / model).predict([("big cat runs", "cat sleeps")])
        assert found.label == expected["label"]
        assert found.probabilities == pytest.approx(expected["probabilities"], abs=2e-6)
