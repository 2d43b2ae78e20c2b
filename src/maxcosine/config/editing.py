"""Changes values in params.yaml, and keeps its comments."""

import io
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML, CommentedMap, CommentedSeq, YAMLError

from maxcosine.config.dialect import PLAIN, TAG, load, written
from maxcosine.config.params import Params
from maxcosine.config.schema import is_section
from maxcosine.errors import InputError
from maxcosine.storage import atomic

TOP_KEY = re.compile(r"^\w+:", re.MULTILINE)


def split(setting: str) -> tuple[str, str]:
    """The two sides of `KEY=VALUE`."""
    key, equals, text = setting.partition("=")
    if not (key.strip() and equals):
        raise InputError(f"A setting is KEY=VALUE, such as train.epochs=3, not {setting!r}.")
    return key.strip(), text


def parsed(key: str, text: str) -> Any:
    """YAML for lists, mappings and quoted text. Other text is literal, as a path may hold ': ' or ' #'."""
    typed = any(re.fullmatch(PLAIN[kind], text) for kind in ("int", "float", "bool", "null"))
    try:
        return load(text) if typed or text.lstrip().startswith(("[", "{", '"', "'")) else text
    except yaml.YAMLError:
        raise InputError(f"{key}: {text!r} lacks a closing bracket or quote, or is not YAML.") from None


def assigned(content: Any, values: Mapping[str, Any], section: str = "") -> dict[str, Any]:
    """A copy of `content` with each value under its dotted key. A section keeps its other keys."""
    content = dict(content) if isinstance(content, dict) else {}
    for key, value in values.items():
        first, _, rest = str(key).partition(".")
        old = content.get(first)
        if section == "evaluation_sets." and isinstance(old, str):  # its short form
            old = {"source": old}
        if rest or (isinstance(value, dict) and is_section(Params, section + first)):
            value = assigned(old, {rest: value} if rest else value, f"{section}{first}.")
        content[first] = value
    return content


def with_settings(content: Any, settings: Iterable[str]) -> dict[str, Any]:
    """A copy of `content` with each `KEY=VALUE` applied in turn."""
    for key, text in map(split, settings):
        content = assigned(content, {key: parsed(key, text)})
    return content


def read(path: Path) -> tuple[str, dict[str, Any]]:
    """A file's text and its values, unchecked, so that a wrong value can be put right."""
    try:
        text = path.read_bytes().decode()
        content = load(text)
    except FileNotFoundError:
        raise InputError(f"There is no {path} here. `maxcosine init DIR` makes a project.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8, which DVC needs. Save it as that.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must be a mapping of keys to values. `maxcosine preset demo` writes one.")
    return text, content


def save(path: Path, text: str) -> None:
    with atomic(path.resolve()) as partial:
        partial.write_bytes(text.encode())


def rewritten(text: str, content: dict[str, Any]) -> str:
    """`text` with the values of `content`."""
    plain = text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n") + "\n"
    editor, output = YAML(), io.StringIO()
    editor.preserve_quotes, editor.width = True, sys.maxsize
    editor.indent(mapping=min(map(len, re.findall(r"^ +(?=\w)", plain, re.MULTILINE)), default=2))
    editor.representer.add_representer(type(None), lambda own, _: own.represent_scalar(f"{TAG}null", "null"))

    def change(section: CommentedMap, old: dict[str, Any], new: dict[str, Any]) -> None:
        for key in old.keys() - new.keys():
            del section[key]
        for key, value in new.items():
            if key in old and written(old[key]) == written(value):
                continue
            if isinstance(was := section.get(key), CommentedMap | CommentedSeq) and not was.fa.flow_style():
                if isinstance(was, CommentedMap) and isinstance(value, dict) and value:
                    change(was, old[key], value)
                    continue
                section.ca.items.pop(key, None)  # a block's comments cannot stand before a value in brackets
            section.update({key: editor.load(f"[{written(value)}]")[0]})

    with suppress(YAMLError, yaml.YAMLError):
        change(document := editor.load(plain), load(plain), content)
        editor.dump(document, output)
        if load(result := _with_comments_of(plain, output.getvalue())) == content:
            return result.replace("\n", "\r\n" if "\r\n" in text else "\n")
    raise InputError("That value cannot be changed alone, as when a YAML alias shares it. Edit the file.")


def _with_comments_of(old: str, new: str) -> str:
    """ruamel.yaml drops the comments within a value that it replaces. They go to the end of their section."""
    kept = Counter(comment for _, comment in _comments(new))
    for place, comment in _comments(old):
        kept[comment] -= 1
        if kept[comment] < 0:
            later = TOP_KEY.findall(old, place)
            end = next((key.start() for key in TOP_KEY.finditer(new) if key[0] in later), len(new))
            new = f"{new[:end]}{comment}\n{new[end:]}"
    return new


def _comments(text: str) -> list[tuple[int, str]]:
    for token in yaml.scan(text):  # blank out what a # may be part of
        start, end = token.start_mark.index, token.end_mark.index
        text = text[:start] + " " * (end - start) + text[end:]
    return [(found.start(), found[0].rstrip()) for found in re.finditer("#.*", text)]
