"""`maxcosine finetune`, from tiny stored exports."""

import csv
import json
import random
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from maxcosine import Predictor
from maxcosine.corpus.pairs import read_files
from maxcosine.export.graph import build_graph
from maxcosine.prediction.folder import Export, Manifest
from maxcosine.prediction.reading import Reading, Selection
from maxcosine.sources.pretrained import Pretrained
from maxcosine.tuning.task import Task

STORED = Path(__file__).parents[1] / "export"
THREE = ("entailment", "contradiction", "neutral")
WORDS = ["a", "the", "old", "red", "runs", "sleeps", "sings", "not"]


def write(name, count=200, labels=THREE, header=("premise", "hypothesis", "label")):
    """Pairs whose label follows from the hypothesis's last word."""
    draw = random.Random(name)
    Path(name).parent.mkdir(exist_ok=True)
    with open(name, "w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(header)
        for n in range(count):
            last, label = draw.choice(list(zip(["dog", "cat", "man"], labels, strict=False)))
            writer.writerow([f"{' '.join(draw.choices(WORDS, k=4))} {name} {n}", f"the {last}", label])


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def figures(done):
    assert not done.failure
    return [float(figure) for figure in re.findall(r"([\d.]+)% (?:before|after)", done.out)]


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    """Like `english`, it only names its encoder, and its graph holds no weights."""
    root, stored = tmp_path_factory.mktemp("private"), STORED / "format4-encoder"
    (encoder := root / "tiny-bert").mkdir()
    (encoder / "config.json").write_text("{}")
    shutil.copy(stored / "tokenizer.json", encoder)
    shutil.copy(stored / "encoder.safetensors", encoder / "model.safetensors")
    export = Export.load(stored)
    recipe = replace(export.lexicon.encoder, origin=Pretrained.of(encoder, "tiny-bert"))
    manifest = replace(export.manifest, weights_in_graph=False)
    graph = build_graph(manifest, export.weights, recipe.width, in_context=True)
    lexicon = replace(export.lexicon, encoder=recipe, carried=False)
    Export(manifest, lexicon, export.weights, graph).save(root / "start", "")
    return root


@pytest.fixture
def start(maxcosine, named, monkeypatch):
    monkeypatch.setenv("MAXCOSINE_ENCODER", str(named / "tiny-bert"))
    return shutil.copytree(named / "start", Path("start").absolute())


def test_it_learns_and_its_figures_are_those_of_evaluate_on_the_held_out_pairs(maxcosine, start, monkeypatch):
    monkeypatch.setattr("maxcosine.tuning.retraining.SHARD_PAIRS", 50)
    write("pairs.csv")
    inputs = contents(start), Path("pairs.csv").read_bytes()
    done = maxcosine("finetune", str(start), str(Path("pairs.csv").absolute()), "-o", "new", "--epochs", "25")
    before, after = figures(done)
    assert before < 60 and after > 90
    assert "is better than the one it started from" in done.out and "now specialised" in done.out
    assert "Training on 140 pairs. Another 20 choose the epoch, and 40 are held out." in done.err
    assert (contents(start), Path("pairs.csv").read_bytes()) == inputs

    task = Task.of({"train": read_files([(Path("pairs.csv"), None)])}, THREE, None)
    rows = (f"{row.premise},{row.hypothesis},{row.label}\n" for row in task.splits["test"])
    Path("held.csv").write_text("premise,hypothesis,label\n" + "".join(rows))
    for model, printed in ("start", before), ("new", after):
        measured = json.loads(maxcosine("evaluate", model, "held.csv", "--json").out)["accuracy"]
        assert measured == pytest.approx(printed, abs=0.01)
    assert Manifest.load(Path("new")).accuracy["test"] == pytest.approx(after, abs=0.01)

    new = contents("new")
    assert new.keys() == inputs[0].keys() and new["encoder.onnx"] == inputs[0]["encoder.onnx"]
    assert "fine-tuned** from “start”" in (card := new["README.md"].decode()) and "of pairs.csv" in card
    assert "tiny-bert, which this folder only names" in card
    assert not any(str(start.parent.parent).encode() in content for content in new.values())

    shutil.rmtree(start)
    code = "import sys; sys.modules['torch'] = sys.modules['maxcosine_english'] = None; "
    code += "from maxcosine.cli import main; main()"
    said = subprocess.check_output([sys.executable, "-c", code, "evaluate", "new", "held.csv"], text=True)
    assert f"accuracy {after:.2f}%" in said


def test_a_model_that_learnt_nothing_is_called_no_better(maxcosine, start, monkeypatch):
    from maxcosine.tuning.retraining import SETTINGS

    monkeypatch.setattr("maxcosine.tuning.retraining.SETTINGS", replace(SETTINGS, learning_rate=1e-12))
    write("pairs.csv", 60)
    done = maxcosine("finetune", "start", "pairs.csv", "-o", "new")
    assert "+0.00 points" in done.out and "is no better than the one it started from" in done.out
    [ours], [theirs] = (Export.load(Path(folder)).weights for folder in ("new", "start"))
    assert all(np.allclose(ours[name], theirs[name], atol=1e-9) for name in theirs)


def test_word_vectors_two_members_and_labels_of_ones_own(maxcosine):
    write("pairs.csv", labels=("0", "1"), header=("left", "right", "verdict"))
    flags = "--columns", "left,right,verdict", "--labels", "yes,no"
    done = maxcosine("finetune", "model", "pairs.csv", "-o", "new", *flags)
    assert "before (always answering " in done.out and "a new last layer for no, yes" in done.err
    export = Export.load(Path("new"))
    assert export.graph and len(export.weights) == 2 and Predictor(export).labels == ("no", "yes")
    assert contents("new")["vectors.safetensors"] == contents("model")["vectors.safetensors"]
    assert not maxcosine("evaluate", "new", "pairs.csv", *flags[2:]).failure  # it remembers the columns


def test_a_folder_of_splits_may_teach_with_soft_labels(maxcosine, start):
    Path("corpus").mkdir()
    soft = dict(zip((f"p_{label}" for label in THREE), (0.2, 0.5, 0.3), strict=True))
    rows = ({"premise": f"the old dog {n}", "hypothesis": "a cat"} | soft for n in range(64))
    Path("corpus/train.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for name in "dev", "test":
        write(f"corpus/{name}.csv", 10)
    done = maxcosine("finetune", "start", "corpus", "-o", "new", "--epochs", "25")
    assert "on 10 held-out pairs" in done.out
    assert "64 pairs of corpus, 64 of them model-labelled" in Path("new/README.md").read_text("utf-8")
    entropy = -sum(p * np.log(p) for p in soft.values())
    assert float(re.findall(r"loss ([\d.]+)", done.err)[-1]) == pytest.approx(entropy, abs=0.02)


def test_it_trains_on_the_pairs_as_the_model_reads_them_unless_told_otherwise(maxcosine, start):
    export, reading = Export.load(start), Reading("en", strip_markup=True, evidence=Selection(12, 1))
    replace(export, manifest=replace(export.manifest, reading=reading)).save(Path("reads"), "")
    claims = list(zip(["the old dog", "the old cat", "the old man"], THREE, strict=True)) * 20
    plain = [f"There is the old dog and the man at {n}.,{h},{label}" for n, (h, label) in enumerate(claims)]
    marked = [line.replace(",the old", ",the **old**") for line in plain]
    german = ["Der alte Hund schläft seit Stunden im Garten.,Der Hund läuft durch die Straßen.,neutral"] * 5
    for name, lines in ("plain", plain), ("marked", marked), ("mixed", plain + german):
        Path(f"{name}.csv").write_text("\n".join(["premise,hypothesis,label", *lines]), "utf-8")

    def tuned(name, *flags):
        done = maxcosine("finetune", "reads", f"{name}.csv", "-o", "new", "--epochs", "1", *flags)
        assert not done.failure
        return done.err, Manifest.load(Path("new")).reading, contents("new")["weights.safetensors"]

    assert tuned("marked")[1:] == (reading, tuned("plain")[2])
    assert re.search(r"5 skipped, .+ English \(lines 62, .+--as-written", tuned("mixed")[0], re.DOTALL)
    said, kept, _ = tuned("mixed", "--as-written")
    assert "skipped" not in said and kept == Reading()

    Path("splits").mkdir()
    shutil.copy("plain.csv", "splits/train.csv")
    long = "The old dog and the cat ran. " * 200
    Path("splits/test.csv").write_text(f"premise,hypothesis,label\n{long},the old dog,neutral\n")
    assert "on 1 held-out" in maxcosine("finetune", "reads", "splits", "-o", "new", "--epochs", "1").out


def test_pairs_of_which_the_model_knows_no_word_do_not_count(maxcosine):
    lines = (f"der Hund {n},die Katze,{THREE[n % 3]}\n" for n in range(60))
    Path("pairs.csv").write_text("premise,hypothesis,label\n" + "".join(lines))
    done = maxcosine("finetune", "model", "pairs.csv", "-o", "new")
    assert "60 skipped, the model knows no word" in done.err and "Too few pairs: 0" in done.failure


def test_what_can_be_refused_is_refused_before_torch_is_loaded(maxcosine):
    write("pairs.csv")
    write("few.csv", 20)
    write("papers/a.csv", 60)
    shutil.copy("pairs.csv", shutil.copytree("model", "earlier"))
    Path("link").symlink_to("model")
    refusals = {
        "model pairs.csv -o model": "would replace or change the model",
        "model pairs.csv -o link/../link": "would replace or change the model",
        "model pairs.csv -o model/new": "would replace or change the model",
        "english pairs.csv -o english": "would replace or change the model",
        "model pairs.csv -o pairs.csv": "is not an exported model",
        "model pairs.csv -o papers": "is not an exported model",
        "model earlier/pairs.csv -o earlier": "holds the pairs",
        "model pairs.csv -o few.csv/new": "cannot be written",
        "model few.csv -o new": "Too few pairs: 20",
        "model absent.csv -o new": "absent.csv",
        "absent pairs.csv -o new": "There is no model at absent",
    }
    code = """
import sys
from maxcosine.cli import main
for arguments in sys.argv[1:]:
    sys.argv[1:] = ["finetune", *arguments.split()]
    try:
        main()
    except SystemExit as ending:
        print(ending.code)
assert "torch" not in sys.modules
"""
    before = sorted(Path().rglob("*"))
    said = subprocess.check_output([sys.executable, "-c", code, *refusals], text=True).splitlines()
    for message, expected in zip(said, refusals.values(), strict=True):
        assert expected in message
    assert sorted(Path().rglob("*")) == before
