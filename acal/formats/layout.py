"""Which way a table lies, and which of its columns hold what."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from acal.data.label_config import LabelConfig
from acal.errors import AcalError, Option, Use
from acal.formats.columns import ANNOTATOR, ITEM, LABEL, Role, key
from acal.formats.containers.table import Table

Rows = Literal["answers", "items", "annotators"]


@dataclass(frozen=True)
class Layout:
    """The user states any part of it, and the rest is proposed from the table's names.

    Where each row is an item, `annotators` are the people's columns. Where each row is an
    annotator, `labels` are the items' columns. In either, a heading such as "tone_ana" may also
    name a question, and `labels` then lists those parts of the headings.
    """

    rows: Rows | None = None
    """What each row stands for."""
    items: tuple[str, ...] = ()
    """The columns that together identify an item. Without any, its texts do."""
    annotators: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    question_column: str | None = None
    answers: tuple[str, ...] = ()
    """The paths to the answers in nested JSON, such as "claims.responses"."""
    sheets: tuple[str, ...] = ()
    per_file: bool | None = None
    """Whether each file or sheet is another annotator's; None leaves that to the evidence."""
    question: str | None = None
    config: LabelConfig | None = None
    several_files: bool = False

    @property
    def may_be_anonymous(self) -> bool:
        """Whether a file can stand for its annotator."""
        return self.several_files if self.per_file is None else self.per_file

    def columns(self) -> tuple[str, ...]:
        asked = filter(None, [self.question_column])
        return (*self.items, *self.labels, *self.annotators, *self.texts, *asked)

    def names(self) -> frozenset[str]:
        return frozenset(map(key, self.columns()))

    def options(self) -> dict[str, Option]:
        """The keywords of `read` that state this layout."""
        lists = {
            "sheet": self.sheets,
            "answers": self.answers,
            "item_column": self.items,
            "annotator_column": self.annotators,
            "label_column": self.labels,
        }
        options: dict[str, Option] = {"rows": self.rows}
        options |= {name: list(v) if v[1:] else v[0] for name, v in lists.items() if v}
        options |= {"question_column": self.question_column, "annotator_per_file": self.per_file}
        return {name: value for name, value in options.items() if value is not None}

    def refuse(self, source: str, kind: str, *roles: Role) -> None:
        """Refuse an option that a file with fixed columns cannot obey."""
        given = {ITEM: self.items, ANNOTATOR: self.annotators, LABEL: self.labels}
        if role := next((role for role in roles if given[role]), None):
            raise role.refusal(source, kind)


class Proposal(NamedTuple):
    layout: Layout
    doubt: str = ""
    """Why it cannot be taken without asking, as a clause."""


class DoubtError(AcalError):
    """No one layout accounts for a table. `layouts` might, the likeliest first."""

    def __init__(self, table: Table, doubt: str, layouts: Sequence[Layout], *fixes: Use) -> None:
        super().__init__(f"Cannot tell how to read {table.name}: {doubt}.", *fixes)
        self.table, self.doubt, self.layouts = table, doubt, layouts
