"""Files of text, in whichever encoding they were saved."""

import codecs
import io
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TextIO

from acal.errors import AcalError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_OR_WINDOWS_1252 = "acal-windows-1252"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return bytes(error.object[error.start : error.end]).decode("cp1252", "replace"), error.end


codecs.register_error(_OR_WINDOWS_1252, _as_windows_1252)


@dataclass(frozen=True)
class File:
    """Bytes that can be read more than once: on disk, or held from a pipe or an archive."""

    name: str
    content: Path | bytes

    def binary(self) -> BinaryIO:
        content = self.content
        return io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")

    def start(self) -> bytes:
        with self.binary() as stream:
            return stream.read(4096)

    def text(self) -> TextIO:
        """UTF-8, 16 or 32. Bytes that are not UTF-8 are Windows-1252, so a mixed file works."""
        encoding = self._encoding()
        errors = _OR_WINDOWS_1252 if encoding == "utf-8-sig" else "replace"
        return io.TextIOWrapper(self.binary(), encoding, errors, newline="")

    def _encoding(self) -> str:
        start = self.start()
        for mark, encoding in _MARKS:
            if start.startswith(mark):
                return encoding
        even, odd = start[::2].count(0), start[1::2].count(0)
        if max(even, odd) > max(len(start) / 8, 8 * min(even, odd)):
            return "utf-16-be" if even > odd else "utf-16-le"
        if sum(byte < 9 or 13 < byte < 26 for byte in start) > max(4, len(start) / 50):
            raise AcalError(
                f"{self.name} is not a kind of file that acal reads. "
                "Save it as CSV, xlsx, JSON, JSON Lines or Parquet."
            )
        return "utf-8-sig"
