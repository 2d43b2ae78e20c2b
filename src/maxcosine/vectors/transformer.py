"""A pretrained model in torch. An encoder is cut off as early as it can be, and gets an ONNX graph."""

import contextlib
import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import transformers
from safetensors import safe_open
from torch import Tensor, nn

from maxcosine.errors import InputError, quietly
from maxcosine.sources.pretrained import WEIGHTS, Pretrained
from maxcosine.vectors.deberta import deberta_graph, is_deberta
from maxcosine.vectors.eight_bits import in_eight_bits
from maxcosine.vectors.encoder import Encoder, Network
from maxcosine.vectors.nodes import OPSET

MOST_PIECES = 512


def load_model(kind: Any, folder: Path, **changes: Any) -> tuple[Any, list[str]]:
    """A frozen model, with these changes to its config, and the names of the weights that its file lacks."""
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False, **changes)
    config.transformers_weights = WEIGHTS  # or the config could name a pickle
    model, found = kind.from_pretrained(
        folder,
        config=config,
        dtype=torch.float32,
        attn_implementation="eager",  # or the config could name a kernel to fetch and run
        trust_remote_code=False,
        use_safetensors=True,
        output_loading_info=True,
    )
    return model.eval().requires_grad_(False), sorted(found["missing_keys"])


