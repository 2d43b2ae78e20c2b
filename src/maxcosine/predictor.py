"""The public home of `Predictor` and of what it returns."""

from maxcosine.export.predictor import Match, Prediction, Predictor

__all__ = ["Match", "Prediction", "Predictor"]
