"""What the members and exports of earlier releases do not say about themselves."""

from maxcosine.config.catalog import PAPER_VARIANTS, PLUS_PARTS, Traits

TRAITS = {
    **dict.fromkeys(PAPER_VARIANTS, Traits("static", reads_positions=False)),
    **dict.fromkeys(["plus", *(f"plus-no-{part}" for part in PLUS_PARTS)], Traits("static")),
    **dict.fromkeys(["plus-learned", *(f"plus-learned-no-{p}" for p in PLUS_PARTS)], Traits("learned")),
}


def traits(model: str) -> Traits:
    """For a run or an export of format 1 or 2, which stored none."""
    return TRAITS.get(model, Traits())
