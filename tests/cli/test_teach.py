import csv
import json
import random
import shutil
import zipfile
from collections import Counter
from itertools import permutations
from pathlib import Path

import filelock
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from maxcosine.config.params import CorpusParams
from maxcosine.corpus.preparation import read_corpus
from maxcosine.sources.known import ORIGINALS
from maxcosine.teaching import labelling
from maxcosine.teaching.teacher import Teacher
from maxcosine.vectors.deberta import VERSION_3

WORDS = "a the dog cat man woman child runs sleeps eats sings outside quickly red old .".split()  # noqa: SIM905
ORDER = ("CONTRADICTION", "neutral", "entailment")
LIMIT = 24
NOUNS = list(permutations(["dog", "cat", "man", "woman", "child"], 2))


def sentence(draw):
    return " ".join(draw.choices(WORDS[:-1], k=draw.randint(2, 7))) + " ."


PAIRS = [(sentence(draw), sentence(draw)) for draw in map(random.Random, range(60))]


def save_teacher(folder, kind="Bert", seed=0, head="ForSequenceClassification", labels=ORDER):
    rows = {word: row for row, word in enumerate(["[CLS]", "[PAD]", "[SEP]", "[UNK]", *WORDS])}
    tokenizer = Tokenizer(models.WordLevel(rows, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    tokenizer.enable_truncation(8)
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=len(rows),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=LIMIT + 2 * (kind == "Roberta"),
        type_vocab_size=1 if kind == "Roberta" else 2,
        pad_token_id=1,
        initializer_range=0.5,
        id2label=dict(enumerate(labels)),
    )
    if kind == "DebertaV2":
        config.update(
            VERSION_3 | {"position_buckets": 8, "pos_att_type": ["p2c", "c2p"], "pooler_hidden_size": 16}
        )
    torch.manual_seed(seed)
    model = getattr(transformers, kind + head)(config).eval()
    model.save_pretrained(folder)
    tokenizer.save(f"{folder}/tokenizer.json")

    def answer(premise, hypothesis):
        first, second = ([rows.get(word, 3) for word in text.split()] for text in (premise, hypothesis))
        types = [0] * (len(first) + 2) + [int(kind == "Bert")] * (len(second) + 1)
        logits = model(
            torch.tensor([[0, *first, 2, *second, 2]]), token_type_ids=torch.tensor([types])
        ).logits
        return {
            f"p_{label.lower()}": p for label, p in zip(labels, logits[0].softmax(0).tolist(), strict=True)
        }

    return answer


def save_pairs(pairs, name="pairs.csv"):
    with open(name, "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([("premise", "hypothesis", "label"), *pairs])


def written(name="out.jsonl"):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def assert_answers(rows, pairs, answer):
    assert [(row["premise"], row["hypothesis"]) for row in rows] == pairs
    for row, pair in zip(rows, pairs, strict=True):
        assert {key: row[key] for key in row if key[:2] == "p_"} == pytest.approx(answer(*pair), abs=1e-5)


def set_config(**changes):
    file = Path("tiny/config.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.fixture
def teach(maxcosine):
    save_pairs(PAIRS)

    def teach(*options, file="pairs.csv", out="out.jsonl"):
        return maxcosine("teach", "tiny", file, "-o", out, *options)

    teach.answer = save_teacher("tiny")
    return teach


@pytest.fixture
def asked(monkeypatch):
    """The sizes of the batches that the teacher answered. It is interrupted when they number `asked.most`."""

    class Asked(list):
        most = None

    sizes, real = Asked(), Teacher.probabilities

    def probabilities(self, batch):
        if len(sizes) == sizes.most:
            sizes.most = None
            raise KeyboardInterrupt
        sizes.append(len(batch))
        return real(self, batch)

    monkeypatch.setattr(Teacher, "probabilities", probabilities)
    monkeypatch.setattr(labelling, "WINDOW", 25)
    return sizes


@pytest.mark.parametrize("kind", ["Bert", "Roberta", "DebertaV2"])
def test_each_pair_gets_the_models_own_probabilities_and_one_that_is_too_long_is_not_cut(teach, kind):
    answer = save_teacher("tiny", kind)
    longest, too_long = (("dog " * count + ".", "cat") for count in (LIMIT - 5, LIMIT - 4))
    save_pairs([longest, too_long, ("", "cat"), *PAIRS])
    done = teach()
    assert_answers(written(), [longest, *PAIRS], answer)
    assert [row["line"] for row in written()[:2]] == [2, 5]
    assert f"1 skipped, the pair has more than the {LIMIT} pieces that the teacher reads (line 3)" in done.err
    assert "1 skipped, the premise is empty (line 4)" in done.err and "62/62" in done.err


@pytest.mark.parametrize("out", ["out.jsonl", "out.csv"])
def test_training_reads_what_was_written_and_the_label_column_holds_gold_alone(teach, maxcosine, out):
    pairs = [("=1+1 dog", "-5 cat", "neutral"), ("'-5' a \"red\", cat", "é\nman", "")]
    save_pairs(pairs)
    teach(out=out)
    rows = read_corpus(Path(out), CorpusParams())["train"].rows
    for row, (*pair, _) in zip(rows, pairs, strict=True):
        assert [row.premise, row.hypothesis, row.teacher] == [*pair, "tiny"]
        assert {f"p_{label}": p for label, p in row.soft.items()} == pytest.approx(
            teach.answer(*pair), abs=1e-5
        )
    assert ('"\'=1+1 dog"' in Path(out).read_text("utf-8")) == out.endswith(".csv")
    assert json.loads(maxcosine("check", "pairs", out).out)["taught"] == 2
    assert json.loads(maxcosine("evaluate", "model", out, "--json", "--no-binary").out)["pairs"] == 1


@pytest.mark.parametrize("tail", [b"", b"[[59, [0.1, 0.2, 0.7]]]", b"\0\0\0\n"])
def test_an_interrupted_run_goes_on_and_labels_no_pair_twice(teach, asked, tail):
    asked.most = 12
    assert teach().failure and not Path("out.jsonl").exists()
    [journal] = Path(".out.jsonl.teaching").glob("?" * 64)
    journal.write_bytes(journal.read_bytes() + tail)
    asked.most = 15
    assert teach().failure and not teach().failure
    assert sum(asked) == len(PAIRS) and not Path(".out.jsonl.teaching").exists()
    assert_answers(written(), PAIRS, teach.answer)


@pytest.mark.parametrize("changed", ["teacher", "pairs"])
def test_another_teacher_or_input_takes_nothing_from_an_interrupted_run(teach, asked, changed):
    asked.most = 12
    teach()
    answer = save_teacher("tiny", seed=int(changed == "teacher"))
    save_pairs(pairs := PAIRS[::-1] if changed == "pairs" else PAIRS)
    teach()
    assert_answers(written(), pairs, answer)


def test_two_runs_cannot_write_one_file(teach):
    with filelock.FileLock(".out.jsonl.teaching/lock"):
        assert "Another `maxcosine teach`" in teach().failure


@pytest.mark.parametrize(
    "labels",
    ["LABEL_0 LABEL_1 LABEL_2", "0 1 2", "bad fair good", "entailment entails neutral", "entailment a a"],
)
def test_a_teacher_that_does_not_name_its_labels_is_refused(teach, labels):
    set_config(id2label=dict(enumerate(labels.split())))
    assert "does not say which output is entailment" in teach().failure


def test_a_model_with_no_trained_classifier_is_refused(teach):
    save_teacher("tiny", head="Model")
    assert "lacks classifier" in teach().failure


def test_a_teachers_code_is_not_run(teach):
    Path("tiny/own.py").write_text("open('ran', 'w')")
    set_config(model_type="own", auto_map={"AutoConfig": "own.Config"})
    assert "tiny cannot teach" in teach().failure and not Path("ran").exists()


def test_a_pickle_is_never_loaded(teach, monkeypatch):
    for name in "adapter_model.bin", "pytorch_model.bin":
        torch.save({}, f"tiny/{name}")
    monkeypatch.delattr(torch, "load")
    set_config(transformers_weights="adapter_model.bin")
    teach()
    assert_answers(written(), PAIRS, teach.answer)
    Path("tiny/model.safetensors").unlink()
    assert "has no model.safetensors" in teach().failure


@pytest.mark.parametrize("out", ["pairs.csv", "tiny/config.json"])
def test_an_input_is_not_overwritten(teach, out):
    before = Path(out).read_bytes()
    assert "is an input" in teach(out=out).failure and Path(out).read_bytes() == before


def test_of_a_whole_corpus_only_train_is_taught(teach):
    Path("corpus").mkdir()
    shutil.copy("pairs.csv", "corpus/dev.csv")
    save_pairs(PAIRS[:3], "corpus/train.csv")
    teach(file="corpus")
    assert_answers(written(), PAIRS[:3], teach.answer)


def test_new_pairs_keep_a_premise_and_borrow_a_hypothesis_or_change_one_word(teach):
    save_pairs([(*pair, "neutral") for pair in PAIRS])
    teach("--new", "150")
    rows = written()
    pairs = [(row["premise"], row["hypothesis"]) for row in rows]
    assert len(set(pairs) - set(PAIRS)) == 150 and not any("label" in row for row in rows)
    assert Counter(row["made"] for row in rows) == {"borrowed hypothesis": 75, "changed word": 75}
    assert_answers(rows, pairs, teach.answer)
    for row in rows:
        premise, hypothesis = PAIRS[row["line"] - 2]
        assert row["premise"] == premise
        if row["made"] == "changed word":
            assert (
                sum(a != b for a, b in zip(hypothesis.split(), row["hypothesis"].split(), strict=True)) == 1
            )
        else:
            assert row["hypothesis"] in {other for _, other in PAIRS}
    for seed, same in ("0", True), ("1", False):
        teach("--new", "20", "--seed", seed)
        assert ([row["hypothesis"] for row in written()] == [h for _, h in pairs[:20]]) == same


@pytest.mark.parametrize("labels", [ORDER, ("entailment", "not_entailment")])
def test_a_rule_says_which_labels_its_pair_can_have_and_the_teacher_chooses_among_them(teach, asked, labels):
    answer = save_teacher("tiny", labels=labels)
    save_pairs((f"the {a} sees the {b} .", f"{n} dogs sleep .") for n, (a, b) in enumerate(NOUNS, 20))
    teach("--new", "30", "--kinds", "unrelated,number,roles")
    rows = written()
    assert Counter(row["made"] for row in rows)["unrelated sentences"] >= 10
    for row in rows:
        shares = [value for key, value in row.items() if key[:2] == "p_"]
        if row["teacher"] == "a rule":
            assert sorted(shares)[-1] == sum(shares) == 1
        else:
            own = answer(row["premise"], row["hypothesis"])
            assert (row["made"], row["p_entailment"]) == ("exchanged roles", 0)
            assert row["p_neutral"] == pytest.approx(own["p_neutral"] / (1 - own["p_entailment"]), abs=1e-3)
        if row["made"] == "unrelated sentences":
            assert row["p_entailment"] == row.get("p_contradiction", 0) == 0
    assert sum(asked) == sum(row["teacher"] == "tiny" for row in rows) and bool(asked) == (labels == ORDER)
    assert len(read_corpus(Path("out.jsonl"), CorpusParams())["train"].rows) == 30


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--new 5 --kinds role", "takes any of borrowed"),
        ("--kinds roles", "goes with --new"),
        ("--bfloat16 --eight-bits", "either"),
        ("--eight-bits", "Only a DeBERTa-v3"),
    ],
)
def test_options_that_cannot_apply_are_refused(teach, options, cause):
    assert cause in teach(*options.split()).failure


def test_a_deberta_teaches_and_races_in_eight_bits_too(teach, maxcosine, monkeypatch):
    answer = save_teacher("tiny", "DebertaV2")
    teach("--eight-bits")
    errors = [
        abs(row["p_neutral"] - answer(row["premise"], row["hypothesis"])["p_neutral"]) for row in written()
    ]
    assert 1e-4 < sum(errors) / len(errors) < 0.05

    save_pairs((*pair, max(own := answer(*pair), key=own.get)[2:]) for pair in PAIRS)
    real = Teacher.probabilities

    def wrong_in_eight_bits(self, batch):
        return [[-p if self.precision == "eight bits" else p for p in row] for row in real(self, batch)]

    monkeypatch.setattr(Teacher, "probabilities", wrong_in_eight_bits)
    command = "bench pairs.csv --model model --rival tiny --json"
    rival = json.loads(maxcosine(*command.split()).out)["rival"]
    assert (rival["form"], rival["accuracy"]) == ("ONNX Runtime", 100)


def test_new_pairs_from_lone_sentences_end_when_there_are_no_more(teach):
    Path("lines.txt").write_text("dog runs\n\ncat\n")
    done = teach("--new", "1000000", "--sentences", file="lines.txt")
    changed = {"cat runs", "runs runs", "dog dog", "dog cat"}
    assert {row["hypothesis"] for row in written() if row["line"] == 1} == changed | {"cat"}
    assert {row["hypothesis"] for row in written() if row["line"] == 3} == {"dog", "runs", "dog runs"}
    assert "gives only 8 different new pairs" in done.err
    Path("lines.txt").write_text("12 .\n")
    assert "too few different words" in teach("--new", "5", "--sentences", file="lines.txt").failure


def test_a_known_corpus_is_fetched_and_a_file_of_its_name_comes_first(teach, monkeypatch):
    with zipfile.ZipFile("fetched.zip", "w") as archive:
        for split, pairs in ("train", PAIRS[:5]), ("dev_matched", PAIRS[5:]):
            save_pairs(pairs, "part.csv")
            archive.write("part.csv", f"multinli_1.0_{split}.csv")
    fetched = {ORIGINALS["multinli"]: Path("fetched.zip")}
    monkeypatch.setattr("maxcosine.sources.downloads.fetch", fetched.get)
    teach(file="multinli")
    assert_answers(written(), PAIRS[:5], teach.answer)
    save_pairs(PAIRS[:2], "multinli")
    teach(file="multinli")
    assert_answers(written(), PAIRS[:2], teach.answer)


@pytest.mark.parametrize("options", [[], ["--binary"]])
def test_bench_scores_a_model_and_a_rival_on_the_same_first_pairs(teach, maxcosine, options):
    gold = random.Random(0).choices([label.lower() for label in ORDER], k=len(PAIRS))
    rows = [(*pair, label) for pair, label in zip(PAIRS, gold, strict=True)]
    rows[3] = ("dog " * LIMIT, "cat", "neutral")  # too long for the rival, so a miss
    save_pairs(rows)
    save_pairs(rows[:40], "first.csv")
    command = "bench pairs.csv --model model --rival tiny --pairs 40 --json"
    found = json.loads(maxcosine(*command.split(), *options).out)

    def kind(label):
        return label == "entailment" if options else label

    answers = [
        (teach.answer(premise, hypothesis), label) for premise, hypothesis, label in rows[:3] + rows[4:40]
    ]
    right = sum(kind(max(row, key=row.get)[2:]) == kind(label) for row, label in answers)
    ours, theirs = found["model"], found["rival"]
    assert (found["pairs"], theirs["accuracy"]) == (40, pytest.approx(100 * right / 40))
    assert (
        ours["accuracy"]
        == json.loads(maxcosine("evaluate", "model", "first.csv", "--json", *options).out)["accuracy"]
    )
    assert ours["megabytes"] == sum(file.stat().st_size for file in Path("model").iterdir()) / 1e6
    assert found["batch_speedup"] == ours["pairs_per_second"] / theirs["pairs_per_second"]


def test_benchs_options_need_a_file(maxcosine):
    assert "goes with a FILE" in maxcosine("bench", "--model", "model").failure


def test_bfloat16_gives_nearly_the_same_answers_and_never_resumes_float32(teach, asked):
    teach(out="exact.jsonl")
    asked.most = len(asked) + 2
    teach()
    asked.clear()
    teach("--bfloat16")
    assert sum(asked) == len(PAIRS)
    exact, rounded = ([row["p_neutral"] for row in written(name)] for name in ("exact.jsonl", "out.jsonl"))
    assert rounded != exact
    assert rounded == pytest.approx(exact, abs=0.1)


def test_a_card_that_training_would_refuse_is_left_for_the_cpu_and_its_cores(teach, monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr("maxcosine.hardware.nvidia.probe", lambda: (False, "the card is broken."))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    torch.set_num_threads(2)
    teach()
    assert_answers(written(), PAIRS, teach.answer)
    assert torch.get_num_threads() == 1
