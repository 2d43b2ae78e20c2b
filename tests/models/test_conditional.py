"""Where the attention of Rocktäschel's models falls before any training."""

import pytest
import torch

from maxcosine.models import conditional
from maxcosine.models.batch import Batch, Side
from maxcosine.models.build import build, initialise
from maxcosine.models.layers import Size

PAIRS, WORDS, WIDTH = 200, 12, 50


def side(words):
    return Side(words, words, words, torch.full((1, PAIRS), words.shape[1]), words >= 0)


@pytest.mark.parametrize("name", ["attention", "word-by-word"])
@pytest.mark.parametrize("hidden", [100, 300])
def test_a_word_starts_by_attending_to_itself_in_the_premise(monkeypatch, name, hidden):
    random = torch.Generator().manual_seed(0)
    table = torch.randn(PAIRS * WORDS, WIDTH, generator=random) * 7 / WIDTH**0.5  # as long as GloVe's
    premise = torch.arange(len(table)).view(1, WORDS, PAIRS)
    places = torch.randint(WORDS, (1, 1, PAIRS), generator=random)
    batch = Batch(table, torch.arange(len(table)), side(premise), side(premise.gather(1, places)))
    attend, chosen = conditional.attention, []

    def noting(w, keys, query, values, real):
        positions = torch.eye(WORDS)[None, :, None].expand(-1, -1, PAIRS, -1)
        chosen.append(attend(w, keys, query, positions, real).argmax(-1))
        return attend(w, keys, query, values, real)

    monkeypatch.setattr(conditional, "attention", noting)
    initialise(build(name, Size(1, WIDTH, hidden, 3)), [1])(batch)
    share = (chosen[0] == places[:, 0]).float().mean()
    assert share > 3 / WORDS  # three times chance
