"""Checks plain YAML values against annotated dataclasses, and names the key that is wrong."""

import dataclasses
import difflib
import math
import re
import types
import typing
from collections.abc import Callable, Collection
from typing import Annotated, Any, Literal, Union

from maxcosine.errors import InputError

KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclasses.dataclass(frozen=True)
class Rule:
    """A condition on a value, attached to its type with `Annotated`."""

    holds: Callable[[Any], bool]
    wanted: str


def between(low: int, high: int) -> Rule:
    return Rule(lambda value: low <= value <= high, f"between {low} and {high:,}")


def matching(pattern: str, wanted: str) -> Rule:
    return Rule(lambda value: re.fullmatch(pattern, value) is not None, wanted)


def build(kind: Any, value: Any, key: str = "") -> Any:
    """`value` as an instance of the annotation `kind`, or an `InputError` that names `key`."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is Annotated:
        built = build(arguments[0], value, key)
        for rule in arguments[1:]:
            _require(rule.holds(built), key, rule.wanted, value)
        return built
    if origin in (Union, types.UnionType):
        return _build_union(arguments, value, key)
    if origin is Literal:
        _require(value in arguments, key, f"one of {', '.join(arguments)}", value)
        return value
    if origin is tuple:
        _require(isinstance(value, list | tuple), key, "a list, such as [a, b]", value)
        items = tuple(build(arguments[0], item, key) for item in value)
        _require(len(set(items)) == len(items), key, "a list without repeats", value)
        return items
    if origin is dict:
        _require(isinstance(value, dict), key, "a mapping, or {} for none", value)
        return {build(arguments[0], k, key): build(arguments[1], v, f"{key}.{k}") for k, v in value.items()}
    if dataclasses.is_dataclass(kind):
        return _build_section(kind, value, key)
    return _build_scalar(kind, value, key)


def is_section(kind: Any, key: str) -> bool:
    """Whether the dotted `key` always holds a mapping whose keys are fixed, and not the user's own."""
    for name in key.split("."):
        if dataclasses.is_dataclass(kind):
            kind = typing.get_type_hints(kind).get(name)
        else:
            kind = typing.get_args(kind)[1] if typing.get_origin(kind) is dict else None
    return dataclasses.is_dataclass(kind)


def _build_union(options: tuple[Any, ...], value: Any, key: str) -> Any:
    if value is None and type(None) in options:
        return None
    shape = list if isinstance(value, tuple) else type(value)
    return build(next((option for option in options if _shape(option) is shape), options[0]), value, key)


def _shape(kind: Any) -> Any:
    """The type of the YAML value that an annotation is built from."""
    origin = typing.get_origin(kind)
    if origin is Annotated:
        return _shape(typing.get_args(kind)[0])
    return dict if dataclasses.is_dataclass(kind) else list if origin is tuple else origin or kind


def _build_section(kind: Any, value: Any, key: str) -> Any:
    _require(isinstance(value, dict), key or "the file", "a mapping of keys to values", value)
    hints = typing.get_type_hints(kind, include_extras=True)
    prefix = f"{key}." if key else ""
    for name in value:
        if name not in hints:
            raise InputError(f"{prefix}{name} is not a param. {_suggestion(str(name), hints, prefix)}")
    for field in dataclasses.fields(kind):
        if field.name not in value and field.default is field.default_factory is dataclasses.MISSING:
            raise InputError(f"{prefix}{field.name} is missing.")
    return kind(**{name: build(hints[name], item, prefix + name) for name, item in value.items()})


def _build_scalar(kind: Any, value: Any, key: str) -> Any:
    if kind is float and type(value) is int:
        value = float(value)
    if kind is str and type(value) is bool:
        raise InputError(f"{key} must be text, not {value}. Put true and false in quotes.")
    _require(type(value) is kind and (kind is not float or math.isfinite(value)), key, KINDS[kind], value)
    return value


def _suggestion(name: str, known: Collection[str], prefix: str) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f"Did you mean {prefix}{close[0]}?" if close else f"The keys here are {', '.join(known)}."


def _require(condition: bool, key: str, wanted: str, value: Any) -> None:
    if not condition:
        raise InputError(f"{key} must be {wanted}, not {value!r}.")
