"""`maxcosine bench`."""

import json

from maxcosine.cli.options import AsJson
from maxcosine.cli.terminal import print_table


def command(as_json: AsJson = False) -> None:
    """Time training and prediction here, beside nn.LSTM; an export, beside torch; and an encoder."""
    from maxcosine.benchmark.light import measure_in_context, measure_light
    from maxcosine.benchmark.run import measure

    result = measure() | {"light": measure_light(), "in_context": measure_in_context()}
    if as_json:
        print(json.dumps(result, indent=2))
        return
    for title, section in result.items():
        if isinstance(section, dict):
            print()
            print_table([title, ""], [[key.replace("_", " "), _figure(v)] for key, v in section.items()])
        else:
            print(f"{title}: {section}")


def _figure(value: object) -> str:
    return f"{value:,.2f}" if isinstance(value, float) else str(value)
