"""The version of the numerics. Released code that trains alike shares one, and so keeps its members."""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path

from maxcosine import storage
from maxcosine.config.catalog import MODELS, OWN, use_project
from maxcosine.edits import LIBRARY, code_digest
from maxcosine.errors import InputError
from maxcosine.members.code import code_files

TABLE = Path(__file__).with_name("numerics.json")
"""For each version, the digests of released code. `python tests/members/golden.py VERSION` adds today's."""
OWN_TABLE, FORMAT = ".maxcosine/numerics.json", 1
"""In a project, the numerics that each digest of its own models stood for before an update."""


def numerics(model: str, library: Path = LIBRARY) -> str:
    """The first version that holds this model's code in the library, with a digest of any of the user's.

    Edited code has no version, and goes by its digest.
    """
    files = code_files(model, library)
    own = {name: file for name, file in files.items() if name.startswith(OWN)}
    wanted = parts({name: file for name, file in files.items() if name not in own})
    for version, digests in _table().items():
        if wanted.keys() <= digests.keys():
            return f"{version}+{code_digest(own)}" if own else version
    return code_digest(files)


def parts(files: dict[str, Path]) -> dict[str, str]:
    """A digest of each model's file and one of all the shared files, each with what it covers."""
    models = sorted(files.keys() & {entry.module for entry in MODELS.values()})
    shared = {name: file for name, file in files.items() if name not in models}
    return {code_digest(shared): "shared"} | {code_digest({name: files[name]}): name for name in models}


def known_digests(model: str) -> dict[str, str]:
    """The numerics of each digest that a stored member of this model may name as its code."""
    known = {digest: version for version, digests in reversed(_table().items()) for digest in digests}
    project = MODELS[model].project if model in MODELS else None
    return known | _own_table(project) if project else known


def note_own_models(project: Path) -> None:
    """A key of 0.2.0 has one digest of a user's model and the library, so note it before that is replaced."""
    use_project(project)
    noted, library = _own_table(project), project / "src/maxcosine"
    for model in (name for name, entry in MODELS.items() if entry.project):
        with suppress(InputError):  # the check stage reports a model that cannot be read
            noted[code_digest(code_files(model, library))] = numerics(model, library)
    if noted:
        storage.save_json(project / OWN_TABLE, noted, FORMAT)


@cache
def _table() -> dict[str, dict[str, str]]:
    return json.loads(TABLE.read_bytes())


def _own_table(project: Path) -> dict[str, str]:
    return storage.load_json(project / OWN_TABLE, FORMAT) if (project / OWN_TABLE).exists() else {}
