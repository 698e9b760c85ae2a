"""Potato's output. Each of its forms holds, for a person and an item, {schema: {option: value}}.

Version 1 writes annotated_instances.jsonl in each person's folder, and merges them as JSON Lines
or with a column for each `schema:::option`. Version 2 writes user_state.json there, and exports
JSON Lines, or a column for each `schema.option`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from acal.errors import AcalError
from acal.formats.cells import mapping, number, tidy
from acal.formats.containers.table import Table
from acal.formats.layout import Layout
from acal.formats.layouts.extract import RESULT, Extract, Tool, objects, span_result
from acal.formats.layouts.fields import only, read_fields, respelt
from acal.formats.layouts.reshaping import Row, unfold

_ITEM, _USER, _TEXT = "instance_id", "user_id", "displayed_text"
_NAMES = (_ITEM, _USER, _TEXT, "user")
_STATE = ["instance_id_to_label_to_value", "instance_id_to_span_to_value"]
_ORIGIN = "annotator_origin"
_BOOKKEEPING = re.compile(r"annotator_origin(_detail)?|engine_(purpose|request)|.*\._room(_id)?")
_NO_ITEM = r".*(\.html$|_testing_|prestudy)"
_VALUES = ("slider", "number", "select-one", "text_box")
"""The names of inputs whose value is the answer."""
_POINT = re.compile(r"^scale_(?=\d+$)")


def _fits(table: Table, layout: Layout) -> bool:
    table = respelt(table, _NAMES)
    columns = set(table.columns)
    return (
        columns >= {_USER, _STATE[0]}
        or columns >= {_ITEM, _USER, "labels", "spans", "links"}
        or (columns >= {"label_annotations", "span_annotations"} and bool(columns & {"id", _ITEM}))
        or bool(_option_columns(table))
    )


def _option_columns(table: Table) -> list[str]:
    if {"user", _ITEM} <= set(table.columns):
        return [name for name in table.columns if ":::" in name]
    rest = [name for name in table.columns[2:] if not _BOOKKEEPING.fullmatch(name)]
    schemas = {name.rpartition(".")[0] for name in rest}
    if table.columns[:2] != [_ITEM, _USER] or not all("." in n or n in schemas for n in rest):
        return []
    options = ((name, name.rpartition(".")[2]) for name in rest if "." in name)
    is_own = any(o in (*_VALUES, "_spans") or table.tidy(n).eq(o).any() for n, o in options)
    return rest if is_own else []


def _read(table: Table, layout: Layout) -> Extract:
    table = _submissions(respelt(table, _NAMES))
    item = _ITEM if _ITEM in table.frame else "id"
    user = next((name for name in (_USER, "user") if name in table.frame), None)
    path = Path(table.name)
    folder = path.parent.name.strip(".") if path.name.startswith("annotated_instances.") else ""
    if not user and folder and table.tidy(item).is_unique:
        user, table.frame["folder"] = "folder", path.parent.name
    table = table.without(table.tidy(item).str.match(_NO_ITEM), "survey page or test answer")
    if _ORIGIN in table.frame:
        kinds = table.frame[_ORIGIN].map(lambda origin: tidy(mapping(origin).get("kind", origin)))
        table = table.without(~kinds.isin(["human", "", "{}"]), "machine answer")
    given: dict[str, list[Row]] = defaultdict(list)
    for labels in table.frame["labels"]:
        for schema, options in labels.items():
            given[schema].append(options)
    choices = {schema for schema in given if _is_choice(table.name, schema, given[schema])}
    fields: dict[str, None] = {}

    def answers(row: int, labels: Any, spans: Any) -> Iterator[Row]:
        answer: Row = {}
        for schema, options in labels.items():
            for option, value in options.items():
                name = option if schema == "slider" else schema
                if _is_typed(option, value):
                    answer["rationale"] = f"{answer.get('rationale', '')}\n{value}".strip()
                elif option == "bad_text":
                    table.left_out["bad-text mark"] += 1
                elif option in _VALUES or schema == "slider":
                    answer[name] = value
                elif schema in choices:
                    answer.setdefault(name, []).append(_POINT.sub("", option))
                else:
                    answer[f"{schema}.{option}"] = value
        fields.update(dict.fromkeys(name for name in answer if name != "rationale"))
        marked = [part for span in spans for part in _span(span)]
        yield answer | ({RESULT: marked} if marked else {})

    kept = only(table, layout, [item, user, _TEXT, "labels", "spans"])
    long = unfold(kept, ["labels", "spans"], answers)
    return read_fields(long, layout, item=item, annotator=user, fields=list(fields), texts=[_TEXT])


def _submissions(table: Table) -> Table:
    """Any of the forms, with `labels` as {schema: {option: value}} and `spans` as a list."""
    if _STATE[0] in table.frame:
        return _from_state(table)
    if columns := _option_columns(table):
        return _from_columns(table, columns)
    names = {"label_annotations": "labels", "span_annotations": "spans"}
    table = replace(table, frame=table.frame.rename(columns=names))

    def submission(row: int, labels: Any, spans: Any) -> Iterator[Row]:
        yield _submission(f"{table.name}, row {row}", labels, spans)

    return unfold(table, ["labels", "spans"], submission)


def _from_state(table: Table) -> Table:
    def submissions(row: int, labels: Any, spans: Any = None) -> Iterator[Row]:
        labels, spans = mapping(labels), mapping(spans)
        for item in labels | spans:
            where, given = f"{table.name}, item {item}", defaultdict[str, Row](dict)
            for label, value in _pairs(where, labels.get(item)):
                given[tidy(label.get("schema"))][tidy(label.get("name"))] = value
            marked = [span for span, _ in _pairs(where, spans.get(item))]
            yield {_ITEM: item} | _submission(where, given, marked)
        if not labels and not spans:
            yield {_ITEM: "", "labels": {}, "spans": []}

    table = replace(table, frame=table.frame.rename(columns={"origin": _ORIGIN}))
    return unfold(table, [name for name in _STATE if name in table.frame], submissions)


def _from_columns(table: Table, columns: list[str]) -> Table:
    separator = ":::" if "user" in table.frame else "."

    def submission(row: int, *cells: Any) -> Iterator[Row]:
        where, given, spans = f"{table.name}, row {row}", defaultdict[str, Row](dict), []
        filled = {name: cell for name, cell in zip(columns, cells, strict=True) if tidy(cell)}
        for name, cell in filled.items():
            # An option may hold a dot itself. A ticked one has its name as its value.
            is_named = name.endswith(separator + tidy(cell))
            option = tidy(cell) if is_named else name.rpartition(separator)[2]
            schema = name.removesuffix(separator + option)
            if schema == "span_annotation" or option == "_spans":
                spans += objects(cell, where, repr(name))
            elif separator not in name:
                # The last of several clicks on a single choice, which some versions all kept.
                given[name] = {tidy(cell): cell}
            elif schema not in filled:
                given[schema][option] = cell
        yield _submission(where, given, spans)

    return unfold(table, columns, submission)


def _pairs(where: str, value: Any) -> list[Any]:
    pairs = value or []
    if isinstance(pairs, list) and all(
        isinstance(pair, list) and len(pair) == 2 and isinstance(pair[0], dict) for pair in pairs
    ):
        return pairs
    raise _unknown(where)


def _submission(where: str, labels: Any, spans: Any) -> Row:
    labels = labels or {}
    if not isinstance(labels, dict) or not all(isinstance(o, dict) for o in labels.values()):
        raise _unknown(where)
    by_schema = spans.values() if isinstance(spans, dict) else [spans]
    return {
        "labels": {s: {o: v for o, v in labels[s].items() if tidy(v)} for s in labels},
        "spans": [span for own in by_schema for span in objects(own, where, "spans")],
    }


def _unknown(where: str) -> AcalError:
    return AcalError(
        f"{where}: the answers are not as Potato 1 or 2 saves them. Give the file as Potato "
        "wrote it, or a table with a row for each answer."
    )


def _is_typed(option: str, value: object) -> bool:
    """Version 1 calls its box for a number `text_box` too."""
    return option == "free_response" or (option == "text_box" and number(tidy(value)) is None)


def _is_choice(source: str, schema: str, given: list[Row]) -> bool:
    """Whether the options are ticked, or are rows of a grid with a rating each.

    A ticked option holds its name, "true" or its shortcut key: always the same, and a key is
    never that of another.
    """
    answers = [
        {
            option: tidy(value)
            for option, value in options.items()
            if option not in (*_VALUES, "free_response", "bad_text")
            and tidy(value).lower() not in ("true", "on", option.lower())
            and tidy(value) != f"{schema}:::{option}"
        }
        for options in given
    ]
    pairs = {pair for answer in answers for pair in answer.items()}
    has_one_value = len(pairs) == len(dict(pairs)) and not any(" " in v for _, v in pairs)
    if not has_one_value or any(len(set(a.values())) < len(a) for a in answers):
        return False
    if len(pairs) < 2 or any(0 < len(answer) < len(pairs) for answer in answers):
        return True
    if schema != "slider" and all(len(value) == 1 for _, value in pairs):
        raise AcalError(
            f"{source}: {schema!r} always has the same answer, so its values could be ratings or "
            "the keys of ticked options. Give Potato's merged file, or leave this one out."
        )
    return False


def _span(span: Row) -> list[Row]:
    question = ".".join(filter(None, map(tidy, (span.get("schema"), span.get("target_field")))))
    label, words = span.get("annotation", span.get("name")), span.get("span", span.get("text"))
    return span_result(question or "spans", [(span.get("start"), span.get("end"), label, words)])


TOOL = Tool("Potato's output", Table, _fits, _read)
