"""`maxcosine teach`."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from maxcosine.cli.options import ColumnNames, parse_columns
from maxcosine.cli.output import Format, check_output, format_of, opened
from maxcosine.cli.terminal import note
from maxcosine.errors import InputError

if TYPE_CHECKING:
    from maxcosine.corpus.pairs import LabelledPairs

KINDS = {
    "borrowed": "borrowed hypothesis",
    "changed": "changed word",
    "unrelated": "unrelated sentences",
    "number": "changed number",
    "roles": "exchanged roles",
}
"""What the column `made` says of each."""
USUAL_KINDS = "borrowed,changed"


def command(
    model: Annotated[
        str, typer.Argument(metavar="TEACHER", help="An NLI model: OWNER/MODEL on the hub, or a folder.")
    ],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The pairs: a path, snli, multinli or -.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="JSONL, or CSV if it ends in .csv.")
    ],
    new: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Label N new pairs made from FILE, in place of its own."),
    ] = None,
    sentences: Annotated[
        bool, typer.Option("--sentences", help="With --new: FILE has one sentence a line, and no pairs.")
    ] = False,
    kinds: Annotated[
        str, typer.Option(metavar="A,B", help=f"With --new: which of {', '.join(KINDS)} to make, in turn.")
    ] = USUAL_KINDS,
    seed: Annotated[int, typer.Option(help="For --new.")] = 0,
    columns: ColumnNames = None,
    bfloat16: Annotated[
        bool, typer.Option("--bfloat16", help="Faster where the processor has it, and a little less exact.")
    ] = False,
    eight_bits: Annotated[
        bool, typer.Option("--eight-bits", help="The same, for a DeBERTa-v3 teacher on any CPU.")
    ] = False,
) -> None:
    """Give pairs a pretrained model's probabilities, as soft labels to train on. Run it again to resume."""
    from maxcosine.sources import pretrained
    from maxcosine.sources.downloads import fetch
    from maxcosine.sources.known import ORIGINALS

    if sentences and (columns or not new):
        raise InputError("--sentences goes with --new, and without --columns.")
    wanted = [kind.strip() for kind in kinds.split(",")]
    if not KINDS.keys() >= set(wanted) or (kinds != USUAL_KINDS and not new):
        raise InputError(f"--kinds goes with --new, and takes any of {', '.join(KINDS)}.")
    if bfloat16 and eight_bits:
        raise InputError("Choose either --bfloat16 or --eight-bits.")
    if output == Path("-") or (output.exists() and not output.is_file()):
        raise InputError(f"{output} is no ordinary file, which teach needs in order to resume.")
    form = format_of(output)
    if str(file) in ("snli", "multinli") and not file.exists():
        file = fetch(ORIGINALS[str(file)])
    check_output(output, file, pretrained.local_folder(model) or Path(model))
    read, name = _read(file, columns, sentences)

    from maxcosine.corpus.pairs import PairRow
    from maxcosine.teaching.labelling import DIGITS, labelled
    from maxcosine.teaching.new_pairs import new_pairs
    from maxcosine.teaching.teacher import Teacher

    precision = "bfloat16" if bfloat16 else "eight bits" if eight_bits else "float32"
    teacher, rows = Teacher(*pretrained.find(model, "TEACHER"), precision=precision), read.rows
    possible = [teacher.labels] * len(rows)
    if new:
        found = new_pairs(rows, new, wanted, seed, teacher.word_vectors)
        rows = [PairRow(row.line, *made[:2], category=KINDS[kind]) for row, kind, made in found]
        possible = [each.made.among(teacher.labels) for each in found]
        if not rows:
            raise InputError(f"{name} has too few different words and sentences to make a new pair.")
        if len(rows) < new:
            note(f"{name} gives only {len(rows):,} different new pairs.")

    def records(answers: dict[int, list[float] | None]) -> Iterator[dict[str, Any]]:
        for number, (row, labels) in enumerate(zip(rows, possible, strict=True)):
            if (answer := answers.get(number, [1.0] * len(teacher.labels))) is None:
                read.skip(row._replace(problem=too_long), name)
                continue
            record = {"line": row.line, "premise": row.premise, "hypothesis": row.hypothesis}
            record |= {"made": row.category} if new else {"label": row.label}
            shares = {
                label: max(p, 1e-9) * (label in labels)
                for label, p in zip(teacher.labels, answer, strict=True)
            }
            record |= {f"p_{label}": round(p / sum(shares.values()), DIGITS) for label, p in shares.items()}
            yield record | {"teacher": teacher.origin.name if number in answers else "a rule"}

    too_long = f"the pair has more than the {teacher.limit:,} pieces that the teacher reads"
    asked = [number for number, labels in enumerate(possible) if len(labels) > 1]
    with labelled(teacher, [(rows[n].premise, rows[n].hypothesis) for n in asked], output) as answers:
        if count := len(rows) - sum(answer is None for answer in answers.values()):
            _write(records({asked[at]: answer for at, answer in answers.items()}), output, form)
    if not count:
        raise InputError(f"{name} has no usable pair: each time, {too_long}.")
    for reason, skipped in read.skipped.items():
        note(skipped.describe(reason))
    note(f"Wrote {count:,} model-labelled pairs to {output}.")


def _read(file: Path, columns: str | None, sentences: bool) -> tuple["LabelledPairs", str]:
    """The usable rows, labelled or not, and the file's name. Of a whole corpus, only train is read."""
    from maxcosine.corpus.layout import find_table
    from maxcosine.corpus.pairs import ANY_COLUMNS, LabelledPairs, read_rows, read_sentences
    from maxcosine.sources.archives import describe

    read, named = LabelledPairs(), parse_columns(columns) if columns else ANY_COLUMNS
    for member in find_table(file, "train"):
        name = describe(file, member)
        for row in (
            read_sentences(file, member)
            if sentences
            else read_rows(file, named, labelled=False, member=member, strict=bool(columns))
        ):
            if row.malformed:
                raise InputError(f"{name}, line {row.line}: {row.problem}.")
            if row.problem:
                read.skip(row, name)
            else:
                read.rows.append(row)
    if not read.rows:
        reasons = "; ".join(skipped.describe(reason) for reason, skipped in read.skipped.items())
        raise InputError(f"{name} has no usable pair: {reasons or 'it has no rows'}.")
    return read, name


def _write(records: Iterable[dict[str, Any]], output: Path, form: Format) -> None:
    from maxcosine.corpus.delimited import row_writer

    with opened(output) as stream:
        write = row_writer(stream)
        for number, record in enumerate(records):
            if form is Format.JSONL:
                stream.write(json.dumps(record) + "\n")
                continue
            if not number:
                write(record)
            write(record.values())