class Transformer(nn.Module):
    """The model that the download stage left in `folder`."""

    def __init__(self, folder: Path, layers: tuple[int, ...]) -> None:
        super().__init__()
        self.folder, self.layers, self.origin = folder, layers, Pretrained.load(folder)
        name = self.origin.name
        self._refusal = f"sources.encoder: {name} cannot be used as an encoder."
        with refusing(self._refusal):
            config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
            depth = config.num_hidden_layers
        if config.is_encoder_decoder:
            raise InputError(f"sources.encoder: {name} has a decoder too. Choose an encoder, such as BERT.")
        if max(layers) > depth:
            raise InputError(f"embed.layer: {name} has layers 1 to {depth}, and no layer {max(layers)}.")
        self.model = self._cut(depth)
        expected = self._states(8)
        if np.allclose(expected[:-1], self._states(7), rtol=1e-5, atol=1e-5):
            raise InputError(
                f"sources.encoder: {name} is a decoder, whose words do not see those after them. "
                "Choose an encoder, such as BERT."
            )
        for kept in range(max(layers), depth + 1):  # a final norm changes the last layer that is kept
            self.model = self._cut(kept)
            if np.allclose(self._states(8), expected, rtol=1e-4, atol=1e-4):
                break

    def _cut(self, layers: int) -> Any:
        with refusing(self._refusal):
            model, missing = load_model(transformers.AutoModel, self.folder, num_hidden_layers=layers)
        if missing := [key for key in missing if not key.startswith("pooler.")]:
            raise InputError(f"sources.encoder: the {WEIGHTS} of {self.origin.name} lacks {missing[0]}.")
        return model

    def _pieces(self, length: int) -> np.ndarray:
        """(1, length): a made-up sentence, which starts with each shorter one."""
        return np.random.default_rng(0).integers(self.model.config.vocab_size, size=(1, length))

    def _states(self, length: int) -> np.ndarray:
        """(length, layers, width), for that sentence."""
        with refusing(self._refusal):
            return self.eval().on("cpu")(self._pieces(length), np.ones((1, length), np.int64))[0]

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        states = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=True).hidden_states
        return torch.stack([states[layer] for layer in self.layers], 2)

    def network(self, encoder: Encoder, device: str) -> Network:
        """In torch on a GPU. On a CPU, ONNX Runtime is the faster, and only it has eight bits."""
        if device == "cpu" or encoder.eight_bits:
            return encoder.network(encoder.weights(self.folder / WEIGHTS))
        return self.on(device)

    def on(self, device: str) -> Network:
        self.to(device)
        return lambda *arrays: self(*(torch.from_numpy(array).to(device) for array in arrays)).cpu().numpy()

    def describe(self, eight_bits: bool = False) -> Encoder:
        """Its graph must read a long sentence, and a short one that is padded, as torch reads each alone."""
        config = self.model.config
        positions = getattr(config, "max_position_embeddings", MOST_PIECES) - 2  # RoBERTa keeps two back
        window = min(positions, MOST_PIECES) if positions > 0 else MOST_PIECES
        width, cut_later = config.hidden_size * len(self.layers), config.num_hidden_layers > max(self.layers)
        with refusing(self._refusal):
            encoder = Encoder(self.origin, self.layers, width, window, *self._graph(window), cut_later)
            network = self.network(encoder, "cpu")
            lengths = np.array([[window], [5]])
            mask = (np.arange(window) < lengths).astype(np.int64)
            for found, [length] in zip(network(self._pieces(window) * mask, mask), lengths, strict=True):
                expected = self._states(length)
                if not np.linalg.norm(found[:length] - expected) <= 1e-3 * np.linalg.norm(expected):
                    raise ValueError("Its states change with padding, or in ONNX Runtime.")
            return (
                replace(encoder, graph=in_eight_bits(encoder.graph), eight_bits=True)
                if eight_bits
                else encoder
            )

    def _graph(self, window: int) -> tuple[bytes, dict[str, str]]:
        model = (
            deberta_graph(self.model, self.layers, window) if is_deberta(self.model) else self._traced(window)
        )
        stored, arrays = self._stored_names(), {}
        for tensor in model.graph.initializer:
            if name := stored.get(_content(onnx.numpy_helper.to_array(tensor))):
                arrays[tensor.name] = name
                onnx.external_data_helper.set_external_data(tensor, WEIGHTS)
                tensor.ClearField("raw_data")
        return model.SerializeToString(), arrays

    def _traced(self, window: int) -> onnx.ModelProto:
        batch, time = torch.export.Dim("batch"), torch.export.Dim("time", max=window)
        example = torch.zeros(3, 7, dtype=torch.int64), torch.ones(3, 7, dtype=torch.int64)
        exported: Any = torch.onnx.export(
            self,
            example,
            dynamic_shapes=[{0: batch, 1: time}] * 2,
            input_names=["ids", "mask"],
            opset_version=OPSET,
            optimize=False,  # or the weights would be rearranged, and no longer be those of the file
        )
        model = exported.model_proto
        for part in model.graph, *model.graph.node, *model.graph.input, *model.graph.output:
            part.ClearField("metadata_props")  # the exporter's stack traces, with this machine's paths
        model.graph.ClearField("value_info")
        return model

    def _stored_names(self) -> dict[tuple[Any, ...], str]:
        """By content, because transformers renames some arrays as it loads them. NumPy has no bfloat16."""
        with safe_open(self.folder / WEIGHTS, "np") as file:
            names = sorted(file.keys(), reverse=True)  # of equal arrays, the earliest layer's is taken
            return {
                _content(file.get_tensor(name).astype(np.float32, copy=False)): name
                for name in names
                if file.get_slice(name).get_dtype() in ("F16", "F32")
            }


def _content(array: np.ndarray) -> tuple[Any, ...]:
    return array.dtype, array.shape, hashlib.sha256(array.tobytes()).digest()


@contextlib.contextmanager
def refusing(refusal: str) -> Iterator[None]:
    """Keep the libraries' reports on their own workings quiet, and give any failure as the cause of this."""
    try:
        with quietly():
            yield
    except InputError:
        raise
    except Exception as error:  # transformers, tokenizers, torch and its exporter each have their own kinds
        cause = str(error).strip().partition("\n")[0] or repr(error)
        if isinstance(error, torch.onnx.OnnxExporterError):
            cause = "torch cannot export it to ONNX. Choose another, such as BERT."
        if "trust_remote_code" in str(error):
            cause = "It needs code of its own, which maxcosine never runs."
        raise InputError(f"{refusal} {cause}") from None
