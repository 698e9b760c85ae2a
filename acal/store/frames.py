"""Large tables, kept whole in columns too, so that a new process reads only the rows changed since.

They are in the database, so that a backup, a restore or an erasure cannot leave them behind.
"""

from io import BytesIO
from typing import NamedTuple

import pandas as pd
from sqlalchemy import LargeBinary, delete, select
from sqlalchemy.orm import Mapped, mapped_column

from acal.store.rows import Queries, Row, owned_by


class FrameAt(NamedTuple):
    revision: int
    frame: pd.DataFrame
    """It has every change up to that revision, and perhaps some later ones."""


class SavedFrame(Row):
    """A migration that changes a table's rows or its frame's columns must empty this one."""

    __tablename__ = "saved_frames"
    project_id: Mapped[int] = mapped_column(owned_by("projects.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    revision: Mapped[int]
    content: Mapped[bytes] = mapped_column(LargeBinary)
    """In Arrow's file format."""


class SavedFrames(Queries):
    def get(self, name: str) -> FrameAt | None:
        row = self._session.get(SavedFrame, (self._project_id, name))
        return FrameAt(row.revision, pd.read_feather(BytesIO(row.content))) if row else None

    def revision(self, name: str) -> int:
        """-1 if none is saved."""
        query = select(SavedFrame.revision).filter_by(project_id=self._project_id, name=name)
        found = self._session.scalar(query)
        return -1 if found is None else found

    def put(self, name: str, kept: FrameAt) -> None:
        content = BytesIO()
        kept.frame.to_feather(content, compression="zstd")
        self._session.execute(delete(SavedFrame).filter_by(project_id=self._project_id, name=name))
        row = SavedFrame(project_id=self._project_id, name=name, revision=kept.revision)
        row.content = content.getvalue()
        self._session.add(row)

    def erase(self) -> None:
        self._session.execute(delete(SavedFrame).filter_by(project_id=self._project_id))
