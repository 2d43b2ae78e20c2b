"""An exported model as an MLflow model. MLflow stores this file in place of a pickle, and runs it."""

import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import ModelSignature, set_model
from mlflow.pyfunc import PythonModel, save_model
from mlflow.types.schema import Array, ColSpec, DataType, Map, Object, Property, Schema

import maxcosine
from maxcosine.config import catalog
from maxcosine.prediction.folder import GRAPH, Manifest
from maxcosine.vectors.encoder import RECIPE

LIBRARIES = ("mlflow", "numpy", "pandas", "pyyaml", "safetensors")
"""What serving imports besides onnxruntime or torch. maxcosine is not on PyPI, so its source goes along."""

EXAMPLE = {"premise": "The boy opened the door.", "hypothesis": "The child opened the door."}
MATCH = Object(
    [
        Property("word", DataType.string),
        Property("match", DataType.string),
        Property("cosine", DataType.double),
    ]
)
SIGNATURE = ModelSignature(
    inputs=Schema([ColSpec(DataType.string, "premise"), ColSpec(DataType.string, "hypothesis")]),
    outputs=Schema(
        [
            ColSpec(DataType.string, "label", required=False),
            ColSpec(Map(DataType.double), "probabilities"),
            ColSpec(Array(MATCH), "alignment"),
            ColSpec(Array(DataType.string), "unknown_words"),
            ColSpec(DataType.string, "error", required=False),
            ColSpec(Array(DataType.string), "evidence"),
        ]
    ),
)


class EntailmentModel(PythonModel):
    def load_context(self, context: Any) -> None:
        if own := context.artifacts.get("models"):  # this copy stands in for the project that trained it
            project = Path(own).parent
            sys.path.insert(0, str(project))
            catalog.use_project(project)
        self.predictor = maxcosine.Predictor.load(context.artifacts["export"])

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        rows = [
            vars(prediction) | {"alignment": [match._asdict() for match in prediction.alignment]}
            for prediction in self.predictor.predict(model_input)
        ]
        # As objects, a missing label stays None. In a column of text it would be NaN, which is not JSON.
        return pd.DataFrame(rows, model_input.index, SIGNATURE.outputs.input_names(), dtype=object)


def package(export: Path, folder: Path) -> None:
    """Write the exported model into an empty folder, as an MLflow model that needs nothing beside it."""
    has_graph = (export / GRAPH).is_file()
    libraries: tuple[str, ...] = (*LIBRARIES, "onnxruntime" if has_graph else "torch")
    if (export / RECIPE).is_file():
        libraries = (*dict.fromkeys([*libraries, "onnxruntime"]), "huggingface-hub", "tokenizers")
    libraries += tuple(Manifest.load(export).reading.libraries)
    artifacts = {"export": str(export)}
    with tempfile.TemporaryDirectory() as scratch:
        if not has_graph and (project := catalog.MODELS[Manifest.load(export).model].project):
            hidden = shutil.ignore_patterns(".*", "__pycache__")
            artifacts["models"] = shutil.copytree(project / "models", f"{scratch}/models", ignore=hidden)
        save_model(
            str(folder),
            python_model=__file__,
            artifacts=artifacts,
            code_paths=list(maxcosine.__path__),
            signature=SIGNATURE,
            input_example=pd.DataFrame([EXAMPLE]),
            # PyPI has no local versions, such as torch's +cpu.
            pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in libraries],
        )


set_model(EntailmentModel())
