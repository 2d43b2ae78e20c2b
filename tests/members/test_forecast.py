from pathlib import Path

import pytest
import yaml
from synthetic import corpus_and_space

from maxcosine.config.params import Params
from maxcosine.members import forecast
from maxcosine.paths import STORE

CORPUS, SPACE = corpus_and_space()
CONTENT = {
    "name": "test",
    "grid": {"variants": ["base", "biWay"], "baselines": ["esim"], "seeds": [1, 2], "baseline_seeds": 1},
    "train": {"hidden": 4, "epochs": 2, "device": "cpu"},
    "baselines": {"esim": {"epochs": 48}},
}


@pytest.fixture
def prepared(tmp_path, monkeypatch):
    """Makes a project whose match stage has run. All of them share one store."""
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    (tmp_path / STORE).mkdir()

    def make(name, **changes):
        root, paths = tmp_path / name, Params.parse(CONTENT).paths
        CORPUS.save(root / paths.prepare), SPACE.save(root / paths.match("single"))
        (root / "params.yaml").write_text(yaml.safe_dump(CONTENT | changes))
        (root / STORE).symlink_to(tmp_path / STORE)
        return root

    return make


def test_only_a_large_grid_is_worth_timing(prepared, monkeypatch):
    monkeypatch.chdir(prepared("one"))
    assert not forecast.is_long(Params.load())
    monkeypatch.setattr(forecast, "LONG_RUN", 96 * 4 * (4 * 2 + 48))
    assert forecast.is_long(Params.load())
    found = forecast.forecast([Path()])
    assert found.new == 5 and 0 < found.wall < found.processor and "laptop" not in str(found)


def test_finished_members_are_left_out_and_the_presets_for_a_cpu_are_named(prepared, run_grid, monkeypatch):
    run_grid("biWay", CONTENT, store=f"{STORE}/biWay")
    monkeypatch.setattr(forecast, "epoch_seconds", lambda *_: 3600)
    said = str(forecast.forecast([prepared("one")]))
    assert "3 members are new, and 2 in the store" in said and "`laptop`" in said
    assert "training alone takes" in said
    assert "2.2 days of processor time, and 2.1 days" in said  # base's two members share the two cores


def test_a_member_that_two_arms_share_counts_once(prepared, monkeypatch):
    monkeypatch.setattr(forecast, "epoch_seconds", lambda *_: 1)
    found = forecast.forecast([prepared("one"), prepared("two", baselines={"esim": {"epochs": 50}})])
    assert (found.new, found.processor) == (5, 4 * 2 + 50)
