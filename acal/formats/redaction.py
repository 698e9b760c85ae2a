"""Taking people's names and addresses out of text, or leaving out all that annotators typed.

What is found is removed, and never replaced by a pseudonym: a reader who could guess the name
from its place would learn whose pseudonym that is.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from acal.data.annotations import Annotations
from acal.errors import Note, Use
from acal.formats.cells import as_text, convert

_FILE_TYPES = "png|jpe?g|gif|webp|svg"
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af"
"""Scripts in which ordinary words stand right against an address."""
_EMAILS = [
    re.compile(
        rf"(?:{sign}|[+%-])(?:{sign}|[.+'%-]){{0,63}}@(?:(?:{sign}|-){{1,63}}\.)+"
        rf"(?!(?:{_FILE_TYPES})\b)(?:(?![\d_]){sign}){{2,63}}"
    )
    for sign in (rf"[^\W{_UNSPACED}]", r"\w")
]
_PHONE = re.compile(r"(?<![\w.+-])(?:\+|00)?\(?\d(?:[ .()-]{0,2}\d){8,14}(?![\w-]|[.:]\d)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[.-]\d\d?[.-]\d{4}\b|^\d+\.\d+$")
_ACCOUNTS = re.compile(
    r"(?<![\w@.])(?:@\w{3,30}|(?:\d{1,3}\.){3}\d{1,3}"
    r"|[A-Z]{2}\d\d ?[A-Z\d]{4}(?: ?(?=[A-Z]{0,3}\d)[A-Z\d]{4}){2,6}"
    r"(?: ?(?=[A-Z]{0,2}\d)[A-Z\d]{1,3})?)(?!\w)"
)
_WORD = re.compile(r"[^\W_]+")
_HANDLE = re.compile(r"[\d._]")
_REMOVED = "[removed]"
_SHORTEST_NAME = 3
_SHORTEST_NUMBER = 6
_MOST_WORDS = 5


def without_emails(text: str) -> str:
    for pattern in _EMAILS if "@" in text else ():
        text = pattern.sub("[email removed]", text)
    return text


def without_contacts(text: str) -> str:
    """Without emails and phone numbers."""
    return _PHONE.sub(_without_phone, without_emails(text))


class Masker:
    """`names` are the annotators' ids, and whatever else they are known by."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {name.casefold() for name in names if _is_telling(name)}
        spoken = (name.partition("@")[0] for name in self._names)
        self._spelt = {tuple(_WORD.findall(name)) for name in spoken if _is_telling(name)}
        self._first_words = {words[0] for words in self._spelt if words}

    def is_name(self, value: object) -> bool:
        return isinstance(value, str) and not value.isdecimal() and value.casefold() in self._names

    def mentions(self, text: str) -> bool:
        """Whether it could name someone, if only by a word that others use too."""
        words = " ".join(["", *_WORD.findall(text.casefold()), ""])
        return any(f" {' '.join(name)} " in words for name in self._spelt)

    def typed(self, text: str) -> str:
        """For what an annotator wrote: without contacts, handles, accounts and the team's names."""
        return self._without_names(without_contacts(_ACCOUNTS.sub(_REMOVED, text)))

    def cell(self, value: Any) -> Any:
        """A task's own data. It is not searched for names or numbers: it must still join."""
        if isinstance(value, Mapping):
            return {key: self.cell(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(self.cell, value))
        if not isinstance(value, str):
            return value
        if value.startswith(("{", "[")) and "@" in value:
            return self._in_json(value, self.cell, without_emails)
        is_id = "@" not in value and self.is_name(value) and _is_no_ordinary_word(value)
        return _REMOVED if is_id else without_emails(value)

    def result(self, text: str) -> str:
        """Parts of a result as JSON, which stays valid."""
        return self._in_json(text, self._part, self.typed) if text else text

    @staticmethod
    def _in_json(text: str, mask: Callable[[Any], Any], otherwise: Callable[[str], str]) -> str:
        try:
            parsed = json.loads(text)
        except (ValueError, RecursionError):
            return otherwise(text)
        masked = mask(parsed)
        return text if masked == parsed else json.dumps(masked, ensure_ascii=False)

    def _part(self, value: Any, is_typed: bool = False) -> Any:
        """A `text` is typed, be it an answer or a note, unless it is a marked piece of the item."""
        if isinstance(value, list):
            return [self._part(inner, is_typed) for inner in value]
        if isinstance(value, dict):
            quoted = "text" if "start" in value and isinstance(value.get("text"), str) else None
            return {
                key: inner if key == quoted else self._part(inner, key == "text")
                for key, inner in value.items()
            }
        if isinstance(value, str):
            return self.typed(value) if is_typed else without_emails(value)
        return value

    def _without_names(self, text: str) -> str:
        """carol.smith is found as "Carol Smith" too."""
        words, pieces, done = list(_WORD.finditer(text)), [], 0
        spelt = [word[0].casefold() for word in words]
        for at, word in enumerate(words):
            if word.start() < done or spelt[at] not in self._first_words:
                continue
            for end in range(min(at + _MOST_WORDS, len(words)), at, -1):
                written = text[word.start() : words[end - 1].end()]
                if tuple(spelt[at:end]) in self._spelt and _is_no_ordinary_word(written):
                    pieces += [text[done : word.start()], _REMOVED]
                    done = words[end - 1].end()
                    break
        return "".join([*pieces, text[done:]])


def has_contacts(text: str) -> bool:
    """Whether it holds an email, or a phone number with its country code."""
    is_phone = "+" in text and any(found[0][0] == "+" for found in _PHONE.finditer(text))
    return is_phone or bool(emails_in(text))


def emails_in(text: str) -> set[str]:
    patterns = _EMAILS if "@" in text else ()
    return {email.lower() for pattern in patterns for email in pattern.findall(text)}


def _is_no_ordinary_word(written: str) -> bool:
    """A handle, or a full name with its capitals. Any one word is an ordinary one somewhere."""
    words = written.split()
    if len(words) == 1:
        return bool(_HANDLE.search(written))
    return all(
        len(word) > 1 and word[-1].isalpha() and not (word[0].islower() or word[-1].isupper())
        for word in words
    )


def _is_telling(name: str) -> bool:
    return len(name) >= (_SHORTEST_NUMBER if name.isdecimal() else _SHORTEST_NAME)


def _without_phone(found: re.Match[str]) -> str:
    """Dates, decimals and lists of small numbers look alike, and stay."""
    groups = re.findall(r"\d+", found[0])
    is_dialled = found[0][0] in "+0" or (sum(map(len, groups)) >= 10 and len(groups) <= 4)
    return "[phone removed]" if is_dialled and not _DATE.search(found[0]) else found[0]


def without_free_text(annotations: Annotations) -> Annotations:
    """Less the rationales, and what was typed about regions or in notes on them."""

    def untyped(table: pd.DataFrame) -> pd.DataFrame:
        table = table.drop(columns="rationale", errors="ignore")
        return table.assign(other=convert(table["other"], _untyped)) if "other" in table else table

    rest = annotations.unlabelled
    return replace(
        annotations,
        table=untyped(annotations.table),
        unlabelled=None if rest is None else untyped(rest),
    )


def free_text_note(is_kept: bool) -> Note:
    if is_kept:
        return Note(
            "The export holds what annotators typed. Emails, phone numbers and the team's full "
            "names are masked, but people can give themselves away in other words. Read it before "
            "you publish.",
            Use("Or leave it out", free_text=False),
        )
    return Note(
        "What annotators typed is left out, since it can tell who they are.",
        Use("You can add it", free_text=True),
    )


def has_free_text(annotations: Annotations) -> bool:
    for table in (annotations.table, annotations.unlabelled):
        if table is None:
            continue
        if "rationale" in table and any(map(as_text, table["rationale"].unique())):
            return True
        others = map(as_text, table["other"].unique()) if "other" in table else ()
        if any(map(_is_typed, filter(None, others))):
            return True
    return False


def _is_typed(other: str) -> bool:
    """Another tool's column `other` may hold anything."""
    return not other.startswith("[{") or '"textarea"' in other or '"meta"' in other


def _untyped(other: object) -> str:
    with suppress(ValueError, RecursionError):
        parts: Any = json.loads(as_text(other))
        kept = [
            {key: value for key, value in part.items() if key != "meta"}
            for part in (parts if isinstance(parts, list) else ())
            if isinstance(part, dict) and part.get("type") != "textarea"
        ]
        return json.dumps(kept, ensure_ascii=False) if kept else ""
    return ""
