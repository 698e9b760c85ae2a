"""A campaign as it stands in the store: the frozen value that planning, training and pages read.

No field has a default, so that the loader cannot forget one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from acal.caching import cached_for_latest
from acal.campaign.pool import Pool, PoolJudges
from acal.campaign.seats import expected_annotators
from acal.campaign.settings.fields import CampaignSettings
from acal.campaign.settings.validation import SettingError, SettingName
from acal.data.annotations import Indices, Judges, Mask, Text, Votes
from acal.data.label_config import LabelConfig
from acal.data.questions import Question
from acal.data.results import Result
from acal.errors import AcalError
from acal.routing.budget import ANSWERS_A_TASK
from acal.routing.policy import Policy
from acal.routing.random_sample import (
    JUDGED_SHARE,
    in_random_sample,
    in_test_set,
    tickets,
    verdict_percent,
)
from acal.store.annotators import Annotator, Status
from acal.store.assignments import State
from acal.store.history import EarlierAnswers
from acal.store.judges import Handover
from acal.store.projects import PilotState
from acal.store.store import Store

_WITHOUT_A_QUESTION = {
    "goal": "tasks",
    "sample_strategy": "information",
    "annotator_strategy": "random",
    "stop_width": None,
}
"""With no labels to go by, this spreads the budget evenly over the tasks."""


@dataclass(frozen=True)
class Progress:
    """How far a campaign has come, and whether it is paused or in a pilot."""

    title: str
    started_at: datetime
    round: int
    first_round: int
    """The rounds before it were an earlier campaign's."""
    paused: str | None
    finished: str | None
    """Each of these two holds the reason."""
    pilot: PilotState
    pilot_round: int
    """The round in which the latest pilot began."""
    expected_annotators: int
    """The seats that are free at an open join link."""
    gone: frozenset[int]
    """The annotators who have left a platform's study, by id."""
    fewest_sampled: int
    sample_on_top: bool
    """These two are the project's rules for its random sample."""
    smallest_group: float
    """The share of the team in its smallest camp or group, as last found."""

    @classmethod
    def of(cls, store: Store, pilot_tasks: int) -> Self:
        """With the pilot as the setting has it, which the next pass will store.

        Any new number starts a pilot, unless one is running; and 0 ends it.
        """
        project = store.project
        stored = cls(
            title=project.title,
            started_at=project.started_at,
            round=project.round,
            first_round=project.first_round,
            paused=project.paused,
            finished=project.finished,
            pilot=PilotState(project.pilot),
            pilot_round=project.pilot_round,
            expected_annotators=expected_annotators(store),
            gone=store.parts.gone(),
            fewest_sampled=project.fewest_sampled,
            sample_on_top=project.sample_on_top,
            smallest_group=project.smallest_group,
        )
        if stored.pilot == PilotState.RUNNING:
            return stored if pilot_tasks else replace(stored, pilot=PilotState.DONE)
        is_new = pilot_tasks and project.pilot_size not in (None, pilot_tasks)
        return stored.with_new_pilot() if is_new else stored

    def with_new_pilot(self) -> Self:
        """It lifts the pause that the last pilot ended in, but not one of the manager's."""
        # Its pairs are told from an earlier pilot's by their round.
        pilot_round = self.round + (self.pilot != PilotState.NONE)
        return replace(
            self,
            round=pilot_round,
            paused=None if self.pilot == PilotState.REVIEW else self.paused,
            finished=None,
            pilot=PilotState.RUNNING,
            pilot_round=pilot_round,
        )

    @property
    def halted(self) -> bool:
        """Nothing is routed but a pilot's tasks and what the manager asks for."""
        return self.paused is not None or self.pilot == PilotState.RUNNING


