"""What comes before anything else: how this run differs from the paper's, what failed, and the headline."""

from collections.abc import Iterator

from maxcosine.config import grid
from maxcosine.config.params import SPLITS, Params
from maxcosine.evaluation import paper
from maxcosine.report.document import Block, Notice, counted, listed
from maxcosine.report.experiment import Experiment
from maxcosine.report.sections.provenance import public

FULL_EPOCHS = 30  # the paper gives no number; this is the cap under which members stop by themselves


def opening(experiment: Experiment) -> list[Block]:
    blocks: list[Block] = []
    data, settings = list(_other_data(experiment)), list(_other_settings(experiment.params))
    if data or settings:
        what = "data and settings" if data and settings else "data" if data else "settings"
        points = [*data, f"The settings differ: {'; '.join(settings)}."] if settings else data
        blocks.append(
            Notice(f"These are not the paper's {what}. Every verdict below is about this run alone.", points)
        )
    if lost := experiment.results.diverged:
        title = f"{counted(len(lost), 'member')} of {len(experiment.results.runs)} diverged."
        points = [
            f"{r.model}, dropout {r.member.dropout}, seed {r.member.seed}: in epoch {r.diverged}."
            for r in lost
        ]
        blocks.append(Notice(f"{title} No mean, ensemble or figure includes a diverged member.", points))
    return [*blocks, _headline(experiment)]


def _headline(experiment: Experiment) -> str:
    best, test = experiment.results.best, experiment.summary.splits["test"]
    score, count = experiment.score(best, "test"), len(best.runs)
    low, high = score.interval()
    who = f"the {count}-member {best.model} ensemble" if count > 1 else f"a single {best.model} model"
    return (
        "This run repeats the experiments of Xie and Hu (2017), “Max-Cosine Matching Based Neural Models "
        f"for Recognizing Textual Entailment”. Best on dev is {who} at dropout {best.dropout}. It scores "
        f"{score.percent:.2f}% (95% interval {low:.2f} to {high:.2f}) on {counted(test.pairs, 'test pair')} "
        f"from {public(test.source)}."
    )


def _other_data(experiment: Experiment) -> Iterator[str]:
    summary = experiment.summary
    splits, train = [summary.splits[name] for name in SPLITS], summary.splits["train"]
    available = summary.train_pairs_before_sampling
    sources = list(dict.fromkeys(public(split.source) for split in splits))
    if sources == ["demo"]:
        yield "The corpus is the generated demo. It exercises the pipeline, and says nothing about SNLI."
    elif not all(split.official and split.source == "snli" for split in splits):
        sizes = " / ".join(f"{count:,}" for count in (available, splits[1].pairs, splits[2].pairs))
        yield (
            f"The corpus is {listed(sources)}, not the official SNLI archive. It has {sizes} train, dev and "
            f"test pairs, where SNLI has {paper.PAIRS}."
        )
    if train.pairs < summary.train_pairs_before_sampling:
        yield f"Models saw a sample of {train.pairs:,} of the {available:,} train pairs."
    for library, embedding in experiment.embeddings.items():
        source, wanted = public(embedding.coverage.source), paper.VECTORS[library]
        if not (embedding.coverage.official and source == wanted):
            origin = "generated for the demo" if source == "demo" else source
            yield f"The {library} vectors are {origin}, not the official {wanted}."


def _other_settings(params: Params) -> Iterator[str]:
    train, dropouts = params.train, tuple(sorted(params.grid.dropouts))
    for name, ours, theirs in (
        ("k", train.hidden, paper.HIDDEN),
        ("seeds", len(params.grid.seeds), paper.SEEDS),
        ("dropout", listed(dropouts), listed(paper.DROPOUTS)),
        ("batch size", train.batch_size, paper.BATCH_SIZE),
        ("learning rate", train.learning_rate, paper.LEARNING_RATE),
        ("fusion", params.match.fusion, "concatenate"),
    ):
        if ours != theirs:
            yield f"{name} = {ours} (paper: {theirs})"
    if train.schedule != "constant" or train.decay != 1:
        yield "a falling learning rate (paper: constant)"
    models = [m for m in params.grid.models if m in paper.TABLE_2 or m in paper.TABLE_3] or params.grid.models
    caps = {model: grid.settings(params, model).epochs for model in models}
    for epochs in sorted({cap for cap in caps.values() if cap < FULL_EPOCHS}):
        cut = [model for model, cap in caps.items() if cap == epochs]
        whose = "" if len(cut) == len(caps) else f" for {listed(cut)}"
        yield f"training is cut off after {counted(epochs, 'epoch')}{whose}"
    for model in params.grid.baselines:
        hidden = grid.settings(params, model).hidden
        if model in paper.TABLE_2 and hidden != paper.TABLE_2[model][0] and train.hidden == paper.HIDDEN:
            yield f"k = {hidden} for {model} (paper: {paper.TABLE_2[model][0]})"
