"""Files of any size, a part at a time: the texts that a model is given, and the table it writes."""

import csv
import json
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

import pandas as pd

from acal.errors import AcalError, Use
from acal.files import replacing
from acal.formats.cells import as_text, convert, structure
from acal.formats.columns import ANNOTATOR, LABEL, TEXT
from acal.formats.containers.delimited import delimited_rows
from acal.formats.containers.file import File, open_file
from acal.formats.containers.grid import HEAD_ROWS, from_grid, header_position
from acal.formats.containers.json_text import Document, parse_json
from acal.formats.containers.opening import is_binary, is_json
from acal.formats.containers.table import Table, from_frame
from acal.formats.layout import Layout
from acal.formats.layouts.identifiers import ids_from_texts, read_ids
from acal.formats.placement import Field, Past, expected_names, place
from acal.formats.spreadsheet import protect
from acal.formats.tasks import MEDIA, TaskFile, from_lines, is_named_as_table, open_texts, task_file

ROWS_AT_ONCE = 4096
WHOLE_BYTES = 4 * 1024**2
"""A file up to this size is read at once, with all the readers' tolerance for odd layouts."""
_Row = TypeVar("_Row")
_Part = tuple[Table | Document, float, float]
"""With the share of the file that had been read before it, and after it."""
Write = Callable[[pd.DataFrame], None]


@dataclass(frozen=True, eq=False)
class TextBatch:
    items: pd.DataFrame
    """`item_id`, and the columns that were asked for."""
    has_own_ids: bool
    """Otherwise an id is made from the texts, as it is for a file of annotations."""
    progress: float
    """The share of the file that is done with this batch."""


def text_batches(path: Path, wanted: Sequence[str], layout: Layout) -> Iterator[TextBatch]:
    """The file's items, with the columns that a model reads renamed to `wanted`.

    If none is wanted, they are the texts that annotators would see, under their own names.
    """
    fields, choices = [Field(name, "any") for name in wanted], layout
    if len(layout.texts) == len(wanted) and "=" not in "".join(layout.texts):
        choices = replace(layout, texts=tuple(map("{}={}".format, wanted, layout.texts)))
    columns, has_ids = None, False
    for content, before, after in _parts(path, expected_names(fields, layout, Past())):
        file = task_file(content, layout)
        if file.table.frame.empty:
            continue
        is_first = columns is None
        if columns is None and not wanted:
            columns = {name: name for name in _text_columns(file, layout)}
        elif columns is None:
            placement = place(file, fields, choices, Past())
            placement.require_decided()
            columns = {name: own[0] for name, own in placement.columns.items() if own}
        shown = list(dict.fromkeys(columns.values()))
        table = file.items([name for name in shown if name in file.table.frame])
        id_column = file.id_column if file.id_column in table.columns else None
        has_ids = id_column not in (None, *shown) if is_first else has_ids
        frame = table.frame.reindex(columns=shown)
        if not has_ids:
            ids = ids_from_texts(frame, shown)
        elif id_column:
            ids = read_ids(table, id_column)
        else:
            raise AcalError(
                f"{table.name}: some ids repeat.", Use("Name their column", item_column=...)
            )
        cells = {new: convert(frame[old], _cell) for new, old in columns.items()}
        items = pd.DataFrame({"item_id": ids, **dict.fromkeys(wanted, ""), **cells})
        items = items.reset_index(drop=True)
        for begin in range(0, len(items), ROWS_AT_ONCE):
            done = min(1, (begin + ROWS_AT_ONCE) / len(items))
            part = items.iloc[begin : begin + ROWS_AT_ONCE]
            yield TextBatch(part, has_ids, before + done * (after - before))
    if columns is None:
        raise AcalError(f"{path} holds no texts. Check that it is the right file.")


def _text_columns(file: TaskFile, layout: Layout) -> list[str]:
    table = file.table
    if file.is_plain_text:
        return table.columns
    named = [TEXT.named(table.name, table.columns, name) for name in layout.texts]
    # A file that lacks its texts must not give its labels or its people instead.
    found = named or [n for n in file.likely_shown if n not in LABEL and n not in ANNOTATOR]
    if media := [name for name in found if file.kinds[name] in MEDIA]:
        raise AcalError(
            f"{table.name}: {media[0]!r} holds {file.kinds[media[0]]} files, and only text is "
            "read, so the tasks would be labelled blind.",
            Use("If the words are enough, name their columns", text_columns=...),
        )
    if not found:
        raise TEXT.missing(table.name, table.columns)
    return list(dict.fromkeys(found))


