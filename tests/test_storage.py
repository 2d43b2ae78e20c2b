import pytest

from maxcosine import storage


def test_each_of_two_writers_leaves_its_own_whole_file(tmp_path):
    file = tmp_path / "same.jsonl"
    with storage.atomic(file) as slow, slow.open("w", buffering=1) as stream:
        stream.write("slow 1\n")
        with storage.atomic(file) as quick:
            quick.write_text("quick\n")
        assert file.read_text() == "quick\n"
        stream.write("slow 2\n")
    assert file.read_text() == "slow 1\nslow 2\n"
    assert list(tmp_path.iterdir()) == [file]


def test_a_writer_that_fails_takes_nothing_from_another(tmp_path):
    file = tmp_path / ("long" * 62)
    with storage.atomic(file) as good:
        good.write_text("good")
        with pytest.raises(ValueError), storage.atomic(file) as bad:
            bad.write_text("bad")
            raise ValueError
    assert file.read_text() == "good"
    assert list(tmp_path.iterdir()) == [file]


def test_an_edit_changes_the_checksum_of_a_json_file_that_does_not_parse(tmp_path):
    file = tmp_path / "lines.json"
    file.write_text("[1]\n[2]\n")
    before = storage.checksum(file)
    file.write_text("[1]\n[3]\n")
    assert storage.checksum(file) != before
