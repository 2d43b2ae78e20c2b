"""Every model against a slow, literal version of its equations for one pair and one member."""

import numpy as np
import pytest
import torch
from synthetic import corpus_and_space, random_model, whole_batch

from maxcosine.config.catalog import MODELS, PLUS_PARTS, Traits
from maxcosine.models.build import build
from maxcosine.models.layers import Size
from maxcosine.training.batches import PairTensors
from maxcosine.training.inference import alignments, probabilities

join = np.concatenate


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def relu(x):
    return np.maximum(x, 0)


def softmax(scores):
    return np.exp(scores) / np.exp(scores).sum()


def cosine(x, y):
    return x @ y / np.linalg.norm(x) / np.linalg.norm(y)


def best(word, other):
    return int(np.argmax([cosine(word, candidate) for candidate in other]))


def weighted(scores, values):
    return sum(alpha * value for alpha, value in zip(softmax(np.ravel(scores)), values, strict=True))


def pooled(states):
    return join([np.mean(states, 0), np.max(states, 0)])


def cell(gates, c):
    i, f, o, u = np.split(gates, 4)
    c = sigmoid(f) * c + sigmoid(i) * np.tanh(u)
    return sigmoid(o) * np.tanh(c), c


class Literal:
    """One member's weights. Sentences are lists of word vectors."""

    def __init__(self, model, member, without=""):
        self.without = without
        self.w = {name: weight[member].detach().numpy() for name, weight in model.named_parameters()}

    def linear(self, name, x):
        return x @ self.w[f"{name}.weight"] + np.ravel(self.w.get(f"{name}.bias", 0))

    def lstm(self, name, inputs, c=0):
        h, states = np.zeros(len(self.w[f"{name}.recurrent.weight"])), []
        for x in inputs:
            h, c = cell(self.linear(f"{name}.input", x) + self.linear(f"{name}.recurrent", h), c)
            states.append(h)
        return states, c

    def bilstm(self, name, inputs):
        ahead, back = self.lstm(f"{name}.ahead", inputs)[0], self.lstm(f"{name}.back", inputs[::-1])[0]
        return [join(both) for both in zip(ahead, back[::-1], strict=True)]

    def read_matched(self, name, own, other):
        return self.lstm(name, [join([y, other[best(y, other)]]) for y in own])[0][-1]

    def base(self, x, y):
        return self.read_matched("hypothesis", y, x)

    def bi_way(self, x, y):
        return join([self.base(x, y), self.read_matched("premise", x, y)])

    def hypothesis_only(self, x, y):
        return self.lstm("hypothesis", y)[0][-1]

    def projected(self, sentence):
        return [self.linear("project", word) for word in sentence]

    def separate(self, x, y):
        h = join([self.lstm(n, self.projected(s))[0][-1] for n, s in (("premise", x), ("hypothesis", y))])
        for layer in range(3):
            h = np.tanh(self.linear(f"layers.{layer}", h))
        return h

    def conditional(self, x, y):
        outputs, c = self.lstm("premise", self.projected(x))
        return outputs, self.lstm("hypothesis", [self.w["delimiter"].ravel(), *self.projected(y)], c)[0][1:]

    def sequential(self, x, y):
        return np.tanh(self.linear("w_x", self.conditional(x, y)[1][-1]))

    def attended(self, outputs, query):
        return weighted([self.linear("w", np.tanh(self.linear("w_y", o) + query)) for o in outputs], outputs)

    def attention(self, x, y):
        outputs, h = self.conditional(x, y)
        r = self.attended(outputs, self.linear("w_h", h[-1]))
        return np.tanh(self.linear("w_p", r) + self.linear("w_x", h[-1]))

    def word_by_word(self, x, y):
        outputs, h = self.conditional(x, y)
        r = np.zeros_like(h[0])
        for h_t in h:
            query = self.linear("w_h", h_t) + self.linear("w_r", r)
            r = self.attended(outputs, query) + np.tanh(self.linear("w_t", r))
        return np.tanh(self.linear("w_p", r) + self.linear("w_x", h[-1]))

    def mlstm(self, x, y):
        x, m, c = [*x, np.zeros_like(x[0])], np.zeros(len(self.w["w_m.weight"])), 0
        inputs = join([self.w["from_attended.weight"], self.w["from_word.weight"]])
        for t in y:
            query = self.linear("w_t", t) + self.linear("w_m", m)
            a = weighted([self.linear("w", np.tanh(self.linear("w_s", s) + query)) for s in x], x)
            m, c = cell(join([a, t]) @ inputs + self.w["from_word.bias"][0] + self.linear("recurrent", m), c)
        return m

    def esim(self, x, y):
        def compose(own, other):
            summaries = [(a, weighted([a @ b for b in other], other)) for a in own]
            compared = [relu(self.linear("project", join([a, s, a - s, a * s]))) for a, s in summaries]
            return pooled(self.bilstm("compose", compared))

        a, b = self.bilstm("encode", x), self.bilstm("encode", y)
        return np.tanh(self.linear("mix", join([compose(a, b), compose(b, a)])))

    def plus(self, x, y):
        def compare(own, other):
            compared, states = [], self.in_context(other)
            for word, a in zip(own, self.in_context(own), strict=True):
                match = other[best(word, other)]
                cues = [cosine(word, match), all(word == match), all(own[best(match, own)] == word)]
                compared.append(self.compared(a, states[best(word, other)], np.array(cues)))
            return self.composed(compared)

        return relu(self.linear("mix", join([compare(x, y), compare(y, x)])))

    def in_context(self, sentence):
        parts = [self.bilstm("context", sentence)] if self.has("context") else []
        parts += [[relu(self.linear("words", word)) for word in sentence]] if self.has("words") else []
        return [join(both) for both in zip(*parts, strict=True)]

    def compared(self, a, b, cues):
        z = self.linear("compare", join([a, b, abs(a - b), a * b] if self.has("rich") else [a, b]))
        return relu(z + self.linear("lexical", cues) if self.has("lexical") else z)

    def composed(self, compared):
        return pooled(self.bilstm("compose", compared) if self.has("compose") else compared)

    def has(self, part):
        return part != self.without

    def learned_scores(self, own, other):
        alpha, beta = np.exp(self.w["log_scales"])
        words, candidates = (list(zip(self.in_context(s), s, strict=True)) for s in (own, other))
        return np.array(
            [[alpha * cosine(a, b) + beta * cosine(v, w) for b, w in candidates] for a, v in words]
        )

    def plus_learned(self, x, y, around=None):
        """With `around`, a match stays that member's, and moves as the softmax moves away from that one's."""

        def compare(own, other):
            compared, states = [], self.in_context(other)
            scores, fixed = self.learned_scores(own, other), (around or self).learned_scores(own, other)
            for word, a, now, then in zip(own, self.in_context(own), scores, fixed, strict=True):
                choice = np.eye(len(other))[then.argmax()] + softmax(now) - softmax(then)
                cues = [
                    [cosine(a, b), cosine(word, w), all(word == w)]
                    for b, w in zip(states, other, strict=True)
                ]
                compared.append(self.compared(a, choice @ states, choice @ cues))
            return self.composed(compared)

        return relu(self.linear("mix", join([compare(x, y), compare(y, x)])))


