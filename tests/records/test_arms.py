"""Which members form an arm, and what it is called. Nothing here needs a project."""

from dataclasses import replace
from pathlib import Path

import pytest
from made_up import arm_of, record

from maxcosine.config.grid import Member
from maxcosine.records.arms import arrange
from maxcosine.records.results import Results

GLOVE = {"match.single": "glove", "sources.glove": "a.txt", "embed.window": 4}
AT_5A65509 = "7e4d9390f9f3acd98340c252c2b03f68540dcbf58a10c3ecebfecccff9238eb5"
"""The code in the records of the paper's variants."""


def arm(seed, dropout=0.3, params=GLOVE, average="probabilities", code="1", data="data", **train):
    run = record("base", dropout, seed)
    run = replace(run, settings=replace(run.settings, **train), code=(code,), data=data)
    return arm_of({}, [(run, {})], average, params)


def labels(*arms):
    return [each.label for each in arrange(arms)]


@pytest.mark.parametrize(
    "other",
    [
        arm(2, precision="bfloat16", threads=8, device="cuda"),
        arm(1, 0.5, epochs=16, patience=2),
        arm(2, params=GLOVE | {"sources.glove": "renamed.txt"}),
        arm(2, code=AT_5A65509),
        arm(2, data=""),
    ],
)
def test_the_machine_a_dropouts_own_stopping_a_files_name_and_the_release_split_no_arm(other):
    [joined] = arrange([arm(1), other])
    assert (joined.name, len(joined.runs)) == ("base", 2)


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        (
            [arm(1, hidden=7, decay=0.5)],
            ["train.hidden=300, train.decay=1.0", "train.hidden=7, train.decay=0.5"],
        ),
        ([arm(2, epochs=3)], ["train.epochs=30", "train.epochs=3"]),
        ([arm(1, 0.5, epochs=8), arm(2, 0.5, epochs=9)], ["train.epochs=[30, 8]", "train.epochs=9"]),
        ([arm(1, average="logits")], ["ensemble.average=probabilities", "ensemble.average=logits"]),
        ([arm(1, params=GLOVE | {"embed.window": 2}, data="other")], ["embed.window=4", "embed.window=2"]),
    ],
)
def test_arms_are_named_by_every_param_that_differs(others, expected):
    assert labels(arm(1), *others) == expected


def test_on_a_linear_schedule_the_epochs_split_an_arm_even_between_dropouts():
    found = labels(arm(1, schedule="linear"), arm(1, 0.5, schedule="linear", epochs=8))
    assert found == ["train.epochs=30", "train.epochs=8"]


def test_of_two_released_versions_the_later_keeps_the_plain_name():
    assert labels(arm(1), arm(1, code="2")) == ["code.training=1", ""]
    assert labels(arm(1, code="2"), arm(1)) == ["", "code.training=1"]


def test_edited_training_is_named_wherever_it_stands_and_beside_a_param():
    assert (arm(1, code="edited").edited, arm(1).edited) == (["training"], [])
    assert labels(arm(1, code="edited"), arm(1)) == ["code.training=edited", ""]
    assert labels(arm(1), arm(1, code="edited", hidden=7))[1] == "train.hidden=7, code.training=edited"


def test_other_examples_that_nothing_explains_are_named_even_beside_a_param():
    plain, other = labels(arm(1), arm(1, data="other", hidden=7))
    assert plain == "train.hidden=300" and other.startswith("train.hidden=7, inputs=")


def test_two_encoders_beside_static_vectors_are_named_by_their_source_and_by_no_digest():
    encoders = [arm(1, params={"match.single": "encoder", "sources.encoder": n}, data=n) for n in "ab"]
    assert labels(arm(1), *encoders) == [
        "match.single=glove",
        "match.single=encoder, sources.encoder=a",
        "match.single=encoder, sources.encoder=b",
    ]


def test_a_swept_key_splits_an_arm_that_it_would_not_split_otherwise():
    swept = [replace(arm(1, precision=own), swept={"train.precision": own}) for own in ("float32", "auto")]
    assert labels(*swept) == ["train.precision=float32", "train.precision=auto"]


def test_cells_that_the_last_release_trains_fall_into_the_committed_arms():
    committed = Results.load(Path(__file__).parents[2] / "reports/snli-partial/runs").arms

    def later(own):
        settings = replace(own.runs[0].settings, epochs=12, precision="auto", threads=2)
        run = replace(own.runs[0], member=Member(0.45, 1), settings=settings, code=(AT_5A65509,))
        return replace(own, members=(replace(own.members[0], run=run),))

    cells = [later(own) for own in committed if own.model in ("base", "biEmb", "biWay", "biEmb-biWay")]
    assert [own.name for own in arrange([*committed, *cells])] == [own.name for own in committed]
