"""`params.yaml` as typed, checked sections. docs/params.md explains each key."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml

from maxcosine.config import dialect
from maxcosine.config.catalog import MODELS, use_project
from maxcosine.config.schema import Rule, between, build, matching
from maxcosine.errors import InputError
from maxcosine.paths import Paths

FILE = Path("params.yaml")
SPLITS = ("train", "dev", "test")

Name = Annotated[str, matching(r"\w[\w.-]{0,99}", "a name of letters, digits, '_', '.' and '-'")]
Source = Annotated[str, Rule(lambda text: bool(text.strip()), "a known name, a URL or a path")]
ModelName = Annotated[
    str, Rule(lambda name: name in MODELS, f"among {', '.join(MODELS)}, or a file in models/")
]
Rate = Annotated[float, Rule(lambda rate: 0 <= rate < 1, "at least 0 and below 1")]
Fraction = Annotated[float, Rule(lambda value: 0 < value <= 1, "above 0 and at most 1")]
Count = Annotated[int, between(1, 10**9)]
Natural = Annotated[int, between(0, 2**31 - 1)]
Width = Annotated[int, between(1, 4096)]
Layer = Annotated[int, between(1, 1000)]
NOT_EMPTY = Rule(bool, "a list of at least one value")
SourceList = Annotated[tuple[Source, ...], NOT_EMPTY]
# DVC sorts a mapping's keys, and cannot sort numbers among words.
LIKE_KEYS = Rule(lambda names: len(set(map(type, names))) < 2, "a mapping with its numbers in quotes")
Labels = tuple[str, ...] | Annotated[dict[str | int, str], LIKE_KEYS]
"""The names of the integers from 0, or a new name for any label."""


@dataclass(frozen=True)
class SplitFiles:
    train: Source | SourceList
    dev: Source | SourceList | None = None
    test: Source | SourceList | None = None


@dataclass(frozen=True)
class Sources:
    corpus: Source | SplitFiles = "demo"
    glove: Source | None = "demo"
    word2vec: Source | None = "demo"
    encoder: Source | None = None


@dataclass(frozen=True)
class Columns:
    """Each is a column's name, or its number from 1 in a file with no header."""

    premise: str | Count | None = None
    hypothesis: str | Count | None = None
    label: str | Count | None = None


@dataclass(frozen=True)
class EvaluationSet:
    """Without its own `columns` or `labels`, a set takes the corpus's names, but never its numbers."""

    source: Source
    columns: Columns | None = None
    labels: Labels | None = None
    binary: bool | None = None
    """None leaves it to the set's labels."""


@dataclass(frozen=True)
class CorpusParams:
    columns: Columns = Columns()
    labels: Labels | None = None
    label_names: Literal["usual", "own"] = "usual"
    holdout: Annotated[float, Rule(lambda share: 0 < share < 0.5, "above 0 and below 0.5")] = 0.1
    train_pairs: Count | None = None
    seed: Natural = 0
    lowercase: bool = True


@dataclass(frozen=True)
class EmbedParams:
    window: Annotated[int, between(0, 100)] = 4
    scope: Literal["train", "all"] = "train"
    unknown: Literal["window", "zero", "random"] = "window"
    layer: Layer | Annotated[tuple[Layer, ...], NOT_EMPTY] = 3
    eight_bits: bool = False

    @property
    def layers(self) -> tuple[int, ...]:
        return self.layer if isinstance(self.layer, tuple) else (self.layer,)


@dataclass(frozen=True)
class MatchParams:
    single: Literal["glove", "word2vec", "encoder"] = "glove"
    fusion: Literal["concatenate", "scaled", "cca"] = "concatenate"
    cca_directions: Width | None = None
    ties: Literal["first", "last"] = "first"


@dataclass(frozen=True)
class Grid:
    variants: tuple[ModelName, ...] = ()
    baselines: tuple[ModelName, ...] = ()
    dropouts: Annotated[tuple[Rate, ...], NOT_EMPTY] = (0.3,)
    seeds: Annotated[tuple[Natural, ...], NOT_EMPTY] = (1,)
    baseline_seeds: Count | None = None

    @property
    def models(self) -> tuple[str, ...]:
        return self.variants + self.baselines


