import runpy
from pathlib import Path

import pytest

from maxcosine.config.params import Params
from maxcosine.vectors.embedding import is_absent
from maxcosine.vectors.fusion import Fusion, Recipe
from maxcosine.vectors.space import Space

STAGES = Path(__file__).parents[2] / "stages"
GLOVE = "dog 1 0\ncat 0 1\npet 2 1\nhen 5 5\n"
WORD2VEC = "4 1\ndog -4\ncat 4\npet 4\nhen 400\n"


def stage(name, params, *options):
    runpy.run_path(str(STAGES / f"{name}.py"))["main"](params, *options)


@pytest.fixture
def pipeline(tmp_path_factory, monkeypatch):
    """Runs download to match in a new folder, and returns the experiment's data folder."""

    def run(word2vec=WORD2VEC, **match):
        monkeypatch.chdir(tmp_path_factory.mktemp("project"))
        corpus = {split: f"{split}.csv" for split in ("train", "dev", "test")}
        for split, file in corpus.items():
            word = "cat" if split == "train" else "hen"
            Path(file).write_text(f"premise,hypothesis,label\ndog {word},pet,entailment\ndog,dog,neutral\n")
        Path("glove.txt").write_text(GLOVE)
        Path("word2vec.txt").write_text(word2vec or "")
        sources = {"corpus": corpus, "glove": "glove.txt", "word2vec": word2vec and "word2vec.txt"}
        params = Params.parse(
            {"name": "x", "sources": sources, "match": match, "grid": {"variants": ["base"]}}
        )
        for source in "corpus", "glove", "word2vec", "evaluation_sets":
            stage("download", params, source)
        stage("prepare", params)
        for library in "glove", "word2vec":
            stage("embed", params, library)
        for space in "single", "both":
            stage("match", params, space)
        return params.paths.data.absolute()

    return run


def test_the_cosine_of_biemb_is_taken_on_the_concatenation(pipeline):
    data = pipeline()
    single, both = (Space.load(data / "match" / space) for space in ("single", "both"))
    assert both.table[:4].tolist() == [[0, 0, 0], [-4, 1, 0], [4, 0, 1], [4, 2, 1]]
    assert (single.matches[2], both.matches[2]) == (0, 1)  # pet is nearer dog in GloVe, and cat in both


def test_the_single_space_can_be_word2vec(pipeline):
    space = Space.load(pipeline(single="word2vec") / "match" / "single")
    assert (space.libraries, space.table[:4, 0].tolist()) == (("word2vec",), [0, -4, 4, 4])


def test_a_fusion_is_fitted_on_train_words_alone(pipeline):
    folder = pipeline(fusion="scaled", cca_directions=1) / "match" / "both"
    assert Fusion.load(folder).weights["word2vec.scale"] == pytest.approx((1 + 1 + 5**0.5) / 3 / 4)
    assert Recipe.load(folder) == Recipe(("word2vec", "glove"), "scaled", None, "first")


def test_one_library_is_enough_for_the_single_space(pipeline):
    data = pipeline(word2vec=None)
    assert is_absent(data / "embed" / "word2vec") and is_absent(data / "match" / "both")
    assert Space.load(data / "match" / "single").matches[2] == 0
