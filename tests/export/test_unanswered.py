import pandas as pd
import pytest
from made_up import experiment as reported

from maxcosine.corpus.pairs import read_files
from maxcosine.prediction.assessment import assess
from maxcosine.prediction.bulk import Scorer
from maxcosine.prediction.predictor import Predictor
from maxcosine.report import writing

LABELS = "entailment", "contradiction", "neutral"
# No library has quux. Zorp is a train word with no vector, and only the other library has blue.
ODD = [("a dog", "quux"), ("quux .", "a dog"), ("a dog", "."), ("a dog", "zorp"), ("a dog", "blue")]


@pytest.mark.parametrize(("scope", "lost"), [("train", [0, 1, 2]), ("all", [2])])
def test_the_pipeline_and_its_export_leave_the_same_pairs_unanswered(experiment, tmp_path, scope, lost):
    """Each pair comes with each label, so any guess would be right once in three."""
    file = tmp_path / "odd.csv"
    file.write_text("premise,hypothesis,label\n" + "".join(f"{p},{h},{y}\n" for p, h in ODD for y in LABELS))
    paths = experiment(embed={"scope": scope}, evaluation_sets={"odd": "odd.csv"})
    made, scorer = reported(paths), Scorer(Predictor.load(paths.export))
    best, right = made.results.best, 100 * (len(ODD) - len(lost)) / 15
    assert [best.accuracy("odd"), *best.member_accuracies("odd")] == pytest.approx([right] * 3)

    table = pd.read_parquet(paths.predictions)
    rows = table.query("split == 'odd'")[::3]
    for column in "prediction", "p_neutral":
        assert rows[column].isna().tolist() == [pair in lost for pair in range(len(ODD))]
    for split in "odd", "test":
        pairs = read_files([(tmp_path / f"{split}.csv", None)])
        found = assess(scorer.predictor.labels, (each.label for _, each in scorer(pairs.rows)), pairs)
        assert found.accuracy == pytest.approx(best.accuracy(split))
        assert found.unanswered == table.query("split == @split")["prediction"].isna().sum()

    writing.write(made, paths.report)
    assert f"{3 * len(lost)} pairs of odd." in " ".join((paths.report / "README.md").read_text().split())
