"""Changes values in the text of params.yaml, and leaves every other line and every comment as it is."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from maxcosine.errors import InputError
from maxcosine.storage import atomic

EXPONENT = re.compile(r"\d+(\.\d*)?[eE][-+]?\d+")  # a number to DVC and to people, but text to PyYAML
Splice = tuple[int, int, str]
"""Where a piece of the text starts and ends, and what takes its place."""


class Dumper(yaml.SafeDumper):
    """Quotes the text that DVC, which reads YAML 1.2, would take for a number."""


Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+.\d_eEo]+$"), list("-+.0123456789"))


def split(setting: str) -> tuple[str, str]:
    """The two sides of `KEY=VALUE`."""
    key, equals, text = setting.partition("=")
    if not (key.strip() and equals):
        raise InputError(f"A setting is KEY=VALUE, such as train.epochs=3, not {setting!r}.")
    return key.strip(), text


def parsed(key: str, text: str) -> Any:
    """YAML for lists, mappings and quoted text. Other text is literal, as a path may hold ': ' or ' #'."""
    if text.lstrip().startswith(("[", "{", '"', "'")):
        try:
            return yaml.safe_load(text)
        except yaml.YAMLError:
            raise InputError(f"{key}: {text!r} lacks a closing bracket or quote, or is not YAML.") from None
    if EXPONENT.fullmatch(text):
        return float(text)
    tag = yaml.resolver.Resolver().resolve(yaml.ScalarNode, text, (True, False))
    return yaml.safe_load(text) if tag.endswith(("int", "float", "bool", "null")) else text


def assigned(content: Any, values: Mapping[str, Any], section: str = "") -> dict[str, Any]:
    """A copy of `content` with each of these values under its dotted key."""
    content = dict(content) if isinstance(content, dict) else {}
    for key, value in values.items():
        first, _, rest = key.partition(".")
        old = content.get(first)
        if section == "evaluation_sets" and isinstance(old, str):  # its short form
            old = {"source": old}
        content[first] = assigned(old, {rest: value}, first) if rest else value
    return content


def with_settings(content: Any, settings: Iterable[str]) -> dict[str, Any]:
    """A copy of `content` with each `KEY=VALUE` applied in turn."""
    for key, text in map(split, settings):
        content = assigned(content, {key: parsed(key, text)})
    return content


def written(value: Any) -> str:
    """A value as YAML on one line."""
    text = yaml.dump(
        [value], Dumper=Dumper, default_flow_style=True, width=math.inf, allow_unicode=True, sort_keys=False
    )
    return text.strip()[1:-1]


def read(path: Path) -> tuple[str, dict[str, Any]]:
    """A file's text and its values, unchecked, so that a wrong value can be put right."""
    try:
        text = path.read_bytes().decode()
        content = yaml.safe_load(text)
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
    line_end = "\r\n" if "\r\n" in text else "\n"
    text = text.replace(line_end, "\n").removesuffix("\n") + "\n"
    document: Any = yaml.compose(text)
    for start, end, new in reversed([*_splices(text, document, yaml.safe_load(text), content)]):
        text = text[:start] + new + text[end:]
    with suppress(yaml.YAMLError):
        if yaml.safe_load(text) == content:
            return text.replace("\n", line_end)
    raise InputError("That value cannot be changed alone, as when a YAML alias shares it. Edit the file.")


def _splices(text: str, node: yaml.Node, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Splice]:
    """The changes to a mapping that has a line for each key, in the order of the text."""
    pairs = [(key, value) for key, value in node.value if key.value in old]
    indent = " " * node.value[0][0].start_mark.column
    for key, value in pairs:
        was, now = old[key.value], new.get(key.value)
        if key.value in new and written(was) == written(now):
            continue
        if isinstance(value, yaml.MappingNode) and not value.flow_style and isinstance(now, dict) and now:
            yield from _splices(text, value, was, now)
            continue
        start, end = key.start_mark.index - len(indent), _line_end(text, key, value)
        lines = [f"{indent}{written(key.value)}: {written(now)}"] if key.value in new else []
        for place, comment in _comments(text, start, end, [key, *_scalars(value)]):
            if lines and "\n" not in text[start:place]:
                lines[0] = f"{lines[0]}  ".ljust(place - start) + comment
            else:
                lines.append(indent + comment)
        yield start, end, "".join(f"{line}\n" for line in lines)
    end = max(_line_end(text, key, value) for key, value in node.value)
    if added := [f"{indent}{written(key)}: {written(new[key])}\n" for key in new if key not in old]:
        yield end, end, "".join(added)


def _scalars(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.ScalarNode):
        return [node]
    children = [part for item in node.value for part in (item if isinstance(item, tuple) else [item])]
    return [scalar for child in children for scalar in _scalars(child)]


def _line_end(text: str, key: yaml.Node, value: yaml.Node) -> int:
    """Where the line after a value starts. A block's own end lies past the comments that follow it."""
    while isinstance(value, yaml.CollectionNode) and not value.flow_style:
        key, value = value.value[-1] if isinstance(value, yaml.MappingNode) else (key, value.value[-1])
    return text.index("\n", max(key.end_mark.index, value.end_mark.index) - 1) + 1


def _comments(text: str, start: int, end: int, scalars: list[yaml.Node]) -> Iterator[tuple[int, str]]:
    """Each comment in this part of the text, after its place."""
    while (mark := text.find("#", start, end)) >= 0:
        start = mark + 1
        if not any(each.start_mark.index <= mark < each.end_mark.index for each in scalars):
            start = text.index("\n", mark)
            yield mark, text[mark:start]