EQUATIONS = {
    "base": Literal.base,
    "biEmb": Literal.base,
    "biWay": Literal.bi_way,
    "biEmb-biWay": Literal.bi_way,
    "hypothesis-only": Literal.hypothesis_only,
    "separate": Literal.separate,
    "sequential": Literal.sequential,
    "attention": Literal.attention,
    "word-by-word": Literal.word_by_word,
    "mlstm": Literal.mlstm,
    "esim": Literal.esim,
    "plus": Literal.plus,
    "plus-learned": Literal.plus_learned,
    **{f"plus-no-{part}": Literal.plus for part in PLUS_PARTS},
    **{f"plus-learned-no-{part}": Literal.plus_learned for part in PLUS_PARTS},
}
CORPUS, SPACE = corpus_and_space()
PAIRS = PairTensors.of(CORPUS, SPACE, dtype=torch.float64)


def sentences(pair):
    return [list(PAIRS.table.numpy()[CORPUS.tokens[CORPUS.span(2 * pair + side)]]) for side in (0, 1)]


@pytest.mark.parametrize("name", EQUATIONS)
def test_a_padded_stacked_batch_gives_each_pair_its_literal_result(name):
    model = random_model(name)
    stacked = model(whole_batch(PAIRS, 12, padding=2)).softmax(-1).detach().numpy()
    predicted = probabilities(model, PAIRS, range(12))
    for member in range(2):
        literal = Literal(model, member, without=name.partition("-no-")[2])
        for pair in range(12):
            x, y = sentences(pair)
            expected = softmax(literal.linear("decide", EQUATIONS[name](literal, x, y)))
            np.testing.assert_allclose(stacked[member, pair], expected, atol=1e-6)
            np.testing.assert_allclose(predicted[member, pair], expected, atol=1e-6)


def test_the_learned_alignment_is_each_words_highest_literal_score(monkeypatch):
    monkeypatch.setattr("maxcosine.training.inference.CHUNK", 8)
    monkeypatch.setattr("maxcosine.training.inference.TOKENS", {"cpu": 40})
    model, which = random_model("plus-learned"), range(3, 15)
    positions, cosines = alignments(model, PAIRS, which)
    for member in range(2):
        literal = Literal(model, member)
        both_ways = [(x, y) for p in which for x, y in (sentences(p), sentences(p)[::-1])]
        rows = [row for x, y in both_ways for row in literal.learned_scores(x, y)]
        assert positions[member].tolist() == [row.argmax() for row in rows]
        total = np.exp(literal.w["log_scales"]).sum()
        np.testing.assert_allclose(cosines[member], [row.max() / total for row in rows], atol=1e-6)
    assert (positions != SPACE.matches[CORPUS.offsets[6] : CORPUS.offsets[30]]).any(1).all()


