"""What has changed in the instructions since an annotator last read them."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from acal.campaign.workspace import AttachedProject
from acal.data.fields import plain_text
from acal.store.links import Standing

_CONTEXT_WORDS = 12


class Passage(NamedTuple):
    kind: Literal["kept", "removed", "added"]
    text: str


@dataclass(frozen=True)
class News:
    version: int
    old: str
    new: str

    @property
    def passages(self) -> list[Passage]:
        """The changed words with a few around them; none if only pictures or layout changed."""
        old, new = (plain_text(html).split() for html in (self.old, self.new))
        return [passage for passage in _passages(old, new) if passage.text]


def _passages(old: list[str], new: list[str]) -> Iterator[Passage]:
    matcher, end = SequenceMatcher(None, old, new, autojunk=False), len(new)
    for group in matcher.get_grouped_opcodes(_CONTEXT_WORDS):
        yield Passage("kept", "…" if group[0][3] else "")
        for change, old_start, old_end, start, end in group:
            if change != "equal":
                yield Passage("removed", " ".join(old[old_start:old_end]))
            yield Passage("kept" if change == "equal" else "added", " ".join(new[start:end]))
    yield Passage("kept", "…" if end < len(new) else "")


def news_for(project: AttachedProject, standing: Standing) -> News | None:
    """With nothing to tell, they are noted as up to date. So is someone at their first task."""
    with project.store() as store:
        if (inbox := store.inboxes.of(standing.annotator_id)) is None:
            return None
        current = store.configs.current()
        read = store.configs.get(inbox.read_version or current.number)
        if read.instructions != current.instructions:
            return News(current.number, read.instructions, current.instructions)
        inbox.read_version = current.number
    return None


def read_instructions(project: AttachedProject, standing: Standing) -> str:
    """For someone who has yet to begin, later changes count from these."""
    with project.store() as store:
        current, inbox = store.configs.current(), store.inboxes.of(standing.annotator_id)
        if inbox and not (standing.answered or inbox.read_version):
            inbox.read_version = current.number
        return current.instructions


def note_read(project: AttachedProject, standing: Standing, version: int) -> None:
    """The version that their page showed, which may no longer be the latest."""
    with project.store() as store:
        inbox = store.inboxes.of(standing.annotator_id)
        if inbox and (inbox.read_version or 0) < version <= store.project.config_version:
            inbox.read_version = version
