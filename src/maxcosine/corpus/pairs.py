"""The usable, labelled pairs of a file, and a count of the rows that are not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from maxcosine.config.params import Columns
from maxcosine.corpus.columns import UnlabelledError
from maxcosine.corpus.labels import MAX_LABELS, in_order, label_name
from maxcosine.corpus.rows import ANY_COLUMNS, NO_LABEL, Row, read_rows
from maxcosine.corpus.summary import Skipped
from maxcosine.errors import InputError
from maxcosine.sources.archives import describe

LINES_SHOWN = 5


@dataclass
class Pairs:
    rows: list[Row] = field(default_factory=list)
    skipped: dict[str, Skipped] = field(default_factory=dict)
    """By reason."""
    first_seen: dict[str, str] = field(default_factory=dict)
    """The file and line where each label first occurs."""

    @property
    def labels(self) -> dict[str, int]:
        counts = Counter(str(row.label) for row in self.rows)
        return {name: counts[name] for name in in_order(counts)}

    def skip(self, row: Row, file: str) -> None:
        skipped = self.skipped.setdefault(str(row.problem), Skipped(0, [], file))
        skipped.count += 1
        if skipped.file == file and len(skipped.lines) < LINES_SHOWN:
            skipped.lines.append(row.line)


def read_pairs(
    path: Path,
    columns: Columns = ANY_COLUMNS,
    labels: Sequence[str] | None = None,
    members: Sequence[str | None] = (None,),
    strict: bool = False,
) -> Pairs:
    """Read a file, or these `members` of an archive end to end. `labels` names integer labels, in order."""
    pairs = Pairs()
    names: dict[str | None, str] = {}
    for member in members:
        file = describe(path, member)
        for row in read_rows(path, columns, member=member, strict=strict):
            if row.malformed:
                raise InputError(f"{file}, line {row.line}: {row.problem}.")
            if row.problem:
                pairs.skip(row, member or path.name)
                continue
            if row.label not in names:
                where = f"{file}, line {row.line}"
                names[row.label] = label_name(str(row.label), labels, where)
                pairs.first_seen.setdefault(names[row.label], where)
                if len(pairs.first_seen) > MAX_LABELS:
                    raise InputError(f"{where}: more than {MAX_LABELS} labels. Is that the label column?")
            pairs.rows.append(row._replace(label=names[row.label]))
    if not pairs.rows:
        reasons = "; ".join(skipped.describe(reason) for reason, skipped in pairs.skipped.items())
        kind = UnlabelledError if NO_LABEL in pairs.skipped else InputError
        raise kind(f"{describe(path, members[0])} has no usable pair: {reasons or 'it has no rows'}.")
    return pairs
