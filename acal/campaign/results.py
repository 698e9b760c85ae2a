"""A live campaign's answers as `Annotations`, the form that figures and exports take."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from acal.analysis.distances import judge_labels
from acal.caching import cached_for_latest
from acal.campaign.campaign import Campaign
from acal.campaign.pool import SOURCE_ID
from acal.data.annotations import Annotations, Handed, LeftOutNote, Mask
from acal.data.fields import plain_text
from acal.data.label_config import LabelConfig
from acal.data.results import Result
from acal.data.tabulation import item_table, media_columns, tabulate
from acal.errors import Note
from acal.numbers import count
from acal.store.assignments import BY_HAND, PILOT, State
from acal.store.tasks import Decision

if TYPE_CHECKING:
    from acal.analysis.camps import Camps


@cached_for_latest
def campaign_annotations(campaign: Campaign) -> Annotations:
    """For figures. Annotators are named by email, and items by their task id in the main project.

    It leaves out people who were left out, and labels that are off the scale.
    """
    if campaign.config.needs_results:
        results = campaign.results
        return from_results(campaign, list(results), list(results.values()), {}, complete=False)
    details, questions, parts = _details(campaign), [], []
    for question in campaign.questions:
        given = campaign.given_labels(question)
        if question.open:
            question = question.including(filter(None, given[campaign.rated]))
        rows = campaign.rated & (campaign.labels(question) >= 0)
        questions.append(question)
        parts.append(details[rows].assign(question=question.name, label=given[rows]))
    table = pd.concat(parts or [details[:0].assign(question="", label="")], ignore_index=True)
    annotations = Annotations(
        table,
        tuple(questions),
        item_table(campaign.config, _task_data(campaign)),
        pd.DataFrame(index=table["annotator_id"].unique()),
        tuple(field.path for field in campaign.config.text_fields),
        media_columns=media_columns(campaign.config),
    )
    return _described(campaign, annotations, complete=False)


@cached_for_latest
def campaign_camps(campaign: Campaign, question: str) -> "Camps":
    from acal.analysis.camps import find_camps  # It needs scipy, which would slow every command.

    return find_camps(campaign_annotations(campaign), question)


def from_results(
    campaign: Campaign,
    ids: Sequence[int],
    results: Sequence[Result],
    configs: Mapping[int, LabelConfig],
    complete: bool,
) -> Annotations:
    """From the results of the answers with these ids, each read under its version's config."""
    at = pd.Index(np.asarray(ids, dtype=np.int64)).get_indexer(pd.Index(campaign.answers["id"]))
    # An answer can have been replaced since the campaign was loaded.
    rows = campaign.rated & (at >= 0)
    details = _details(campaign)[rows]
    annotations = tabulate(
        campaign.config,
        details,
        [results[place] for place in at[rows]],
        _task_data(campaign),
        seen=list(map(configs.get, details["instructions_version"].tolist())),
        ordinal=campaign.settings.ordinal,
        complete=complete,
    )
    questions = sorted(annotations.questions, key=lambda q: q.name != campaign.settings.question)
    return _described(campaign, replace(annotations, questions=tuple(questions)), complete)


def instruction_versions(campaign: Campaign) -> dict[str, str]:
    return {str(number): plain_text(text) for number, text in campaign.instructions.items()}


def held_back_notes(campaign: Campaign) -> Iterator[Note]:
    held = np.flatnonzero(campaign.pool.held_back)
    if bare := int(np.isin(held, campaign.column("item")[campaign.rated], invert=True).sum()):
        yield Note(
            f"Flags hold back {count(bare, 'task')} with no answer. Estimates for the pool take "
            "them to be like the rest, which distressing tasks may not be."
        )


def describe_unknown(unknown: list[tuple[str, str, str]]) -> str:
    task, question, value = unknown[0]
    return (
        f"Task {task} has the label {value!r}, which is not an option of {question!r} "
        f"(answers like this: {len(unknown):,}). Add the option to the labelling config, or have "
        "the answers edited."
    )


def _described(campaign: Campaign, annotations: Annotations, complete: bool) -> Annotations:
    answered = set(annotations.annotators.index)
    people = {one.email: one.attributes for one in campaign.annotators if one.email in answered}
    authors = np.unique(campaign.column("annotator")[campaign.given])
    left_out = tuple(
        campaign.annotators[author].email for author in authors[campaign.left_out[authors]]
    )
    versions = instruction_versions(campaign)
    return replace(
        annotations,
        annotators=pd.DataFrame(list(people.values()), pd.Index(list(people), name="annotator_id")),
        title=campaign.progress.title,
        instructions=versions[str(max(campaign.instructions))],
        versions=versions,
        routing=_routing(campaign),
        final_labels=_final_labels(campaign),
        notes=(*annotations.notes, *_notes(campaign, left_out, complete)),
        left_out=left_out,
        judges=campaign.judges.names,
        handover=_handed(campaign),
    )


