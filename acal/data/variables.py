"""A config's references to task data, such as `$turns[0].text`, read as the editor reads them."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

Data = Mapping[str, Any]
"""A task's `data`."""

EACH = "{}"
"""The step to every entry of a list, as a `Repeater`'s index takes."""

_VARIABLE = re.compile(r"\$(\w(?:[\w\[\].{}]*[\w\]}])?)")

_Selection = dict[str, "_Selection | None"]
"""What to keep under each step. None keeps everything."""


@dataclass(frozen=True)
class Variable:
    path: str

    @cached_property
    def steps(self) -> tuple[str, ...]:
        return tuple(EACH if "{" in s else s for s in re.findall(r"[^.\[\]]+", self.path))

    def values(self, data: Data) -> list[Any]:
        """What it leads to: one value or none, or within a `Repeater` one for each entry."""
        found: list[Any] = [data]
        for step in (self.path,) if self.path in data else self.steps:
            found = [inner for outer in found for inner in _enter(outer, step) if inner is not None]
        return found

    def value(self, data: Data) -> Any:
        return next(iter(self.values(data)), None)


def variables_in(text: str) -> list[Variable]:
    return [Variable(path) for path in dict.fromkeys(_VARIABLE.findall(text))]


def render(template: str, data: Data) -> str:
    """The template with its variables filled in."""
    return _VARIABLE.sub(lambda m: "\n".join(map(written, Variable(m[1]).values(data))), template)


def written(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # JSON can carry half an emoji, which no tokenizer or file will take.
    return text.encode(errors="replace").decode()


def select(data: Data, variables: Iterable[Variable]) -> dict[str, Any]:
    """Only what the variables lead to, each where it was. Lists keep their positions."""
    selection: _Selection = {}
    for variable in variables:
        _include(selection, variable.steps)
        if variable.path in data:
            _include(selection, (variable.path,))
    kept: dict[str, Any] = _pruned(data, selection)
    return kept


def with_default(holder: Any, steps: tuple[str, ...], default: object) -> Any:
    """A copy of `holder` in which the steps lead to something, if only to `default`."""
    if not steps:
        return default if holder is None else holder
    if steps[0] == EACH or (steps[0].isdecimal() and not isinstance(holder, Mapping)):
        return [] if holder is None else holder
    if holder is not None and not isinstance(holder, Mapping):
        return holder
    holder = holder or {}
    return {**holder, steps[0]: with_default(holder.get(steps[0]), steps[1:], default)}


def _enter(holder: object, step: str) -> list[Any]:
    if isinstance(holder, Mapping):
        return [holder.get(step)]
    if not isinstance(holder, list):
        return []
    return holder if step == EACH else holder[int(step) :][:1] if step.isdecimal() else []


def _include(selection: _Selection, steps: tuple[str, ...]) -> None:
    if len(steps) == 1:
        selection[steps[0]] = None
    elif (inner := selection.setdefault(steps[0], {})) is not None:
        _include(inner, steps[1:])


def _pruned(value: Any, *selections: _Selection | None) -> Any:
    wanted = [selection for selection in selections if selection is not None]
    if len(wanted) < len(selections) or not isinstance(value, Mapping | list):
        return value

    def under(*steps: str) -> list[_Selection | None]:
        return [selection[step] for selection in wanted for step in steps if step in selection]

    if isinstance(value, Mapping):
        return {key: _pruned(inner, *kept) for key, inner in value.items() if (kept := under(key))}
    entries = [under(EACH, str(position)) for position in range(len(value))]
    while entries and not entries[-1]:
        entries.pop()
    return [_pruned(v, *kept) if kept else None for v, kept in zip(value, entries, strict=False)]