@dataclass(frozen=True, eq=False)
class Campaign:
    """In `answers` and `assignments`, `item` and `annotator` are positions in the two lists."""

    progress: Progress
    settings: CampaignSettings
    config: LabelConfig
    instructions: Mapping[int, str]
    """By config version, the oldest first."""
    questions: tuple[Question, ...]
    """The one that drives routing comes first."""
    pool: Pool
    flagged: Mask
    """By item: an annotator has reported it, and the manager has yet to decide."""
    annotators: list[Annotator]
    answers: pd.DataFrame
    """Answers and skips that are not deleted; `current` marks the one of a pair that counts."""
    assignments: pd.DataFrame
    readings: list[dict[str, str]]
    """The label for each question, of the answers whose `reading` is this position."""
    results: Mapping[int, Result]
    """By answer id; empty unless the config's figures need more than `readings`."""
    judges: PoolJudges
    """Outside models' labels."""
    handover: Handover | None
    history: Sequence[EarlierAnswers]
    history_texts: Mapping[str, Text]

    @cached_property
    def policy(self) -> Policy:
        """The settings, as routing follows them."""
        settings = self.settings
        return settings if self.questions else settings.model_copy(update=_WITHOUT_A_QUESTION)

    def question(self, name: str | None = None) -> Question:
        """The named question, or the one that drives routing."""
        for question in self.questions:
            if not name or name == question.name:
                return question
        if not self.questions:
            raise AcalError(
                "This project asks no question, such as a choice, a rating or a number."
            )
        names = ", ".join(question.name for question in self.questions)
        raise AcalError(f"There is no question {name!r}. Choose one of: {names}.")

    def judges_by_question(self) -> dict[str, Judges]:
        return {q.name: found for q in self.questions if (found := self.judges.on(q))}

    @cached_property
    def annotator_ids(self) -> tuple[str, ...]:
        """Names for the model, which must hold no emails."""
        return tuple(f"user-{annotator.user_id or -annotator.id}" for annotator in self.annotators)

    @cached_property
    def random_sample(self) -> Mask:
        """By item."""
        sizes = self.progress.fewest_sampled, self.verdict_percent, self.left_to_judge is not None
        return in_random_sample(self.pool.sample_ids, self.policy, *sizes)

    @property
    def pool_judges(self) -> list[str]:
        """The judges that have labelled enough of the pool to be left any of it."""
        return _covering((self.judges, self.pool), self.question()) if self.questions else []

    @cached_property
    def full_verdict_percent(self) -> float:
        """The part of the pool that a verdict on them takes."""
        people = self.with_status(Status.ACTIVE, Status.PAUSED) & ~self.left_out
        tasks, team = int(self.pool.routable.sum()), int(people.sum())
        return verdict_percent(tasks, team, self.progress.smallest_group, self.policy)

    @cached_property
    def verdict_percent(self) -> float:
        """The part on which they are tested. A judge that comes late gets what is left to spend."""
        if self.handover and self.left_to_judge is not None:
            return self.handover.stage * self.full_verdict_percent
        if not self.pool_judges:
            return 0
        rows, policy, routable = self.assignments, self.policy, self.pool.routable
        if self.progress.finished:
            undrawn = routable & ~np.isin(np.arange(len(routable)), rows["item"][rows["random"]])
            afforded = tickets(self.pool.sample_ids, policy.seed)[undrawn].min(initial=100)
        else:
            routed = (rows["state"] == State.ANSWERED) & rows["charged"] & ~rows["random"]
            left = (policy.budget or ANSWERS_A_TASK * routable.sum()) - routed.sum()
            afforded = 100 * left / policy.irr_annotators / routable.sum()
        return min(self.full_verdict_percent, max(float(afforded), policy.irr_percent))

    @cached_property
    def left_to_judge(self) -> Mask | None:
        """By item; None unless a handover is in force. A task whose label changes comes back."""
        handover = self.handover
        if not handover or handover.paused or self.policy.goal == "pool":
            return None
        if not self.questions or self.question().name != handover.question:
            return None
        left = _still_left((handover, self.judges, self.pool), self.questions)
        return left if left.any() else None

    @cached_property
    def test_set(self) -> Mask:
        """By item: held out, and used for nothing but the model's metrics."""
        return in_test_set(self.pool.sample_ids, self.policy)

    @cached_property
    def rated(self) -> Mask:
        """By answer: a judgement, by a person who counts, of a task in use."""
        return self.given & self.counts

    @cached_property
    def judged(self) -> Mask:
        """By answer: what `rated` would be if no task were discarded or deleted."""
        current, skipped = (self.answers[name].to_numpy(bool) for name in ("current", "skipped"))
        return np.asarray(current & ~skipped & self.counts)

    @cached_property
    def counts(self) -> Mask:
        """By answer: its author is a person, and is not left out."""
        return self._by("annotator", ~self.with_status(Status.IMPORTER) & ~self.left_out)

    @cached_property
    def given(self) -> Mask:
        """By answer: the judgement that counts for its pair, of a task in use."""
        return self._usable & np.asarray(self.answers["current"], dtype=np.bool_)

    @cached_property
    def imported(self) -> Mask:
        """By answer: one of an importer's, which may be several for a task."""
        wanted = self.with_status(Status.IMPORTER) & ~self.left_out
        return self._usable & self._by("annotator", wanted)

    @property
    def _usable(self) -> Mask:
        skipped = np.asarray(self.answers["skipped"], dtype=np.bool_)
        return ~skipped & self._by("item", self.pool.in_use)

    def _by(self, column: str, flags: Mask) -> Mask:
        """By answer: the flag of its item or its annotator."""
        return flags[self.column(column)]

    @cached_property
    def left_out(self) -> Mask:
        """By annotator."""
        return np.array([annotator.left_out for annotator in self.annotators], dtype=bool)

    @property
    def working(self) -> Mask:
        """By annotator: may be given work. Answers that would be left out are not asked for."""
        gone = np.array([one.id in self.progress.gone for one in self.annotators], dtype=bool)
        return np.asarray(self.with_status(Status.ACTIVE) & ~self.left_out & ~gone)

    @property
    def has_begun(self) -> bool:
        """Whether it has assigned any work."""
        return bool((self.assignments["round"] >= self.progress.first_round).any())

    def with_status(self, *statuses: Status) -> Mask:
        """By annotator."""
        return np.array([annotator.status in statuses for annotator in self.annotators], dtype=bool)

    def column(self, name: str) -> Indices:
        return self.answers[name].to_numpy(np.int64)

    def labels(self, question: Question) -> Indices:
        """By answer: the label's position; -1 where there is none, or it is off the scale."""
        given = (reading.get(question.name) for reading in self.readings)
        codes = [-1 if label is None else question.position(label) for label in given]
        return np.array(codes, dtype=np.int64)[self.column("reading")]

    def given_labels(self, question: Question) -> NDArray[np.object_]:
        """By answer: the label as it was given, such as an exact number; None if there is none."""
        given = [reading.get(question.name) for reading in self.readings]
        return np.array(given, dtype=object)[self.column("reading")]

    def votes(self, question: Question, rows: Mask) -> Votes:
        """The chosen answers' labels for one question, over the whole pool and roster."""
        labels = self.labels(question)
        rows = rows & (labels >= 0)
        item, annotator = self.column("item")[rows], self.column("annotator")[rows]
        exact = question.numbers(reading.get(question.name, "") for reading in self.readings)
        numbers = (
            None if exact is None else np.array(exact, np.float64)[self.column("reading")[rows]]
        )
        ids = self.pool.item_ids, self.annotator_ids
        return Votes(question, *ids, item, annotator, labels[rows], numbers)

    @cached_property
    def held_out(self) -> Mask:
        """By answer: of a test task, or of another task that shows the same."""
        shown = self.pool.shown_digests
        return self._by("item", np.isin(shown, shown[self.test_set]))

    def unknown_labels(self) -> list[tuple[str, str, str]]:
        """The (task id, question, value) of each answer that is off its question's scale."""
        scales = {question.name: question for question in self.questions if not question.open}
        found = []
        for number, reading in enumerate(self.readings):
            for name, value in reading.items():
                if name in scales and scales[name].position(value) < 0:
                    items = self.column("item")[self.given & (self.column("reading") == number)]
                    found += [(self.pool.item_ids[item], name, value) for item in items]
        return found


