"""Annotations from any file that a team has."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import TypedDict

import pandas as pd

from acal.data.annotations import Annotations
from acal.data.label_config import LabelConfig
from acal.data.questions import Scale
from acal.errors import AcalError, Use
from acal.formats.assembly.assembling import assemble, narrow
from acal.formats.assembly.questioning import Request
from acal.formats.containers.file import open_file
from acal.formats.containers.opening import Input, is_binary, open_content
from acal.formats.copies import with_filled_columns
from acal.formats.detecting import extract
from acal.formats.layout import Layout
from acal.formats.people import with_annotator_info
from acal.formats.tasks import read_item_table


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
) -> Annotations:
    """Read non-aggregated annotations. The format is detected from the content.

    It takes Label Studio's exports; long and wide tables as CSV, TSV, xlsx, JSON, JSON Lines or
    Parquet; exports of Prodigy, doccano, Argilla, MTurk and survey tools; LeWiDi, DICES,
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

    Returns:
        The annotations. `read_as` says how they were read, and `notes` list whatever was left
        out, merged or assumed.

    Raises:
        AcalError: The data is damaged or ambiguous. The message names the row and the fix.

    Example:
        >>> annotations = read("ratings.csv", items="texts.csv", labels=[1, 2, 3, 4, 5])
        >>> annotations.table[["item_id", "annotator_id", "label"]]
    """
    parts = _parts(source)
    if encoding is not None:
        _require_text([*parts, items, annotator_info])
    layout = Layout(
        _names(item_column),
        _names(annotator_column),
        _names(label_column),
        _names(text_columns),
        question,
        None if label_config is None else _read_config(label_config),
        annotator_per_file,
        several_files=len(parts) > 1,
    )
    contents = [open_content(part, layout.names(), encoding) for part in parts]
    for place, part in enumerate(parts):
        if isinstance(part, pd.DataFrame) and len(parts) > 1:
            contents[place] = replace(contents[place], name=f"DataFrame {place + 1}")
    extracts = list(map(extract, contents, repeat(with_filled_columns(contents, layout))))
    del contents
    item_table = None if items is None else read_item_table(items, layout, encoding)
    annotations = assemble(extracts, item_table, layout, Request(question, labels, scale))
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
    """The files to read. A Hugging Face folder stands for its splits."""
    given = [source] if isinstance(source, str | os.PathLike | pd.DataFrame) else list(source)
    parts: list[Input] = []
    for part in given:
        if not isinstance(part, str | os.PathLike | pd.DataFrame):
            raise AcalError(f"Cannot read a {type(part).__name__}. Give a path or a DataFrame.")
        if isinstance(part, pd.DataFrame) or not os.path.isdir(part):  # noqa: PTH112 (never raises)
            parts.append(part)
        elif splits := sorted(Path(part).glob("data/*.parquet")):
            parts.extend(splits)
        else:
            raise AcalError(f"{part} is a folder. Name the files in it that hold the annotations.")
    if not parts:
        raise AcalError("There is nothing to read. Give at least one file.")
    return parts


def _require_text(sources: Sequence[Input | None]) -> None:
    paths = [s for s in sources if s is not None and not isinstance(s, pd.DataFrame)]
    # A pipe can be read only once.
    if all(Path(path).is_file() and is_binary(open_file(path)) for path in paths):
        raise AcalError("None of the files is text.", Use("Read them", encoding=None))


def _read_config(path: str | os.PathLike[str]) -> LabelConfig:
    with open_file(path).text() as stream:
        return LabelConfig.parse(stream.read())
