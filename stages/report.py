"""Write the verdicts, tables and figures of this experiment, with the records that they come from."""

from maxcosine.config.params import Params
from maxcosine.corpus.tokenised import Corpus
from maxcosine.project.stage import run
from maxcosine.records.results import Results
from maxcosine.report.experiment import Experiment
from maxcosine.report.ownership import check_own
from maxcosine.report.writing import write


def main(params: Params) -> None:
    paths = params.paths
    check_own(paths, "pipeline")
    results = Results.load(paths.ensemble)
    results.check_answered()
    write(Experiment(params.name, results, Corpus.load(paths.prepare)), paths.report)
    print(f"The report is {paths.report / 'report.html'}.")


if __name__ == "__main__":
    run(main)
