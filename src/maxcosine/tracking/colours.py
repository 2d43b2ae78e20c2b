"""The runs' colours. MLflow's own few fall at random, so that two runs often share one."""

import colorsys
from collections.abc import Iterator
from itertools import count

from maxcosine.config.catalog import PAPER_VARIANTS
from maxcosine.records.results import Ensemble, Results

VARIANT_COLOURS = dict(zip(PAPER_VARIANTS, ("#33bbee", "#e69f00", "#117733", "#aa3377"), strict=True))
"""Colour-blind readers can tell these apart too."""
PALER = (0, 0.35, 0.6)
"""How much white a variant's colour gets at its best dropout, at its second, and at any other."""
DARKEST, BRIGHTEST = 27, 187
"""The range of red, green and blue in every other run's colour, in all releases."""


def ensemble_colours(results: Results) -> dict[Ensemble, str]:
    """A variant of the paper keeps its colour in every experiment. In a sweep, its first arm has it."""
    colours = dict(zip(results.ensembles, hues(), strict=False))
    for model, colour in VARIANT_COLOURS.items():
        own = [each for each in results.ensembles if each.model == model]
        ranked = sorted((each for each in own if each.arm is own[0].arm), key=lambda e: -e.accuracy("dev"))
        for rank, ensemble in enumerate(ranked):
            colours[ensemble] = _paler(colour, PALER[min(rank, len(PALER) - 1)])
    return colours


def hues() -> Iterator[str]:
    """Irrational steps keep neighbours far apart. The hues near a variant's are left out."""
    taken = [colorsys.rgb_to_hsv(*_rgb(colour))[0] for colour in VARIANT_COLOURS.values()]
    for step in count():
        hue = (0.7 + step * (5**0.5 - 1) / 2) % 1
        if all(0.05 < (hue - other) % 1 < 0.95 for other in taken):
            yield "#" + bytes(map(round, colorsys.hsv_to_rgb(hue, 1 - DARKEST / BRIGHTEST, BRIGHTEST))).hex()


def is_chosen_by_user(colour: str) -> bool:
    try:
        parts = _rgb(colour)
    except ValueError:
        return True
    variants = (_paler(each, white) for each in VARIANT_COLOURS.values() for white in PALER)
    return sorted(parts)[::2] != [DARKEST, BRIGHTEST] and colour not in variants


def _paler(colour: str, white: float) -> str:
    return "#" + bytes(round(part + white * (255 - part)) for part in _rgb(colour)).hex()


def _rgb(colour: str) -> bytes:
    return bytes.fromhex(colour.removeprefix("#"))