def test_the_learned_match_has_the_gradient_of_its_softmax():
    model, random = random_model("plus-learned", seeds=(1,)), np.random.default_rng(0)
    # A word that is matched with itself would sit on the kink of |a − b|.
    apart = [
        p
        for p, (x, y) in enumerate(map(sentences, range(96)))
        if min(len(x), len(y)) > 2 and not np.isin(x, y).any()
    ][:2]
    logits = model(PAIRS.batch(torch.tensor([apart]), (8, 6)))
    gradients = torch.autograd.grad(logits.sin().sum(), list(model.parameters()))
    here, moved = Literal(model, 0), Literal(model, 0)
    for (key, weight), gradient in zip(here.w.items(), gradients, strict=True):
        direction, ends = random.normal(size=weight.shape), []
        for move in (1e-6, -1e-6):
            moved.w = here.w | {key: weight + move * direction}
            states = [moved.plus_learned(*sentences(pair), around=here) for pair in apart]
            ends.append(np.sin(moved.linear("decide", np.array(states))).sum())
        slope = (gradient[0].numpy() * direction).sum()
        assert slope and (ends[0] - ends[1]) / 2e-6 == pytest.approx(slope, rel=1e-3, abs=1e-7), key


@pytest.mark.parametrize(
    "name", [name for name in MODELS if Traits.of(random_model(name)).alignment != "learned"]
)
def test_gradients_agree_with_finite_differences(name):
    model, batch = random_model(name), whole_batch(PAIRS, 5, padding=1)
    generator = torch.Generator().manual_seed(0)
    gradients = torch.autograd.grad(model(batch).sin().sum(), list(model.parameters()))
    with torch.no_grad():
        for (key, weight), gradient in zip(model.named_parameters(), gradients, strict=True):
            direction, ends = torch.randn(weight.shape, generator=generator, dtype=weight.dtype), []
            for move in (1e-5, -2e-5, 1e-5):
                weight += move * direction
                ends.append(model(batch).sin().sum())
            slope = (ends[0] - ends[1]) / 2e-5
            assert float(slope) == pytest.approx(float((gradient * direction).sum()), rel=1e-3, abs=1e-6), key


@pytest.mark.parametrize("name", MODELS)
def test_a_prediction_ignores_padding_and_batch_mates(name, monkeypatch):
    monkeypatch.setattr("maxcosine.training.inference.CHUNK", 40)
    monkeypatch.setattr("maxcosine.training.inference.TOKENS", {"cpu": 60})
    model = random_model(name)
    together = probabilities(model, PAIRS, range(3, 96))
    for pair in (3, 42, 43, 95):
        alone = probabilities(model, PAIRS, range(pair, pair + 1))
        np.testing.assert_allclose(alone[:, 0], together[:, pair - 3], atol=1e-6)


@pytest.mark.parametrize("name", ["word-by-word", "mlstm"])
def test_attention_over_long_premises_is_recomputed_with_the_same_gradients(name, monkeypatch):
    def gradients():
        model, kept = random_model(name), []
        with torch.autograd.graph.saved_tensors_hooks(lambda x: kept.append(x.numel()) or x, lambda x: x):
            loss = model(whole_batch(PAIRS, 5)).sin().sum()
        return torch.autograd.grad(loss, list(model.parameters())), sum(kept)

    monkeypatch.setattr("maxcosine.models.kernels.cpu.library", lambda dtype: None)  # which always recomputes
    short, kept_short = gradients()
    monkeypatch.setattr("maxcosine.models.sequences.LONG_PREMISE", 2)
    long, kept_long = gradients()
    torch.testing.assert_close(long, short)
    assert kept_long < kept_short


def count(name, width):
    with torch.device("meta"):
        return sum(weight.numel() for weight in build(name, Size(1, width, 300, 3)).parameters())


@pytest.mark.parametrize(
    ("name", "width", "expected"),
    [
        ("base", 300, 1_082_103),
        ("biEmb", 600, 1_802_103),
        ("biWay", 300, 2_164_203),
        ("biEmb-biWay", 600, 3_604_203),
    ],
)
def test_the_four_variants_have_the_papers_parameter_counts(name, width, expected):
    assert count(name, width) == expected


def test_esim_has_its_published_size_and_plus_stays_within_three_million():
    assert round(count("esim", 300) / 1e6, 1) == 4.3
    assert count("plus", 300) <= 3_000_000
