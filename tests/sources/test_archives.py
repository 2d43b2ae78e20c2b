import bz2
import gzip
import lzma
import shutil

import pytest

from maxcosine.errors import InputError
from maxcosine.sources.archives import locate, members, open_binary

TEXT = b"".join(b"line %d\n" % number for number in range(1000))


def read(path, member=None):
    with open_binary(path, member) as stream:
        return stream.read()


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("GZ", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_are_read_and_truncated_ones_named(write, suffix, library):
    packed = library.compress(TEXT)
    assert read(write(f"whole.{suffix}", packed)) == TEXT
    with pytest.raises(InputError, match=f"cut.{suffix} cannot be read"):
        read(write(f"cut.{suffix}", packed[:-20]))


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "folder"])
def test_an_archive_with_one_real_file_reads_as_that_file(write, tmp_path, kind):
    write("in/data/a.txt.gz", gzip.compress(TEXT))
    for clutter in "__MACOSX/data/a.txt", "data/.DS_Store", "data/._a.txt.gz":
        write(f"in/{clutter}", b"\0")
    path = tmp_path / "in"
    if kind != "folder":
        path = tmp_path / shutil.make_archive(tmp_path / "out", kind, path)
    (member,) = members(path)
    assert read(path) == read(path, member) == TEXT
    with pytest.raises(InputError, match="absent"):
        read(path, "absent")


def test_an_archive_with_several_files_needs_a_member(write):
    write("in/a.txt", TEXT)
    with pytest.raises(InputError, match=r"one file, but holds a\.txt, b\.txt"):
        read(write("in/b.txt", TEXT).parent)


@pytest.mark.parametrize("name", ["page.zip", "page.tar.gz", "page.gz"])
def test_a_web_page_under_the_name_of_an_archive_is_refused(write, name):
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        read(write(name, "<html>Sign in</html>"))


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_path_may_go_on_into_an_archive(write, tmp_path, kind):
    write("in/a.txt", "other")
    write("in/deep/b.txt.gz", gzip.compress(TEXT))
    archive = tmp_path / shutil.make_archive(tmp_path / "out", kind, tmp_path / "in")
    assert locate(archive / "deep/b.txt.gz") == (archive, "deep/b.txt.gz")
    assert read(archive / "deep/b.txt.gz") == TEXT
    with pytest.raises(InputError, match=r"does not hold c\.txt, but .*a\.txt"):
        read(archive / "c.txt")
    in_a_folder = write("unpacked.zip/a.txt", TEXT)
    assert locate(in_a_folder) == (in_a_folder, None)


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet", "a.txt.gz", "a.zip", "a.tar.gz"])
def test_a_git_lfs_pointer_is_named_whatever_it_stands_for(write, name):
    with pytest.raises(InputError, match=f"{name} is a Git LFS pointer"):
        read(write(name, "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"))
