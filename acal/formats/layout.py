"""Which columns of a table hold what, and which way it lies."""

from dataclasses import dataclass
from typing import Literal

from acal.data.label_config import LabelConfig
from acal.formats.columns import ANNOTATOR, ITEM, LABEL, Role, key

Rows = Literal["answers", "items", "annotators"]


@dataclass(frozen=True)
class Layout:
    """What the user said about the files."""

    items: tuple[str, ...] = ()
    """The columns that together identify an item."""
    annotators: tuple[str, ...] = ()
    """One column of annotator ids, or the several columns of a wide table."""
    labels: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    question: str | None = None
    config: LabelConfig | None = None
    per_file: bool | None = None
    """Whether each file is another annotator's; None leaves that to the evidence."""
    several_files: bool = False
    rows: Rows | None = None
    """What each row of the table stands for."""

    @property
    def may_be_anonymous(self) -> bool:
        """Whether a file can stand for its annotator."""
        return self.several_files if self.per_file is None else self.per_file

    def names(self) -> frozenset[str]:
        return frozenset(map(key, (*self.items, *self.labels, *self.annotators, *self.texts)))

    def refuse(self, source: str, kind: str, *roles: Role) -> None:
        """Refuse an option that a layout with fixed columns cannot obey."""
        given = {ITEM: self.items, ANNOTATOR: self.annotators, LABEL: self.labels}
        if role := next((role for role in roles if given[role]), None):
            raise role.refusal(source, kind)