def _cell(value: object) -> object:
    """A dialogue stays a list of turns, which the model reads as annotators saw it."""
    is_written = isinstance(value, str) and value.startswith("[{")
    value = structure(value) or value if is_written else value
    return value if isinstance(value, list | dict) else as_text(value)


def _parts(path: Path, expected: Collection[str]) -> Iterator[_Part]:
    file = open_file(path) if path.is_file() else None
    if file and file.start(4) == b"PAR1" and file.size() > WHOLE_BYTES:
        yield from _parquet_parts(file)
    elif file and file.size() > WHOLE_BYTES and not is_binary(file) and _is_line_by_line(file):
        yield from _text_parts(file, expected)
    else:
        yield open_texts(path, expected), 0, 1


def _is_line_by_line(file: File) -> bool:
    """All is but JSON that is one value, such as a list."""
    if not is_json(file):
        return True
    with file.text() as stream:
        first, second = stream.readline(WHOLE_BYTES), stream.readline(1)
    try:
        return bool(second) and not isinstance(json.loads(first), list)
    except ValueError:
        return False


def _text_parts(file: File, expected: Collection[str]) -> Iterator[_Part]:
    with file.text() as stream:
        contents: Iterator[Table | Document]
        if is_json(file):
            contents = (parse_json(_named(file, at), "".join(part)) for at, part in _split(stream))
        elif is_named_as_table(file):
            rows = delimited_rows(file, stream)
            head = list(islice(rows, HEAD_ROWS))
            start = header_position(head, expected)
            contents = (
                from_grid(_named(file, at + start), iter([head[start], *part]), expected)
                for at, part in _split(chain(head[start + 1 :], rows))
            )
        else:
            lines = (line.strip() for line in stream if line.strip())
            contents = (from_lines(file.name, part) for _, part in _split(lines))
        for content in contents:
            done = stream.buffer.tell() / file.size()
            yield content, done, done


def _parquet_parts(file: File) -> Iterator[_Part]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with file.binary() as stream:
            parquet, done = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False), 0.0
            for batch in parquet.iter_batches(ROWS_AT_ONCE, use_threads=False):
                done += len(batch) / parquet.metadata.num_rows
                yield from_frame(file.name, batch.to_pandas(integer_object_nulls=True)), done, done
    except (pa.ArrowException, OSError) as error:
        raise AcalError(
            f"{file.name} is not a readable Parquet file ({error}). Download or write it again."
        ) from error


def _split(rows: Iterator[_Row]) -> Iterator[tuple[int, list[_Row]]]:
    """Parts, each with the number of rows before it."""
    before = 0
    while part := list(islice(rows, ROWS_AT_ONCE)):
        yield before, part
        before += len(part)


def _named(file: File, before: int) -> str:
    return f"{file.name}, leaving out its first {before:,} rows" if before else file.name


def require_table_name(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise AcalError(f"Cannot tell what to write in {path}. End it in {', '.join(_WRITERS)}.")


@contextmanager
def writing_batches(path: Path) -> Iterator[Write]:
    """Append tables of the same columns to a file, which appears once it is whole."""
    require_table_name(path)
    with replacing(path) as scratch, ExitStack() as files:
        yield _WRITERS[path.suffix.lower()](scratch, files)


def _delimited(path: Path, files: ExitStack) -> Write:
    file = files.enter_context(path.open("w", encoding="utf-8", newline=""))

    def write(table: pd.DataFrame) -> None:
        words = table.select_dtypes(exclude=["number", "bool"])
        table = table.assign(**{str(name): convert(c, protect) for name, c in words.items()})
        table.round(8).to_csv(
            file,
            sep="\t" if path.suffix.lower() == ".tsv" else ",",
            header=False if file.tell() else list(map(protect, table.columns)),
            index=False,
            quoting=csv.QUOTE_NONNUMERIC,  # Some spreadsheets also split at a semicolon.
            lineterminator="\n",
        )

    return write


def _json_lines(path: Path, files: ExitStack) -> Write:
    file = files.enter_context(path.open("w", encoding="utf-8", newline=""))
    return lambda table: table.to_json(file, orient="records", lines=True, force_ascii=False)


def _parquet(path: Path, files: ExitStack) -> Write:
    import pyarrow as pa
    import pyarrow.parquet as pq

    writer = None

    def write(table: pd.DataFrame) -> None:
        nonlocal writer
        part = pa.Table.from_pandas(table, preserve_index=False)
        writer = writer or files.enter_context(pq.ParquetWriter(path, part.schema))
        writer.write_table(part)

    return write


_WRITERS = {".csv": _delimited, ".tsv": _delimited, ".jsonl": _json_lines, ".parquet": _parquet}
