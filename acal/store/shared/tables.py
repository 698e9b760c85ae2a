"""They refer to no project, so a restore leaves them alone, as it does the files of a folder."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from sqlalchemy import BigInteger, Connection
from sqlalchemy.orm import Mapped, mapped_column

from acal.store.rows import Row

Connect = Callable[[], AbstractContextManager[Connection]]
"""Opens a transaction of its own, which commits when its block ends."""


class FilePart(Row):
    """Of a model version or of scores. A large encoder would not fit in one value."""

    __tablename__ = "model_files"
    folder: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    stamp: Mapped[int] = mapped_column(BigInteger)
    content: Mapped[bytes]


class Vector(Row):
    __tablename__ = "vectors"
    encoder: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[bytes] = mapped_column(primary_key=True)
    vector: Mapped[bytes]


class VectorFailure(Row):
    __tablename__ = "vector_failures"
    encoder: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[bytes] = mapped_column(primary_key=True)
    reason: Mapped[str]
    tries: Mapped[int]
    at: Mapped[float]


class SettingsPart(Row):
    __tablename__ = "shared_settings"
    name: Mapped[str] = mapped_column(primary_key=True)
    text: Mapped[str]


SHARED_TABLES = {row.__tablename__ for row in (FilePart, Vector, VectorFailure, SettingsPart)}
