import numpy as np
import pytest

from maxcosine.config.catalog import PAPER_BASELINES, PAPER_VARIANTS
from maxcosine.evaluation import paper
from maxcosine.evaluation.claims import Contrasts, judge
from maxcosine.evaluation.scores import Scores


def grid(skills, noises, by_dropout, baseline, seeds=5):
    variants = zip(PAPER_VARIANTS, skills, noises, strict=True)
    cells = {(m, d): (skill, noise * k, seeds) for m, skill, noise in variants for d, k in by_dropout.items()}
    return cells | {(model, 0.2): (baseline, 0.4, 1) for model in PAPER_BASELINES}


def verdicts(scores):
    return [finding.verdict for finding in judge(scores, on_snli=False)]


def test_a_world_in_which_the_paper_is_right_supports_every_claim(simulate):
    cells = grid((1.5, 1.6, 2.0, 2.15), (0.9, 0.9, 1.4, 1.4), {0.3: 1.2, 0.5: 0.7}, baseline=1.4)
    assert verdicts(simulate(np.random.default_rng(0), cells, pairs=9000)) == ["holds"] * 13


def test_a_world_in_which_it_is_wrong_contradicts_every_claim(simulate):
    cells = grid((1.8, 2.2, 1.2, 1.6), (1.2, 1.2, 0.3, 0.3), {0.3: 0.5, 0.5: 1.2}, baseline=2.2)
    findings = judge(simulate(np.random.default_rng(0), cells, pairs=9000), on_snli=False)
    assert {each.claim for each in findings if each.verdict == "goes the other way"} == {1, 2, 3, 4, 5}


def test_with_no_effect_a_whole_report_rarely_holds_a_false_finding(simulate):
    """Members without noise of their own gain nothing as an ensemble, so all 13 differences are zero."""
    random = np.random.default_rng(0)
    cells = {(model, dropout): (1.8, 0, 3) for model in PAPER_VARIANTS for dropout in (0.3, 0.5)}
    cells |= {(model, 0.2): (1.8, 0, 1) for model in PAPER_BASELINES}
    reports = [judge(simulate(random, cells, pairs=600, luck=0.05)) for _ in range(200)]
    rate = np.mean([any(each.difference.p < 0.05 for each in findings) for findings in reports])
    print(rate)
    assert rate <= 0.05


def test_a_real_ensemble_gain_does_not_leak_into_the_other_comparisons(simulate):
    random = np.random.default_rng(0)
    cells = grid((1.8,) * 4, (0.8,) * 4, {0.3: 1, 0.5: 1}, baseline=1.0, seeds=3)
    gains, false = [], []
    for _ in range(100):
        gain, *rest = (finding.difference for finding in judge(simulate(random, cells, luck=0.05)))
        null = rest[:2] + rest[3:7]  # without the ensemble against biWay, and the baselines
        gains.append(gain.p < 0.05 and gain.effect > 0)
        false.append(any(found.p < 0.05 for found in null))
    print(np.mean(gains), np.mean(false))
    assert np.mean(gains) >= 0.8
    assert np.mean(false) <= 0.05


def test_the_luck_of_two_seeds_is_rarely_taken_for_a_difference_in_the_ensembles_gain(simulate):
    """Over pairs alone, three in ten of these would be findings."""
    random, cells = np.random.default_rng(0), {(model, 0.3): (1.8, 0.4, 2) for model in ("base", "biWay")}
    grids = (Contrasts(simulate(random, cells, pairs=9000, luck=0.3)) for _ in range(100))
    rate = np.mean([each.gain_over("biWay", "base").difference().p < 0.05 for each in grids])
    print(rate)
    assert rate <= 0.05


@pytest.mark.parametrize(
    ("models", "dropouts", "seeds", "tested"),
    [
        (PAPER_VARIANTS + PAPER_BASELINES, [0.3], 3, [1, 2, 3, 5]),
        (PAPER_VARIANTS + PAPER_BASELINES, [0.3, 0.5], 1, []),
        (PAPER_VARIANTS + PAPER_BASELINES[1:], [0.3, 0.5], 2, [1, 2, 3, 4]),
        (("base", "biWay"), [0.3, 0.5], 2, [4]),
        (PAPER_BASELINES, [0.2, 0.3], 3, []),
    ],
)
def test_a_claim_that_the_grid_cannot_test_is_not_tested(simulate, models, dropouts, seeds, tested):
    cells = {(model, dropout): (1.8, 0.4, seeds) for model in models for dropout in dropouts}
    findings = judge(simulate(np.random.default_rng(0), cells))
    assert {1, 2, 3, 4, 5} - {each.claim for each in findings if each.verdict == "not tested"} == set(tested)


