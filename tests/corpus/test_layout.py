import zipfile

import pytest

from maxcosine.corpus.layout import find_splits, find_table
from maxcosine.errors import InputError

# The files of train, dev and test, and those to pass over.
LAYOUTS = {
    "SNLI": (
        "s/snli_1.0_train.jsonl",
        "s/snli_1.0_dev.jsonl",
        "s/snli_1.0_test.jsonl",
        "s/snli_1.0_train.txt s/snli_1.0_dev.txt s/README.txt __MACOSX/s/._snli_1.0_test.jsonl",
    ),
    "MultiNLI": ("mnli_train.jsonl", "mnli_dev_matched.jsonl", "", "mnli_dev_mismatched.jsonl paper.pdf"),
    "GLUE": ("M/train.tsv", "M/dev_matched.tsv", "M/test_matched.tsv", "M/original/multinli_1.0_train.jsonl"),
    "MRPC": (
        "train.tsv",
        "dev.tsv",
        "test.tsv",
        "dev_ids.tsv msr_paraphrase_train.txt msr_paraphrase_test.txt",
    ),
    "no train": ("", "dev.csv", "test_matched.csv", "test_mismatched.csv"),
    "SICK": ("SICK_train.txt", "SICK_trial.txt", "SICK_test_annotated.txt", "readme.txt"),
    "Hugging Face": (
        "data/train-00000-of-00002-ab12.parquet data/train-00001-of-00002-cd34.parquet",
        "data/validation-00000-of-00001.parquet",
        "",
        "dataset_infos.json",
    ),
    "folders": ("train/0000.parquet train/0001.parquet", "val/pairs.csv.gz", "test/latest.csv", ""),
    "inside a folder named test": ("test/MyTrain.CSV", "test/DEV.csv", "", ""),
    "unpacked beside the original": ("train.csv", "dev.csv.gz", "", "train.csv.gz"),
    "one table": ("pairs.csv", "", "", "LICENSE.txt"),
}


@pytest.fixture
def zipped(tmp_path):
    def zipped(names):
        with zipfile.ZipFile(tmp_path / "corpus.zip", "w") as archive:
            for name in names.split():
                archive.writestr(name, "")
        return tmp_path / "corpus.zip"

    return zipped


@pytest.mark.parametrize("layout", LAYOUTS)
def test_splits_are_found_by_name(zipped, layout):
    named = zip(("train", "dev", "test"), LAYOUTS[layout], strict=False)
    expected = {split: names.split() for split, names in named if names}
    assert find_splits(zipped(" ".join(LAYOUTS[layout]))) == expected


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("R1/train.jsonl R2/train.jsonl", "more than one train file: R1/train.jsonl, R2/train.jsonl"),
        ("a.csv dev.csv", "no file named train among a.csv, dev.csv"),
        ("train-00001-of-00002.parquet", "has 1 of the files like train-00001.* says 2"),
        ("train-0-of-1-ab12.parquet train-0-of-1-cd34.parquet", "has 2 of the files like .* says 1"),
        ("dataset_dict.json train/data-00000-of-00001.arrow train/state.json", "save_to_disk.*to_parquet"),
        ("rte_dev.xml rte_test.xml", "rte_dev.xml is XML"),
        ("paper.pdf", "holds no file that ends in"),
    ],
)
def test_an_unclear_layout_is_refused(zipped, names, message):
    with pytest.raises(InputError, match=message):
        find_splits(zipped(names))


def test_an_archive_for_one_split_holds_one_table(zipped):
    assert find_table(zipped("README.txt data/dataset.jsonl")) == ["data/dataset.jsonl"]
    with pytest.raises(InputError, match="should hold one file of pairs"):
        find_table(zipped("a.csv b.csv"))
