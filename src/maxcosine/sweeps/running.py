"""`maxcosine sweep`: runs each combination of settings in a workspace, and joins them in one report."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event

from filelock import FileLock, Timeout

from maxcosine.config import editing
from maxcosine.config.combinations import Combination, combinations
from maxcosine.config.params import FILE, Params
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.members.forecast import forecast
from maxcosine.members.store import keep
from maxcosine.paths import STORE, Paths
from maxcosine.project.stage import code_times
from maxcosine.records.joining import check_same_pairs, join_sweep
from maxcosine.records.outputs import summary
from maxcosine.records.results import Results, check_titles
from maxcosine.records.saving import check_name, holds_records
from maxcosine.report.ownership import check_own
from maxcosine.sources import watch
from maxcosine.sources.encoder_files import hub_revision
from maxcosine.sources.files import SOURCES, by_role
from maxcosine.sweeps.sharing import recorded_commits, share
from maxcosine.sweeps.workspace import Workspace


def sweep(
    name: str, settings: Sequence[str], snakemake: Sequence[str], at_once: int = 1, titles: Sequence[str] = ()
) -> None:
    """Runs under Snakemake with these options, or under DVC with none."""
    params, paths = Params.load(), Paths(check_name(name))
    arms = combinations(editing.read(FILE)[1], settings)
    if len(titles := check_titles(titles)) not in (0, len(arms)):
        raise InputError(f"Give --title once for each arm, in this order: {'; '.join(map(str, arms))}.")
    _check_free(paths, params, arms[0].values)
    with ExitStack() as running:
        with _turn():
            code = code_times()
            for arm in arms:
                for source in (source for kind in SOURCES for source in by_role(arm.params, kind).values()):
                    source.check(arm.params)
            commits = _encoder_commits(params, arms, recorded_commits(paths))
            try:
                running.enter_context(FileLock(paths.data / "arms/.lock").acquire(blocking=False))
            except Timeout:
                raise InputError(f"The sweep {name} is already running.") from None
            for model in {model for arm in arms for model in arm.params.grid.models}:
                for pulled in params.paths.train(model), *paths.swept(model):
                    keep(pulled, paths.store(model))
            workspaces = _prepare(arms, paths.data / "arms", commits, snakemake)
        print(forecast([workspace.root for workspace in workspaces]), flush=True)
        _train(workspaces, snakemake, at_once)
        if code_times() != code or any(workspace.sources_changed() for workspace in workspaces):
            raise InputError("The code or a source changed while the arms ran. Run the same command again.")
        with _turn():
            share(paths, workspaces, settings, commits, titles)
            _report(workspaces, paths, titles)


def _check_free(paths: Paths, params: Params, keys: Collection[str]) -> None:
    """A sweep may take the place only of a sweep of no other keys."""
    if paths.name == params.name:
        raise InputError(f"{paths.name} is the experiment in {FILE}. Give the sweep another --name.")
    if any(entry.name not in ("arms", "replaced_records") for entry in paths.data.glob("[!.]*")):
        raise InputError(f"{paths.data} holds something other than a sweep. Choose another --name.")
    check_own(paths, "sweep")
    earlier = Results.load(paths.records).arms if holds_records(paths.records) else ()
    if lost := sorted({key for arm in earlier for key in arm.swept}.difference(keys)):
        raise InputError(f"{paths.report} is a sweep of {', '.join(lost)}. Choose another --name.")


@contextmanager
def _turn() -> Iterator[None]:
    """Sweeps train side by side, but only one at a time prepares or reports, which writes in the project."""
    lock = FileLock(Path(STORE, ".sweeps"))
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        print("Waiting while another sweep prepares its arms or writes its report.", flush=True)
        held = lock.acquire()
    with held:
        yield


def _encoder_commits(params: Params, arms: Sequence[Combination], recorded: dict[str, str]) -> dict[str, str]:
    """One commit for each encoder on the hub: the project's pin, or else the sweep's own, or the newest."""
    commits = {}
    for source, own in {arm.params.sources.encoder: arm.params for arm in arms}.items():
        if source and source == params.sources.encoder:
            watch.switch(params)
        if source and (commit := watch.pinned_revision(own) or recorded.get(source) or hub_revision(own)):
            commits[source] = commit
    return commits


def _prepare(
    arms: Sequence[Combination], folder: Path, commits: dict[str, str], snakemake: Sequence[str]
) -> list[Workspace]:
    """One arm at a time, so that each finds in DVC's cache the stages that it shares with an earlier one."""
    workspaces: list[Workspace] = []
    for number, arm in enumerate(arms, 1):
        print(f"Preparing arm {number} of {len(arms)}: {arm}", flush=True)
        workspaces.append(
            workspace := Workspace.make(folder, arm, commits.get(arm.params.sources.encoder or ""))
        )
        workspace.run("match", snakemake)
        check_same_pairs({str(each.combination): each.paths for each in (workspaces[0], workspace)})
    return workspaces


def _train(workspaces: Sequence[Workspace], snakemake: Sequence[str], at_once: int) -> None:
    stopped = Event()

    def run(number: int, workspace: Workspace) -> None:
        if stopped.is_set():
            return
        print(f"Running arm {number} of {len(workspaces)}: {workspace.combination}", flush=True)
        try:
            workspace.run("ensemble", snakemake)
        except InputError:
            stopped.set()
            raise

    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(run, range(1, len(workspaces) + 1), workspaces))


def _report(workspaces: Sequence[Workspace], paths: Paths, titles: Sequence[str] = ()) -> None:
    from maxcosine.report.experiment import Experiment  # these are slow to import, so mistakes come first
    from maxcosine.report.writing import write
    from maxcosine.tracking.update import track_report

    results = join_sweep([(each.paths.ensemble, each.combination.values) for each in workspaces], titles)
    results.check_answered()
    check_own(paths, "sweep")
    answer = write(
        Experiment(paths.name, results, Corpus.load(workspaces[0].paths.prepare)), paths.report, "sweep"
    )
    track_report(paths.report)
    print(summary(results, paths), answer, sep="\n")
