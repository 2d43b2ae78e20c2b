import pytest
import torch
from torch.testing import assert_close

from maxcosine.benchmark.light import measure_in_context, measure_light
from maxcosine.benchmark.peer import Peer
from maxcosine.benchmark.run import measure
from maxcosine.benchmark.workload import Workload
from maxcosine.hardware.device import Hardware
from maxcosine.models.build import build
from maxcosine.models.layers import Size

CPU = Hardware.choose("cpu")
SMALL = Workload(2, 3, hidden=4, width=4, batch_size=8, words=50, train_pairs=200, predict_pairs=24)


def test_the_workload_has_snlis_lengths_and_valid_matches():
    pairs = Workload(1, 1, width=2, train_pairs=20_000).pairs("base", CPU)
    lengths = pairs.lengths(range(20_000))
    assert lengths.float().mean(0).tolist() == pytest.approx([14, 8.3], abs=0.15)
    assert lengths[:, 0].max() > 50
    assert (pairs.matches < lengths.flip(1).flatten().repeat_interleave(lengths.flatten())).all()


@torch.no_grad()
def test_the_peer_computes_the_same_model_as_the_product():
    pairs = SMALL.pairs("biWay", CPU)
    peer, ours = Peer(pairs, 4, bi_way=True).eval(), build("biWay", Size(1, 4, 4, 3))
    gates = torch.arange(16).view(4, 4)[[0, 1, 3, 2]].flatten()
    for theirs, lstm in zip(peer.readers, (ours.hypothesis, ours.premise), strict=True):
        lstm.input.weight[0], lstm.recurrent.weight[0] = (
            theirs.weight_ih_l0[gates].T,
            theirs.weight_hh_l0[gates].T,
        )
        lstm.input.bias[0] = (theirs.bias_ih_l0 + theirs.bias_hh_l0)[gates]
    ours.decide.weight[0], ours.decide.bias[0] = peer.decide.weight.T, peer.decide.bias
    batch = torch.arange(10)[None], (82, 82)
    assert_close(peer(*batch), ours(pairs.batch(*batch))[0])


def test_bench_gives_the_keys_that_scripts_read(monkeypatch):
    monkeypatch.setattr("maxcosine.benchmark.light.SINGLE_PAIRS", 2)
    result = measure(SMALL) | {"light": measure_light(SMALL)}
    assert {"speedup_over_plain", "speedup_over_tuned"} <= result["train"].keys() & result["predict"].keys()
    assert {"one_pair_speedup", "batch_speedup", "first_answer_speedup"} <= result["light"].keys()
    assert [key for key in result["train"] if "flops" in key] == ["gflops"]  # no timed product is a limit


def test_bench_sets_an_encoder_beside_the_static_model(monkeypatch):
    monkeypatch.setattr("maxcosine.benchmark.light.SINGLE_PAIRS", 2)
    result = measure_in_context(SMALL, "base", width=8)
    assert all(result[key] > 0 for key in ("encoded_words_per_second", "one_pair_ms", "static_one_pair_ms"))
