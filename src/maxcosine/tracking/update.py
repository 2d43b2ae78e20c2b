"""Brings MLflow up to date with one experiment's results."""

from dataclasses import dataclass
from pathlib import Path

from maxcosine import storage
from maxcosine.config.params import Params
from maxcosine.errors import InputError
from maxcosine.evaluation.results import Results
from maxcosine.tracking.artifacts import Package, attach_model, attach_report, register
from maxcosine.tracking.experiment import open_experiment
from maxcosine.tracking.records import records
from maxcosine.tracking.runs import RunLog
from maxcosine.tracking.staleness import is_export_of, is_report_of
from maxcosine.tracking.store import connect, tracking_uri

FORMAT = 1
REPORT_FILES = ("report.html", "results.csv")
STALE = "does not belong to these results, and is skipped. Run the pipeline to its end."


@dataclass(frozen=True)
class Receipt:
    """What was tracked. It has no run id and no address, so it is the same for every store."""

    experiment: str
    fingerprints: dict[str, str]

    def save(self, path: Path) -> None:
        storage.save_json(path, {"experiment": self.experiment, "fingerprints": self.fingerprints}, FORMAT)


def track(params: Params, package: Package) -> Receipt:
    """Log whatever the store lacks of the runs, the report and the exported model, and say what was done."""
    if not (params.paths.ensemble).is_dir():
        raise InputError(f"{params.paths.data} has no results yet. Get them with `dvc repro` or `dvc pull`.")
    results = Results.load(params.paths.ensemble)
    top = records(results, {model: inputs.settings for model, inputs in results.inputs.items()})
    fingerprints = {each.name: each.fingerprint for record in top for each in (record, *record.members)}

    with connect(tracking_uri()) as client:
        log = RunLog(client, open_experiment(client, params.name))
        runs = [log.log(record) for record in top]
        best = client.get_run(runs[-1].info.run_id)
        log.mark_best(best)
        print(f"MLflow has the {len(fingerprints)} runs of {params.name}, {log.added} of them new.")

        report = [params.paths.report / name for name in REPORT_FILES]
        if not all(file.is_file() for file in report):
            print(f"There is no report in {params.paths.report} to attach.")
        elif not is_report_of(results, params.paths.report):
            print(f"The report in {params.paths.report} {STALE}")
        else:
            attach_report(client, best, report)

        export = params.paths.export
        if not export.is_dir():
            print(f"There is no model in {export} to log.")
        elif not is_export_of(results.best, export):
            print(f"The model in {export} {STALE}")
        else:
            address = register(client, attach_model(client, best, export, package), params.name)
            print(f"{address} is {best.info.run_name}.")
    return Receipt(params.name, dict(sorted(fingerprints.items())))
