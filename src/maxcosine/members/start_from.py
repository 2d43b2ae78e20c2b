"""`train.start_from`: the exported model whose weights members start from. None of this needs torch."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from maxcosine import storage
from maxcosine.config import grid
from maxcosine.config.catalog import MODELS
from maxcosine.config.params import Params, TrainParams
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.members.key import Keys, data_digest
from maxcosine.members.numerics import numerics
from maxcosine.paths import model_folder
from maxcosine.prediction.folder import WEIGHTS, unseal
from maxcosine.prediction.lexicon import Lexicon
from maxcosine.vectors.encoder import ENCODER, RECIPE, Encoder
from maxcosine.vectors.fusion import Fusion
from maxcosine.vectors.space import Space

OTHER_VECTORS = 0.25
"""A typical word's vector may move by this share of its length, since `scaled` is fitted to each corpus."""


@dataclass(frozen=True)
class Start:
    """What fine-tuning reads of an export's folder."""

    folder: Path
    model: str
    hidden: int
    labels: tuple[str, ...]
    libraries: tuple[str, ...]
    fusion: str
    digest: str
    """Of the weights."""
    encoder: Encoder | None = None

    @classmethod
    def of(cls, settings: TrainParams) -> "Start | None":
        if settings.start_from is None:
            return None
        try:
            return cls.load(model_folder(settings.start_from))
        except (InputError, OSError) as error:
            raise InputError(f"train.start_from: {error}") from None

    @classmethod
    def load(cls, folder: Path) -> "Start":
        manifest, seal = unseal(folder)
        storage.check_files(folder, seal)
        model = folder, manifest.model, manifest.hidden, manifest.labels
        digest = storage.digest([folder / WEIGHTS])
        if RECIPE in seal:
            return cls(*model, (ENCODER,), "concatenate", digest, Encoder.load(folder))
        fusion = Fusion.load(folder)
        return cls(*model, fusion.libraries, fusion.method, digest)

    def check_vectors(self, corpus: Corpus, space: Space) -> None:
        """Refuse a space in which the words that both know have other vectors than in the export."""
        if isinstance(space.table, np.ndarray):
            self._check_table(corpus, space.table)
        elif self.encoder and space.context and self.encoder.digest != space.context.encoded.encoder.digest:
            named = self.encoder.origin.pinned
            if self.encoder.origin.sha256 == space.context.encoded.encoder.origin.sha256:
                raise self.refusal(f"read other states of {named} than this release does. Train it again.")
            raise self.refusal(f"was trained on another encoder. Set sources.encoder to {named}.")

    def _check_table(self, corpus: Corpus, table: np.ndarray) -> None:
        lexicon = Lexicon.load(self.folder)
        widths = [own.matrix.shape[1] for own in lexicon.libraries.values()]
        if sum(widths) != table.shape[1]:
            raise self.refusal(
                f"reads vectors of width {sum(widths)}, not {table.shape[1]}. "
                "Set sources to the vectors that its README.md names."
            )
        rows = {word: row for row, word in enumerate(corpus.words[: corpus.shared])}
        halves = np.split(table, np.cumsum(widths)[:-1], axis=1)
        for (library, own), ours in zip(lexicon.libraries.items(), halves, strict=True):
            common = [word for word, row in own.rows.items() if own.pretrained[row] and word in rows]
            scale = lexicon.fusion.weights.get(f"{library}.scale", 1)
            theirs = own.matrix[[own.rows[word] for word in common]] * scale
            moved = np.linalg.norm(ours[[rows[word] for word in common]] - theirs, axis=1)
            if np.sum(moved > OTHER_VECTORS * np.linalg.norm(theirs, axis=1)) > len(common) / 2:
                raise self.refusal(
                    f"was trained on other vectors than those of sources.{library}. "
                    "Set it to the vectors that its README.md names."
                )

    def refusal(self, cause: str) -> InputError:
        return InputError(f"train.start_from: the {self.model} in {self.folder} {cause}")


def check_start(params: Params) -> Start | None:
    """The export that `train.start_from` names, if any. It is refused if it does not fit these params."""
    start = Start.of(params.train)
    if start is None:
        return None
    if start.folder.resolve() == params.paths.export.resolve():
        raise start.refusal("is replaced by this very run. Change name, or start from a copy of that folder.")
    if start.model not in params.grid.models:
        raise start.refusal(f"is not in the grid. Add {start.model} to grid.variants or grid.baselines.")
    if start.hidden != (hidden := grid.settings(params, start.model).hidden):
        key = f"baselines.{start.model}" if start.model in params.grid.baselines else "train"
        raise start.refusal(f"has {start.hidden} hidden units, not {hidden}. Set {key}.hidden to that.")
    if start.fusion == "cca":
        raise start.refusal("reads CCA directions that were fitted to its own corpus, so it cannot go on.")
    both = MODELS[start.model].space == "both"
    if both and start.fusion != params.match.fusion:
        raise start.refusal(f"joins its vectors by {start.fusion}. Set match.fusion to that.")
    if not both and start.libraries != (params.match.single,):
        raise start.refusal(f"reads {start.libraries[0]}. Set match.single to that.")
    if start.encoder and start.encoder.layers != params.embed.layers:
        raise start.refusal(f"reads the encoder's layer {start.encoder.layer}. Set embed.layer to that.")
    if start.encoder and start.encoder.eight_bits != params.embed.eight_bits:
        raise start.refusal(f"needs embed.eight_bits to be {str(start.encoder.eight_bits).lower()}.")
    return start


def keys_for(params: Params, model: str, corpus: Corpus, space: Space) -> Keys:
    """The keys of this model's members, under today's params, data and code."""
    start = check_start(params)
    weights = start.digest if start and start.model == model else ""
    prepared, matched = params.paths.prepare, params.paths.match(MODELS[model].space)
    files = *sorted(prepared.glob("corpus.*")), *sorted(matched.glob("space.*"))
    settings, data = grid.settings(params, model), data_digest(corpus, space)
    return Keys(model, settings, data, numerics(model), weights, files)