def test_claim_four_leaves_out_a_variant_that_ran_at_one_dropout_of_its_own(simulate):
    cells = {("biWay", 0.3): (1.8, 1.2, 3), ("biWay", 0.5): (1.8, 0.4, 3), ("base", 0.1): (1.8, 0.4, 3)}
    scores = simulate(np.random.default_rng(0), cells)
    gains = {e.dropout: e.accuracy("test") - e.single_accuracy("test") for e in scores.singles}
    assert Contrasts(scores).gain_at_low_dropout().percent == pytest.approx(gains[0.3] - gains[0.5])


@pytest.mark.parametrize("larger", [("base", 0.3), ("base", 0.5), ("biWay", 0.3), ("biEmb-biWay", 0.3)])
def test_more_members_favour_no_ensemble_in_a_comparison(answering, larger):
    """Every cell has the same three members, and one has two more that are always right."""
    members = list(np.random.default_rng(0).random((3, 300)) < 0.6)
    cells = {(model, 0.3): members for model in PAPER_VARIANTS} | {("base", 0.5): members}
    cells[larger] = [*members, *np.ones((2, 300), bool)]
    found = Contrasts(Scores(answering(cells), "test", np.arange(300)))
    compared = [found.gain_at_low_dropout(), found.gain_over("biWay", "base"), found.removal("biEmb")]
    assert [score.percent for score in compared] == pytest.approx([0, 0, 0], abs=1e-9)


def test_claim_five_takes_the_dropouts_that_are_best_on_dev(answering):
    def answers(percents):
        cells = [(model, dropout) for model in ("biEmb-biWay", "mlstm") for dropout in (0.3, 0.5)]
        return {cell: [np.arange(100) < percent] * 2 for cell, percent in zip(cells, percents, strict=True)}

    results = answering(test=answers([90, 70, 60, 80]), dev=answers([50, 60, 60, 50]))
    assert Contrasts(Scores(results, "test", np.arange(100))).lead("mlstm").percent == pytest.approx(70 - 60)


@pytest.fixture
def against_mlstm(answering):
    """The verdict on the lead over mlstm. The paper has 85.0 for the full model, and 84.2 for mlstm."""

    def verdict(full, mlstm, on_snli=True, dropout=0.3, pairs=100_000, seeds=5):
        ranks = np.arange(pairs) % 1000 / 10
        right = {(paper.FULL, dropout): [ranks < full] * seeds, ("mlstm", 0.3): [ranks[::-1] < mlstm] * 2}
        return judge(Scores(answering(right), "test", np.arange(pairs)), on_snli)[-1].verdict

    return verdict


@pytest.mark.parametrize(
    ("full", "mlstm", "verdict"),
    [
        (82.0, 79.2, "holds"),  # 3 and 5 points short
        (82.0, 79.1, "baseline not reproduced"),
        (70.0, 68.0, "holds"),  # both are far short
        (88.0, 83.0, "holds"),  # a full model above its figure asks no more of a baseline
        (88.0, 82.1, "baseline not reproduced"),
        (78.0, 84.2, "goes the other way"),
    ],
)
@pytest.mark.parametrize("dropout", [0.5, 0.1])
def test_a_baseline_that_falls_over_two_points_further_short_does_not_count(
    against_mlstm, full, mlstm, verdict, dropout
):
    assert against_mlstm(full, mlstm, dropout=dropout) == verdict


def test_a_lead_is_smaller_than_the_paper_says_only_with_pairs_enough_to_tell(against_mlstm):
    assert against_mlstm(82, 82) == "smaller than the paper says"
    assert against_mlstm(82, 82, pairs=1000) == "too close to tell"


def test_an_ensemble_of_another_size_cannot_refute_the_papers_figure(against_mlstm):
    assert {against_mlstm(82, 82, seeds=seeds) for seeds in (2, 4, 6)} == {"too close to tell"}


def test_on_another_corpus_the_papers_figures_decide_nothing(against_mlstm):
    assert [against_mlstm(82, own, on_snli=False) for own in (82, 70)] == ["too close to tell", "holds"]


def test_where_the_papers_leads_are_true_few_reports_call_one_smaller(answering):
    """Each model is right by chance, as often as the paper says. One-sided, the level is 2.5%."""
    random, trials, pairs = np.random.default_rng(0), 300, 400
    false = 0
    for _ in range(trials):
        right = {(m, 0.3): [random.random(pairs) < own / 100] * 5 for m, (_, own) in paper.TABLE_2.items()}
        findings = judge(Scores(answering(right), "test", np.arange(pairs)))
        false += any(each.verdict == "smaller than the paper says" for each in findings if each.baseline)
    assert false <= 0.025 * trials
