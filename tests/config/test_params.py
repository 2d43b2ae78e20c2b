import re

import pytest

from maxcosine.config import dialect, grid
from maxcosine.config.params import Params, SplitFiles
from maxcosine.errors import InputError


def parse(text):
    return Params.parse({"name": "x", "grid": {"variants": ["base"]}, **dialect.load(text)})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train: {epoch: 3}", "train.epoch is not a param. Did you mean train.epochs?"),
        ("train: {epochs: 0}", "train.epochs must be between 1 and"),
        ("train: {epochs: true}", "train.epochs must be a whole number"),
        ("train: {learning_rate: .nan}", "train.learning_rate must be a number"),
        ("train: {batching: sorted}", "train.batching must be one of buckets, random"),
        ("name: ../up", "name must be a name"),
        ("name: $(id)", "name must be a name"),
        ("grid: {variants: [bass]}", "grid.variants must be among base"),
        ("grid: {variants: base}", "grid.variants must be a list"),
        ("grid: {variants: [base], dropouts: [1.0]}", "grid.dropouts must be at least 0 and below 1"),
        ("grid: {variants: [base], seeds: [1, 1]}", "grid.seeds must be a list without repeats"),
        ("grid: {variants: [base], seeds: []}", "grid.seeds must be a list of at least one"),
        ("grid: {}", "nothing to train"),
        ("grid: {baselines: [esim]}", "baselines.esim is missing"),
        ("{grid: {variants: [biEmb]}, sources: {word2vec: null}}", "biEmb needs sources.word2vec"),
        ("sources: {corpus: {dev: a.csv}}", "sources.corpus.train is missing"),
        ("evaluation_sets: {__metadata__: a.csv}", "safetensors"),
        ("evaluation_sets: {a: {binary: true}}", "evaluation_sets.a.source is missing"),
        ("sources: {corpus: {train: []}}", "sources.corpus.train must be a list of at least one"),
        ("corpus: {columns: {premise: 0}}", "corpus.columns.premise must be between 1"),
        ("corpus: {labels: {0: entailment, unsure: neutral}}", "numbers in quotes"),
        ("corpus: {labels: {true: entailment}}", "true and false in quotes"),
        ("evaluation_sets: {test: a.csv}", "evaluation_sets.test has the name of a split"),
    ],
)
def test_a_bad_param_is_named(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse(text)


def test_values_are_read_as_people_write_them():
    params = parse("{train: {learning_rate: 1e-3, decay: 1}, sources: {corpus: {train: a.csv}}}")
    assert (params.train.learning_rate, params.train.decay) == (0.001, 1.0)
    assert params.sources.corpus == SplitFiles("a.csv")


def test_broken_yaml_is_reported_with_its_file_and_line(tmp_path):
    (tmp_path / "params.yaml").write_text("name: x\ngrid: [\n")
    with pytest.raises(InputError, match=r"(?s)params\.yaml.*line 3"):
        Params.load(tmp_path / "params.yaml")


def test_variants_span_the_grid_and_baselines_use_their_own_settings():
    params = parse(
        """
        grid: {variants: [base], baselines: [mlstm], dropouts: [0, 0.5], seeds: [7, 8], baseline_seeds: 1}
        baselines: {mlstm: {dropout: 0.2, hidden: 50}}
        """
    )
    names = ["dropout0.0-seed7", "dropout0.0-seed8", "dropout0.5-seed7", "dropout0.5-seed8"]
    assert [member.name for member in grid.members(params, "base")] == names
    assert grid.members(params, "mlstm") == [grid.Member(0.2, 7)]
    assert [grid.settings(params, model).hidden for model in ("base", "mlstm")] == [300, 50]
