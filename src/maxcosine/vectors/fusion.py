"""How the libraries of a space become one table: the paper's concatenation, or one of two alternatives."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from maxcosine import storage
from maxcosine.config.params import MatchParams
from maxcosine.errors import InputError

FORMAT = 1
BOTH = ("word2vec", "glove")
"""The order of biEmb's concatenation."""


@dataclass(frozen=True)
class Recipe:
    """The `match` params that apply to one space. Those that do not are None."""

    libraries: tuple[str, ...]
    fusion: str | None
    cca_directions: int | None
    ties: str

    @classmethod
    def of(cls, space: str, params: MatchParams) -> "Recipe":
        if space == "single":
            return cls((params.single,), None, None, params.ties)
        return cls(
            BOTH, params.fusion, params.cca_directions if params.fusion == "cca" else None, params.ties
        )

    def save(self, folder: Path) -> None:
        storage.save_json(folder / "recipe.json", asdict(self), FORMAT)

    @classmethod
    def load(cls, folder: Path) -> "Recipe":
        content = storage.load_json(folder / "recipe.json", FORMAT)
        return cls(tuple(content.pop("libraries")), **content)


@dataclass(frozen=True)
class Fusion:
    libraries: tuple[str, ...]
    method: str
    weights: dict[str, np.ndarray]
    """Under `LIBRARY.scale` for "scaled", and `LIBRARY.mean` and `LIBRARY.projection` for "cca"."""

    @classmethod
    def fit(cls, vectors: Mapping[str, np.ndarray], method: str, directions: int | None = None) -> "Fusion":
        """Fit on each library's (words, width) vectors of the same words. One library is left as it is.

        "scaled" and "cca" give each half the mean length of the last library's vectors, so that a model's
        inputs keep the size that they have without biEmb.
        """
        libraries = tuple(vectors)
        if method == "concatenate" or len(libraries) == 1:
            return cls(libraries, "concatenate", {})
        samples = [matrix.astype(np.float64) for matrix in vectors.values()]
        if not all(sample.any() for sample in samples):
            raise InputError(
                f"match.fusion: {method} needs train words that both libraries hold, and there are none. "
                "Use concatenate."
            )
        length = _mean_length(samples[-1])
        weights = {}
        if method == "scaled":
            for library, sample in zip(libraries, samples, strict=True):
                weights[f"{library}.scale"] = np.array([length / _mean_length(sample)])
        else:
            x, y = centred = [sample - sample.mean(axis=0) for sample in samples]
            for library, sample, deviations, projection in zip(
                libraries, samples, centred, canonical_directions(x, y, directions), strict=True
            ):
                weights[f"{library}.mean"] = sample.mean(axis=0)
                weights[f"{library}.projection"] = projection * length / _mean_length(deviations @ projection)
        return cls(libraries, method, weights)

    def apply(self, matrices: Mapping[str, np.ndarray]) -> np.ndarray:
        """D(x), float32, from each library's (rows, width) matrix. A zero vector stays zero."""
        return np.hstack([self._half(name, matrices[name]) for name in self.libraries], dtype=np.float32)

    def _half(self, library: str, matrix: np.ndarray) -> np.ndarray:
        if self.method == "concatenate":
            return matrix
        if self.method == "scaled":
            return matrix * self.weights[f"{library}.scale"].astype(np.float32)
        centred = matrix - self.weights[f"{library}.mean"]
        centred[~matrix.any(axis=1)] = 0
        # One product per row: a single large one would round a row according to its neighbours.
        return (centred[:, None] @ np.ascontiguousarray(self.weights[f"{library}.projection"]))[:, 0]

    def save(self, folder: Path) -> None:
        storage.save_arrays(folder / "fusion.safetensors", self.weights)
        content = {"libraries": self.libraries, "method": self.method}
        storage.save_json(folder / "fusion.json", content, FORMAT)

    @classmethod
    def load(cls, folder: Path) -> "Fusion":
        content = storage.load_json(folder / "fusion.json", FORMAT)
        weights = storage.load_arrays(folder / "fusion.safetensors")
        return cls(tuple(content["libraries"]), content["method"], weights)


def canonical_directions(x: np.ndarray, y: np.ndarray, count: int | None) -> tuple[np.ndarray, np.ndarray]:
    """CCA of centred samples: a (width, count) projection for each, most correlated direction first."""
    whiten_x, whiten_y = _whitening(x), _whitening(y)
    left, correlations, right = np.linalg.svd(whiten_x.T @ (x.T @ y) @ whiten_y, full_matrices=False)
    if len(correlations) < (count or 1):
        raise InputError(
            f"The {len(x):,} train words that both libraries hold share {len(correlations)} directions, "
            f"not {count or 1}. Lower match.cca_directions, or choose another match.fusion."
        )
    a, b = whiten_x @ left[:, :count], whiten_y @ right.T[:, :count]
    signs = np.sign(a[np.abs(a).argmax(axis=0), np.arange(a.shape[1])])  # an SVD's own signs are arbitrary
    return a * signs, b * signs


def _whitening(centred: np.ndarray) -> np.ndarray:
    """(width, rank): makes the columns orthonormal, dropping directions that hold only rounding noise."""
    variances, axes = np.linalg.eigh(centred.T @ centred)
    real = variances > variances[-1] * 1e-10
    return axes[:, real] / np.sqrt(variances[real])


def _mean_length(vectors: np.ndarray) -> float:
    return float(np.linalg.norm(vectors, axis=1).mean())
