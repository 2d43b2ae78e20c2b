"""The model card: an export's README.md."""

import re
from collections.abc import Mapping

from maxcosine import __version__
from maxcosine.config.catalog import MODELS
from maxcosine.config.params import SPLITS
from maxcosine.corpus.summary import Summary
from maxcosine.corpus.tokens import MAX_TOKENS
from maxcosine.evaluation import paper
from maxcosine.prediction.encoder_lexicon import FOLDER, EncoderLexicon
from maxcosine.prediction.folder import Export
from maxcosine.prediction.foreign import name_of
from maxcosine.prediction.lexicon import Lexicon
from maxcosine.prediction.reading import MAX_WORDS, Reading
from maxcosine.records.inputs import public
from maxcosine.records.results import Ensemble
from maxcosine.sources.pretrained import WEIGHTS
from maxcosine.vectors.embedding import Coverage

LIGHT = "It runs from `model.onnx` in ONNX Runtime, so the light install, `maxcosine-lite`, is enough."
TORCH = "It has no ONNX graph, so it runs in torch and needs the full install."
OWN_CODE = "Its code is in the project that trained it, so set `PYTHONPATH` to that project's `src` folder."
CARD = """\
# {title}

{notice}

Given a premise and a hypothesis, this model chooses among: {labels}.
It is `{model}` from maxcosine {version}: {members} at dropout {dropout}.
A member has {hidden} hidden units and {parameters:,} trained parameters. Word vectors are frozen.

```sh
maxcosine predict THIS_FOLDER --premise "The boy opened the door." --hypothesis "The child opened the door."
```

{runtime}

## Data and accuracy

Each member keeps the epoch that was best on dev, so the dev figure is optimistic.

| Split | Source | Pairs | Accuracy (%) | SHA-256 of the source |
|---|---|--:|--:|---|
{splits}

{vectors}

## How it reads text

{reading}

## Limits

- The accuracy holds for text like the test split. Expect less on other genres, longer sentences and other
  languages, and do not read the probabilities as calibrated there.
- It can learn a corpus's annotation habits and the social biases of its text and vectors. A label is no
  check of facts.
- {unknown}
- A pair gets no label if the model knows no word in one of its sentences. It counts as a miss.
- {case} A sentence of more than {limit:,} tokens is refused.
- {holds}
"""
TABLES = """\
| Vectors | Source | Width | Words kept | Train tokens with no vector | SHA-256 of the source |
|---|---|--:|--:|--:|---|"""
ENCODER = """\
| Encoder | Layer | Width | SHA-256 of its weights |
|---|--:|--:|---|"""
UNKNOWN = {
    "window": "the mean of up to {window} neighbours on each side, which says little about it",
    "zero": "a zero vector",
    "random": "a random vector that follows from its spelling",
}
OUTSIDE = (
    "> **It learnt from outside data.** It reads the encoder {name}, which was pretrained on other text, "
    "and that may include this corpus. Its figures are no reproduction of the paper's."
)
TUNED = (
    "\n>\n> **It was fine-tuned** from the export “{name}”, and so also learnt from that model's data. "
    "That model's card gives the data and their licences."
)
EDITED = "\n>\n> **It was made with edited code**, in the library's {parts}."
CARRIES = "This folder holds the encoder's tokenizer and its layers in use. The encoder's licence applies."
NAMES = (
    "This folder only names the encoder, which is checked whenever it is loaded. It comes from the folder "
    f"that `{FOLDER}` names, or else from the Hugging Face hub."
)


