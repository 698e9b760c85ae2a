"""People who each set up their own project or sheet seldom name its questions alike."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from acal.errors import Note
from acal.formats.cells import convert, listing
from acal.formats.columns import key
from acal.formats.labels import DEFAULT_QUESTION
from acal.formats.layouts.extract import RESULT, Extract


def with_common_names(extracts: Sequence[Extract], notes: list[Note]) -> list[Extract]:
    """Spellings of a name are one question, and so are the files' only questions."""
    own = list(map(_names, extracts))
    uses = Counter(name for names in own for name in names)
    usual: dict[str, str] = {}
    for name, _ in uses.most_common():
        usual.setdefault(key(name), name)
    new = {name: usual[key(name)] for name in uses}
    # Two questions that several people each answered are two questions.
    is_one = len(usual) > 1 and sum(count > 1 for count in uses.values()) < 2
    if is_one and all(len(names) <= 1 for names in own):
        # The columns may be named after the people.
        new = dict.fromkeys(uses, DEFAULT_QUESTION)
    if all(name == common for name, common in new.items()):
        return list(extracts)
    for common in dict.fromkeys(new.values()):
        if len(spellings := [name for name in new if new[name] == common]) > 1:
            notes.append(Note(f"{listing(spellings)} are read as one question."))
    return [_renamed(extract, new) for extract in extracts]


def _names(extract: Extract) -> list[str]:
    results = extract.answers[RESULT].dropna() if RESULT in extract.answers else ()
    controls = (str(part.get("from_name")) for result in results for part in result)
    return list(dict.fromkeys((*extract.questions, *controls)))


def _renamed(extract: Extract, new: dict[str, str]) -> Extract:
    def renamed(result: object) -> object:
        if not isinstance(result, list):
            return None
        return [part | {"from_name": new[str(part.get("from_name"))]} for part in result]

    answers = extract.answers.copy(deep=False)
    answers["question"] = convert(answers["question"], lambda name: new.get(name, name))
    if RESULT in answers:
        answers[RESULT] = convert(answers[RESULT], renamed)
    return replace(
        extract,
        answers=answers,
        questions={new[name]: declared for name, declared in extract.questions.items()},
        columns=extract.columns | {"labels": ()},
    )