@dataclass(frozen=True)
class TrainParams:
    hidden: Width = 300
    epochs: Annotated[int, between(1, 10_000)] = 30
    patience: Count = 5
    batch_size: Annotated[int, between(1, 65_536)] = 128
    learning_rate: Fraction = 0.001
    schedule: Literal["constant", "linear"] = "constant"
    decay: Fraction = 1.0
    batching: Literal["buckets", "random"] = "buckets"
    output_dropout: bool = True
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: Annotated[int, between(1, 256)] = 1
    revision: Natural = 0
    precision: Literal["float32", "bfloat16", "auto"] = "float32"
    optimizer: Literal["adam", "muon"] = "adam"
    start_from: Source | None = None


@dataclass(frozen=True)
class BaselineParams:
    """One baseline's dropout, and the `train` keys that it overrides."""

    dropout: Rate = 0.3
    hidden: Width | None = None
    epochs: Annotated[int, between(1, 10_000)] | None = None
    learning_rate: Fraction | None = None
    decay: Fraction | None = None
    schedule: Literal["constant", "linear"] | None = None
    patience: Count | None = None
    optimizer: Literal["adam", "muon"] | None = None


@dataclass(frozen=True)
class EnsembleParams:
    average: Literal["probabilities", "logits"] = "probabilities"


@dataclass(frozen=True)
class ExportParams:
    extra_words: Natural = 100_000


@dataclass(frozen=True)
class Params:
    name: Name
    sources: Sources = Sources()
    evaluation_sets: dict[Name, Source | EvaluationSet] = field(default_factory=dict)
    corpus: CorpusParams = CorpusParams()
    embed: EmbedParams = EmbedParams()
    match: MatchParams = MatchParams()
    grid: Grid = Grid()
    train: TrainParams = TrainParams()
    baselines: dict[ModelName, BaselineParams] = field(default_factory=dict)
    ensemble: EnsembleParams = EnsembleParams()
    export: ExportParams = ExportParams()

    @property
    def paths(self) -> Paths:
        return Paths(self.name)

    @property
    def encoder(self) -> str | None:
        """`sources.encoder`, if the models read it."""
        return self.sources.encoder if self.match.single == "encoder" else None

    def evaluation_set(self, name: str) -> EvaluationSet:
        """One of `evaluation_sets` in its long form, however it was written."""
        given = self.evaluation_sets[name]
        return EvaluationSet(given) if isinstance(given, str) else given

    @classmethod
    def load(cls, path: Path = FILE) -> "Params":
        try:
            return cls.parse(dialect.load(path.read_bytes()), path.parent)
        except FileNotFoundError:
            raise InputError(f"There is no {path} here. `maxcosine init DIR` makes a project.") from None
        except (InputError, yaml.YAMLError) as error:
            raise InputError(f"{path}: {error}") from None

    @classmethod
    def parse(cls, content: Any, project: Path = Path()) -> "Params":
        """The grid may name the models in this project's `models/` folder."""
        named_twice = use_project(project)
        params: Params = build(cls, content)
        for model in named_twice.intersection(params.grid.models):
            raise InputError(f"models/{model}.py has the name of one of maxcosine's models. Rename it.")
        params._check_together()
        return params

    def _check_together(self) -> None:
        if not self.grid.models:
            raise InputError("grid.variants and grid.baselines are both empty, so there is nothing to train.")
        for model in self.grid.baselines:
            if model in self.grid.variants:
                raise InputError(f"{model} is in both grid.variants and grid.baselines. Keep it in one.")
            if model not in self.baselines:
                raise InputError(f"baselines.{model} is missing. Add it with at least a dropout.")
        for model in self.grid.models:
            needed = ("glove", "word2vec") if MODELS[model].space == "both" else (self.match.single,)
            for library in needed:
                if getattr(self.sources, library) is None:
                    remedy = "take it out of the grid" if len(needed) == 2 else "change match.single"
                    raise InputError(f"{model} needs sources.{library}. Set it, or {remedy}.")
        for name in self.evaluation_sets:
            if name in SPLITS:
                raise InputError(f"evaluation_sets.{name} has the name of a split. Choose another.")
            if name == "__metadata__":
                raise InputError(f"evaluation_sets.{name} has a name that safetensors keeps. Choose another.")
