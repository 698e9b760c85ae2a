"""`Choices`: one question, or with several ticks allowed a yes/no question for each option."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from acal.data.controls.base import (
    STEP,
    Control,
    Option,
    Path,
    Value,
    compact_paths,
    has_options_in_data,
    options_of,
    path_of,
)
from acal.data.preferences import sides_of
from acal.data.questions import NO, YES, Question, option_question
from acal.data.tags import Tag


@dataclass(frozen=True)
class ChoiceList(Control):
    tag = value_key = "choices"
    leads = lists_options = True

    paths: Mapping[str, Path] = field(default_factory=dict)
    """How each label is stored."""
    nested: bool = False
    incomplete: bool = False
    """A task's data adds options."""

    @classmethod
    def parse(cls, tag: Tag) -> Self:
        nested = tag.is_set("allownested")
        # Unless nesting is allowed, the editor neither shows nor stores the inner options.
        options = _by_label(o for o in options_of(tag) if nested or len(o.path) == 1)
        return cls(
            tag.name,
            tag.get("toname"),
            tuple(options),
            {label: option.title for label, option in options.items()},
            {label: ": ".join(filter(None, (o.title, o.hint))) for label, o in options.items()},
            conditional=tag.conditional,
            multiple=tag.get("choice") == "multiple",
            paths={label: option.path for label, option in options.items()},
            nested=nested,
            incomplete=has_options_in_data(tag),
        )

    @classmethod
    def infer(cls, name: str, given: Sequence[Sequence[Value]]) -> Self:
        seen = sorted({path_of(value) for values in given for value in values})
        paths = {label: option.path for label, option in _by_label(map(Option, seen)).items()}
        multiple = any(len(values) > 1 for values in given)
        return cls(name, "", tuple(paths), multiple=multiple, paths=paths)

    @staticmethod
    def compact(stored: Any) -> list[Value] | None:
        return compact_paths(stored)

    def questions(self, ordinal: bool = False) -> list[Question]:
        if self.multiple:
            return [option_question(self.name, option) for option in self.labels]
        if self.incomplete or len(self.labels) < 2:
            return []
        sides = sides_of(self.labels) or sides_of([self.titles.get(o, o) for o in self.labels])
        return [Question(self.name, self.labels, "ordinal" if ordinal else "nominal", sides=sides)]

    def answers(self, values: Sequence[Value] | None) -> dict[str, str]:
        ticked = [self._label(path_of(value)) for value in values or ()]
        if not self.multiple:
            return {self.name: ticked[0]} if ticked else {}
        if values is None and self.conditional:
            return {}
        options = dict.fromkeys((*self.labels, *ticked))
        return {f"{self.name}.{option}": YES if option in ticked else NO for option in options}

    def stored(self, answers: Mapping[str, str]) -> Any:
        if not self.multiple:
            ticked = [answers[self.name]] if self.name in answers else None
        else:
            given = {o: answers.get(option_question(self.name, o).name) for o in self.labels}
            ticked = [o for o in given if given[o] == YES] if any(given.values()) else None
        if ticked is None:
            return None
        paths = [self.paths.get(label, (label,)) for label in ticked]
        return [list(path) if self.nested else path[-1] for path in paths]

    def wording(self, question: Question, about: Sequence[str], options: Mapping[str, str]) -> str:
        if not self.multiple:
            return super().wording(question, about, options)
        option = question.name.removeprefix(f"{self.name}.")
        return f"Of several that can apply, does this one? {options.get(option, option)}"

    def numbered(self) -> Self:
        paths = {f"option {n}": path for n, path in enumerate(self.paths.values(), 1)}
        return replace(self, labels=tuple(paths), paths=paths)

    def shares(self, predicted: Mapping[str, Mapping[str, float]]) -> Mapping[str, float]:
        if not self.multiple:
            return super().shares(predicted)
        options = zip(self.labels, self.questions(), strict=True)
        return {option: predicted[q.name][YES] for option, q in options if q.name in predicted}

    @classmethod
    def limits(cls, tag: Tag) -> Iterator[str]:
        if has_options_in_data(tag):
            yield (
                "takes options from each task's data. They are exported and measured, but the "
                "model does not learn them. If they mean the same on every task, write each as a "
                "Choice tag with an alias"
            )

    def _label(self, path: Path) -> str:
        if path in self._labels:
            return self._labels[path]
        return path[-1] if path[-1] in self.paths else STEP.join(path)

    @cached_property
    def _labels(self) -> dict[Path, str]:
        return {path: label for label, path in self.paths.items()}


def _by_label(options: Iterable[Option]) -> dict[str, Option]:
    """An option goes by its own value, or by its whole path where another has that value too."""
    distinct = {option.source or option.path: option for option in options}.values()
    uses = Counter(option.path[-1] for option in distinct)
    return {
        o.source or (o.path[-1] if uses[o.path[-1]] == 1 else STEP.join(o.path)): o
        for o in distinct
    }