def _handed(campaign: Campaign) -> Handed | None:
    if not campaign.handover or campaign.left_to_judge is None:
        return None
    judge, left = campaign.handover.judge, campaign.left_to_judge & campaign.pool.in_use
    labels = pd.DataFrame(index=pd.Index(campaign.pool.item_ids)[left])
    for name, found in campaign.judges_by_question().items():
        if judge in found.names:
            given = judge_labels(found, judge)[left]
            labels[name] = np.array([*found.question.labels, None], object)[given]
    return Handed(judge, labels)


def _task_data(campaign: Campaign) -> dict[str, dict[str, Any]]:
    pool = campaign.pool
    data = pool.tasks["data"].tolist()
    return {pool.item_ids[item]: data[item] for item in np.flatnonzero(pool.in_use)}


def _details(campaign: Campaign) -> pd.DataFrame:
    """A row for each answer."""
    answers, pool, pair = campaign.answers, campaign.pool, ["task_id", "annotator_id"]
    routing = campaign.assignments[[*pair, "round", "strategy", "random"]]
    routed = answers[pair].merge(routing, on=pair, how="left")
    item, emails = campaign.column("item"), [annotator.email for annotator in campaign.annotators]
    details = pd.DataFrame(
        {
            "item_id": pd.array(pool.item_ids, dtype="str").take(item),
            "annotator_id": pd.array(emails, dtype="str").take(campaign.column("annotator")),
            "created_at": answers["created_at"],
            "lead_time": answers["lead_time"].astype(float),
            "round": routed["round"].astype("Int64"),
            "strategy": routed["strategy"],
            "random": routed["random"].eq(True),
            "instructions_version": answers["config_version"],
            "saw_suggestions": answers["saw_suggestions"],
        },
        copy=False,
    )
    if campaign.verdict_percent:
        # A judge's sample thins out as the pool grows, and must not overweight the first tasks.
        dropped = details["random"] & ~campaign.random_sample[item]
        details.loc[dropped, ["random", "strategy"]] = False, "earlier-sample"
    own_ids = [None if value is None else str(value) for value in pool.data_field(SOURCE_ID)]
    if any(own_ids):
        details["source_id"] = pd.array(own_ids, dtype="str").take(item)
    return details


def _final_labels(campaign: Campaign) -> pd.DataFrame:
    pool = campaign.pool
    settled = np.flatnonzero(
        (pool.tasks["decision"] == Decision.FINAL).to_numpy(bool) & pool.in_use
    )
    rows = [
        (pool.item_ids[item], question, label)
        for item in settled
        for question, label in pool.tasks["final_labels"].iloc[item].items()
    ]
    return pd.DataFrame(rows, columns=["item_id", "question", "label"], dtype=object)


def _routing(campaign: Campaign) -> str:
    rows = campaign.assignments
    answered = rows["state"] == State.ANSWERED
    used, ways = set(rows["strategy"][answered].unique()), []
    if strategies := sorted(name for name in used if "/" in name):
        ways.append(
            "Tasks were routed by acal, with these sample/annotator strategies: "
            f"{', '.join(strategies)}. Routing can bias an item's vote shares."
        )
    if rows["random"][answered].any():
        ways.append(
            "Rows marked random come from a random sample of the items, answered by people drawn "
            "at random."
        )
    if PILOT in used:
        ways.append("In a pilot, everyone was given the same items.")
    if BY_HAND in used:
        ways.append("A manager assigned some items by hand.")
    return " ".join(ways)


def _notes(campaign: Campaign, left_out: tuple[str, ...], complete: bool) -> Iterator[Note]:
    def missing(why: str, rows: Mask, kind: type[Note] = Note) -> Iterator[Note]:
        if rows.any():
            yield kind(f"Answers that {why} are not included: {rows.sum():,}.")

    judged = (campaign.answers["current"] & ~campaign.answers["skipped"]).to_numpy(bool)
    yield from missing("were imported under an account that is not a person", campaign.imported)
    yield from missing(
        f"are by people who were left out ({', '.join(left_out)})",
        campaign.given & campaign.left_out[campaign.column("annotator")],
        LeftOutNote,
    )
    yield from missing("are on tasks that were discarded or deleted", judged & ~campaign.given)
    yield from held_back_notes(campaign)
    if unknown := campaign.unknown_labels():
        fate = "They are kept as they are." if complete else "They are not counted."
        yield Note(f"{describe_unknown(unknown)} {fate}")