def model_card(export: Export, ensemble: Ensemble, summary: Summary, coverage: Mapping[str, Coverage]) -> str:
    manifest, entry = export.manifest, MODELS[export.manifest.model]
    splits = []
    for name, split in summary.splits.items():
        source = literal(public(split.source)) + (", cut from train" if split.held_out else "")
        accuracy = f"{manifest.accuracy[name]:.2f}" if name in manifest.accuracy else ""
        splits.append(_row(literal(name), source, f"{split.pairs:,}", accuracy, split.sha256[:12]))
    lexicon = export.lexicon
    words = _of_encoder(lexicon) if isinstance(lexicon, EncoderLexicon) else _of_tables(lexicon, coverage)
    taught = f"\n>\n> {literal(summary.taught.describe())}" if summary.taught else ""
    run, count = ensemble.runs[0], len(manifest.members)
    tuned = TUNED.format(name=literal(public(run.settings.start_from or ""))) if run.start else ""
    edited = EDITED.format(parts=" and ".join(ensemble.arm.edited)) if ensemble.arm.edited else ""
    return CARD.format(
        title=entry.title,
        notice=_notice(summary, coverage, lexicon) + taught + tuned + edited,
        labels=", ".join(map(literal, manifest.labels)),
        model=manifest.model,
        version=__version__,
        members=f"an ensemble of {count} members" if count > 1 else "one member",
        dropout=ensemble.dropout,
        hidden=manifest.hidden,
        parameters=run.parameters,
        runtime=LIGHT if export.graph else f"{TORCH} {OWN_CODE}" if entry.project else TORCH,
        splits="\n".join(splits),
        **words,
        case="Text is lower-cased." if manifest.lowercase else "Case matters.",
        limit=MAX_TOKENS,
        reading=of_reading(manifest.reading),
    )


def of_reading(reading: Reading, measured: str = "without") -> str:
    lines = []
    if reading.language:
        lines.append(f"- A pair that does not seem to be in {name_of(reading.language)} gets no label.")
    if reading.strip_markup:
        lines.append("- Markdown, HTML, citation marks and invisible characters are removed first.")
    if chosen := reading.evidence:
        lines.append(
            f"- A premise may have {MAX_WORDS:,} words. Of one with more than {chosen.words:,}, it reads "
            f"only the sentences that match the hypothesis best, {chosen.sentences} at most."
        )
    if not lines:
        return "It reads every pair whole and as it is, with any markup, and does not check the language."
    return "\n".join([*lines, "", f"The accuracies above were measured {measured} these settings."])


def _of_tables(lexicon: Lexicon, coverage: Mapping[str, Coverage]) -> dict[str, str]:
    rows = [TABLES]
    for name, library in coverage.items():
        words, train = len(lexicon.libraries[name].rows) - 1, library.splits["train"]
        figures = str(library.width), f"{words:,}", f"{train.oov_tokens / train.tokens:.1%}"
        rows.append(_row(name, literal(public(library.source)), *figures, library.sha256[:12]))
    return {
        "vectors": "\n".join(rows),
        "unknown": f"A word with no vector takes {UNKNOWN[library.unknown].format(window=library.window)}.",
        "holds": "This folder holds words of the corpus and copies of pretrained vectors. "
        "Their licences apply to it.",
    }


def _of_encoder(lexicon: EncoderLexicon) -> dict[str, str]:
    encoder, origin = lexicon.encoder, lexicon.encoder.origin
    layer = f"{encoder.layer}, in eight bits" if encoder.eight_bits else str(encoder.layer)
    row = _row(literal(origin.pinned), layer, str(encoder.width), origin.sha256[WEIGHTS][:12])
    return {
        "vectors": f"{ENCODER}\n{row}",
        "unknown": f"The encoder reads {encoder.window} pieces of words at once, and a longer sentence in "
        "stretches that overlap.",
        "holds": f"{CARRIES if lexicon.carried else NAMES} `model.json` may hold a few words of the corpus.",
    }


def _notice(summary: Summary, coverage: Mapping[str, Coverage], lexicon: Lexicon | EncoderLexicon) -> str:
    train = summary.splits["train"]
    if train.source == "demo":
        return "> **A demo model.** It learnt a small generated language, and is of no use on real text."
    if isinstance(lexicon, EncoderLexicon):
        return OUTSIDE.format(name=literal(lexicon.encoder.origin.name))
    differences = []
    if not all(summary.splits[name].official and summary.splits[name].source == "snli" for name in SPLITS):
        differences.append("the corpus is not the official SNLI archive")
    if train.pairs < summary.train_pairs_before_sampling:
        differences.append(f"it saw {train.pairs:,} of {summary.train_pairs_before_sampling:,} train pairs")
    for name, library in coverage.items():
        if not (library.official and library.source == paper.VECTORS[name]):
            differences.append(f"the {name} vectors are not the official {paper.VECTORS[name]}")
    if differences:
        return f"> **Not trained on the paper's data:** {'; '.join(differences)}."
    return "> Trained on the paper's data (arXiv:1705.09054): all of SNLI, with the official vectors."


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def literal(text: str) -> str:
    """A user's text, which Markdown then shows as it is."""
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))
