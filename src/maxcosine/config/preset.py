"""Writes a preset into params.yaml. Each preset is a file in presets/, laid over demo.yaml."""

import io
import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import SingleQuotedScalarString

from maxcosine.config.params import FILE, Params
from maxcosine.errors import InputError
from maxcosine.storage import atomic

PRESETS = Path(__file__).with_name("presets")
DEMO = PRESETS / "demo.yaml"
COMMENT = re.compile(rb"(?:^|\s)(#[^\r\n]*)")
EXPONENT = re.compile(r"\d+(\.\d*)?[eE][-+]?\d+")  # a number to DVC and to people, but text to PyYAML


def names() -> list[str]:
    return sorted(file.stem for file in PRESETS.glob("*.yaml"))


def values(preset: str, settings: Sequence[str] = ()) -> dict[str, Any]:
    """The preset's params with each `KEY=VALUE` applied, checked."""
    if preset not in names():
        raise InputError(f"There is no preset {preset!r}. Choose from {', '.join(names())}.")
    content = yaml.safe_load(DEMO.read_bytes())
    _overlay(content, yaml.safe_load((PRESETS / f"{preset}.yaml").read_bytes()))
    for setting in settings:
        _assign(content, setting)
    params = Params.parse(content)
    if params.sources.corpus != "demo":  # leave out what was inherited for the demo's sake alone
        sets, inherited = content["evaluation_sets"], yaml.safe_load(DEMO.read_bytes())["baselines"]
        content["evaluation_sets"] = {name: source for name, source in sets.items() if source != "demo"}
        content["baselines"] = {
            model: own
            for model, own in content["baselines"].items()
            if model not in params.grid.variants or own != inherited.get(model)
        }
    return content


def write(preset: str, settings: Sequence[str] = (), path: Path = FILE) -> None:
    """Replace every value in `path` and keep its comments. A missing or broken file gets the demo's."""
    content = values(preset, settings)
    demo = DEMO.read_bytes()
    own = path.read_bytes() if path.exists() else demo
    # The demo's layout is the tidier start, so the file's own is kept only for the sake of its comments.
    kept = COMMENT.findall(own) != COMMENT.findall(demo) and _rewritten(own, content)
    with atomic(path.resolve()) as partial:
        partial.write_text(kept or _rewritten(demo, content), encoding="utf-8")


def _rewritten(layout: bytes, content: dict[str, Any]) -> str:
    """`content` with the comments of `layout`, or nothing if that cannot be done faithfully."""
    editor, text = YAML(), io.StringIO()
    editor.width = 10_000
    editor.representer.add_representer(
        type(None), lambda writer, _: writer.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    try:
        document = editor.load(layout)
        editor.dump(_updated(document if isinstance(document, dict) else editor.load(DEMO), content), text)
        return text.getvalue() if yaml.safe_load(text.getvalue()) == content else ""
    except (YAMLError, yaml.YAMLError):
        return ""


def _overlay(content: dict[str, Any], changes: dict[str, Any]) -> None:
    """A preset replaces whole keys of a section, so a baseline takes none of the demo's settings for it."""
    for key, value in changes.items():
        content[key] = content[key] | value if isinstance(value, dict) else value


def _assign(content: dict[str, Any], setting: str) -> None:
    key, equals, text = setting.partition("=")
    if not (key and equals):
        raise InputError(f"--set takes KEY=VALUE, such as train.epochs=3, not {setting!r}.")
    *sections, last = key.strip().split(".")
    for section in sections:
        if not isinstance(content.get(section), dict):
            content[section] = {}
        content = content[section]
    content[last] = _parsed(key, text)


def _parsed(key: str, text: str) -> Any:
    """YAML for lists, mappings and quoted text. Other text is literal, as a path may hold ': ' or ' #'."""
    if text.lstrip().startswith(("[", "{", '"', "'")):
        try:
            return yaml.safe_load(text)
        except yaml.YAMLError:
            raise InputError(f"{key}: {text!r} lacks a closing bracket or quote, or is not YAML.") from None
    if EXPONENT.fullmatch(text):
        return float(text)
    return yaml.safe_load(text) if _is_typed(text) else text


def _is_typed(text: str) -> bool:
    """Whether YAML reads this bare word as a number, true, false or null."""
    return (
        yaml.resolver.Resolver()
        .resolve(yaml.ScalarNode, text, (True, False))
        .endswith(("int", "float", "bool", "null"))
    )


def _updated(old: Any, new: Any) -> Any:
    """`new` as a node of the document. Mappings are edited in place, since they hold the comments."""
    if isinstance(new, dict):
        if not (isinstance(old, CommentedMap) and old and new):
            old = CommentedMap()
            old.fa.set_flow_style()
        for key in old.keys() - new.keys():
            del old[key]
        for key, value in new.items():
            old[_updated(None, key)] = _updated(old.get(key), value)
        return old
    if isinstance(new, list):
        items = CommentedSeq(_updated(None, item) for item in new)
        items.fa.set_flow_style()
        return old if old == items else items
    if isinstance(new, float) and "e" in repr(new):  # PyYAML reads 1e-05 as text
        return YAML().load(f"{Decimal(repr(new)):f}")
    return SingleQuotedScalarString(new) if isinstance(new, str) and _is_typed(new) else new
