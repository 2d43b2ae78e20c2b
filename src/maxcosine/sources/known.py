"""The files that params.yaml can name, with their addresses and checksums.

The checksums of snli-hard and breaking-nli were computed from copies of those files. The large ones
are unconfirmed: SNLI's was read in tensorflow/datasets, MultiNLI's in ParlAI, GloVe's in
JuliaText/Embeddings.jl and the rest in gensim-data's list.json, and none has been compared with a download.
Nor has the checksum of the text inside GloVe's zip, and the second addresses are untried.
"""

import hashlib
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True)
class Original:
    """A published file. Any file with the same bytes, or with the same bytes `inside`, is a copy of it."""

    holds: Literal["pairs", "vectors"]
    url: str
    checksum: str  # algorithm:digits
    member: str | None = None  # the one to read, in an archive of several
    second_url: str | None = None  # asked when the first fails
    inside: tuple[str, str] | None = None  # the name and checksum of a zip's only file, if others repack it

    def is_inside(self, path: Path) -> bool:
        """Whether `path` is another zip of the same file. One without a file of that name is not read."""
        if self.inside is None:
            return False
        name, expected = self.inside
        try:
            with zipfile.ZipFile(path) as archive, archive.open(name) as stream:
                return checksum(stream, expected.partition(":")[0]) == expected
        except (KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
            return False  # absent, locked or damaged


STANFORD = "https://nlp.stanford.edu"
GENSIM_DATA = "https://github.com/RaRe-Technologies/gensim-data/releases/download"

# Two more of gensim-data's models are left out, because their keys are not plain words.
GENSIM_MD5 = {
    "word2vec-google-news-300": "a5e5354d40acb95f9ec66d5977d140ef",
    "fasttext-wiki-news-subwords-300": "de2bb3a20c46ce65c9c131e1ad9a77af",
    "glove-wiki-gigaword-50": "c289bc5d7f2f02c6dc9f2f9b67641813",
    "glove-wiki-gigaword-100": "40ec481866001177b8cd4cb0df92924f",
    "glove-wiki-gigaword-200": "59652db361b7a87ee73834a6c391dfc1",
    "glove-wiki-gigaword-300": "29e9329ac2241937d55b852e8284e89b",
    "glove-twitter-25": "50db0211d7e7a2dcd362c6b774762793",
    "glove-twitter-50": "c168f18641f8c8a00fe30984c4799b2b",
    "glove-twitter-100": "b04f7bed38756d64cf55b58ce7e97b15",
    "glove-twitter-200": "e52e8392d1860b95d5308a525817d8f9",
}

MULTINLI = Original(
    "pairs",
    "https://cims.nyu.edu/~sbowman/multinli/multinli_1.0.zip",
    "sha256:049f507b9e36b1fcb756cfd5aeb3b7a0cfcb84bf023793652987f7e7e0957822",
)

ORIGINALS = {
    "snli": Original(
        "pairs",
        f"{STANFORD}/projects/snli/snli_1.0.zip",
        "sha256:afb3d70a5af5d8de0d9d81e2637e0fb8c22d1235c2749d83125ca43dab0dbd3e",
        second_url="https://archive.nyu.edu/bitstream/2451/41728/2/snli_1.0.zip",
    ),
    "snli-hard": Original(
        "pairs",
        f"{STANFORD}/projects/snli/snli_1.0_test_hard.jsonl",
        "md5:75430b13d2a95c752935cb993d00d7fb",
    ),
    "breaking-nli": Original(
        "pairs",
        "https://github.com/BIU-NLP/Breaking_NLI/raw/8a7658c1ce6b732f4e8af3b06560f1a13b8b18b0"
        "/breaking_nli_dataset.zip",
        "sha256:b209e8d4ab15bcd8a5fc76be1c70452e4e253a92eaccb1c66c0b1b973e445371",
        member="data/dataset.jsonl",
    ),
    "multinli": MULTINLI,
    "multinli-matched": replace(MULTINLI, member="multinli_1.0/multinli_1.0_dev_matched.jsonl"),
    "glove.840B.300d": Original(
        "vectors",
        f"{STANFORD}/data/glove.840B.300d.zip",
        "sha256:c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f",
        second_url="https://huggingface.co/stanfordnlp/glove/resolve/main/glove.840B.300d.zip",
        inside=("glove.840B.300d.txt", "md5:eec7d467bccfa914726b51aac484d43a"),
    ),
    **{
        name: Original("vectors", f"{GENSIM_DATA}/{name}/{name}.gz", f"md5:{md5}")
        for name, md5 in GENSIM_MD5.items()
    },
}


def identify(path: Path, sha256: str) -> str | None:
    """The name of the original that a file is a copy of, given the hexadecimal digits of its SHA-256."""
    with path.open("rb") as stream:
        own = {f"sha256:{sha256}", checksum(stream, "md5")}
    for name, original in ORIGINALS.items():
        unpacked = original.inside is not None and original.inside[1] in own
        if original.checksum in own or unpacked or original.is_inside(path):
            return name
    return None


def checksum(stream: Any, algorithm: str) -> str:
    """The checksum of a binary stream, as algorithm:digits."""
    found = hashlib.file_digest(stream, lambda: hashlib.new(algorithm, usedforsecurity=False))
    return f"{algorithm}:{found.hexdigest()}"
