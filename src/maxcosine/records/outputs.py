"""What the ensemble stage writes for people and their scripts: a short summary, and every prediction."""

import numpy as np
import pandas as pd

from maxcosine import storage
from maxcosine.corpus.labels import NON_ENTAILMENT, NOT_ENTAILMENT
from maxcosine.corpus.preparation import load_sentences
from maxcosine.corpus.summary import Summary
from maxcosine.paths import Paths
from maxcosine.records.results import Results


def summary(results: Results, paths: Paths) -> str:
    """Each arm's ensemble that is best on dev, the best first."""
    if not results.ensembles:
        return f"Every member diverged in {paths.name}, so it has no result.\n"
    rows = [
        [e.arm.name, str(e.dropout), len(e.runs), *(e.accuracy(split) for split in results.splits)]
        for e in sorted(results.leaders, key=lambda ensemble: -ensemble.accuracy("dev"))
    ]
    table = pd.DataFrame(rows, columns=["model", "dropout", "members", *results.splits])
    lines = [
        f"Accuracy of each model's ensemble in {paths.name}, in percent, the best on dev first:",
        table.to_string(index=False, float_format="{:.2f}".format),
        *(
            f"{arm.name}/{run.member.name} diverged in epoch {run.diverged} and is left out."
            for arm in results.arms
            for run in arm.runs
            if run.diverged is not None
        ),
        f"The report is {paths.report / 'report.html'}.",
    ]
    return "\n".join(lines) + "\n"


def write_predictions(results: Results, paths: Paths) -> None:
    """A row for each ensemble and each pair of dev, test and the evaluation sets."""
    sentences = load_sentences(paths.prepare).select(["split", "id", "premise", "hypothesis"]).to_pandas()
    names = np.array([*results.labels, NON_ENTAILMENT], object)  # NOT_ENTAILMENT is -1, the last
    binary = {name: split.binary for name, split in Summary.load(paths.prepare).splits.items()}
    frames = []
    for split, gold in results.gold.items():
        pairs = sentences[sentences["split"] == split].assign(gold=names[gold])
        for ensemble in results.ensembles:
            answered, probabilities = ensemble.answered(split), ensemble.probabilities(split)
            own = {"model": ensemble.arm.name, "dropout": ensemble.dropout}
            said = probabilities.argmax(axis=-1)
            said = names[np.where(binary[split] & (said != 0), NOT_ENTAILMENT, said)]
            said[~answered], probabilities = None, np.where(answered[:, None], probabilities, np.nan)
            own |= {"prediction": said}
            own |= {
                f"p_{label}": column for label, column in zip(results.labels, probabilities.T, strict=True)
            }
            frames.append(pairs.assign(**own))
    with storage.atomic(paths.predictions) as partial, partial.open("wb") as stream:
        pd.concat(frames or [pairs[:0]]).to_parquet(stream, index=False, compression="zstd")
