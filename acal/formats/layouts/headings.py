"""What a heading suggests: a person, a question, a summary of answers, or mere bookkeeping."""

import importlib
import pkgutil
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache

from acal.formats.columns import LABEL, ROLES, is_person, key, keys

_WORD = re.compile(r"\d+|[^\W\d_](?:(?<![a-z])[^\W\d_]|[^\W\d_A-Z])*")
_ID = re.compile(
    r".*([\W_](ids?|no|nr|num|number|idx|index)|(?-i:[a-z]I[dD]))|qid|no\.?|nr|num", re.IGNORECASE
)
_RANDOM_ID = re.compile(r"(R_)?(?=.*\d.*\d)[A-Za-z\d]{10,}|A[A-Z\d]{11,13}")
_CLERICAL = keys(
    "unnamed index idx row serial batch split fold round session trial version timestamp datetime "
    "date duration minutes seconds secs created updated started submitted answered annotated "
    "note notes comment comments remarks feedback rationale thoughts done total sum mean average"
)
_BOOKKEEPING = _CLERICAL | keys(
    "order position source status time reason explanation confidence page set author"
)
"""The further words are also found in questions, such as "word order"."""
_SUMMARY = keys(
    "gold golden truth key majority maj consensus final adjudicated adjudication resolved agreed "
    "reconciled merged combined example template agreement disagreement aggregate aggregated "
    "predicted prediction pred summary master mean avg average median mode sum total count "
    "entropy std"
)
_ASKING = re.compile(
    r"is|has|does|how|tone|topic|stance|toxic|hate|harm|spam|joy|love|sad|valid|min|max|"
    r".{4,}(ity|ness|ency|ment|tion|ful)"
)
_PEOPLE = keys(
    "annotator rater coder worker judge observer reviewer expert novice crowd human model "
    "first second third"
)
ITEM_STEMS = keys("q question item text sentence image img clip stimulus unit case")
DEMOGRAPHICS = keys("gender sex age race ethnicity education nationality country")

Crossing = dict[str, tuple[str, str]]
"""The two parts of each heading."""


@lru_cache(maxsize=32_768)
def words(name: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _WORD.findall(name))


def is_id(name: str) -> bool:
    return bool(_ID.fullmatch(name)) and not any(word in LABEL for word in words(name))


def is_bookkeeping(name: str) -> bool:
    return _mentions(name, _BOOKKEEPING)


def is_clerical(name: str) -> bool:
    return _mentions(name, _CLERICAL)


def is_summary(name: str) -> bool:
    return _mentions(name, _SUMMARY) or bool(re.match(r"(n|num)[\W_]+\w\w", name, re.IGNORECASE))


def _mentions(name: str, vocabulary: frozenset[str]) -> bool:
    """A longer heading is a question or a text. It may hold any word, as a random id may."""
    is_free = "@" in name or name.count(" ") > 2 or _RANDOM_ID.fullmatch(name)
    return not is_free and not vocabulary.isdisjoint(words(name))


def asks(name: str) -> bool:
    """Whether a heading names something that is judged, and so not who judges."""
    is_wordy = "?" in name or name.count(" ") > 2 or stem(name) in ITEM_STEMS
    return "@" not in name and (is_wordy or any(map(_ASKING.fullmatch, words(name))))


def is_someone(name: str) -> bool:
    """Whether it is like rater_2, an email, or has a given name in it."""
    if is_person(name):
        return DEMOGRAPHICS.isdisjoint(words(name))
    if "?" in name or name.count(" ") > 2 or stem(name) == "column":
        return False
    # A capital makes a name of "joy", and a word as short as "an" is one only if it stands alone.
    own = {word for word in words(name) if word.isalpha() and len(word) > min(2, len(name) - 1)}
    own = {word for word in own - _BOOKKEEPING if not _ASKING.fullmatch(word)}
    return name in ("Joy", "Max", "Min") or (
        len(name) > 1 and any(w in _names("first") for w in own)
    )


def name_people(columns: Collection[str]) -> bool:
    return sum(is_someone(name) and not any(name in role for role in ROLES) for name in columns) > 1


def is_code(name: str) -> bool:
    """Whether it is like "B", "JS", "w17" or "expert", which could stand for anyone."""
    digits = sum(map(str.isdecimal, name))
    is_short = name.isascii() and len(key(name)) - digits <= 3
    is_random = digits > 2 or bool(_RANDOM_ID.fullmatch(name))
    return is_short or is_random or not _PEOPLE.isdisjoint(words(name))


def are_surnames(names: Collection[str]) -> bool:
    """Whether each is like "Smith", "jsmith", or a surname and a given name written as one."""

    def is_surname(name: str) -> bool:
        own = key(name)
        parts = (own, own[1:] * (len(own) > 4)) if own.isascii() else (own, own[:1], own[:2])
        return not asks(name) and any(part in _names("last") for part in parts if part)

    return all(is_someone(name) or is_surname(name) for name in names)


def stem(name: str) -> str:
    """What the headings of a numbered or lettered series share."""
    return "".join(word for word in words(name) if not word.isdecimal() and len(word) > 1) or (
        key(name).strip("0123456789")
    )


def series(names: Collection[str]) -> list[str]:
    """Those that are numbered or lettered along with another."""
    stems = Counter(map(stem, names))
    return [name for name in names if stems[stem(name)] > 1]


@cache
def _names(which: str) -> frozenset[str]:
    """First or last names, of which Faker keeps lists for many languages."""
    from faker.providers import person

    locales = (f"{person.__name__}.{m.name}" for m in pkgutil.iter_modules(person.__path__))
    lists = (
        names
        for locale in locales
        for kind, names in vars(importlib.import_module(locale).Provider).items()
        if f"{which}_" in kind and "names" in kind and isinstance(names, Collection)
    )
    return frozenset(name.casefold() for names in lists for name in names)


def crossing(names: Sequence[str]) -> Crossing:
    """The most headings that pair each of several beginnings with several endings."""
    best: Crossing = {}
    for cut in _cuts(names):
        pairs = {name: (key(a), key(b)) for name, (a, b) in cut.items()}
        uses = [Counter(pair[side] for pair in pairs.values()) for side in (0, 1)]
        grid = [(a, b) for a, b in pairs.values() if min(uses[0][a], uses[1][b]) > 1]
        firsts, lasts = ({pair[side] for pair in grid} for side in (0, 1))
        is_full = min(len(firsts), len(lasts)) > 1 and len(grid) >= 0.75 * len(firsts) * len(lasts)
        # expert1, expert2, crowd1 and crowd2 are four people.
        ways = (firsts, lasts), (lasts, firsts)
        are_people = any(one & _PEOPLE and all(map(is_code, other)) for one, other in ways)
        if is_full and not are_people and len(grid) > len(best):
            # Someone may have answered only one of the questions.
            kinds = set(map(str.isdecimal, lasts))
            kept = (n for n, (a, b) in pairs.items() if a in firsts or b in lasts)
            best = {name: cut[name] for name in kept if pairs[name][1].isdecimal() in kinds}
    return best


def _cuts(names: Sequence[str]) -> Iterator[Crossing]:
    starts = {name: [found.start() for found in _WORD.finditer(name)][1:] for name in names}
    for place in (0, 1, 2, -1, -2, -3):
        yield {
            name: (name[: at[place]].strip(" _.:-(["), name[at[place] :].strip(" )]"))
            for name, at in starts.items()
            if -len(at) <= place < len(at)
        }
