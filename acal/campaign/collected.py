"""Everything collected so far, as tables in memory: what planning, training and figures read."""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from acal.annotations import Indices, Mask, Votes
from acal.campaign.campaign import Campaign, ordered_questions, parse_config
from acal.campaign.pool import Pool, load_pool
from acal.questions import Question
from acal.settings.fields import CampaignSettings
from acal.store.ledger import Above, Ledger
from acal.store.tables import Answer, Assignment, ConfigVersion, Member, Status
from acal.strategies.policy import Policy
from acal.strategies.random_sample import in_test_set

_ANSWER_COLUMNS = (
    "id task_id member_id choices skipped current lead_time created_at config_version "
    "saw_suggestions"
)
_ASSIGNMENT_COLUMNS = (
    "id task_id member_id state since round position strategy decided_by random charged pinned"
)


@dataclass(frozen=True, eq=False)
class Collected:
    """In `answers` and `assignments`, `item` and `annotator` are positions in pool and members."""

    pool: Pool
    members: list[Member]
    questions: tuple[Question, ...]
    policy: Policy
    answers: pd.DataFrame
    """Answers and skips that are not deleted; `current` marks the one of a pair that counts."""
    assignments: pd.DataFrame
    readings: list[dict[str, str]]
    """The label for each question, of the answers whose `reading` is this position."""

    @cached_property
    def annotator_ids(self) -> tuple[str, ...]:
        """Names for the model, which must hold no emails."""
        return tuple(f"user-{member.user_id or -member.id}" for member in self.members)

    @cached_property
    def test_set(self) -> Mask:
        """By item: held out, and used for nothing but the model's metrics."""
        return in_test_set(self.pool.item_ids, self.policy)

    @cached_property
    def rated(self) -> Mask:
        """By answer: a judgement, by a person who counts, of a task in use."""
        counts = [m.status != Status.IMPORTER and not m.left_out for m in self.members]
        return self.given & self._by("annotator", counts)

    @cached_property
    def given(self) -> Mask:
        """By answer: the judgement that counts for its pair, of a task in use."""
        return self._usable & np.asarray(self.answers["current"], dtype=np.bool_)

    @cached_property
    def imported(self) -> Mask:
        """By answer: one of an importer's, which may be several for a task."""
        wanted = [m.status == Status.IMPORTER and not m.left_out for m in self.members]
        return self._usable & self._by("annotator", wanted)

    @property
    def _usable(self) -> Mask:
        skipped = np.asarray(self.answers["skipped"], dtype=np.bool_)
        return ~skipped & self._by("item", self.pool.in_use)

    def _by(self, column: str, flags: Mask | list[bool]) -> Mask:
        """By answer: the flag of its item or its annotator."""
        return np.asarray(flags, dtype=np.bool_)[self.column(column)]

    def with_status(self, *statuses: Status) -> Mask:
        """By annotator."""
        return np.array([member.status in statuses for member in self.members], dtype=bool)

    def column(self, name: str) -> Indices:
        return self.answers[name].to_numpy(np.int64)

    def labels(self, question: Question) -> Indices:
        """By answer: the label's position; -1 where there is none, or it is off the scale."""
        scale = {label: position for position, label in enumerate(question.labels)}
        codes = [scale.get(reading.get(question.name, ""), -1) for reading in self.readings]
        return np.array(codes, dtype=np.int64)[self.column("reading")]

    def votes(self, question: Question, rows: Mask) -> Votes:
        """The chosen answers' labels for one question, over the whole pool and roster."""
        labels = self.labels(question)
        rows = rows & (labels >= 0)
        item, annotator = self.column("item")[rows], self.column("annotator")[rows]
        return Votes(
            question, self.pool.item_ids, self.annotator_ids, item, annotator, labels[rows]
        )

    @cached_property
    def held_out(self) -> Mask:
        """By answer: of a test task, or of another task with the same text."""
        digests = self.pool.digests
        return self._by("item", np.isin(digests, digests[self.test_set]))

    def unknown_labels(self) -> list[tuple[str, str, str]]:
        """The (task id, question, value) of each answer that is off its question's scale."""
        scales = {question.name: question.labels for question in self.questions}
        found = []
        for number, reading in enumerate(self.readings):
            for name, value in reading.items():
                if name in scales and value not in scales[name]:
                    items = self.column("item")[self.given & (self.column("reading") == number)]
                    found += [(self.pool.item_ids[item], name, value) for item in items]
        return found


def current(campaign: Campaign) -> Collected:
    """`load_collected`, for a caller that needs nothing else of the store."""
    with campaign.ledger() as ledger:
        return load_collected(campaign, ledger)


def load_collected(
    campaign: Campaign, ledger: Ledger, settings: CampaignSettings | None = None
) -> Collected:
    """What is committed, under the campaign's settings or under others that are being tried."""
    used = settings or campaign.settings
    stamp = ledger.revisions()[0], used
    return campaign.remember("collected", stamp, lambda: _load(campaign, ledger, used))


def _load(campaign: Campaign, ledger: Ledger, settings: CampaignSettings) -> Collected:
    pool = load_pool(campaign, ledger)
    members = ledger.detached(Member)
    roster = pd.Index([member.id for member in members], dtype=np.int64)

    def placed(frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.copy(deep=False)
        frame["item"] = pool.positions(frame["task_id"])
        frame["annotator"] = roster.get_indexer(pd.Index(frame["member_id"]))
        # A reader takes no lock, so a row can be newer than the pool or roster just loaded.
        return frame[(frame["item"] >= 0) & (frame["annotator"] >= 0)].reset_index(drop=True)

    answers = _up_to_date(campaign, ledger, Answer, f"{_ANSWER_COLUMNS} deleted")
    answers = placed(answers[~answers["deleted"]].drop(columns="deleted"))
    assignments = placed(_up_to_date(campaign, ledger, Assignment, _ASSIGNMENT_COLUMNS))
    # An answer is read under the config of its time: an option added since was not declined.
    configs = {row.number: parse_config(row.label_config) for row in ledger.find(ConfigVersion)}
    choice_codes, choices = pd.factorize(answers.pop("choices"))
    span = max(configs) + 1
    versions = answers["config_version"].to_numpy(np.int64)
    kinds, answers["reading"] = np.unique(choice_codes * span + versions, return_inverse=True)
    readings = [configs[kind % span].answers(json.loads(choices[kind // span])) for kind in kinds]
    questions = ordered_questions(campaign.config(ledger), settings)
    return Collected(pool, members, questions, settings.policy, answers, assignments, readings)


def _up_to_date(
    campaign: Campaign, ledger: Ledger, table: type[Answer | Assignment], columns: str
) -> pd.DataFrame:
    """The whole table, of which only the rows that changed are read after the first time."""
    revision, frame = ledger.revisions()[0], None
    kept = campaign.remember(table.__name__, None, list[tuple[int, pd.DataFrame]])
    for seen, earlier in kept:
        changed = ledger.frame(table, columns, revision=Above(seen))
        frame = pd.concat([earlier[~earlier["id"].isin(changed["id"])], changed])
        frame = frame.sort_values("id", kind="stable", ignore_index=True)
    # Only a count shows that rows have been removed.
    if frame is None or len(frame) > ledger.count(table):
        frame = ledger.frame(table, columns)
    kept[:] = [(revision, frame)]
    return frame
