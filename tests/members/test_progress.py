import pytest
from synthetic import corpus_and_space

from maxcosine.config.params import Params
from maxcosine.members import progress
from maxcosine.members.hardware import Hardware

CORPUS, SPACE = corpus_and_space()
CONTENT = {
    "name": "test",
    "grid": {"variants": ["base", "biWay"], "baselines": ["esim"], "seeds": [1, 2], "baseline_seeds": 1},
    "train": {"hidden": 4, "epochs": 2, "device": "cpu"},
    "baselines": {"esim": {"epochs": 48}},
}


@pytest.fixture
def forecast(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    params = Params.parse(CONTENT)
    SPACE.save(params.paths.match("single"))

    def said():
        progress.Progress("base", 1).forecast(params, CORPUS, Hardware.choose("cpu"))
        return capsys.readouterr().err

    return said


def test_only_a_large_grid_is_timed(forecast, monkeypatch):
    assert forecast() == ""
    monkeypatch.setattr(progress, "LONG_RUN", 1)
    said = forecast()
    assert "5 members left" in said and "laptop" not in said


def test_the_forecast_leaves_out_finished_members_and_names_the_presets_for_a_cpu(
    forecast, run_grid, monkeypatch
):
    run_grid("biWay", CONTENT, store=Params.parse(CONTENT).paths.store("biWay"))
    monkeypatch.setattr(progress, "LONG_RUN", 1)
    monkeypatch.setattr(progress, "epoch_seconds", lambda *_: 3600)
    said = forecast()  # base's two members share the two cores, and esim's one has a core to itself
    assert (
        "3 members left" in said and "2.2 days of processor time, and 2.1 days" in said and "`laptop`" in said
    )
