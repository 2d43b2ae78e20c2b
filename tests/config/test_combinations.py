import pytest

from maxcosine.config import preset
from maxcosine.config.combinations import combinations
from maxcosine.errors import InputError

DEMO = preset.values("demo")


def test_every_combination_comes_in_order_and_a_lone_value_is_set_in_all():
    found = combinations(DEMO, ["train.hidden=16,8", "train.epochs=9", "train.learning_rate=1e-3, 0.1"])
    expected = [(16, 0.001), (16, 0.1), (8, 0.001), (8, 0.1)]
    assert [(each.params.train.hidden, each.params.train.learning_rate) for each in found] == expected
    assert [tuple(each.values.values()) for each in found] == expected
    assert {each.params.train.epochs for each in found} == {9}


@pytest.mark.parametrize(
    ("setting", "section", "key", "values"),
    [
        ("grid.seeds=[1,2],[3]", "grid", "seeds", [(1, 2), (3,)]),
        ("grid.dropouts=0.1,0.3", "grid", "dropouts", [(0.1,), (0.3,)]),
        ("corpus.train_pairs=null,100", "corpus", "train_pairs", [None, 100]),
        (
            "sources.glove='a,b.txt',it's.txt,x[1].txt",
            "sources",
            "glove",
            ["a,b.txt", "it's.txt", "x[1].txt"],
        ),
    ],
)
def test_a_comma_within_brackets_or_quotes_belongs_to_its_value(setting, section, key, values):
    assert [getattr(getattr(each.params, section), key) for each in combinations(DEMO, [setting])] == values


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["train.hidden=8,0"], "train.hidden must be between"),
        (["train.hiden=8,16"], "Did you mean train.hidden"),
        (["train.hidden=8,"], "empty value"),
        (["grid.seeds=[1],[2"], "closing bracket"),
        (["train.hidden=8"], "two values or more"),
        (["train.decay=1,1.0"], "same settings"),
        (["train.hidden=8,16", "train={epochs: 1}"], "given twice"),
        (["name=a,b"], "--name"),
        ([f"train.{key}={','.join(map(str, range(1, 1001)))}" for key in ("hidden", "epochs")], "at most 64"),
    ],
)
def test_a_wrong_sweep_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        combinations(DEMO, settings)
