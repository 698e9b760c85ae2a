"""The outside models' labels that a campaign keeps, as arrays over its pool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, NamedTuple, Self

import numpy as np

from acal.campaign.pool import Pool
from acal.data.annotations import Floats, Indices, Judges
from acal.data.questions import Question
from acal.store.judges import Judge


class _Part(NamedTuple):
    judge: str
    question: str
    labels: list[str]
    items: Indices
    rows: Floats


@dataclass(frozen=True, eq=False)
class PoolJudges:
    item_ids: tuple[str, ...] = ()
    parts: tuple[_Part, ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, judges: Sequence[Judge], pool: Pool) -> Self:
        parts = []
        # Where a file and Label Studio both have a model's label, the file's comes last and counts.
        for judge in sorted(judges, key=lambda judge: (judge.name, not judge.in_studio)):
            for question, stored in judge.labels.items():
                items, rows = pool.positions(stored["tasks"]), np.array(stored["rows"], np.float64)
                known = items >= 0
                parts.append(
                    _Part(judge.name, question, stored["labels"], items[known], rows[known])
                )
        return cls(pool.item_ids, tuple(parts))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(part.judge for part in self.parts))

    @property
    def digest(self) -> str:
        """It changes with any label, and is empty while there is none."""
        content = sha256()
        for part in self.parts:
            content.update(repr(part[:3]).encode() + part.items.tobytes() + part.rows.tobytes())
        return content.hexdigest()[:24] if self.parts else ""

    def on(self, question: Question) -> Judges | None:
        """None if no model labels it. A label that has left its scale counts as none."""
        found: dict[str, Floats] = {}
        for part in (part for part in self.parts if part.question == question.name):
            rows = part.rows @ np.equal.outer(part.labels, question.labels)
            if (usable := rows.sum(axis=1) > 0.5).any():
                table = found.setdefault(part.judge, np.zeros((len(self.item_ids), rows.shape[1])))
                table[part.items[usable]] = rows[usable] / rows[usable].sum(axis=1, keepdims=True)
        if not found:
            return None
        return Judges(question, tuple(found), self.item_ids, np.array(list(found.values())))


def as_stored(question: Question, rows: Mapping[int, Sequence[float]]) -> dict[str, Any]:
    """One question's entry of `Judge.labels`, from probabilities by our task id."""
    return {"labels": list(question.labels), "tasks": list(rows), "rows": list(rows.values())}
