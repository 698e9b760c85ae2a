"""Stable pseudonyms for annotators.

A pseudonym is a keyed hash of the id alone, so it does not change as the team grows. The key is
secret: with a plain hash, anyone could test a list of likely emails against a published file.
"""

import hmac
import os
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from acal.annotations import Annotations
from acal.errors import AcalError
from acal.files import replacing
from acal.formats.cells import as_text, convert
from acal.formats.columns import key as column_key

KEY_VARIABLE = "ACAL_PSEUDONYM_KEY"

_PSEUDONYM = re.compile(r"annotator-[0-9a-f]{10}")
_EMAIL = re.compile(r"[\w.+'%-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+")
_IDENTIFYING = re.compile(
    r"(annotator|rater|worker|coder|user|participant|prolific|mturk|first|last|full|display)?"
    r"(p?id|name|surname|e?mail(address)?|(tele)?phone(number)?|address|ip(address)?|login|iban)"
)


def pseudonymise(annotations: Annotations, key: str | None = None) -> Annotations:
    """The annotations under pseudonyms, less the attributes that would name someone.

    Without a `key`, this user's own is used. Items' texts stay as they are.
    """
    people = annotations.annotators
    names = pseudonyms(people.index, key or default_key())
    emails = {person.lower(): name for person, name in names.items()}

    def scrub(text: str, strangers: bool = True) -> str:
        def hide(email: re.Match[str]) -> str:
            address = email[0].lstrip("'.")
            other = "[email removed]" if strangers else address
            return email[0].removesuffix(address) + emails.get(address.lower(), other)

        return _EMAIL.sub(hide, text) if "@" in text else text

    table = annotations.table.copy(deep=False)
    table["annotator_id"] = convert(table["annotator_id"], names.__getitem__).astype(str)
    for name in {"other", "strategy"}.intersection(table.columns):
        table[name] = convert(table[name], lambda cell: scrub(as_text(cell), False)).astype(str)
    harmless = [name for name in people.columns if not _identifies(people[name])]
    index = pd.Index(list(names.values()), dtype=str, name=people.index.name)
    return replace(
        annotations,
        table=table,
        annotators=people[harmless].set_axis(index),
        title=scrub(annotations.title),
        instructions=scrub(annotations.instructions),
        routing=scrub(annotations.routing),
        notes=tuple(map(scrub, annotations.notes)),
    )


def pseudonyms(people: Iterable[str], key: str) -> dict[str, str]:
    """Each person's pseudonym. One from an earlier export stays as it is."""
    names = {}
    for person in people:
        digest = hmac.new(os.fsencode(key), person.encode(), "sha256").hexdigest()
        names[person] = person if _PSEUDONYM.fullmatch(person) else f"annotator-{digest[:10]}"
    if len(set(names.values())) < len(names):
        raise AcalError(
            "Two annotators would get the same pseudonym. If one file is a pseudonymised copy of "
            f"another, leave it out; otherwise set {KEY_VARIABLE} to a new secret."
        )
    return names


def default_key() -> str:
    """The key in the environment, or else one kept in the user's settings folder."""
    if key := os.environ.get(KEY_VARIABLE):
        return key
    try:
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        path = folder / "acal" / "pseudonym-key"
        if not path.exists():
            _create_key(path)
        key = path.read_text(encoding="utf-8").strip()
    except (OSError, RuntimeError, ValueError, AcalError) as error:
        raise AcalError(
            f"Cannot keep the secret key for pseudonyms ({error.__cause__ or error}). "
            f"Set {KEY_VARIABLE} to a long random string, and keep it for later exports."
        ) from error
    if not key:
        raise AcalError(f"{path} is empty. Restore the key, or delete the file to get a new one.")
    return key


def _create_key(path: Path) -> None:
    draft = path.with_name(f".key-{secrets.token_hex(4)}")
    with replacing(draft) as scratch:
        scratch.touch(0o600)
        scratch.write_text(secrets.token_urlsafe(32) + "\n", encoding="utf-8")
    # A link never overwrites, so two first exports at once agree on one key.
    with suppress(FileExistsError):
        path.hardlink_to(draft)
    draft.unlink()


def _identifies(column: pd.Series) -> bool:
    values = [as_text(value) for value in column.tolist()]
    repeats_ids = any(
        len(v) > 3 and v == person for person, v in zip(column.index, values, strict=True)
    )
    has_emails = any("@" in value and _EMAIL.search(value) for value in values)
    return repeats_ids or has_emails or bool(_IDENTIFYING.fullmatch(column_key(str(column.name))))
