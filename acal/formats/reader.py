"""Annotations from any file that a team has."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict, get_args

import pandas as pd

from acal.data.annotations import Annotations
from acal.data.label_config import LabelConfig
from acal.data.questions import Scale
from acal.errors import AcalError, Use
from acal.formats.assembly.assembling import assemble, narrow
from acal.formats.assembly.authors import tell_apart
from acal.formats.assembly.questioning import Request
from acal.formats.containers.file import open_file
from acal.formats.containers.opening import Input, is_binary, open_all
from acal.formats.detecting import extract_all
from acal.formats.layout import DoubtError, Layout, Rows
from acal.formats.layouts.extract import Extract
from acal.formats.people import with_annotator_info
from acal.formats.readings import unclear
from acal.formats.sheets import chosen_sheets
from acal.formats.tasks import read_item_table

_FOLDERS = ("data/*.parquet", "*/annotated_instances.jsonl", "*/user_state.json")


class ReadOptions(TypedDict, total=False):
    """The keywords of `read`, for functions that pass them on."""

    items: Input | None
    question: str | None
    labels: Sequence[str | float] | None
    scale: Scale | None
    text_columns: str | Sequence[str]
    item_column: str | Sequence[str] | None
    annotator_column: str | Sequence[str] | None
    label_column: str | Sequence[str] | None
    annotator_info: Input | None
    label_config: str | os.PathLike[str] | None
    annotator_per_file: bool | None
    encoding: str | None
    rows: Rows | None
    question_column: str | None
    answers: str | Sequence[str] | None
    sheet: str | Sequence[str] | None


def read(
    source: Input | Sequence[Input],
    *,
    items: Input | None = None,
    question: str | None = None,
    labels: Sequence[str | float] | None = None,
    scale: Scale | None = None,
    text_columns: str | Sequence[str] = (),
    item_column: str | Sequence[str] | None = None,
    annotator_column: str | Sequence[str] | None = None,
    label_column: str | Sequence[str] | None = None,
    annotator_info: Input | None = None,
    label_config: str | os.PathLike[str] | None = None,
    annotator_per_file: bool | None = None,
    encoding: str | None = None,
    rows: Rows | None = None,
    question_column: str | None = None,
    answers: str | Sequence[str] | None = None,
    sheet: str | Sequence[str] | None = None,
) -> Annotations:
    """Read non-aggregated annotations, if the options and the names leave one way to read them.

    It takes Label Studio's exports; long and wide tables as CSV, TSV, xlsx, JSON, JSON Lines or
    Parquet; exports of other labelling tools, crowd platforms and surveys; LeWiDi, DICES,
    Measuring Hate Speech and MFTC files; and acal's own exports.
    Blanks and skips are missing data. Of a person's repeated answers, the latest counts.

    Args:
        source: A path or a DataFrame; or several, which overlap or are one for each annotator.
        items: A table of the texts by item id, when they are kept apart from the labels.
        question: Read only this question. It may name a further column of labels.
        labels: The whole scale in order, unused levels too, of `question` or of the first one.
        scale: "nominal", "ordinal" or "interval", for the same question. Unless the file says
            otherwise, three or more numbers are ordinal and everything else is nominal.
        text_columns: The columns that annotators read.
        item_column: The column of item ids, if its name is unusual; or several that make the id.
        annotator_column: The column of annotator ids; or the annotators' columns of a wide table.
        label_column: The column of labels; or several, one for each question.
        annotator_info: A table of attributes, such as age, by annotator id or email.
        label_config: The path of a Label Studio labelling config, which declares what exports
            leave out: unused labels, and whether several choices could be ticked.
        annotator_per_file: Whether each file is another annotator's. By default the files tell.
        encoding: That of the text files, such as "windows-1251". By default it is detected.
        rows: What each row of the table stands for: "answers", "items" or "annotators".
        question_column: The column that says which question a row answers.
        answers: The path to the answers in nested JSON, such as "claims.responses"; or several.
        sheet: The sheet of a workbook; or several.

    Returns:
        The annotations. `read_as` says how they were read, and `notes` list whatever was left
        out, merged or assumed.

    Raises:
        AcalError: The data is damaged or ambiguous. The message names the row and the fix. If the
            layout is in doubt, its `readings` each have the `options` that choose it.

    Example:
        >>> annotations = read("ratings.csv", items="texts.csv", labels=[1, 2, 3, 4, 5])
        >>> annotations.table[["item_id", "annotator_id", "label"]]
    """
    parts = _parts(source)
    if encoding is not None:
        _require_text([*parts, items, annotator_info])
    if rows not in (None, *get_args(Rows)):
        raise AcalError(f"A row cannot stand for {rows!r}. Use answers, items or annotators.")
    stated = Layout(
        rows=rows,
        items=_names(item_column),
        annotators=_names(annotator_column),
        labels=_names(label_column),
        texts=_names(text_columns),
        question_column=question_column,
        answers=_names(answers),
        sheets=_names(sheet),
        per_file=annotator_per_file,
        question=question,
        config=None if label_config is None else _read_config(label_config),
    )
    files = [open_all(part, stated.names(), encoding) for part in parts]
    for place, part in enumerate(parts):
        if isinstance(part, pd.DataFrame) and len(parts) > 1:
            files[place] = [replace(files[place][0], name=f"DataFrame {place + 1}")]
    item_table = None if items is None else read_item_table(items, stated, encoding)
    request = Request(question, labels, scale)

    def extracts(layout: Layout) -> list[Extract]:
        contents = chosen_sheets(files, layout)
        layout = replace(layout, several_files=len(contents) > 1)
        return tell_apart(extract_all(contents, layout), layout)

    def tried(layout: Layout) -> Annotations:
        found = extracts(layout)
        annotations = assemble(found, item_table, layout, request)
        given = sum(int((extract.answers["label"] != "").sum()) for extract in found)
        if 2 * len(annotations.table) <= given and layout.per_file is not False and not question:
            raise AcalError("Half or more of the answers would be left out.")
        return annotations

    try:
        found = extracts(stated)
    except DoubtError as doubt:
        raise unclear(doubt, stated, tried) from None
    files.clear()  # The tables as they came would double the memory.
    annotations = assemble(found, item_table, stated, request)
    if annotator_info is None:
        return annotations
    return with_annotator_info(annotations, annotator_info, encoding)


def refine(
    annotations: Annotations,
    *,
    question: str | None = None,
    labels: Sequence[str | float] | None = None,
    scale: Scale | None = None,
    annotator_info: Input | None = None,
) -> Annotations:
    """Apply these options of `read` to annotations that come from elsewhere."""
    annotations = narrow(annotations, Request(question, labels, scale))
    if annotator_info is None:
        return annotations
    return with_annotator_info(annotations, annotator_info)


def _names(given: str | Sequence[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())


def _parts(source: Input | Sequence[Input]) -> list[Input]:
    """The files to read. A folder of Hugging Face or Potato stands for its files."""
    given = [source] if isinstance(source, str | os.PathLike | pd.DataFrame) else list(source)
    parts: list[Input] = []
    for part in given:
        if not isinstance(part, str | os.PathLike | pd.DataFrame):
            raise AcalError(f"Cannot read a {type(part).__name__}. Give a path or a DataFrame.")
        if isinstance(part, pd.DataFrame) or not os.path.isdir(part):  # noqa: PTH112 (never raises)
            parts.append(part)
        elif found := next(filter(None, (_files(part, name) for name in _FOLDERS)), None):
            parts.extend(found)
        else:
            raise AcalError(f"{part} is a folder. Name the files in it that hold the annotations.")
    if not parts:
        raise AcalError("There is nothing to read. Give at least one file.")
    return parts


def _files(folder: str | os.PathLike[str], pattern: str) -> list[Path]:
    # Potato leaves an empty file for someone who only signed in.
    return sorted(path for path in Path(folder).glob(pattern) if path.stat().st_size)


def _require_text(sources: Sequence[Input | None]) -> None:
    paths = [s for s in sources if s is not None and not isinstance(s, pd.DataFrame)]
    # A pipe can be read only once.
    if all(Path(path).is_file() and is_binary(open_file(path)) for path in paths):
        raise AcalError("None of the files is text.", Use("Read them", encoding=None))


def _read_config(path: str | os.PathLike[str]) -> LabelConfig:
    with open_file(path).text() as stream:
        return LabelConfig.parse(stream.read())
