from maxcosine.config.params import Params
from maxcosine.project import borrowing


def test_a_copy_reads_from_the_project_only_the_sources_that_it_lacks(tmp_path):
    project, copy = tmp_path / "project", tmp_path / "copy"
    tracked, ignored = ["train.csv", "set/README", "in.zip"], ["more.csv", "set/test.csv", "model/model.json"]
    for file in [*(project / name for name in tracked + ignored), *(copy / name for name in tracked)]:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()

    def params(prefix):
        corpus = {"train": ["train.csv", f"{prefix}more.csv"], "dev": "in.zip/dev.csv"}
        content = {
            "name": "a",
            "sources": {
                "corpus": corpus,
                "glove": "glove.840B.300d",
                "word2vec": "~/vectors.bin",
                "encoder": "on/hub",
            },
            "evaluation_sets": {"a": {"source": f"{prefix}set"}, "b": "http://127.0.0.1/b.csv"},
            "grid": {"variants": ["base"]},
            "train": {"start_from": f"{prefix}model"},
        }
        return Params.parse(content)

    assert borrowing.with_sources_of(project, copy, params("")) == params(f"{project}/")
