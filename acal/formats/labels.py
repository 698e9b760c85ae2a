"""From the labels that people typed to a question's scale."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import get_args

import pandas as pd

from acal.data.questions import Bins, Question, Scale, number_question, observed_range
from acal.errors import AcalError, Note, Use
from acal.formats.cells import convert, listing, mapping, number, tidy
from acal.formats.limits import MAX_LABELS

DEFAULT_QUESTION = "label"

_SKIPS = frozenset({"skip", "skipped", "nan", "<na>"})
"""The last two are how pandas prints a missing value."""
_OFTEN_BLANK = frozenset({"na", "n/a", "null", "-", "--", ".", "?"})
_ERRORS = frozenset({"#n/a", "#ref!", "#value!", "#div/0!", "#name?", "#null!", "#num!"})
_PERHAPS_BLANK = frozenset({"na", "n/a", "nan", "null", "none", "<na>", "-", "--", ".", "?", "*"})
_NO_NUMBER = _ERRORS | _PERHAPS_BLANK - {"none"}
"""Among numbers, these can only be gaps."""
_FAR_OFF = re.compile(r"-?(\d)\1+|-9")
_LONGEST_FILLED_SCALE = 11
_RARE = 0.05


@dataclass(frozen=True)
class Declared:
    """What a file says about a question, beyond its answers."""

    labels: tuple[str, ...] = ()
    scale: Scale | None = None
    multiple: bool = False
    conditional: bool = False
    """No tick at all is then no answer, rather than "no" to every option."""
    lowest: int | None = None
    """Where a scale of whole numbers starts, when its top is unknown."""
    bins: Bins | None = None
    open: bool = False
    chosen: bool = False
    """Whether people picked the labels from a list, so that none is a slip or a gap."""
    gapless: bool = False
    """Whether it is from a matrix with no blank, in which "NA" may well stand for one."""

    @classmethod
    def parse(cls, labels: object, scale: object, bins: object = None) -> "Declared":
        listed = labels if isinstance(labels, list | dict) else ()
        known = next((name for name in get_args(Scale) if name == scale), None)
        found = tuple(dict.fromkeys(filter(None, map(tidy, listed))))
        edges, centres = (_numbers(mapping(bins).get(part)) for part in ("edges", "centres"))
        is_binned = len(found) == len(centres) == len(edges) + 1
        return cls(found, known, bins=Bins(edges, centres) if is_binned else None)

    @classmethod
    def of(cls, question: Question) -> "Declared":
        return cls(question.labels, question.scale, bins=question.bins, open=question.open)


def _numbers(value: object) -> tuple[float, ...]:
    return tuple(n for n in value if isinstance(n, int | float)) if isinstance(value, list) else ()


def label_key(label: str) -> str:
    """The same for all spellings of a label: 4 and 4.0, Yes and YES."""
    value = number(label)
    if value is not None:
        return repr(value).removesuffix(".0")
    words = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return words[:-1] if words.endswith(".") and words[-2:-1].isalpha() else words


def is_gap(key: str) -> bool:
    """Whether a label's key may well stand for no answer."""
    return key in _PERHAPS_BLANK or key in _SKIPS or key in _ERRORS


def usual_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """The commonest spelling of each label, by its key. Whole numbers lose their ".0"."""
    usual: dict[str, str] = {}
    for label in sorted(
        counts, key=lambda label: (-counts[label], len(label), label.isupper(), label)
    ):
        is_as_typed = number(label) is None or re.fullmatch(r"[-+]?[0-9]+(\.0*[1-9][0-9]*)?", label)
        usual.setdefault(label_key(label), label if is_as_typed else label_key(label))
    return usual


def attribute_values(column: pd.Series) -> pd.Series:
    """One spelling for each value, so that "female" and "Female" make one group."""
    cells = convert(column, tidy)
    usual = usual_spellings(Counter(cells.tolist()))

    def spelling(value: str) -> str:
        # Codes such as 007 and 7 stay apart.
        return value if value.isascii() and value.isdecimal() else usual[label_key(value)]

    return convert(cells, spelling).astype(str).where(cells != "")


