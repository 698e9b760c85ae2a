"""Which columns are people's. Votes for each label, or one person's questions, look much alike."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from acal.data.tabulation import DATA_PREFIX
from acal.errors import AcalError
from acal.formats.cells import convert, listing, number, tidy
from acal.formats.columns import ROLES, TEXT_PREFIX, is_person, key, keys
from acal.formats.labels import label_key
from acal.formats.layouts import headings
from acal.formats.layouts.headings import asks, is_code, is_someone
from acal.formats.layouts.profile import Profile

_VOTES = keys("yes no pos neg neu positive negative neutral entailment contradiction")
_SAMPLE = 500
_UNLIKELY = 0.02


class Team(NamedTuple):
    """`people` are whole headings, or with `questions` the two parts of headings."""

    people: tuple[str, ...]
    questions: tuple[str, ...] = ()
    doubt: str = ""


def teams(profile: Profile, columns: Sequence[str]) -> list[Team]:
    """The people whom these headings may name. The first is the likeliest."""
    free = [name for name in columns if _may_hold_answers(name) and profile.labels(name)]
    first = profile.table.columns[0]
    is_id = profile.is_serial(first) or (profile.rows > 7 and profile.is_ascending(first))
    free = free[1:] if len(free) > 2 and free[0] == first and is_id else free
    plain = [name for name in free if not headings.is_bookkeeping(name)]
    grid = headings.crossing(
        [n for n in free if n in plain or (profile.is_short(n) and not headings.is_clerical(n))]
    )
    if not grid:
        return _of_one_question(profile, plain)
    found = _of_several_questions(profile, grid)
    stems = set(map(headings.stem, grid))
    if strays := [name for name in plain if name not in grid and headings.stem(name) in stems]:
        doubt = f"{listing(strays)} would be left out, though named like {next(iter(grid))!r}"
        return [team._replace(doubt=doubt) for team in (*found, *_of_one_question(profile, plain))]
    return found


def _may_hold_answers(name: str) -> bool:
    is_text = name.count(" ") > 3 or "?" in name or name.endswith("]")
    is_aside = (
        any(name in role for role in ROLES) or headings.is_summary(name) or headings.is_id(name)
    )
    return "@" in name or not (is_text or is_aside or name.startswith((TEXT_PREFIX, DATA_PREFIX)))


def _of_one_question(profile: Profile, free: list[str]) -> list[Team]:
    scales = profile.scales(free)
    named = [name for name in free if is_person(name) and is_someone(name)]
    people = named if len(named) > 1 or not scales else scales[0]
    if not people and headings.name_people(profile.table.columns):
        people = list(filter(is_someone, free))  # The others have not filled theirs.
    if not people:
        return []
    if twice := [name[:-1] for name in free if name.endswith("'") and name[:-1] in people]:
        raise AcalError(f"{profile.table.name}: two columns are named {twice[0]!r}. Rename one.")
    alike = next((group for group in scales if people[0] in group), people)
    numbered = set(headings.series(people))
    stems = set(map(headings.stem, numbered))
    if len(stems) == 1 and 2 * len(numbered) >= len(people) and people is not named:
        mates = {n for n in free if headings.stem(n) in stems and profile.is_short(n)}
        mates = mates if all(profile.is_numeric(name) for name in (*mates, *numbered)) else set()
        kept = {*numbered, *mates, *_known(people)}
        people = [name for name in free if name in kept]
    rest = [name for name in free if name not in people]
    are_named = all(map(is_someone, people))
    missed = [n for n in rest if is_someone(n) and (n in alike or (are_named and not named))]
    missed += [
        n for n in rest if n in alike and n not in missed and (is_code(n) or "@" in people[0])
    ]
    found = list(_vetted(profile, {name: name for name in people}))
    if missed:
        doubt = f"{listing(missed)} may be an annotator too"
        found = [team._replace(doubt=doubt) for team in (*found, Team((*people, *missed)))]
    elif not are_named and (len(scales) > 1 or len(alike) > 2 * len(people)):
        doubt = found[0].doubt or f"other columns than {listing(people)} share their labels too"
        found = [t._replace(doubt=doubt) for t in (*found, *(Team(tuple(s)) for s in scales[1:2]))]
    return [team for team in found if team.people[1:] or all(map(is_someone, team.people))]


def _of_several_questions(profile: Profile, grid: headings.Crossing) -> list[Team]:
    """One part of each heading is the person, and the other the question."""
    spelt = {key(part): part for parts in reversed(grid.values()) for part in parts}
    by_question: list[dict[str, dict[str, str]]] = [{}, {}]
    for column, parts in grid.items():
        for side, (person, question) in enumerate((parts, parts[::-1])):
            by_question[side].setdefault(spelt[key(question)], {})[spelt[key(person)]] = column
    people = [list(dict.fromkeys(p for own in s.values() for p in own)) for s in by_question]
    likeness = list(map(_likeness, people))
    has_scales = [
        all(
            len(own) < 2 or profile.scales([*own.values()])[:1] == [[*own.values()]]
            for own in side.values()
        )
        for side in by_question
    ]
    lead = likeness[0] - likeness[1]
    lead = lead if abs(lead) >= 1 else has_scales[0] - has_scales[1]
    if not lead:
        doubt = f"either part of {next(iter(grid))!r} could name the question"
        return [Team(tuple(people[side]), tuple(by_question[side]), doubt) for side in (0, 1)]
    side = int(lead < 0)
    questions, fullest = tuple(by_question[side]), max(by_question[side].values(), key=len)
    everyone = Team(tuple(people[side]), questions)
    numbered = tuple(headings.series(everyone.people))
    if 1 < len(numbered) < len(everyone.people) and not all(map(is_someone, everyone.people)):
        doubt = f"only {listing(numbered)} are numbered like annotators"
        return [Team(numbered, questions, doubt), everyone._replace(doubt=doubt)]
    if odd := _odd_ones(profile, fullest):
        usual = tuple(name for name in everyone.people if name not in odd)
        doubt = f"{listing(odd)} could be an annotator or something else"
        return [Team(usual, questions, doubt), everyone._replace(doubt=doubt)]
    return [everyone]


def _likeness(names: Sequence[str]) -> float:
    """From 2 for people's names down to -2 for questions."""
    marks = [2 if is_someone(name) else -2 if asks(name) else is_code(name) for name in names]
    return 2 if headings.are_surnames(names) else sum(marks) / len(marks)


