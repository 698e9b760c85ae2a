"""What every control that asks a question can do, and the `Choice` tags that some of them list.

Other code never asks which kind of control it has. Whatever differs between kinds is a method or a
field here, or a field of the `Question` that the control gives.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from acal.data.questions import Question
from acal.data.tags import SOURCE, Tag, variables_in

Value = str | list[str]
"""One thing that was chosen: a label, a number as text, or the path to a nested option."""
Path = tuple[str, ...]
"""The stored values (aliases, where given) from the top down to an option."""

STEP = " > "


@dataclass(frozen=True)
class Control(ABC):
    tag: ClassVar[str]
    """The tag in lower case, which is also the `type` of its part of a result."""
    value_key: ClassVar[str]
    """The key under which that part's `value` holds the answer."""
    leads: ClassVar[bool] = False
    """Its questions come first, so that adding another kind never changes what drives routing."""
    lists_options: ClassVar[bool] = False
    """It has `Choice` tags, to which a task's data can add."""

    name: str
    to_name: str
    labels: tuple[str, ...] = ()
    """Its options, where it has one flat list of them."""
    titles: Mapping[str, str] = field(default_factory=dict)
    """Each option as annotators see it."""
    descriptions: Mapping[str, str] = field(default_factory=dict)
    """Each option's title with its hint."""
    conditional: bool = False
    """Perhaps not shown, so no tick need not mean "no"."""
    multiple: bool = False
    """Any number of `labels` can be ticked, so each is a question and no tick is an answer."""

    @classmethod
    @abstractmethod
    def parse(cls, tag: Tag) -> Self:
        """The control that a tag declares."""

    @classmethod
    @abstractmethod
    def infer(cls, name: str, given: Sequence[Sequence[Value]]) -> Self:
        """The control that would explain these answers, for when no config declares it."""

    @staticmethod
    @abstractmethod
    def compact(stored: Any) -> list[Value] | None:
        """What a result holds under `value_key`, as values; None if that is no answer."""

    @abstractmethod
    def questions(self, ordinal: bool = False) -> list[Question]:
        """Empty if the config alone does not say what it asks."""

    @abstractmethod
    def stored(self, answers: Mapping[str, str]) -> Any:
        """What to put under `value_key` to give these answers; None if none is for it."""

    def answers(self, values: Sequence[Value] | None) -> dict[str, str]:
        """The label for each of its questions. Labels off the scale are passed on."""
        return {self.name: str(values[0])} if values else {}

    def numbered(self) -> Self:
        """With its options known by their places, which mean the same on every task."""
        return self

    def shares(self, predicted: Mapping[str, Mapping[str, float]]) -> Mapping[str, float]:
        """A prediction's figure for each option, from the shares of some of its questions."""
        return predicted[next(q.name for q in reversed(self.questions()) if q.name in predicted)]

    def wording(self, question: Question, about: Sequence[str], options: Mapping[str, str]) -> str:
        """What the editor shows of a question, for a reader who has only words.

        `about` names the texts that the control points to, and `options` has `descriptions`.
        """
        return "Choose one."

    def final_questions(self) -> list[Question]:
        """Those that a manager answers to settle a task."""
        return self.questions()

    def final_labels(self, question: Question, text: str) -> dict[str, str]:
        """What a manager's answer to one question settles, as an annotator's would read."""
        return {question.name: question.spelling(text)}

    @classmethod
    def limits(cls, tag: Tag) -> Iterator[str]:
        """What acal cannot do with this tag, and how to change that."""
        return iter(())


@dataclass(frozen=True)
class Option:
    """A `Choice` tag, which may be nested in others."""

    path: Path
    title: str = ""
    hint: str = ""
    source: str = ""
    """The variable that stands for it, if its stored value differs from task to task."""


def options_of(tag: Tag, above: Path = ()) -> Iterator[Option]:
    """Parents come before their children. Options that wait for a task's data are left out."""
    for child in tag.children:
        if child.kind != "choice":
            yield from options_of(child, above)
        elif not _waits_for_data(child):
            path = (*above, child.get("alias") or child.get("value"))
            source = "" if child.get("alias") else child.get(SOURCE)
            if path[-1]:
                yield Option(path, child.get("value"), child.get("hint"), source)
                yield from options_of(child, path)


def has_options_in_data(tag: Tag) -> bool:
    return bool(variables_in(tag.get("value"))) or any(map(_waits_for_data, tag.walk()))


def path_of(value: Value) -> Path:
    return (value,) if isinstance(value, str) else tuple(value)


def compact_paths(stored: object) -> list[Value] | None:
    if not isinstance(stored, list):
        return None
    paths = [list(map(str, entry if isinstance(entry, list) else [entry])) for entry in stored]
    return [path[0] if len(path) == 1 else path for path in paths if path]


def _waits_for_data(tag: Tag) -> bool:
    """A price such as "$5" reads as a variable too, but no data is named by a number."""
    named = [v for v in variables_in(tag.get("value")) if not v.path[0].isdecimal()]
    is_settled = tag.get("alias") or SOURCE in tag.attributes
    return tag.kind == "choice" and bool(named) and not is_settled
