"""A thread of Arrow's that still holds bytes of a Python file when Python exits aborts the process."""

import io
import threading
from pathlib import Path

import pyarrow.parquet
import pytest

from maxcosine.config.params import Columns
from maxcosine.corpus import formats
from maxcosine.corpus.columns import Wanted
from maxcosine.corpus.preparation import SENTENCES, load_sentences
from maxcosine.sources import archives

ROWS = 50
UNLABELLED = Wanted(Columns(), labelled=False, strict=True)
READERS = {
    "prepared": lambda file: load_sentences(file.parent),
    "a user's": lambda file: list(formats.read_records(file, None, UNLABELLED))[1:],
}


@pytest.mark.parametrize("reader", READERS)
def test_only_the_calling_thread_reads_a_parquet_file(reader, tmp_path, monkeypatch):
    texts = [str(number) for number in range(ROWS)]
    table = pyarrow.table(dict.fromkeys(["id", "premise", "hypothesis"], texts))
    pyarrow.parquet.write_table(table, tmp_path / SENTENCES, row_group_size=10)
    threads = set()

    class Watched(io.BufferedReader):
        def read(self, *size):
            threads.add(threading.get_ident())
            return super().read(*size)

    for owner, name in (Path, "open"), (archives, "open_binary"):
        monkeypatch.setattr(owner, name, lambda path, _: Watched(io.FileIO(path)))
    assert len(READERS[reader](tmp_path / SENTENCES)) == ROWS
    assert threads == {threading.get_ident()}
