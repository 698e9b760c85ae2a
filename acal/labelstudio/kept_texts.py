"""What acal keeps in Label Studio for a rebuild, and the seal that only its token opens."""

import zlib
from base64 import b64decode, b64encode
from functools import lru_cache
from hashlib import scrypt
from itertools import count
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from acal.labelstudio.connection import Connection
from acal.labelstudio.projects import ProjectsApi

_KEEPING = "keep acal's register"
_SEALED = "x"
"""No hexadecimal key, as the first release wrote them, starts so."""


class KeptTexts:
    """Texts that no page shows.

    Each is the description of a label that is linked to no project, the API's one free record.
    """

    def __init__(self, connection: Connection, projects: ProjectsApi) -> None:
        self._connection, self._projects = connection, projects

    def read(self, name: str) -> str | None:
        label = self._find(name, "id,title,description")
        return str(label["description"] or "") if label else None

    def write(self, name: str, text: str) -> None:
        label = self._find(name, "id,title,links")
        if label is None or label["links"]:
            label = self._create(name)
        with self._connection.calling(_KEEPING):
            path = f"/api/labels/{label['id']}/?fields=id"
            self._connection.request("PATCH", path, {"description": text})

    def _create(self, name: str) -> Any:
        """A label needs a project to be made for, and Label Studio fails if that has a webhook.

        So it gets one of its own, which then goes, with any that an interrupted attempt has left.
        """
        project = self._projects.create(title=name)
        try:
            with self._connection.calling(_KEEPING):
                new = {"title": name, "value": name, "project": project, "from_name": "acal"}
                return self._connection.request("POST", "/api/labels/", [new])[0]
        finally:
            self._projects.delete_empty([p.id for p in self._projects.all() if p.title == name])

    def _find(self, name: str, fields: str) -> Any:
        for number in count(1):
            with self._connection.calling("list the labels"):
                path = f"/api/labels/?fields={fields}&page={number}"
                page = self._connection.request("GET", path)
            found = next((label for label in page["results"] if label["title"] == name), None)
            if found or not page["next"]:
                break
        return found


def seal_text(text: str, token: str, project_uid: str) -> str:
    return b64encode(
        _cipher(token, project_uid).encrypt(zlib.compress(text.encode()), None)
    ).decode()


def unseal_text(written: str, token: str, project_uid: str) -> str | None:
    """None if it was sealed with another token, or has been changed since."""
    try:
        return zlib.decompress(
            _cipher(token, project_uid).decrypt(b64decode(written), None)
        ).decode()
    except (InvalidTag, ValueError, zlib.error):
        return None


def seal(key: str, token: str, project_uid: str) -> str:
    """The same each time, so that an inbox is written only when something has changed."""
    return _SEALED + _cipher(token, project_uid).encrypt(key.encode(), None).hex()


def is_sealed(written: str) -> bool:
    return written.startswith(_SEALED)


def unseal(written: str, token: str, project_uid: str) -> str | None:
    """None if it was sealed with another token."""
    if not is_sealed(written):
        return written
    try:
        return _cipher(token, project_uid).decrypt(bytes.fromhex(written[1:]), None).decode()
    except (InvalidTag, ValueError):
        return None


@lru_cache(maxsize=64)
def _cipher(token: str, project_uid: str) -> AESSIV:
    # A legacy token can be chosen by hand, so guessing one must be slow.
    return AESSIV(scrypt(token.encode(), salt=project_uid.encode(), n=2**14, r=8, p=1))
