"""Members that take each training step together: their weights, the optimiser's state and the step itself."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from maxcosine.config.grid import Member
from maxcosine.config.params import TrainParams
from maxcosine.models import kernels
from maxcosine.models.build import build, initialise, last_layer
from maxcosine.models.layers import Size
from maxcosine.models.noise import Dropout, draw
from maxcosine.training.batches import LONG_PAIR, PairTensors, Steps, epoch_batches, in_parts, length_buckets
from maxcosine.training.cuda import Graphed
from maxcosine.training.optimiser import Matrix, learning_rate, matrices, muon

ORDER, MASKS = 0, 1
"""The two streams that are drawn from a member's seed."""


class Stack:
    """Trains on the first `train_pairs` of `pairs`, on their device and at their table's precision."""

    def __init__(
        self,
        name: str,
        members: Sequence[Member],
        settings: TrainParams,
        pairs: PairTensors,
        train_pairs: int,
        classes: int,
        graphs: bool = True,
    ) -> None:
        self.settings, self.pairs = settings, pairs
        device, seeds = pairs.table.device, [member.seed for member in members]
        self.size = size = Size(len(members), pairs.table.shape[1], settings.hidden, classes)
        self.model = initialise(build(name, size), seeds).to(device)
        for weight in self.model.parameters():
            weight.data = weight.data.contiguous()  # as the fused optimisers assume
        # In float32 the masters are the model's own weights; in bfloat16 they stay behind as its source.
        masters = {name: weight.detach() for name, weight in self.model.named_parameters()}
        self.model.to(pairs.table.dtype)
        self._muon: dict[str, int] = {}
        if settings.optimizer == "muon":
            last = last_layer(name, size)
            self._muon = {key: parts for key, parts in matrices(self.model).items() if key not in last}
        self.state = {
            "weights": masters,
            "mean": {name: torch.zeros_like(master) for name, master in masters.items()},
            "square": {name: torch.zeros_like(masters[name]) for name in masters if name not in self._muon},
        }
        self.step = torch.zeros((), dtype=torch.int64, device=device)
        self.steps_per_epoch = math.ceil(train_pairs / settings.batch_size)
        self.loss = torch.zeros(len(members), dtype=torch.float64, device=device)
        """Each member's sum of batch losses, since this was last zeroed."""
        self._rates = torch.tensor([member.dropout for member in members], device=device)
        self._order_keys = draw(torch.tensor(seeds, device=device), ORDER)
        self._mask_keys = draw(torch.tensor(seeds, device=device), MASKS)
        self._lengths = pairs.lengths(range(train_pairs), self.model.reads_premise)
        self._buckets = torch.zeros(train_pairs, dtype=torch.int64, device=device)
        if settings.batching == "buckets":
            buckets = length_buckets(self._lengths.cpu().numpy(), settings.batch_size)
            self._buckets = torch.from_numpy(buckets).to(device)
        self._graphed = Graphed() if graphs and device.type == "cuda" and pairs.on_device else None

    def update(self, pairs: Tensor, steps: Steps) -> None:
        """One training step for every member, on its own row of `pairs` (members, batch)."""
        if sum(steps) > LONG_PAIR:
            self._update_in_parts(pairs)
        elif self._graphed:
            self._graphed(self._update, pairs, steps)
        else:
            self._update(pairs, steps)

    def batches(self, epoch: int) -> Iterator[tuple[Tensor, Steps]]:
        return epoch_batches(self._lengths, self._buckets, self._order_keys, epoch, self.settings.batch_size)

    def export(self, part: str, member: int) -> dict[str, np.ndarray]:
        """A copy of one member's "weights", or of the optimiser's "mean" or "square"."""
        return {
            name: tensor[member].to("cpu", copy=True).numpy() for name, tensor in self.state[part].items()
        }

    @torch.no_grad()
    def restore(self, part: str, member: int, arrays: dict[str, np.ndarray]) -> None:
        for name, array in arrays.items():
            self.state[part][name][member] = torch.from_numpy(array)
            if part == "weights":
                self.model.get_parameter(name)[member] = self.state[part][name][member]

    def resume(self, epochs: int, states: Sequence[Mapping[str, dict[str, np.ndarray]]]) -> None:
        """Go on after this many epochs, from what `export` gave for each member and part."""
        self.step.fill_(epochs * self.steps_per_epoch)
        for member, state in enumerate(states):
            for part in self.state:
                self.restore(part, member, state[part])

    def _update(self, pairs: Tensor, steps: Steps) -> None:
        """The step for a whole padded batch. It never waits for the device, so a graph can hold it."""
        self.descend(self._gradients(pairs, steps, self._dropout()))

    def _update_in_parts(self, pairs: Tensor) -> None:
        """The same step as a sum over parts of the batch, so that a long pair does not pad the short ones."""
        dropout, total = self._dropout(), [torch.zeros_like(w) for w in self.state["weights"].values()]
        for part, steps in in_parts(pairs, self._lengths):
            gradients = self._gradients(part, steps, dropout, share=part.shape[1] / pairs.shape[1])
            for so_far, gradient in zip(total, gradients, strict=True):
                so_far += gradient
        self.descend(total)

    def _dropout(self) -> Dropout:
        keys, factors = draw(self._mask_keys, self.step), kernels.fastest(self.pairs.table).factors
        return Dropout(self._rates, keys, self.settings.output_dropout, factors)

    def _gradients(self, pairs: Tensor, steps: Steps, dropout: Dropout, share: float = 1) -> Sequence[Tensor]:
        """Of eq. 12, the cross-entropy, for pairs that are this `share` of a batch. Adds to `self.loss`."""
        logits = self.model(replace(self.pairs.batch(pairs, steps), dropout=dropout))
        log_probabilities = logits.float().log_softmax(-1)
        if self.pairs.soft is None:
            likelihood = log_probabilities.gather(-1, self.pairs.gold[pairs][..., None])
        else:
            likelihood = (log_probabilities * self.pairs.soft[pairs]).sum(-1, keepdim=True)
        loss = -share * likelihood.mean((1, 2))
        self.loss += loss.detach()
        return torch.autograd.grad(loss.sum(), list(self.model.parameters()))

    def descend(self, gradients: Sequence[Tensor]) -> None:
        rate = learning_rate(self.settings, self.step, self.steps_per_epoch)
        adam = kernels.fastest(self.pairs.table).adam
        self.step += 1
        for_muon = []
        for (name, weight), gradient in zip(self.model.named_parameters(), gradients, strict=True):
            shared = (
                weight.detach(),
                self.state["weights"][name],
                gradient.contiguous(),
                self.state["mean"][name],
            )
            if name in self._muon:
                for_muon.append(Matrix(*shared, self._muon[name]))
            else:
                adam(*shared, self.state["square"][name], rate, self.step)
        muon(for_muon, rate)
