"""Prodigy's examples, as `prodigy db-out` writes them, also after `prodigy review`."""

import re
from collections.abc import Iterator
from typing import Any

from acal.data.questions import NO, YES
from acal.errors import AcalError, Note, Use
from acal.formats.cells import collection, convert, mapping, tidy
from acal.formats.containers.table import Table
from acal.formats.labels import DEFAULT_QUESTION
from acal.formats.layout import Layout
from acal.formats.layouts.extract import RESULT, Extract, Tool, objects, span_result, ticks
from acal.formats.layouts.fields import read_fields
from acal.formats.layouts.reshaping import Row, unfold

_SESSIONS = ("_annotator_id", "_session_id")
_USED = (
    *("answer", "accept", "options", "label", "spans", "relations", "tokens", "config", *_SESSIONS),
    *("versions", "sessions", "view_id", "_view_id", "_input_hash", "_task_hash"),
)
_MACHINERY = ["score", "priority", "_is_binary", "default"]
_UNNAMED_SESSION = re.compile(r"(.*\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d)?")
_MARKING = ("ner_manual", "spans_manual", "pos_manual", "relations")
_BINARY = ("classification", "text", "ner", "spans", "pos", "dep", "image", "audio", "diff", "")
_CUSTOM = ("blocks", "html")


def _fits(table: Table, layout: Layout) -> bool:
    return {"_input_hash", "answer"} <= set(table.columns)


def _read(table: Table, layout: Layout) -> Extract:
    table.frame = table.frame.drop(columns=_MACHINERY, errors="ignore")
    # Only their presence matters, and they are most of a file.
    for name in {"tokens", "options", "relations"} & set(table.columns):
        table.frame[name] = table.frame[name].notna() & table.frame[name].astype(bool)
    cards = _Cards(table, layout)
    long = unfold(table, cards.columns, cards)
    long.frame = long.frame.reindex(columns=list(dict.fromkeys([*long.columns, "label"])))
    long.frame = long.frame[long.frame["_input_hash"].notna()]
    sessions = [name for name in _SESSIONS if name in long.frame]
    named = (n for n in sessions if not all(map(_UNNAMED_SESSION.fullmatch, long.tidy(n))))
    annotator = "sessions" if "sessions" in long.frame else next(named, None)
    if annotator == "sessions":
        # A data set may hold reviewed cards beside others.
        for name in sessions:
            long.frame[annotator] = long.frame[annotator].fillna(long.frame[name])
    found = read_fields(long, layout, item="_input_hash", annotator=annotator, fields=["label"])
    found.unread_questions = []
    found.items = found.items.drop(
        columns=["answer", "_task_hash", "sessions", *_SESSIONS], errors="ignore"
    )
    if found.final_labels is not None:
        found.final_labels["label"] = convert(found.final_labels["label"], _final)
    if not layout.labels:
        found.columns["labels"] = tuple(cards.sources)
    if "relations" in table.frame:
        found.notes.append(Note(f"{table.name}: relations are not read, only their spans."))
    return found


class _Cards:
    """The answers on each card. What `answer` means depends on the card's interface."""

    def __init__(self, table: Table, layout: Layout) -> None:
        self.table, self.layout = table, layout
        self.columns = [name for name in _USED if name in table.frame]
        self.sources: dict[str, None] = {}
        self.has_rejects = table.tidy("answer").str.lower().eq("reject").any()
        spans = map(collection, table.frame["spans"]) if "spans" in table.frame else ()
        # Old versions name no interface. A card to accept or reject shows just one span.
        self.has_marks = any(isinstance(own, list) and len(own) != 1 for own in spans)

    def __call__(self, row: int, *cells: Any) -> Iterator[Row]:
        card = dict(zip(self.columns, cells, strict=True))
        is_review = bool(card.get("versions"))
        own = {name: card[name] for name in _SESSIONS if name in card}
        final = (self._answer(row, card) or {}) if is_review else {}
        count = 0
        for version, people in self._versions(row, card) if is_review else [(card, [None])]:
            if (answer := self._answer(row, version)) is None:
                self.table.left_out["ignored or rejected card"] += len(people)
                continue
            if final and all(final.get(n) == answer.get(n) for n in ("_input_hash", "question")):
                answer["final_label"] = final.get("label")
            count += len(people)
            yield from (answer | (own if p is None else {"sessions": p}) for p in people)
        if not count:
            yield {"_input_hash": None}

    def _versions(self, row: int, card: Row) -> Iterator[tuple[Row, list[Any]]]:
        """People who answered alike share a version. In a second review, it is a reviewer's."""
        shared = {name: card.get(name) for name in ("options", "config", "view_id", "_input_hash")}
        for version in objects(card["versions"], f"{self.table.name}, row {row}", "versions"):
            people = version.get("sessions")
            if version.get("versions"):
                yield from self._versions(row, shared | version)
            elif isinstance(people, list) and people:
                yield shared | version, people
            else:
                raise self.table.error(
                    row, "one of the versions names no sessions. Export the data set again."
                )

    def _answer(self, row: int, card: Row) -> Row | None:
        decision, view = tidy(card.get("answer")).lower(), tidy(card.get("_view_id"))
        view = tidy(card.get("view_id")) if view in ("review", "") else view
        options, label, spans = card.get("options"), tidy(card.get("label")), card.get("spans")
        answer = {name: card.get(name) for name in ("_input_hash", "_task_hash")}
        answer["answer"] = decision
        if decision not in ("accept", "reject"):
            if decision in ("ignore", ""):
                return None
            raise self.table.error(
                row, f"Prodigy's answers are accept, reject or ignore, not {decision!r}. Mend it."
            )
        is_marked = (
            view in _MARKING
            or (view == "blocks" and bool(card.get("tokens") or (spans is not None and not label)))
            or (view == "" and spans is not None and self.has_marks)
        )
        marks = objects(spans, f"{self.table.name}, row {row}", "spans") if spans else []
        # Spans on images and recordings have points or seconds.
        is_marked = is_marked and all(isinstance(span.get("start"), int) for span in marks)
        if is_marked:
            ends = ((span.get("start"), span.get("end"), span.get("label")) for span in marks)
            answer[RESULT], self.sources["spans"] = span_result("spans", ends), None
        elif marks and view in ("choice", *_BINARY):
            # Each suggested span is a card of its own.
            answer["_input_hash"] = answer["_task_hash"] or answer["_input_hash"]
        if options:
            is_multiple = mapping(card.get("config")).get("choice_style") == "multiple"
            ticked = card.get("accept") or ([] if is_multiple else None)
            answer |= {"question": DEFAULT_QUESTION, "label": ticked}
            self.sources["accept"] = None
        if options or is_marked:
            return answer if decision == "accept" else None
        is_asked = bool(label) or (self.has_rejects and not marks)
        if view in _BINARY or (view in _CUSTOM and is_asked):
            self.sources["answer"] = None
            given = YES if decision == "accept" else NO
            return answer | {"question": label or DEFAULT_QUESTION, "label": given}
        if self.layout.labels:
            return answer if decision == "accept" or "answer" in self.layout.labels else None
        raise AcalError(
            f"{self.table.name}, row {row}: this {view!r} card has no options, no spans of text "
            "and no label to accept, which is all that acal reads of Prodigy.",
            Use("If a field holds the answers, name it", label_column=...),
        )


def _final(cell: str) -> str:
    chosen = collection(cell)
    return ticks(chosen) if isinstance(chosen, list) else cell


TOOL = Tool("Prodigy examples", Table, _fits, _read)
