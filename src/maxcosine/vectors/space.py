"""What a model reads: a table of vectors, and each token's max-cosine match."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from maxcosine import storage
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.vectors.encoder import ENCODER
from maxcosine.vectors.states import Encoded, States, made_again_if_damaged

FORMAT = 1


@dataclass(frozen=True)
class Context:
    """What a space of vectors in context has besides."""

    folder: Path
    """The encode stage's, where the table stays."""
    encoded: Encoded
    ties: str
    edit: str = ""
    """The digest of the code that makes vectors and matches, if the user has edited it."""

    @property
    def recipe(self) -> list[str]:
        """With the text, this settles the table and the matches, but for a processor's rounding."""
        return [self.encoded.encoder.digest, self.ties, *filter(None, [self.edit])]

    @property
    def digest(self) -> str:
        return storage.digest(sorted(self.folder.glob("encoded.*")))


@dataclass(frozen=True)
class Space:
    libraries: tuple[str, ...]
    table: np.ndarray | States
    """(rows, width): D(x) of the paper. Static vectors are float32, with a row for each of `Corpus.words`."""
    matches: np.ndarray
    """(tokens,) int32: for each token, the position of its match within the pair's other sentence."""
    context: Context | None = None

    def rows(self, corpus: Corpus) -> np.ndarray:
        """(tokens,): each token's row of the table."""
        return self.context.encoded.rows if self.context else corpus.tokens

    def save(self, folder: Path) -> None:
        arrays, content = {"matches": self.matches}, dict[str, object](libraries=self.libraries)
        if isinstance(self.table, np.ndarray):
            arrays["table"] = self.table
        storage.save_arrays(file := folder / "space.safetensors", arrays)
        if own := self.context:  # sealed, since a member's key does not cover these matches
            place = Path(os.path.relpath(own.folder, folder)).as_posix()
            content |= {"encode": place, "digest": own.digest, "recipe": own.recipe}
            storage.save_sealed(folder / "space.json", content, FORMAT, [file])
        else:
            storage.save_json(folder / "space.json", content, FORMAT)

    @classmethod
    def load(cls, folder: Path) -> "Space":
        with made_again_if_damaged(seal := folder / "space.json"):
            content = storage.load_sealed(seal, FORMAT, first_sealed=2).content
        libraries, arrays = tuple(content["libraries"]), storage.load_arrays(folder / "space.safetensors")
        if libraries != (ENCODER,):
            return cls(libraries, arrays["table"], arrays["matches"])
        place = Path(os.path.normpath(folder / content["encode"]))
        context = Context(place, Encoded.load(place), *content["recipe"][1:])
        if (context.digest, context.recipe) != (content["digest"], content["recipe"]):
            raise InputError(f"{folder} was not made from the vectors in {place}. Run the pipeline.")
        return cls(libraries, context.encoded.states(place), arrays["matches"], context)