def _vetted(profile: Profile, people: Mapping[str, str]) -> Iterator[Team]:
    """These people, less any that only sums up the others; then less any in doubt."""
    odd = [] if _are_counts(profile, list(people)) else _odd_ones(profile, people)
    usual = tuple(name for name in people if name not in odd)
    unnamed = [name for name in odd if len(usual) > 2 and name not in _known(list(people))]
    summaries = [n for n in unnamed if _chance_of_following(profile, n, usual) < _UNLIKELY]
    kept = tuple(name for name in people if name not in summaries)
    doubt = doubt_of_people(profile, kept)
    if doubtful := [name for name in odd if name not in summaries]:
        doubt = doubt or f"{listing(doubtful)} could be an annotator or something else"
    yield Team(kept, doubt=doubt)
    for fewer in (usual, tuple(n for n in kept if not asks(n)), kept[:-1]) if doubt else ():
        if 1 < len(fewer) < len(kept):
            yield Team(fewer, doubt=doubt)
            break


def _known(names: Sequence[str]) -> list[str]:
    """Those that read like a person's name or a code for one."""
    numbered = set(headings.series(names))
    numbered = numbered if len(set(map(headings.stem, numbered))) == 1 else set()
    return [n for n in names if is_someone(n) or (not asks(n) and (is_code(n) or n in numbered))]


def _odd_ones(profile: Profile, people: Mapping[str, str]) -> list[str]:
    """Of people, each with their column, those that are named unlike the rest or follow them."""
    known = _known(list(people))
    are_titled = all(map(str.istitle, known)) and any(map(str.islower, profile.table.columns))

    def follows(name: str) -> bool:
        others = [column for other, column in people.items() if other != name]
        return len(others) > 2 and _chance_of_following(profile, people[name], others) < _UNLIKELY

    unknown = [name for name in people if name not in known and len(known) > 1]
    odd = [n for n in unknown if not (are_titled and n.istitle()) or asks(n) or follows(n)]
    return odd or [name for name in list(people)[-1:] if not is_someone(name) and follows(name)]


