"""A file's bytes, and its text."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, TextIO

import chardet

from acal.errors import AcalError, Note, Use
from acal.formats import limits

_GZIP = b"\x1f\x8b"
_EXAMINED = 64 * 1024**2


@dataclass(frozen=True)
class File:
    """Bytes that can be read more than once: on disk, or held from a pipe or an archive."""

    name: str
    content: Path | bytes = field(repr=False)
    given_encoding: str | None = None

    def binary(self) -> BinaryIO:
        content = self.content
        return io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")

    def start(self, length: int = 8) -> bytes:
        with self.binary() as stream:
            return stream.read(length)

    def size(self) -> int:
        with self.binary() as stream:
            return stream.seek(0, os.SEEK_END)

    @cached_property
    def encoding(self) -> str:
        name = self.given_encoding or chardet.detect(
            self.start(_EXAMINED), encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=_EXAMINED
        ).get("encoding")
        return "utf-8-sig" if not name or name.lower() in ("ascii", "utf-8", "utf8") else name

    def notes(self, *fixes: Use) -> list[Note]:
        """On an encoding that was guessed, or is unusual."""
        if self.encoding.lower().startswith("utf"):
            return []
        hint = "" if self.given_encoding else " If letters look wrong, save it as UTF-8."
        return [Note(f"{self.name} is read as {self.encoding}.{hint}", *(fixes if hint else ()))]

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        with self.binary() as stream:
            try:
                text = io.TextIOWrapper(stream, self.encoding, newline="")
            except (LookupError, ValueError):
                raise AcalError(
                    f"There is no encoding {self.encoding!r}.",
                    Use("Name one such as utf-8, windows-1251 or shift-jis", encoding=...),
                ) from None
            try:
                yield text
            except UnicodeError as error:
                raise AcalError(
                    f"{self.name} is not text in {self.encoding.removesuffix('-sig')}, or not a "
                    "kind of file that acal reads. Save it as CSV in UTF-8, xlsx, JSON, JSON Lines "
                    "or Parquet.",
                    Use("Or name its encoding", encoding=...),
                ) from error


def open_file(source: str | os.PathLike[str], encoding: str | None = None) -> File:
    path, held = Path(source).expanduser(), limits.MAX_HELD_BYTES
    try:
        if path.is_file():
            file = File(str(path), path, encoding)
            limits.check_size(file.name, file.size(), limits.MAX_BYTES)
        else:
            with path.open("rb") as pipe:
                file = File(str(path), pipe.read(held + 1), encoding)
            limits.check_size(file.name, file.size(), held)
        if file.start().startswith(_GZIP):
            most = min(held, limits.most_unpacked(file.size()))
            with file.binary() as packed, gzip.open(packed) as unpacked:
                file = File(file.name, unpacked.read(most + 1), encoding)
            limits.check_size(file.name, file.size(), most)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise AcalError(f"Cannot read {path}: {cause}. Check the path and the file.") from error
    return file


def read_text(source: str | os.PathLike[str]) -> tuple[str, list[Note]]:
    """A whole small file, such as a labelling config, with any note on its encoding."""
    file = open_file(source)
    try:
        with io.TextIOWrapper(file.binary(), file.encoding) as stream:
            return stream.read(), file.notes()
    except (LookupError, UnicodeError):
        raise AcalError(f"{file.name} is not a text file. Save it as plain text.") from None
