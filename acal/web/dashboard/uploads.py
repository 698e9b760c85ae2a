"""A file that the manager sent, kept on disk for as long as its `Upload` is."""

import re
import secrets
import shutil
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import BinaryIO, Self

from starlette.datastructures import UploadFile

from acal.errors import AcalError, Note


class Upload:
    def __init__(self, name: str, content: BinaryIO) -> None:
        self.id = secrets.token_hex(8)
        folder = Path(mkdtemp(prefix="acal-upload-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        # Under its own name as far as that is safe, since readers go by it and messages give it.
        own = re.split(r"[/\\]", name)[-1]
        self.path = folder / (re.sub(r"[^\w .()-]", "_", own)[-60:].strip(". ") or "upload")
        with self.path.open("wb") as file:
            shutil.copyfileobj(content, file)

    @classmethod
    def of(cls, field: object) -> Self:
        if not isinstance(field, UploadFile) or not field.filename:
            raise AcalError("No file was chosen. Choose one.")
        return cls(field.filename, field.file)

    def without_folder(self, message: str) -> Note:
        """Readers name a file by its path, and the manager knows only its name."""
        note = Note(message)
        return Note(note.cause.replace(str(self.path), self.path.name), *note.fixes)

    @contextmanager
    def reading(self) -> Iterator[Path]:
        """Its path. A refusal names the file, and not where the server keeps it."""
        try:
            yield self.path
        except AcalError as error:
            advice = error.advice
            cause = self.without_folder(advice.cause)
            raise AcalError(
                cause, *advice.fixes, browser=advice.browser, page=advice.page
            ) from error