def _chance_of_following(profile: Profile, name: str, others: Sequence[str]) -> float:
    """If the column is always their majority, mean or sum, the chance that a person's would be.

    If it is not, 1.
    """
    cells = profile.table.frame[[name, *others[:50]]].head(_SAMPLE)
    rows = cells.map(lambda cell: label_key(tidy(cell))).to_numpy().tolist()
    rows = [(own, votes) for own, *rest in rows if own and (votes := list(filter(None, rest)))]
    tops = [max(map(votes.count, votes)) for _, votes in rows]
    follows = all(votes.count(own) == top for (own, votes), top in zip(rows, tops, strict=True))
    if not follows and all(number(own) is not None for own, _ in rows):
        sums = [(float(own), sum(number(v) or 0 for v in votes), len(votes)) for own, votes in rows]
        is_mean = all(abs(own - total / count) <= 0.5 for own, total, count in sums)
        follows = is_mean or all(own == total for own, total, _ in sums)
    shares = (
        np.mean([votes.count(vote) == top for vote in votes])
        for (_, votes), top in zip(rows, tops, strict=True)
    )
    return float(np.prod(list(shares))) if follows else 1


def doubt_of_people(profile: Profile, people: Sequence[str]) -> str:
    if _are_counts(profile, people):
        return f"{listing(people)} seem to count the votes for each label, not who chose what"
    if never_agree(profile, people, 8):
        return f"{listing(people)} never agree, so they may hold names or options and not answers"
    if len(set(map(headings.stem, people))) == 1:
        # J11, J12, J21 and J22 may number both questions and people.
        numbers = [name[-2:] for name in people if re.fullmatch(r"\D*[1-9]{2}", name)]
        tens, ones = ({digits[n] for digits in numbers} for n in (0, 1))
        is_grid = min(len(tens), len(ones)) > 1 and len(tens) * len(ones) == len(people)
        is_unknown = is_grid or headings.stem(people[0]) in headings.ITEM_STEMS
    else:
        is_few = 2 * len(_known(people)) < len(people) and not headings.are_surnames(people)
        is_unknown = is_few or any(asks(name) and not is_someone(name) for name in people)
    return f"{listing(people)} could be people, or one person's several answers" * is_unknown


def never_agree(profile: Profile, names: Sequence[str], least: int) -> bool:
    """Whether at least so many rows have words in these columns, and none has a word twice."""
    rows = profile.table.frame[list(names[:50])].head(_SAMPLE).map(tidy).to_numpy().tolist()
    met = [given for row in rows if len(given := list(filter(None, row))) > 1]
    return len(met) >= least and all(len({*m}) == len(m) and number(m[0]) is None for m in met)


def _are_counts(profile: Profile, names: Sequence[str]) -> bool:
    """Whether the rows add up to another column, or nearly to a constant, as votes do."""
    if all(map(is_someone, names)):
        return False
    sample = profile.table.frame.head(_SAMPLE)
    numbers = sample.apply(convert, args=(lambda cell: number(tidy(cell)),)).astype(float)
    cells = numbers[list(names)].dropna(how="all")
    if cells.empty or cells.isna().all().any() or (cells < 0).any(axis=None):
        return False
    sums = cells.sum(axis="columns").round(2)
    others = (numbers.loc[sums.index, name] for name in numbers.columns if name not in names)
    adds_up = any((sums == total).mean() >= 0.9 for total in (sums.median(), *others))
    # The sum of people's ratings varies at least as much as that of unrelated columns.
    is_level = sums.var() < (1 - 3.5 / len(cells) ** 0.5) * cells.fillna(0).var().sum()
    are_uneven = len(cells) >= 5 and (cells.nunique(axis="columns") > 1).mean() > 0.7
    is_full = cells.notna().all(axis=None)
    are_votes = all(key(name) in _VOTES for name in names)
    return bool(are_votes or (are_uneven and (adds_up or (is_full and is_level))))
