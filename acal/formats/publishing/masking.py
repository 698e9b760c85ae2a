"""Taking people's names and addresses out of free text."""

import json
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

_FILE_TYPES = "png|jpe?g|gif|webp|svg"
_EMAIL = re.compile(
    rf"[\w+%-][\w.+'%-]{{0,63}}@[\w-]{{1,63}}(?:\.[\w-]{{1,63}})*"
    rf"\.(?!(?:{_FILE_TYPES})\b)[^\W\d_]{{2,63}}"
)
_PHONE = re.compile(r"(?<![\w.+-])(?:\+|00)?\(?\d(?:[ .()-]{0,2}\d){8,14}(?![\w-]|[.:]\d)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[.-]\d\d?[.-]\d{4}\b|^\d+\.\d+$")
_ACCOUNTS = re.compile(
    r"(?<![\w@.])(?:@\w{3,30}|(?:\d{1,3}\.){3}\d{1,3}"
    r"|[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7}[A-Z\d ]{0,4})(?!\w)"
)
_WORD = re.compile(r"[^\W_]+")
_SHORTEST_NAME = 3
_SHORTEST_NUMBER = 6
_MOST_WORDS = 5


class Masker:
    """`pseudonyms` is by annotator id, and `aliases` by whatever else names someone."""

    def __init__(self, pseudonyms: Mapping[str, str], aliases: Mapping[str, str]) -> None:
        self._by_id = {name.lower(): pseudonym for name, pseudonym in pseudonyms.items()}
        self._aliases = aliases

    def emails(self, text: str) -> str:
        """An annotator's email becomes their pseudonym, and any other is removed."""
        if "@" not in text:
            return text
        return _EMAIL.sub(lambda found: self._by_id.get(found[0].lower(), "[email removed]"), text)

    def contacts(self, text: str) -> str:
        """Without emails and phone numbers."""
        return _PHONE.sub(_without_phone, self.emails(text))

    def typed(self, text: str) -> str:
        """For what an annotator wrote: also without handles, accounts and the team's names."""
        return self._names(self.contacts(_ACCOUNTS.sub("[removed]", text)))

    def cell(self, value: Any) -> Any:
        """A task's own data. It is not searched for names or numbers: it must still join."""
        if isinstance(value, Mapping):
            return {key: self.cell(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(self.cell, value))
        if not isinstance(value, str):
            return value
        if value.startswith(("{", "[")) and "@" in value:
            return self._in_json(value, self.cell, self.emails)
        is_id = _is_telling(value) and not value.isdecimal()
        return (is_id and self._by_id.get(value.lower())) or self.emails(value)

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
            return self.typed(value) if is_typed else self.emails(value)
        return value

    def _names(self, text: str) -> str:
        """A name is found in any letter case and punctuation: carol.smith is "Carol Smith" too."""
        words, pieces, done = list(_WORD.finditer(text)), [], 0
        spelt = [word[0].casefold() for word in words]
        for at, word in enumerate(words):
            if word.start() < done or spelt[at] not in self._first_words:
                continue
            for end in range(min(at + _MOST_WORDS, len(words)), at, -1):
                if pseudonym := self._by_words.get(tuple(spelt[at:end])):
                    pieces += [text[done : word.start()], pseudonym]
                    done = words[end - 1].end()
                    break
        return "".join([*pieces, text[done:]])

    @cached_property
    def _by_words(self) -> dict[tuple[str, ...], str]:
        names = {name.partition("@")[0]: to for name, to in self._by_id.items()}
        names |= {name: to for name, to in self._aliases.items() if "@" not in name}
        # A pseudonym stands for itself, so that no part of one is taken for a name.
        names |= {pseudonym: pseudonym for pseudonym in self._by_id.values()}
        telling = (name for name in names if _is_telling(name))
        return {tuple(_WORD.findall(name.casefold())): names[name] for name in telling}

    @cached_property
    def _first_words(self) -> set[str]:
        return {words[0] for words in self._by_words if words}


def has_contacts(text: str) -> bool:
    """Whether it holds an email, or a phone number with its country code."""
    is_phone = "+" in text and any(found[0][0] == "+" for found in _PHONE.finditer(text))
    return is_phone or ("@" in text and bool(_EMAIL.search(text)))


def emails_in(text: str) -> set[str]:
    return {email.lower() for email in _EMAIL.findall(text)} if "@" in text else set()


def _is_telling(name: str) -> bool:
    return len(name) >= (_SHORTEST_NUMBER if name.isdecimal() else _SHORTEST_NAME)


def _without_phone(found: re.Match[str]) -> str:
    """Dates, decimals and lists of small numbers look alike, and stay."""
    groups = re.findall(r"\d+", found[0])
    is_dialled = found[0][0] in "+0" or (sum(map(len, groups)) >= 10 and len(groups) <= 4)
    return "[phone removed]" if is_dialled and not _DATE.search(found[0]) else found[0]
