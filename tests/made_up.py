"""Small projects whose early stages are real and whose trained members are made up."""

import contextlib
import json
from dataclasses import replace
from unittest import mock

import numpy as np
from scipy.special import softmax

from maxcosine import storage
from maxcosine.config import grid
from maxcosine.config.catalog import PAPER_BASELINES, PAPER_VARIANTS, unstated_traits
from maxcosine.config.params import Params, TrainParams
from maxcosine.corpus.tokenised import Corpus
from maxcosine.evaluation import paper
from maxcosine.members.record import Record
from maxcosine.paths import Paths
from maxcosine.records.arms import Arm, Scored
from maxcosine.records.inputs import Inputs, SplitOrigin
from maxcosine.records.results import Results
from maxcosine.report import layouts, prose
from maxcosine.report.experiment import Experiment
from maxcosine.training.stopping import Epoch, best_epoch
from stages import download, embed, ensemble, match, prepare

FORBIDDEN_IN_XML = "\ufffe"
WORDS = [FORBIDDEN_IN_XML, "cat", "runs", "sleeps", "red", "ball", "犬", "$", "<", "&", "unlisted"]
LABELS = ("entailment", "contradiction", "neutral")


def record(model, dropout, seed, diverged=None):
    history = (Epoch(1, 0.9, 0.8, 70.0, 2.0),)
    member = grid.Member(dropout, seed)
    return Record(model, member, TrainParams(), "key", LABELS, 10, history, 1, diverged, 5.0, "CPU", "2")


