"""Questions that ask which of two answers is better, and the systems that wrote those answers."""

import re
from collections.abc import Iterable, Sequence

FIRST, TIE, SECOND = 1, 0, -1

_SIDES = dict.fromkeys(("a", "1", "one", "left", "first"), FIRST) | dict.fromkeys(
    ("b", "2", "two", "right", "second"), SECOND
)
_TIES = re.compile(r"tied?|draw|equal(ly)?|same|similar|both|neither|none|no|not|unsure|can|cannot")
_COMPARING = re.compile(
    r"response|answer|reply|output|model|option|the|i|is|than|prefers?|preferred|wins|better|worse"
    r"|much|far|slightly|somewhat|clearly|strongly|significantly|marginally|little|bit"
)
_SYSTEM = re.compile(r"(.* )?(model|system|generator|llm|engine|policy)( name| id| version)?")


def sides_of(names: Sequence[str]) -> tuple[int, ...] | None:
    """Which answer each option prefers, for options such as "A", "B is better" and "Tie"."""
    sides = list(map(_side_of, names))
    if None in sides or not {FIRST, SECOND} <= set(sides):
        return None
    # "Clip A" and "Clip B" are a pair, but "A threat" and "Plan B" are not.
    rest = {
        tuple(w for w in _words(name) if w not in _SIDES and not _COMPARING.fullmatch(w))
        for name, side in zip(names, sides, strict=True)
        if side != TIE
    }
    if len(rest) > 1:
        return None
    return tuple(side for side in sides if side is not None)


def system_columns(columns: Iterable[str]) -> tuple[str, str] | None:
    """Two names such as model_a and model_b, which differ only in the side that they speak of."""
    found: dict[str, dict[int, str]] = {}
    for name in columns:
        stem = " ".join(word for word in _words(name) if word not in _SIDES)
        if _SYSTEM.fullmatch(stem) and (side := _side_of(name)):
            pair = found.setdefault(stem, {})
            pair[side] = name
            if len(pair) == 2:
                return pair[FIRST], pair[SECOND]
    return None


def _side_of(name: str) -> int | None:
    words = _words(name)
    named = [_SIDES[word] for word in words if word in _SIDES]
    if any(map(_TIES.fullmatch, words)) or ("=" in name and not set(name) & {"<", ">"}):
        return TIE
    if not named:
        return None
    # "A is better than B" prefers what it names first, and "A is worse" the other.
    return -named[0] if "worse" in words or "<" in name else named[0]


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)]
