"""A pretrained NLI model that reads both sentences of a pair at once."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor

from maxcosine.corpus.labels import ENTAILMENT, in_order, label_name, usual_names
from maxcosine.errors import InputError
from maxcosine.hardware import nvidia
from maxcosine.sources.pretrained import CONFIG, TOKENIZER, WEIGHTS, Pretrained
from maxcosine.vectors.deberta import deberta_graph, is_deberta
from maxcosine.vectors.eight_bits import in_eight_bits
from maxcosine.vectors.runtime import Session
from maxcosine.vectors.transformer import load_model, refusing

USUAL_LIMIT = 512
"""The pieces that a model is taken to read, if its config sets no limit."""


class Pieces(NamedTuple):
    """A pair as the teacher reads it."""

    ids: list[int]
    sentences: list[int]
    """Which sentence each piece is in."""


class Teacher:
    """Unless it is given a device, it runs where training would. On a CPU, a DeBERTa runs in ONNX Runtime."""

    def __init__(
        self, folder: Path, origin: Pretrained, device: torch.device | None = None, precision: str = "float32"
    ) -> None:
        self.origin, self.precision = origin, precision
        self._refusal = f"{origin.name} cannot teach. A teacher is a classifier that transformers runs."
        with refusing(self._refusal):
            model, missing = load_model(transformers.AutoModelForSequenceClassification, folder)
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # a [SEP] in a sentence is text
        config = model.config
        stated = _stated_labels(config.id2label, origin.name)
        self.labels = in_order(stated)
        self._order = [stated.index(label) for label in self.labels]
        if missing:
            raise InputError(f"{origin.name} is no trained classifier: its {WEIGHTS} lacks {missing[0]}.")
        self.device = device or torch.device(nvidia.device())
        self._model = model.to(self.device)
        self._reads_sentences = getattr(config, "type_vocab_size", 0) > 1 or config.model_type == "xlnet"
        positions = getattr(config, "max_position_embeddings", 0)
        unused = getattr(getattr(model.base_model, "embeddings", None), "padding_idx", -1) + 1  # by RoBERTa
        self.limit: int = positions - unused if positions > 0 else USUAL_LIMIT
        """The most pieces in a pair."""
        self.has_graph = self.device.type == "cpu" and is_deberta(model.base_model)
        if precision == "eight bits" and not self.has_graph:
            raise InputError(
                f"Only a DeBERTa-v3 teacher on a CPU runs in eight bits, and {origin.name} is not that."
            )

    def pieces(self, pairs: Sequence[tuple[str, str]]) -> list[Pieces]:
        return [Pieces(each.ids, each.type_ids) for each in self._tokenizer.encode_batch_fast(list(pairs))]

    def probabilities(self, batch: Sequence[Pieces]) -> list[list[float]]:
        """In the order of `labels`, for pairs of one length. Without padding, none depends on another."""
        with refusing(self._refusal), torch.inference_mode():
            logits = self._logits(*torch.tensor(batch, device=self.device).unbind(1))
        if not logits.isfinite().all():
            raise InputError(f"{self.origin.name} gives an answer that is not a number.")
        return logits.float().softmax(-1)[:, self._order].tolist()

    def _logits(self, ids: Tensor, sentences: Tensor) -> Tensor:
        mask, bfloat16 = torch.ones_like(ids), self.precision == "bfloat16"
        if self.has_graph and not bfloat16:
            [states] = self._session.run(None, {"ids": ids.numpy(), "mask": mask.numpy()})
            return self._model.classifier(self._model.pooler(torch.from_numpy(states[:, :, 0])))
        types = {"token_type_ids": sentences} if self._reads_sentences else {}
        with torch.autocast(self.device.type, torch.bfloat16, enabled=bfloat16):
            return self._model(input_ids=ids, attention_mask=mask, **types).logits

    @cached_property
    def _session(self) -> Session:
        layers = [self._model.config.num_hidden_layers]
        graph = deberta_graph(self._model.base_model, layers, self.limit).SerializeToString()
        return Session(in_eight_bits(graph) if self.precision == "eight bits" else graph)

    def word_vectors(self, words: Sequence[str]) -> Tensor:
        """(words, width): the mean of the vectors that the teacher gives each word's pieces."""
        table = self._model.get_input_embeddings().weight.cpu()
        found = self._tokenizer.encode_batch_fast([f" {word}" for word in words], add_special_tokens=False)
        ids = torch.tensor([piece for each in found for piece in each.ids], dtype=torch.int64)
        starts = torch.tensor([0, *map(len, found[:-1])]).cumsum(0)
        return torch.nn.functional.embedding_bag(ids, table, starts)


def _stated_labels(id2label: dict[int, Any], name: str) -> list[str]:
    """The usual name of each of the teacher's outputs. Their order is never guessed."""
    stated = [str(id2label.get(number, number)) for number in range(len(id2label))]
    try:
        names = list(usual_names(label_name(label, {}, name) for label in stated).values())
    except InputError:
        names = []
    if ENTAILMENT not in names or len(set(names)) < max(len(stated), 2):
        raise InputError(
            f"The {CONFIG} of {name} does not say which output is entailment and which are the others: "
            f"its id2label has {', '.join(stated[:10])}. If it is an NLI model, look up their order, "
            "copy it to a folder and name them there."
        )
    return names