def write_pairs(path, count, labels, length, random, categories=(None,)):
    def sentence():
        return " ".join(random.choice(WORDS, random.integers(length // 2, length)))

    rows = [
        {"premise": sentence(), "hypothesis": sentence(), "label": labels[i % len(labels)]}
        | {"category": categories[i // 3 % len(categories)]}
        for i in range(count)
    ]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def write_vectors(path, length, random):
    vectors = random.normal(size=(len(WORDS) - 1, 4))
    vectors *= length / np.linalg.norm(vectors, axis=1, keepdims=True)
    rows = (f"{word} {' '.join(map(str, vector))}\n" for word, vector in zip(WORDS, vectors, strict=False))
    path.write_text("".join(rows), encoding="utf-8")
    return str(path)


def write_runs(
    params,
    skill=lambda model: 1.5,
    diverged=lambda *_: False,
    curve=lambda model: (60, 70, 69),
    change=lambda run: run,
):
    """The train and predict stages' records, right more often the higher `skill` is. There are no weights."""
    corpus = Corpus.load(params.paths.prepare)
    truth = np.eye(len(corpus.labels))[corpus.gold]
    for model in params.grid.models:
        for member in grid.members(params, model):
            random = np.random.default_rng(list(f"{model} {member.name}".encode()))
            lost = diverged(model, member)
            guesses = softmax(skill(model) * truth + random.normal(size=truth.shape), 1).astype(np.float32)
            predictions = {name: guesses[pairs] for name, pairs in corpus.splits.items() if name != "train"}
            history = tuple(
                Epoch(n, 1 / n, 1.1 / n, float(dev), 2.0) for n, dev in enumerate(curve(model), 1)
            )
            outcome = ((), 0, 1, 0.0) if lost else (history, best_epoch(history), None, 500.0)
            settings = grid.settings(params, model)
            run = Record(model, member, settings, "key", corpus.labels, 1234, *outcome, "A CPU", "2.11")
            run = change(replace(run, traits=unstated_traits(model), code=("1",)))
            run.save(params.paths.train(model) / member.name, {} if lost else {"dev": predictions["dev"]})
            run.save(params.paths.predict(model) / member.name, {} if lost else predictions)


def as_earlier(version, folder, joined=False):
    """Rewrite a folder of records as format 4 or 3 or, if it has one arm for each model, as format 2."""
    content = storage.load_sealed(folder / "results.json", 5, 3).content
    files = [file for file in folder.rglob("*.*") if file.is_file() and file.name != "results.json"]
    for arm in content["arms"]:
        del arm["title"]
    if version == 4:
        storage.save_sealed(folder / "results.json", content, 4, files)
        return
    del content["maker"]
    for arm in content["arms"]:
        left_out = {"match.single": "glove", "embed.unknown": "window"}.items()
        settings = (each for each in arm.pop("params").items() if each not in left_out)
        arm["inputs"]["settings"] = {key: value for key, value in settings if key != "corpus.seed"}
        arm["members"] = {name: {"joined": joined} for name in arm["members"]}
        del arm["edits"]
    if version == 3:
        storage.save_sealed(folder / "results.json", content, 3, files)
        return
    parts = {"pairs": content["pairs"][0], "inputs": {arm["name"]: arm["inputs"] for arm in content["arms"]}}
    for kind, own in parts.items():
        for name, part in own.items():
            part.pop("text", None)
            arrays = storage.load_parts(folder, part.pop("arrays"))
            storage.save_parts(folder, f"{kind}-{name}-arrays", arrays)
    for file in folder.glob("arrays-*"):
        file.unlink()
    members = [name for arm in content["arms"] for name in arm["members"]]
    old = {"labels": content["labels"], "splits": content["splits"], "average": "probabilities"}
    storage.save_json(folder / "results.json", old | {"members": members} | parts, 2)
    as_earlier_members(2, folder)


def as_earlier_members(version, folder):
    """Rewrite the run.json files below `folder` as format 1 or 2."""
    newer = ["sha256", "traits", *["data", "code", "start", "earlier_keys", "pairs"] * (version == 1)]
    for file in folder.glob("*/*/run.json"):
        content = {key: value for key, value in json.loads(file.read_text()).items() if key not in newer}
        file.write_text(json.dumps(content | {"format": version}))


def experiment(paths):
    return Experiment(paths.name, Results.load(paths.ensemble), Corpus.load(paths.prepare))


def text_of(made, template):
    """One template of the report, as Markdown without its escapes."""
    return layouts.markdown(prose.compose(made, template)).replace("\\", "")


def notice_of(made):
    """What the report asks a reader to know, without drawing the rest."""
    source = prose._source
    wrapper = '{% import "notes.jinja" as notes %}{{ notes.care() | safe }}'
    with mock.patch.object(prose, "_source", lambda name: source(name) if name else wrapper):
        return text_of(made, "")


def as_snli(made):
    """The same experiment, with a test split that claims to have SNLI's counts of labels."""
    return replace(made, results=with_split(made.results, "test", labels=paper.TEST_LABELS))


def with_split(results, split, **changes):
    """The same results, with other facts about one split."""
    arms = (replace(a, pairs=a.pairs | {split: replace(a.pairs[split], **changes)}) for a in results.arms)
    return replace(results, arms=tuple(arms))


def split_of(gold, premises=None):
    """The facts about a split with these gold labels. By default each pair has its own premise."""
    arrays = {"premise": np.arange(len(gold)) if premises is None else premises}
    return SplitOrigin(
        "digest", len(gold), len(gold), {}, 0, "pairs.csv", "sha", False, False, {}, [], arrays
    )


def arm_of(gold, members, average="probabilities", settings=None, premises=None, **swept):
    """`members` are (record, probabilities by split)."""
    pairs = {split: split_of(own, premises) for split, own in gold.items()}
    return Arm(
        tuple(Scored(*member) for member in members), average, Inputs(), pairs, settings or {}, {}, swept
    )


def results_of(gold, members, average="probabilities"):
    return Results.of(LABELS, gold, [arm_of(gold, [member], average) for member in members])


def full_grid(folder):
    """All variants and baselines and an evaluation set. Some members diverged, and one was cut short."""
    baselines = {model: {"dropout": 0.2} for model in (*PAPER_BASELINES, "hypothesis-only", "esim")}
    baselines["word-by-word"]["epochs"] = 3
    cells = {"dropouts": [0.3, 0.5], "seeds": [1, 2, 3], "baseline_seeds": 1}
    return project(
        folder,
        {
            "grid": {"variants": PAPER_VARIANTS, "baselines": list(baselines), **cells},
            "baselines": baselines,
            "corpus": {"train_pairs": 40},
        },
        categories=("colours", "=cmd|<script>_50%"),
        skill=lambda model: {"esim": 9, "separate": -1, "word-by-word": -1, "hypothesis-only": 0}.get(
            model, 1.5
        ),
        diverged=lambda model, member: (
            model == "mlstm" or (model, member.name) == ("base", "dropout0.3-seed2")
        ),
        curve=lambda model: (50, 60, 70),
    )


def project(folder, sections, labels=LABELS, length=8, pairs=60, categories=(), seed=0, own=None, **members):
    """Run the stages up to `ensemble` in `folder`. `own` replaces splits; `members` go to `write_runs`."""
    folder.mkdir(exist_ok=True)
    random = np.random.default_rng(seed)
    corpus = {
        name: write_pairs(folder / f"{name}.jsonl", pairs, labels, length, random)
        for name in ("train", "dev", "test")
    }
    sources = {"corpus": corpus | (own or {}), "glove": write_vectors(folder / "long.txt", 10, random)}
    sources["word2vec"] = write_vectors(folder / "short.txt", 1, random)
    content = {"name": "trial", **sections, "sources": sources | sections.get("sources", {})}
    if categories:
        extra = write_pairs(folder / "extra.jsonl", 30, labels, length, random, categories)
        content["evaluation_sets"] = {"extra": extra} | sections.get("evaluation_sets", {})
    (folder / "params.yaml").write_text(json.dumps(content))
    params = Params.parse(content)
    with contextlib.chdir(folder):
        for source in "corpus", "glove", "word2vec", "evaluation_sets":
            download.main(params, source)
        prepare.main(params)
        for library in "glove", "word2vec":
            embed.main(params, library)
        for space in "single", "both":
            match.main(params, space)
        write_runs(params, **members)
        ensemble.main(params)
    return Paths(params.name, folder)
