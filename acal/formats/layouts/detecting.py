"""Tell the layout of a file from its content, and read it."""

from dataclasses import replace

from acal.errors import AcalError
from acal.formats.columns import ANNOTATOR, ATTRIBUTE_PREFIX, LABEL, PERHAPS_AUTHORS, Choices, key
from acal.formats.containers.json_text import Document
from acal.formats.containers.table import Table
from acal.formats.layouts.extract import Declared, Extract, check_version, objects
from acal.formats.layouts.label_studio import is_label_studio, read_label_studio
from acal.formats.layouts.label_studio_flat import is_flat_export, read_flat_export
from acal.formats.layouts.lewidi import is_lewidi, read_lewidi
from acal.formats.layouts.long import read_long
from acal.formats.layouts.mftc import is_mftc, read_mftc
from acal.formats.layouts.wide import annotator_columns, read_wide


def extract(content: Table | Document, choices: Choices) -> Extract:
    if isinstance(content, Table):
        return _from_table(content, choices)
    if is_lewidi(content):
        return read_lewidi(content, choices)
    if is_label_studio(content):
        return read_label_studio(content, choices)
    return read_mftc(content) if is_mftc(content) else _from_table(content.table(), choices)


def _from_table(table: Table, choices: Choices) -> Extract:
    if table.frame.empty:
        raise AcalError(f"{table.name} has no rows of data. Check that it is the right file.")
    if is_flat_export(table) and not choices.annotators:
        found = read_flat_export(table, choices)
    elif annotator := _annotator_column(table, choices):
        found = read_long(table, annotator, choices)
    else:
        found = read_wide(table, choices)
    check_version(table.name, table.metadata.get("version"))
    if stated := objects(table.metadata.get("questions"), table.name, "the questions"):
        declared = {
            str(q.get("name")): Declared.parse(q.get("labels"), q.get("scale")) for q in stated
        }
        if len(declared) == len(found.questions) == 1:
            # An export of one question has no column to name it in.
            found.answers["question"] = next(iter(declared))
            if found.final_labels is not None:
                found.final_labels = found.final_labels.assign(question=next(iter(declared)))
            found.questions = {}
        found.questions = declared | {n: d for n, d in found.questions.items() if n not in declared}
    return replace(found, notes=[*table.notes, *found.notes], metadata=table.metadata)


def _annotator_column(table: Table, choices: Choices) -> str | None:
    """The column of annotator ids; a wide table has none."""
    if len(choices.annotators) > 1:
        return None
    free = [name for name in table.columns if name not in (choices.item, *choices.texts)]
    has_labels = any(name in LABEL for name in table.columns)
    if not choices.annotators and ("annotator_id" in free or not has_labels):
        free = [name for name in free if not name.startswith(ATTRIBUTE_PREFIX)]
    found = ANNOTATOR.find(table.name, free, next(iter(choices.annotators), None))
    if found and key(found) in PERHAPS_AUTHORS and not choices.annotators and not choices.label:
        # Beside annotators' columns, a "user" is the person who wrote the text.
        return found if has_labels or not annotator_columns(table, [found]) else None
    return found
