"""`Taxonomy`: a question for each level of its tree.

The label at a level is the chosen path down to that level. A path that ends sooner stays as it is,
so two people who differ at one level differ at every deeper one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from acal.data.controls.base import (
    STEP,
    Control,
    Path,
    Value,
    compact_paths,
    has_options_in_data,
    options_of,
    path_of,
)
from acal.data.questions import Question, level_name
from acal.data.tags import Tag

_AND = " + "


@dataclass(frozen=True)
class Taxonomy(Control):
    tag = value_key = "taxonomy"
    lists_options = True

    paths: tuple[Path, ...] = ()
    """Those that an annotator can choose."""

    @classmethod
    def parse(cls, tag: Tag) -> Self:
        paths = [] if _is_listed_elsewhere(tag) else [option.path for option in options_of(tag)]
        parents = {path[:-1] for path in paths} if tag.is_set("leafsonly") else set()
        paths = [path for path in paths if path not in parents]
        return cls(tag.name, tag.get("toname"), paths=tuple(paths))

    @classmethod
    def infer(cls, name: str, given: Sequence[Sequence[Value]]) -> Self:
        seen = {path_of(value) for values in given for value in values}
        return cls(name, "", paths=tuple(sorted(seen)))

    @staticmethod
    def compact(stored: Any) -> list[Value] | None:
        return compact_paths(stored) or None

    def questions(self, ordinal: bool = False) -> list[Question]:
        return [
            Question(name, tuple(labels), open=True)
            for name, labels in self._levels.items()
            if len(labels) > 1
        ]

    def answers(self, values: Sequence[Value] | None) -> dict[str, str]:
        """Several branches at once make one label, such as "Food + Travel"."""
        paths = [path_of(value) for value in values or ()]
        names = list(self._levels) if paths else []
        # The last level holds the whole answer, even one that goes deeper than the tree.
        return {
            name: _label(paths, None if name == names[-1] else depth)
            for depth, name in enumerate(names, 1)
        }

    def stored(self, answers: Mapping[str, str]) -> Any:
        for name, known in reversed(self._levels.items()):
            if label := answers.get(name):
                parts = [label] if label in known else label.split(_AND)
                return [list(known.get(part) or part.split(STEP)) for part in parts]
        return None

    def final_questions(self) -> list[Question]:
        """A path at the deepest level settles the levels above."""
        return self.questions()[-1:]

    def final_labels(self, question: Question, text: str) -> dict[str, str]:
        return self.answers(self.stored({question.name: question.spelling(text)}))

    @classmethod
    def limits(cls, tag: Tag) -> Iterator[str]:
        if _is_listed_elsewhere(tag):
            yield (
                "gets its tree from outside the config. Its answers are exported and measured, "
                "but the model does not learn them. Write the tree as Choice tags to change that"
            )
        elif tag.get("maxusages") != "1":
            yield (
                "allows several branches at once. Such an answer is exported and measured as one "
                'label, but the model does not learn from it. Set maxUsages="1" to allow only one'
            )

    @cached_property
    def _levels(self) -> dict[str, dict[str, Path]]:
        depths = range(1, max(map(len, self.paths), default=0) + 1)
        return {
            level_name(self.name, depth): {STEP.join(p[:depth]): p[:depth] for p in self.paths}
            for depth in depths
        }


def _label(paths: Sequence[Path], depth: int | None) -> str:
    return _AND.join(sorted({STEP.join(path[:depth]) for path in paths}))


def _is_listed_elsewhere(tag: Tag) -> bool:
    return bool(tag.get("apiurl")) or has_options_in_data(tag)
