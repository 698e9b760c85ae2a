"""A live campaign's answers as `Annotations`, the form that figures and exports take."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd

from acal.annotations import Annotations, Mask
from acal.campaign.campaign import Campaign
from acal.campaign.collected import Collected, load_collected
from acal.label_config import plain_text
from acal.store.ledger import Ledger
from acal.store.tables import Answer, Verdict

SOURCE_ID = "item_id"
"""The data field in which a task keeps the id that it had in its file."""


def project_annotations(campaign: Campaign, *, complete: bool = False) -> Annotations:
    """Annotators are named by email, and items by their task id in the main project.

    Figures leave out people who were left out and labels that are off the scale. A `complete`
    table keeps those labels, and adds the controls that are not questions.
    """
    with campaign.ledger() as ledger:
        collected = load_collected(campaign, ledger)
        if complete:
            return _build(campaign, ledger, collected, complete)
        stamp = collected, ledger.project.title
        return campaign.remember(
            "annotations", stamp, lambda: _build(campaign, ledger, collected, complete)
        )


def _build(campaign: Campaign, ledger: Ledger, collected: Collected, complete: bool) -> Annotations:
    pool, config, questions = collected.pool, campaign.config(ledger), collected.questions
    unknown = collected.unknown_labels()
    details = _details(collected)
    if complete:
        extra = dict.fromkeys((name, value) for _, name, value in unknown)
        questions = tuple(
            replace(q, labels=(*q.labels, *(value for name, value in extra if name == q.name)))
            for q in questions
        )
        _add_other_controls(campaign, ledger, collected, details)
    parts = []
    for question in questions:
        labels = collected.labels(question)
        rows = collected.rated & (labels >= 0)
        values = np.array(question.labels, dtype=object)[labels[rows]]
        parts.append(details[rows].assign(question=question.name, label=values))
    table = pd.concat(parts, ignore_index=True)
    columns = tuple(field.path for field in config.text_fields)
    items = pd.DataFrame(pool.texts, pd.Index(pool.item_ids, name="item_id"), list(columns))
    answered = set(table["annotator_id"].unique())
    people = {m.email: m.attributes for m in collected.members if m.email in answered}
    return Annotations(
        table,
        questions,
        items[pool.in_use],
        pd.DataFrame(list(people.values()), pd.Index(list(people), name="annotator_id")),
        columns,
        title=ledger.project.title,
        instructions=plain_text(campaign.config_version(ledger).instructions),
        routing=_routing(collected),
        final_labels=_final_labels(collected),
        notes=_notes(collected, unknown, complete),
    )


def _details(collected: Collected) -> pd.DataFrame:
    """A row for each answer."""
    answers, pool, pair = collected.answers, collected.pool, ["task_id", "member_id"]
    routed = answers[pair].merge(collected.assignments, on=pair, how="left")
    emails = np.array([member.email for member in collected.members], dtype=object)
    details = pd.DataFrame(
        {
            "item_id": np.array(pool.item_ids, dtype=object)[collected.column("item")],
            "annotator_id": emails[collected.column("annotator")],
            "created_at": answers["created_at"],
            "lead_time": answers["lead_time"].astype(float),
            "round": routed["round"].astype("Int64"),
            "strategy": routed["strategy"],
            "random": routed["random"].eq(True),
            "instructions_version": answers["config_version"],
            "saw_suggestions": answers["saw_suggestions"],
        }
    )
    own_ids = [None if value is None else str(value) for value in pool.data_field(SOURCE_ID)]
    if any(own_ids):
        details["source_id"] = np.array(own_ids, dtype=object)[collected.column("item")]
    return details


def _add_other_controls(
    campaign: Campaign, ledger: Ledger, collected: Collected, details: pd.DataFrame
) -> None:
    config = campaign.config(ledger)
    others = {
        answer: json.dumps(parts, ensure_ascii=False)
        for answer, result in ledger.stream(Answer, "id result", current=True)
        if (parts := config.other_parts(result))
    }
    if others:
        details["other"] = collected.answers["id"].map(others)


def _final_labels(collected: Collected) -> pd.DataFrame:
    pool = collected.pool
    settled = np.flatnonzero((pool.tasks["verdict"] == Verdict.FINAL).to_numpy(bool) & pool.in_use)
    rows = [
        (pool.item_ids[item], question, label)
        for item in settled
        for question, label in pool.tasks["final_labels"].iloc[item].items()
    ]
    return pd.DataFrame(rows, columns=["item_id", "question", "label"], dtype=object)


def _routing(collected: Collected) -> str:
    used = sorted(name for name in collected.assignments["strategy"].unique() if "/" in name)
    if not used:
        return ""
    return (
        f"Tasks were routed by acal, with these sample/annotator strategies: {', '.join(used)}. "
        "Routing can bias an item's vote shares. Rows marked random come from a random sample of "
        "the items, answered by people drawn at random."
    )


def _notes(
    collected: Collected, unknown: list[tuple[str, str, str]], complete: bool
) -> tuple[str, ...]:
    judged = collected.answers["current"].to_numpy(bool) & ~collected.answers["skipped"].to_numpy(
        bool
    )
    left_out: dict[str, Mask] = {
        "were imported under an account that is not a person": collected.imported,
        "are by people who were left out": collected.given & ~collected.rated & ~collected.imported,
        "are on tasks that were discarded or deleted": judged & ~collected.given,
    }
    notes = [
        f"Answers that {why} are not included: {rows.sum():,}."
        for why, rows in left_out.items()
        if rows.any()
    ]
    if unknown:
        fate = "They are kept as they are." if complete else "They are not counted."
        notes.append(f"{describe_unknown(unknown)} {fate}")
    return tuple(notes)


def describe_unknown(unknown: list[tuple[str, str, str]]) -> str:
    task, question, value = unknown[0]
    return (
        f"Task {task} has the label {value!r}, which is not an option of {question!r} "
        f"(answers like this: {len(unknown):,}). Add the option to the labelling config, or have "
        "the answers edited."
    )
