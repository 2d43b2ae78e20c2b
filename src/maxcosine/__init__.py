"""MaxCosine-LSTM for textual entailment."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from maxcosine.prediction.predictor import Match, Prediction, Predictor

__version__ = "0.5.0"
__all__ = ["Match", "Prediction", "Predictor", "__version__"]

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # the hub reads this as transformers or we import it


def __getattr__(name: str) -> Any:
    """Import these on first use, so that the command starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from maxcosine.prediction import predictor

    return getattr(predictor, name)
