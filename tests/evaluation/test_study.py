from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from made_up import LABELS, arm_of
from scipy import stats
from scipy.special import softmax

from maxcosine.evaluation.scores import Scores
from maxcosine.evaluation.study import Study
from maxcosine.prediction.accuracy import ALPHA
from maxcosine.records.results import Results

WIDTH, WINDOW = "train.hidden", "embed.window"


@pytest.fixture
def sweep(record):
    """Results of every combination of `grid`, on fresh pairs, three to a premise, and with fresh seeds.

    `skill` takes a model and the swept values. A member's skill varies by `luck`, half of it by its seed.
    """

    def build(random, grid, skill=lambda model, values: 1.5, seeds=None, pairs=600, luck=0.0):
        labels, premises = random.integers(3, size=pairs), np.arange(pairs) // 3
        gold, truth, hard = {"dev": labels, "test": labels}, np.eye(3)[labels], random.normal(size=(pairs, 3))
        seed_luck, arms = random.normal(size=5), []
        for combination in product(*grid.values()):
            values = dict(zip(grid, combination, strict=True))
            for model, count in (seeds or {"base": 3}).items():
                quirks, members = 0.3 * random.normal(size=(pairs // 3, 1))[premises], []
                for seed in range(count):
                    own = skill(model, values) + luck * (seed_luck[seed] + random.normal()) / 2**0.5
                    logits = (own + quirks) * truth + hard + 0.7 * random.normal(size=(2, pairs, 3))
                    run = replace(record(model, 0.3, seed), key=str(values))
                    run = replace(run, settings=replace(run.settings, hidden=values.get(WIDTH, 300)))
                    members.append((run, dict(zip(gold, softmax(logits, -1), strict=True))))
                arms.append(arm_of(gold, members, premises=premises, **values))
        return Results.of(LABELS, gold, arms)

    return build


def test_with_one_seed_each_arm_gets_scipys_paired_t_test_and_holms_correction(answering):
    random = np.random.default_rng(0)
    right = {
        (model, 0.3): random.random((1, 400)) < share
        for model, share in {"a": 0.7, "b": 0.5, "c": 0.72}.items()
    }
    study = Study.of(answering(right))
    reference, *others = (100.0 * own[0] for own in right.values())
    tests = [stats.ttest_rel(own, reference) for own in others]
    found = [effect.difference for effect in study.effects]
    expected = [test.confidence_interval(level) for test, level in zip(tests, (0.975, 0.95), strict=True)]
    np.testing.assert_allclose([(d.low, d.high) for d in found], expected)
    assert [d.p for d in found] == pytest.approx([2 * tests[0].pvalue, tests[1].pvalue])
    assert [(each.key, each.reference, each.value, each.verdict) for each in study.effects] == [
        ("model", "a", "b", "worse"),
        ("model", "a", "c", "better"),
    ]


@pytest.mark.parametrize(
    ("seeds", "verdict"),
    [((3, 3), "too close to tell"), ((5, 2), "too few seeds to tell"), ((2, 5), "too few seeds to tell")],
)
def test_an_effect_is_too_close_to_tell_only_with_three_seeds_on_both_sides(sweep, seeds, verdict):
    results = sweep(np.random.default_rng(0), {}, seeds=dict(zip(("base", "esim"), seeds, strict=True)))
    assert [effect.verdict for effect in Study.of(results).effects] == [verdict]


def test_the_best_arm_and_its_dropout_are_chosen_on_dev(answering):
    cells = ("a", 0.3), ("b", 0.3), ("b", 0.5)
    test = dict(zip(cells, ([[1, 1, 1]], [[1, 1, 0]], [[0, 0, 0]]), strict=True))
    dev = dict(zip(cells, ([[1, 0, 0]], [[1, 1, 0]], [[1, 1, 1]]), strict=True))
    best = Study.of(answering(test, dev)).best
    assert (best.arm.name, best.ensemble.dropout, best.dev, best.accuracy) == ("b", 0.5, 100, 0)


def test_a_keys_effect_is_the_mean_difference_between_arms_that_differ_in_it_alone(sweep):
    grid = {WIDTH: [64, 16], WINDOW: [0, 2, 4]}
    results = sweep(np.random.default_rng(0), grid, lambda model, values: 1 + values[WIDTH] / 64, pairs=1500)
    study = Study.of(results)
    table = np.reshape([standing.accuracy for standing in study.standings], (2, 3))
    assert [(e.key, e.value, e.reference, len(e.steps)) for e in study.effects] == [
        (WIDTH, 16, 64, 3),
        (WINDOW, 2, 0, 2),
        (WINDOW, 4, 0, 2),
    ]
    expected = [(table[1] - table[0]).mean(), *(table[:, 1:] - table[:, :1]).mean(axis=0)]
    assert [effect.difference.effect for effect in study.effects] == pytest.approx(expected)
    assert [effect.difference.p < ALPHA for effect in study.effects] == [True, False, False]
    assert [(c.label, [x for x, _ in c.points]) for c in study.curves if c.key == WIDTH] == [
        (f"{WINDOW}={window}", [16, 64]) for window in grid[WINDOW]
    ]


def test_a_model_that_a_key_does_not_reach_does_not_thin_its_effect(sweep):
    results = sweep(
        np.random.default_rng(0), {"baselines.esim.dropout": [0, 0.5]}, seeds={"base": 2, "esim": 2}
    )
    base, esim, again, other = results.arms
    study = Study.of(replace(results, arms=(base, esim, replace(again, members=base.members), other)))
    [effect] = study.effects
    assert len(effect.steps) == 1
    assert effect.difference.effect == pytest.approx(
        study.standings[3].accuracy - study.standings[1].accuracy
    )


def test_a_key_that_changes_only_the_ensemble_is_judged_by_the_ensembles(sweep):
    results = sweep(np.random.default_rng(0), {"ensemble.average": ["probabilities", "logits"]})
    first, second = results.arms
    results = replace(results, arms=(first, replace(second, members=first.members, average="logits")))
    one, other = (ensemble.accuracy("test") for ensemble in results.ensembles)
    assert Study.of(results).effects[0].difference.effect == pytest.approx(other - one) != 0


def test_keys_that_never_differ_alone_are_given_no_effect_of_their_own(sweep):
    results = sweep(np.random.default_rng(0), {WIDTH: [64, 16], WINDOW: [0, 4]})
    [effect] = Study.of(replace(results, arms=results.arms[::3])).effects
    assert (effect.key, effect.value) == ("arm", f"base ({WIDTH}=16, {WINDOW}=4)")


@pytest.mark.parametrize(
    ("key", "values", "numbers"),
    [
        ("grid.dropouts", [[0.5], [0.1]], [[0.1, 0.5]]),
        ("corpus.seed", [0, 1], []),
        ("corpus.lowercase", [True, False], []),
    ],
)
def test_only_a_key_that_measures_something_gets_a_curve(sweep, key, values, numbers):
    study = Study.of(sweep(np.random.default_rng(0), {key: values}))
    assert [[x for x, _ in curve.points] for curve in study.curves] == numbers


def test_a_lone_member_borrows_the_spread_over_seeds_from_its_own_workspace_alone(sweep):
    results = sweep(np.random.default_rng(0), {WIDTH: [16, 64]}, seeds={"base": 3, "esim": 1}, luck=0.3)
    plain = Results.of(LABELS, results.gold, [replace(arm, swept={}) for arm in results.arms[2:]])
    whole, alone = (Scores(own, "test", own.pairs["test"].arrays["premise"]) for own in (results, plain))
    assert whole.of(results.ensembles[3]).interval() == alone.of(plain.ensembles[1]).interval()


@pytest.mark.parametrize(("seeds", "luck"), [(3, 0.0), (3, 0.1), (2, 0.1)])
def test_a_sweep_in_which_nothing_matters_seldom_finds_anything(sweep, seeds, luck):
    random, trials = np.random.default_rng(0), 150
    grid = {WIDTH: [16, 32, 64], WINDOW: [0, 4]}
    studies = [
        Study.of(sweep(random, grid, seeds={"base": seeds}, pairs=300, luck=luck)) for _ in range(trials)
    ]
    effects = sum(any(each.difference.p < ALPHA for each in study.effects) for study in studies)
    print(f"{seeds} seeds, luck {luck}: some effect in {effects} of {trials} sweeps")
    assert effects <= stats.binom.ppf(0.99, trials, ALPHA)


def test_joined_sweeps_of_different_keys_are_named_and_compared_by_their_settings(sweep):
    widths = sweep(np.random.default_rng(0), {WIDTH: [64, 16]})
    models = sweep(np.random.default_rng(0), {"grid.variants": ["both"]}, seeds={"base": 3, "biWay": 3})
    results = Results.of(LABELS, widths.gold, [*models.arms, *widths.arms])
    assert [arm.name for arm in results.arms] == [
        "base (train.hidden=300)",
        "biWay",
        "base (train.hidden=64)",
        "base (train.hidden=16)",
    ]
    assert [(e.key, e.value, e.reference) for e in Study.of(results).effects] == [
        ("model", "biWay", "base"),
        (WIDTH, 16, 300),
        (WIDTH, 64, 300),
    ]


def test_a_value_that_the_reference_model_never_has_is_compared_within_its_own_model(sweep):
    random = np.random.default_rng
    base = sweep(random(0), {WIDTH: [300, 100]})
    wide = sweep(random(0), {WIDTH: [500, 600]}, seeds={"biWay": 3})
    study = Study.of(Results.of(LABELS, base.gold, [*base.arms, *wide.arms]))
    assert [(e.value, e.reference) for e in study.effects] == [(100, 300), (600, 500)]
    assert study.effects[1].difference.effect == pytest.approx(
        study.standings[3].accuracy - study.standings[2].accuracy
    )


def test_a_model_that_compares_with_no_other_leaves_the_keys_their_effects(sweep):
    base = sweep(np.random.default_rng(0), {WIDTH: [64, 16]})
    esim = sweep(np.random.default_rng(0), {WIDTH: [200]}, seeds={"esim": 3})
    study = Study.of(Results.of(LABELS, base.gold, [*base.arms, *esim.arms]))
    assert [(e.key, e.value, e.reference) for e in study.effects] == [(WIDTH, 16, 64)]


@pytest.mark.parametrize(
    ("key", "other_dropout", "effect"),
    [(WINDOW, 0.3, -10), ("ensemble.average", 0.3, -10), ("grid.dropouts", 0.3, -30), (WINDOW, 0.4, -30)],
)
def test_a_dropout_that_only_one_arm_tried_is_no_part_of_a_keys_effect(record, key, other_dropout, effect):
    labels = np.arange(100) % 3
    gold = {"dev": labels, "test": labels}

    def arm(value, accuracies):
        members = [
            (
                replace(record("base", dropout, 1), key=value),
                dict.fromkeys(gold, np.eye(3)[labels - (np.arange(100) >= accuracy)]),
            )
            for dropout, accuracy in accuracies.items()
        ]
        return arm_of(gold, members, **{key: value})

    results = Results.of(LABELS, gold, [arm("a", {0.3: 70, 0.5: 90}), arm("b", {other_dropout: 60})])
    [found] = Study.of(results).effects
    assert found.difference.effect == pytest.approx(effect)
