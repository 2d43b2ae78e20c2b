"""Finds train, dev and test in an archive or folder, by the names of its files."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

from maxcosine.config.params import SPLITS
from maxcosine.corpus.formats import NOT_READ, SUFFIXES
from maxcosine.errors import InputError
from maxcosine.sources import archives

SPLIT_WORDS = (
    dict.fromkeys(["train", "training", "trainset"], "train")
    | dict.fromkeys(["dev", "development", "devset", "val", "valid", "validation", "trial"], "dev")
    | dict.fromkeys(["test", "testing", "testset"], "test")
)
NOT_DATA = {"readme", "license", "licence", "info", "infos"}
# MultiNLI's matched set is its usual dev. GLUE keeps MRPC's ids and original files beside its own.
SECOND_CHOICE = {"mismatched", "ids", "msr"}
REMEDY = "Name each file, as in sources.corpus: {train: corpus.zip/a.csv, dev: ..., test: ...}."

# Hugging Face's train-00000-of-00003 and train/0000
_SHARD = re.compile(r"-\d+-of-(?P<total>\d+)(-[0-9a-f]+)?$|(?<=/)\d+$")

Members = list[str | None]


def find_splits(path: Path) -> dict[str, Members]:
    """The members that hold each split. A plain file, or the only table of an archive, is all train.

    Train may be absent, as in a folder of evaluation sets.
    """
    if not archives.is_archive(path):
        return {"train": [None]}
    tables = _tables(path)
    if len(tables) == 1:
        return {"train": next(iter(tables.values()))}
    found = {}
    for split in SPLITS:
        if candidates := [table for table in tables if _split_of(table) == split]:
            ranks = {t: (t.count("/"), not SECOND_CHOICE.isdisjoint(_words(t))) for t in candidates}
            best = [tables[table] for table in candidates if ranks[table] == min(ranks.values())]
            if len(best) > 1:
                raise InputError(f"{path} has more than one {split} file: {_listed(best)}. {REMEDY}")
            found[split] = best[0]
    if not found or ("train" not in found and None in map(_split_of, tables)):
        raise InputError(f"{path} has no file named train among {_listed([*tables.values()])}. {REMEDY}")
    return found


def find_table(path: Path, split: str | None = None) -> Members:
    """The members that hold the one table of a source. Of a whole corpus, those of its `split`."""
    if not archives.is_archive(path):
        return [None]
    tables = _tables(path)
    if len(tables) == 1:
        return next(iter(tables.values()))
    if split and {split, "train"} <= set(map(_split_of, tables)):
        return find_splits(path)[split]
    found = list(tables.values())
    raise InputError(
        f"{path} should hold one file of pairs, but has {_listed(found)}. "
        f"Name the one meant, as in {archives.describe(path, found[0][0])}."
    )


def _tables(path: Path) -> dict[str, Members]:
    """Each table's shards, in one format: SNLI, for one, comes as both JSONL and text."""
    formats: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    members = archives.members(path)
    if any(PurePosixPath(member).match("data-*.arrow") for member in members):
        raise InputError(
            f"{path} holds the Arrow files of Hugging Face's save_to_disk, which are not read. "
            "Write each split to a new folder with to_parquet."
        )
    for member in members:
        suffix = archives.plain_suffix(member)
        if suffix in SUFFIXES and NOT_DATA.isdisjoint(_words(PurePosixPath(member).name)):
            stem = member[: member.lower().rindex(suffix)]
            formats[_SHARD.sub("", stem)][suffix].setdefault(stem, member)  # a.csv.gz is a copy of a.csv
    if not formats:
        for member in members:
            if what := NOT_READ.get(archives.plain_suffix(member)):
                raise InputError(f"{archives.describe(path, member)} is {what}")
        raise InputError(f"{path} holds no file that ends in {', '.join(SUFFIXES)}.")
    return {table: _whole(path, found[min(found, key=SUFFIXES.index)]) for table, found in formats.items()}


def _whole(path: Path, shards: dict[str, str]) -> Members:
    """The members of one table, given by stem, if there are as many as their names say."""
    for stem, member in shards.items():
        if (shard := _SHARD.search(stem)) and (total := shard["total"]) and int(total) != len(shards):
            raise InputError(
                f"{path} has {len(shards)} of the files like {member}, whose name says {int(total)}. "
                "Add the missing shards, or remove those of another version."
            )
    return list(shards.values())


def _split_of(table: str) -> str | None:
    """The last word that names a split decides, so a file's name comes before its folder's."""
    return next((SPLIT_WORDS[word] for word in reversed(_words(table)) if word in SPLIT_WORDS), None)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _listed(tables: list[Members]) -> str:
    return ", ".join(str(members[0]) for members in tables[:10])
