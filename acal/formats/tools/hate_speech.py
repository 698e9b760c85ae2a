"""The Measuring Hate Speech corpus, of whose scales the ACAL paper uses three."""

from acal.formats.columns import lookup
from acal.formats.containers.table import Table
from acal.formats.labels import Declared
from acal.formats.layout import Layout
from acal.formats.layouts.extract import Extract, Tool
from acal.formats.layouts.reshaping import read_reshaped

_QUESTIONS = ("respect", "dehumanize", "genocide")
_SCALE = Declared(("0", "1", "2", "3", "4"), "ordinal")


def _fits(table: Table, layout: Layout) -> bool:
    return all(lookup(table.columns, name) for name in ("comment_id", "annotator_id", *_QUESTIONS))


def _read(table: Table, layout: Layout) -> Extract:
    found = read_reshaped(
        table, layout, items=["comment_id"], annotator="annotator_id", labels=_QUESTIONS
    )
    found.questions |= {name: _SCALE for name in found.questions if lookup(_QUESTIONS, name)}
    return found


TOOL = Tool("the Measuring Hate Speech corpus", Table, _fits, _read)