def check_label_count(name: str, count: int) -> None:
    if count > MAX_LABELS:
        raise AcalError(
            f"{name!r} has {count:,} different labels; the limit is {MAX_LABELS:,}.",
            Use("If that is the wrong column, name the right one", label_column=...),
        )


def settle(
    name: str,
    counts: Counter[str],
    declared: Declared,
    place: Callable[[str], str],
    notes: list[Note],
) -> tuple[Question, dict[str, str]]:
    """The question, and the label that each spelling stands for ("" for no answer).

    `place` says where a spelling first occurs.
    """
    if declared.scale == "interval" and not declared.labels and len(counts) > MAX_LABELS:
        declared = Declared.of(number_question(name, *observed_range(counts)))
    if declared.bins or declared.open:
        return _as_given(name, counts, declared, place), {label: label for label in counts}
    check_label_count(name, max(len(counts), len(declared.labels)))
    if declared.labels:
        meaning = _match(name, counts, declared.labels, place)
    else:
        meaning = _infer(name, counts, declared, place)
    if blanks := [label for label in counts if not meaning[label]]:
        total = sum(counts[label] for label in blanks)
        notes.append(
            Note(
                f"{name!r}: {listing(blanks)} counts as no answer ({total:,} in all; the first is "
                f"in {place(blanks[0])}).",
                Use("If it is a label, list it among the others", labels=...),
            ),
        )
    if unsure := [
        s for s in counts if label_key(s) in _OFTEN_BLANK and meaning[s] and not declared.labels
    ]:
        notes.append(
            Note(
                f"{name!r}: {listing(unsure)} is read as a label.",
                Use("If it marks a missing answer, list the real labels", labels=...),
            ),
        )
    if merged := [s for s in counts if meaning[s] not in ("", s) and number(s) is None]:
        pairs = ", ".join(f"{label!r} as {meaning[label]!r}" for label in merged[:5])
        notes.append(Note(f"{name!r}: read {pairs}{' and so on' * (len(merged) > 5)}."))
    labels = declared.labels or in_order(set(meaning.values()) - {""})
    scale = declared.scale or _guess_scale(name, labels, notes)
    if scale != "nominal" and not declared.labels:
        labels = _whole_scale(name, labels, declared.lowest, notes)
    return Question(name, labels, scale), meaning


def _as_given(
    name: str, counts: Counter[str], declared: Declared, place: Callable[[str], str]
) -> Question:
    """Exact numbers and paths in a taxonomy need no place on a list."""
    question = Question(
        name, declared.labels, declared.scale or "nominal", declared.bins, declared.open
    )
    question = question.including(counts)
    if label := next((label for label in counts if question.position(label) < 0), None):
        raise AcalError(f"{place(label)}: {label[:60]!r} is not a number. Correct it, or clear it.")
    check_label_count(name, len(question.labels))
    return question


def in_order(labels: Iterable[str]) -> tuple[str, ...]:
    """Numbers by size, then words by the alphabet."""

    def rank(label: str) -> tuple[float, str, str]:
        value = number(label)
        return math.inf if value is None else value, label.casefold(), label

    return tuple(sorted(labels, key=rank))


def _match(
    name: str, counts: Counter[str], labels: tuple[str, ...], place: Callable[[str], str]
) -> dict[str, str]:
    alike = Counter(map(label_key, labels))
    by_key = {label_key(label): label for label in labels if alike[label_key(label)] == 1}
    is_numeric = None not in map(number, labels)
    meaning = {}
    for label in counts:
        found = label if label in labels else by_key.get(label_key(label))
        is_off = is_numeric and (number(label) is None or _FAR_OFF.fullmatch(label_key(label)))
        if found is None and not is_gap(label_key(label)) and not is_off:
            raise AcalError(
                f"{place(label)}: the label {label[:60]!r} is not on the scale of {name!r} "
                f"({listing(labels, 12)}). Correct it.",
                Use("Or give the whole scale", labels=...),
            )
        meaning[label] = found or ""
    return meaning


