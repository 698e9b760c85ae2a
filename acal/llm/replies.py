"""A completion as labels: a distribution where it has log probabilities, and else one label."""

import math
import re
from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple

from acal.llm.form import Asked, Form

_THOUGHTS = re.compile(r"\A.*</think>|<think>.*", re.DOTALL)
_AROUND = " \t\r\n\"'`*:.{}[]()"
_MOST_KEPT = 100


class Failure(StrEnum):
    """Why a task has no answer. It was paid for, so it is not asked again."""

    REFUSED = "refused"
    CUT_OFF = "cut off"
    OFF_LIST = "off the list"
    TOO_LONG = "too long"


class Reply(NamedTuple):
    """All that is kept of a completion. Its fields are stored in this order."""

    shares: Sequence[Sequence[float] | None] = ()
    """For each question of the form, by label."""
    failure: str | None = None
    said: str = ""
    """How a reply that failed begins."""
    is_graded: bool = False
    """The shares come from log probabilities."""
    tokens_in: int = 0
    tokens_out: int = 0


def visible_words(choice: Mapping[str, Any]) -> str:
    """Without what a model that reasons has thought aloud."""
    content = choice["message"].get("content") or ""
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content)
    return _THOUGHTS.sub("", content).strip()


def read_reply(choice: Mapping[str, Any], form: Form) -> Reply:
    words, ending = visible_words(choice), choice.get("finish_reason")
    refusal = choice["message"].get("refusal")
    if refusal or ending == "content_filter":
        return Reply((), Failure.REFUSED, str(refusal or words))
    if ending == "length":
        return Reply((), Failure.CUT_OFF, words)
    tokens = (choice.get("logprobs") or {}).get("content") or []
    written, alone = "".join(token["token"] for token in tokens), len(form.asked) == 1
    shares: list[list[float] | None] = []
    is_graded = False
    for key, asked in form.asked.items():
        if (label := _find(words, key, asked, alone)[0]) is None:
            shares.append(None)
            continue
        again, start = _find(written, key, asked, alone)
        graded = _weigh(tokens, start, asked, label) if again == label else None
        is_graded |= graded is not None
        shares.append(graded or [float(at == label) for at in range(len(asked.codes))])
    if None in shares:
        return Reply(shares, Failure.OFF_LIST, words, is_graded)
    return Reply(shares, is_graded=is_graded)


def shortened(words: str) -> str:
    words = " ".join("".join(c if c.isprintable() else " " for c in words[:1000]).split())
    return words if len(words) <= _MOST_KEPT else f"{words[: _MOST_KEPT - 1]}…"


def _plain(words: str) -> str:
    return words.strip(_AROUND).casefold()


@lru_cache(maxsize=1024)
def _spellings(asked: Asked) -> dict[str, int]:
    """A model may give the label in place of its code, or both. A code comes last, and wins."""
    both = [
        [f"{c}{mark} {t}" for c, t in zip(asked.codes, asked.titles, strict=True)] for mark in ":.)"
    ]
    found: dict[str, int] = {}
    for names in (*both, asked.question.labels, asked.titles, asked.codes):
        plain = list(map(_plain, names))
        if len(set(plain)) == len(plain):
            found |= {name: at for at, name in enumerate(plain) if name}
    return found


def _find(text: str, key: str, asked: Asked, alone: bool) -> tuple[int | None, int]:
    """The label that is given under this key, and where it begins. A lone one needs no key."""
    start = match.end() if (match := _THOUGHTS.match(text)) else 0
    name = r"(?:answer|label)" if alone else key
    keyed = re.compile(rf"""\b{name}["'*]*\s*:[\s*]*(?:"([^"\n]*)"|([^\n,}}]*))""", re.IGNORECASE)
    found = list(keyed.finditer(text, start))
    if alone and not found:
        # A server may count its mark for the end of the turn among the tokens.
        found = list(filter(None, [re.compile(r"\s*(.*?)(?:<\||</s>|\n|\Z)").match(text, start)]))
    labels = {_spellings(asked).get(_plain(one[one.lastindex or 0])) for one in found}
    return (
        (labels.pop(), found[0].start(found[0].lastindex or 0)) if len(labels) == 1 else (None, 0)
    )


def _weigh(tokens: Sequence[Any], start: int, asked: Asked, label: int) -> list[float] | None:
    """Follow the label's tokens, and give each alternative's chance to the labels that it begins.

    Labels that no listed alternative begins get nothing, and the rest are scaled to 1.
    """
    weights, left, typed, end = [0.0] * len(asked.codes), 1.0, "", 0
    has_alternatives = False
    for token in tokens:
        if (end := end + len(token["token"])) <= start:
            continue
        for other in token.get("top_logprobs") or ():
            has_alternatives = True
            if other["token"] != token["token"]:
                for at in (begun := _begun(typed + other["token"], asked)):
                    weights[at] += left * _chance(other) / len(begun)
        left, typed = left * _chance(token), typed + token["token"]
        if _begun(typed, asked) == {label}:
            break
    weights[label] += left
    total = sum(weights)
    return [round(w / total, 6) for w in weights] if has_alternatives and total > 0 else None


def _begun(typed: str, asked: Asked) -> set[int]:
    spellings, plain = _spellings(asked), _plain(typed)
    if plain in spellings:
        return {spellings[plain]}
    return {at for name, at in spellings.items() if plain and name.startswith(plain)}


def _chance(token: Mapping[str, Any]) -> float:
    """JSON has no minus infinity, so some servers give null."""
    logprob = token.get("logprob")
    return math.exp(min(logprob, 0)) if isinstance(logprob, int | float) else 0.0
