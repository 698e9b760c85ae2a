"""Annotations from any file that a team has."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from acal.annotations import Annotations
from acal.errors import AcalError
from acal.formats.assembling import assemble, narrow
from acal.formats.cells import convert
from acal.formats.columns import Choices
from acal.formats.containers.opening import Input, open_content, open_file
from acal.formats.layouts.detecting import extract
from acal.formats.layouts.extract import Declared, Extract
from acal.formats.people import with_annotator_info
from acal.formats.questioning import Request
from acal.formats.texts import read_item_table
from acal.label_config import LabelConfig
from acal.questions import Scale


def read(
    source: Input | Sequence[Input],
    *,
    items: Input | None = None,
    question: str | None = None,
    labels: Sequence[str | float] | None = None,
    scale: Scale | None = None,
    text_columns: str | Sequence[str] = (),
    item_column: str | None = None,
    annotator_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    annotator_info: Input | None = None,
    label_config: str | os.PathLike[str] | None = None,
) -> Annotations:
    """Read non-aggregated annotations. The format is detected from the content.

    It takes Label Studio's exports; long and wide tables as CSV, TSV, xlsx, JSON, JSON Lines or
    Parquet; LeWiDi, DICES, Measuring Hate Speech and MFTC files; and acal's own exports.
    Blanks and skips are missing data. Of a person's repeated answers, the latest counts.

    Args:
        source: A path or a DataFrame, or several, which may overlap.
        items: A table of the texts by item id, when they are kept apart from the labels.
        question: Read only this question. It may name a further column of labels.
        labels: The whole scale in order, unused levels too, of `question` or of the first one.
        scale: "nominal", "ordinal" or "interval", for the same question. Unless the file says
            otherwise, three or more numbers are ordinal and everything else is nominal.
        text_columns: The columns that annotators read.
        item_column: The column of item ids, if its name is unusual.
        annotator_column: The column of annotator ids; or the annotators' columns of a wide table.
        label_column: The column of labels.
        annotator_info: A table of attributes, such as age, by annotator id or email.
        label_config: The path of a Label Studio labelling config, which declares what exports
            leave out: unused labels, and whether several choices could be ticked.

    Returns:
        The annotations. Their `notes` list whatever was left out, merged or assumed.

    Raises:
        AcalError: The data is damaged or ambiguous. The message names the row and the fix.

    Example:
        >>> annotations = read("ratings.csv", items="texts.csv", labels=[1, 2, 3, 4, 5])
        >>> annotations.table[["item_id", "annotator_id", "label"]]
    """
    config = None if label_config is None else _read_config(label_config)
    texts = _names(text_columns) or tuple(f.path for f in (config.text_fields if config else ()))
    controls = tuple(control.name for control in config.controls) if config else ()
    choices = Choices(
        item_column, _names(annotator_column), label_column, texts, question, controls
    )
    extracts = [extract(open_content(part, choices.names()), choices) for part in _parts(source)]
    if config:
        extracts = [_configured(found, config) for found in extracts]
    item_table = None if items is None else read_item_table(items, choices)
    annotations = assemble(extracts, item_table, texts, Request(question, labels, scale))
    if annotator_info is None:
        return annotations
    return with_annotator_info(annotations, annotator_info)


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


def _read_config(path: str | os.PathLike[str]) -> LabelConfig:
    with open_file(path).text() as stream:
        return LabelConfig.parse(stream.read())


def _configured(found: Extract, config: LabelConfig) -> Extract:
    declared = {
        control.name: Declared(
            control.labels,
            "ordinal" if control.kind == "rating" else "nominal",
            control.kind == "multiple",
            control.conditional,
        )
        for control in config.controls
        if control.name in found.questions
    }
    others = {name: about for name, about in found.questions.items() if name not in declared}
    items = found.items.copy(deep=False)
    for field in config.text_fields:
        root = field.path if field.path in items else field.path.split(".")[0]
        if root in items:
            items[field.path] = convert(items[root], lambda v, f=field, r=root: f.read({r: v}))  # type: ignore[misc]
    return replace(found, questions=declared | others, items=items)
