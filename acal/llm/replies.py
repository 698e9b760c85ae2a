"""A completion as labels: a distribution where it has log probabilities, and else one label."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple

from acal.llm.form import Asked, Form

_THOUGHTS = re.compile(r"\A.*</think>|<think>.*", re.DOTALL)
# A server may count its mark for the end of the turn among the tokens.
_FIRST_LINE = re.compile(r"\s*(.*?)(?:<\||</s>|\n|\Z)")
_VALUE = r"""["'*]*(?:\s*:|\s+is\b:?)[\s*]*"?((?<=")[^"\n]*|[^\n,}<]*)"""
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
    content = (choice.get("message") or {}).get("content") or ""
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content)
    return _THOUGHTS.sub("", content).strip()


def read_reply(choice: Mapping[str, Any], form: Form) -> Reply:
    words, ending = visible_words(choice), choice.get("finish_reason")
    refusal = (choice.get("message") or {}).get("refusal")
    if refusal or "content_filter" in str(ending):
        return Reply((), Failure.REFUSED, str(refusal or words))
    if ending == "length":
        return Reply((), Failure.CUT_OFF, words)
    alone = len(form.asked) == 1
    shares: list[list[float] | None] = []
    is_graded = False
    for key, asked in form.asked.items():
        if (label := _find(words, key, asked, alone)[0]) is None:
            shares.append(None)
            continue
        graded = None
        # Log probabilities that are missing, or in another shape, still leave the label.
        with suppress(LookupError, TypeError, AttributeError):
            tokens = choice["logprobs"]["content"]
            again, start = _find("".join(one["token"] for one in tokens), key, asked, alone)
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
    spellings, line = _spellings(asked), _FIRST_LINE.match(text, start)
    if alone and line and _plain(line[1]) in spellings:
        return spellings[_plain(line[1])], line.start(1)
    name = "(?:answer|label)" if alone else key
    found = re.compile(rf"\b{name}{_VALUE}", re.IGNORECASE).finditer(text, start)
    starts = {spellings.get(_plain(one[1])): one.start(1) for one in found}
    return starts.popitem() if len(starts) == 1 else (None, 0)


def _weigh(tokens: Sequence[Any], start: int, asked: Asked, label: int) -> list[float] | None:
    """Follow the label's tokens, and give each alternative's chance to the labels that it begins.

    The labels that none begins each get half of the most that they can have had. Otherwise a
    model that would rather have written prose, and was held to the list, would seem sure.
    """
    weights, left, typed, end = [0.0] * len(asked.codes), 1.0, "", 0
    unlisted, rarest = None, 0.0
    for token in tokens:
        if (end := end + len(token["token"])) <= start:
            continue
        others = token.get("top_logprobs") or ()
        if others and unlisted is None:
            chances = list(map(_chance, others))
            unlisted, rarest = max(1 - sum(chances), 0), min(*chances, _chance(token))
        for other in others:
            if other["token"] != token["token"]:
                for at in (begun := _begun(typed + other["token"], asked)):
                    weights[at] += left * _chance(other) / len(begun)
        left, typed = left * _chance(token), typed + token["token"]
        if _begun(typed, asked) == {label}:
            break
    weights[label] += left
    if unlisted is None or not sum(weights) > 0:
        return None
    least = min(rarest, unlisted / max(weights.count(0), 1)) / 2
    total = sum(weights := [weight or least for weight in weights])
    return [round(weight / total, 6) for weight in weights]


def _begun(typed: str, asked: Asked) -> set[int]:
    spellings, plain = _spellings(asked), _plain(typed)
    if plain in spellings:
        return {spellings[plain]}
    return {at for name, at in spellings.items() if plain and name.startswith(plain)}


def _chance(token: Mapping[str, Any]) -> float:
    """JSON has no minus infinity, so some servers give null."""
    logprob = token.get("logprob")
    return math.exp(min(logprob, 0)) if isinstance(logprob, int | float) else 0.0
