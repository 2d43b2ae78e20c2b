"""Write the verdicts, tables and figures of this experiment, with the records that they come from."""

from maxcosine.config.params import Params
from maxcosine.corpus.tokenised import Corpus
from maxcosine.evaluation.records import keep_joined
from maxcosine.evaluation.results import Results
from maxcosine.project.stage import run
from maxcosine.report import folder
from maxcosine.report.experiment import Experiment


def main(params: Params) -> None:
    paths = params.paths
    own = Results.load(paths.ensemble)
    own.check_answered()
    results = keep_joined(own, paths)
    folder.write(Experiment(params.name, results, Corpus.load(paths.prepare)), paths.report)
    print(f"The report is {paths.report / 'report.html'}.")


if __name__ == "__main__":
    run(main)
