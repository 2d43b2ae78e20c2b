"""Write the verdicts, tables and figures of this experiment."""

from maxcosine.config.params import Params
from maxcosine.project.stage import run
from maxcosine.report import report
from maxcosine.report.experiment import Experiment


def main(params: Params) -> None:
    experiment = Experiment.load(params)
    experiment.results.save(params.paths.records)
    report.save(report.render(experiment), params.paths.report)
    print(f"The report is {params.paths.report / 'report.html'}.")


if __name__ == "__main__":
    run(main)
