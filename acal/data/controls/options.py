"""The `Choice` tags of a control, which may be nested."""

from collections.abc import Iterator
from dataclasses import dataclass

from acal.data.controls.base import Value
from acal.data.tags import SOURCE, Tag
from acal.data.variables import variables_in

Path = tuple[str, ...]
"""The stored values (aliases, where given) from the top down to an option."""

STEP = " > "


@dataclass(frozen=True)
class Option:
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