def _infer(
    name: str, counts: Counter[str], declared: Declared, place: Callable[[str], str]
) -> dict[str, str]:
    """A word among numbers is no level of their scale. If it is common, it may be a category."""
    usual = {key: label for key, label in usual_spellings(counts).items() if key not in _SKIPS}
    words = {key for key in usual if number(key) is None}
    levels = sorted(value for key in usual if (value := number(key)) is not None)
    doubtful = words & (_ERRORS | ({"na"} if declared.gapless else set()))
    if len(levels) > 1 and not declared.chosen:
        is_scale = declared.scale != "nominal"
        odd = sum(n for label, n in counts.items() if label_key(label) in words - _NO_NUMBER)
        gaps = words if is_scale and odd <= max(1, _RARE * counts.total()) else _NO_NUMBER
        usual = {key: label for key, label in usual.items() if key not in gaps}
        doubtful = words - gaps if is_scale and len(levels) > 2 else set()
        doubtful |= _far_off(levels) if is_scale else set()
    if label := next((label for label in counts if label_key(label) in doubtful), None):
        others = list(in_order(usual[key] for key in usual.keys() - doubtful)[:101])
        which = {} if name == DEFAULT_QUESTION else {"question": name}
        raise AcalError(
            f"{place(label)}: {label[:60]!r} could be a label of {name!r} or a missing answer.",
            Use("If it is missing, read the file", **which, labels=others),
            Use("If it is a label, list it too", labels=...),
        )
    return {label: usual.get(label_key(label), "") for label in counts}


def _far_off(levels: Sequence[float]) -> set[str]:
    """Codes such as -99, and slips such as 33, beside a short scale."""
    odd = {key for v in levels if _FAR_OFF.fullmatch(key := label_key(str(v)))}
    rest = [value for value in levels if label_key(str(value)) not in odd]
    is_short = 1 < len(rest) <= _LONGEST_FILLED_SCALE and rest[0] >= -5 and rest[-1] <= 10
    return odd - {"11"} if is_short else set()


def _guess_scale(name: str, labels: tuple[str, ...], notes: list[Note]) -> Scale:
    words = [label for label in labels if number(label) is None]
    if len(labels) - len(words) <= 2:
        return "nominal"
    if words:
        notes.append(
            Note(
                f"{name!r} has {listing(words)} among its numbers, so its labels count as "
                "unordered.",
                Use("If it is a scale, declare it", labels=..., scale=...),
            ),
        )
        return "nominal"
    notes.append(
        Note(
            f"{name!r} has numbers for labels, so it is read as an ordinal scale.",
            Use("If they only stand for categories, read it", scale="nominal"),
        ),
    )
    return "ordinal"


def _whole_scale(
    name: str, labels: tuple[str, ...], lowest: int | None, notes: list[Note]
) -> tuple[str, ...]:
    """The scale with the levels that nobody used, because weights depend on them."""
    values = [value for label in labels if (value := number(label)) is not None]
    if len(values) < len(labels):
        if len(labels) > 2:
            raise AcalError(
                f"The order of the labels of {name!r} is not known: {listing(labels, 12)}.",
                Use("List them from lowest to highest", labels=...),
            )
        return labels
    if not values or not all(value.is_integer() for value in values):
        return labels
    used = dict(zip(map(int, values), labels, strict=True))
    step = 1 if lowest else math.gcd(*(b - a for a, b in pairwise(used))) or 1
    levels = range(min(lowest or min(used), min(used)), max(used) + 1, step)
    if not len(used) < len(levels) <= (MAX_LABELS if lowest else _LONGEST_FILLED_SCALE):
        return labels
    notes.append(
        Note(
            f"The scale of {name!r} is taken to run from {levels[0]} to {levels[-1]}, unused "
            "levels included.",
            Use("Declare another", labels=...),
        ),
    )
    return tuple(used.get(level, str(level)) for level in levels)
