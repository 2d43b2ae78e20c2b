"""YAML 1.2 as DVC reads it, in which 010 is ten, and 1:30 and no are text. A train stage has PyYAML alone."""

import math
import re
from typing import Any, ClassVar

import yaml

TAG = "tag:yaml.org,2002:"
PLAIN = {
    "bool": r"true|True|TRUE|false|False|FALSE",
    "null": r"~|null|Null|NULL|",
    "int": r"(?!_)[-+]?(0b[01_]+|0o[0-7_]+|0x[\da-fA-F_]+|[\d_]+)",
    "float": r"[-+]?(\d[\d_]*(\.[\d_]*([eE][-+]?\d+)?|[eE][-+]?\d+)|\.[\d_]+([eE][-+]\d+)?|\.(inf|Inf|INF))"
    r"|\.(nan|NaN|NAN)",
    "timestamp": r"\d{4}-\d\d-\d\d",
    "merge": "<<",
}
"""What a value without quotes must look like to be something other than text."""


class Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def integer(self, node: yaml.ScalarNode) -> int:
        digits = node.value.replace("_", "")
        return int(digits, 0 if re.match("[-+]?0[box]", digits) else 10)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """DVC refuses a key that is given twice, where PyYAML would take the last."""
        node, seen = super().compose_mapping_node(anchor), []
        for key, _ in node.value:
            if (key.tag, key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.append((key.tag, key.value))
        return node


class Dumper(yaml.SafeDumper):
    """Quotes the text that either version of YAML would take for something else."""


Loader.add_constructor(f"{TAG}int", Loader.integer)
for kind, pattern in PLAIN.items():
    yaml.add_implicit_resolver(TAG + kind, re.compile(rf"({pattern})\Z", re.ASCII), None, Loader, Dumper)


def load(text: str | bytes) -> Any:
    try:
        return yaml.load(text, Loader)
    except ValueError as error:  # such as 0x_, or a 13th month
        raise yaml.YAMLError(f"{error}. Put that value in quotes.") from None


def written(value: Any) -> str:
    """A value as YAML on one line."""
    text = yaml.dump(
        [value], Dumper=Dumper, default_flow_style=True, width=math.inf, allow_unicode=True, sort_keys=False
    )
    return text.strip()[1:-1]
