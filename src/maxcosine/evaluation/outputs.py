"""What the ensemble stage writes for people and their scripts: a short summary, and every prediction."""

import pandas as pd

from maxcosine.evaluation.contrasts import best_ensemble
from maxcosine.evaluation.results import Results, member_name
from maxcosine.paths import Paths


def summary(results: Results, paths: Paths) -> str:
    """Each model's ensemble that is best on dev, the best first."""
    leaders = filter(None, (best_ensemble(results.ensembles, model) for model in results.models))
    rows = [
        [e.model, str(e.dropout), len(e.runs), *(e.accuracy(split) for split in results.splits)]
        for e in sorted(leaders, key=lambda ensemble: -ensemble.accuracy("dev"))
    ]
    table = pd.DataFrame(rows, columns=["model", "dropout", "members", *results.splits])
    lines = [
        f"Accuracy of each model's ensemble in {paths.name}, in percent, the best on dev first:",
        table.to_string(index=False, float_format="{:.2f}".format),
        *(
            f"{member_name(run)} diverged in epoch {run.diverged} and is left out."
            for run in results.diverged
        ),
        f"The report is {paths.report / 'report.html'}.",
    ]
    return "\n".join(lines) + "\n"