@cached_for_latest
def _covering(source: tuple[PoolJudges, Pool], question: Question) -> list[str]:
    judges, routable = source[0].on(question), source[1].routable
    if judges is None or not routable.any():
        return []
    return list(compress(judges.names, judges.covered[:, routable].mean(axis=1) >= JUDGED_SHARE))


@cached_for_latest
def _still_left(source: tuple[Handover, PoolJudges, Pool], questions: tuple[Question, ...]) -> Mask:
    handover, judges, pool = source
    items, promised = pool.positions(handover.tasks), np.zeros(len(pool), dtype=np.int64)
    promised[items[items >= 0]] = np.array(handover.labels, dtype=np.int64)[items >= 0]
    return np.asarray(
        (promised > 0) & (promised == judges.label_digests(handover.judge, questions))
    )


parse_config = lru_cache(maxsize=64)(LabelConfig.parse)


def current_config(store: Store) -> LabelConfig:
    return parse_config(store.configs.current().label_config)


def ordered_questions(config: LabelConfig, settings: CampaignSettings) -> tuple[Question, ...]:
    """Every question, with the one that drives routing first."""
    questions = config.questions(settings.ordinal)
    names = [question.name for question in questions]
    for setting, given in (("question", [settings.question]), ("ordinal", settings.ordinal)):
        for name in given:
            if name is not None and name not in names:
                raise SettingError(
                    "The setting ",
                    SettingName(setting),
                    f" names {name!r}, which is not a question of the labelling config. "
                    f"Use one of: {', '.join(names) or 'none, as it asks none'}.",
                )
    return tuple(sorted(questions, key=lambda question: question.name != settings.question))
