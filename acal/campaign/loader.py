"""Builds a `Campaign` from the store, reading only what has changed since the last one."""

import json
import math
import threading
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from acal.campaign.campaign import (
    Campaign,
    Progress,
    current_config,
    ordered_questions,
    parse_config,
)
from acal.campaign.pool import Pool, PoolJudges
from acal.campaign.settings.fields import CampaignSettings
from acal.data.annotations import Text
from acal.data.results import Result
from acal.store.frames import FrameAt
from acal.store.history import EarlierAnswers
from acal.store.judges import Handover
from acal.store.rows import RevisedQueries
from acal.store.store import Store

CHANGES_WORTH_SAVING = 20_000


class CampaignLoader:
    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._pool: tuple[int, Pool] | None = None
        self._campaign: tuple[tuple[int, Progress, CampaignSettings], Campaign] | None = None
        self._judges = PoolJudges()
        self._handover: Handover | None = None
        self._history: list[EarlierAnswers] = []
        self._history_texts: dict[str, Text] = {}
        self._answers = KeptTable(lambda store: store.answers)
        self._assignments = KeptTable(lambda store: store.assignments)
        self._built_on: Pool | None = None
        self._results: tuple[int, dict[int, Result]] | None = None

    def load(self, store: Store, settings: CampaignSettings) -> Campaign:
        with self._guard:
            revision, pool_revision = store.revisions()
            if self._pool is None or self._pool[0] != pool_revision:
                tasks = store.tasks.frame()
                self._pool = pool_revision, Pool.of(tasks, current_config(store))
                self._judges = PoolJudges.of(store.judges.all(), self._pool[1])
                self._handover = store.judges.handover()
                self._history, self._history_texts = store.history.all(), store.history.texts()
            stamp = revision, Progress.of(store, settings.pilot_tasks), settings
            if self._campaign is None or self._campaign[0] != stamp:
                flags = store.flags.waiting()
                held = frozenset(key for key, n in flags.items() if n >= settings.flags_to_hold)
                if held != self._pool[1].held_keys:
                    self._pool = pool_revision, replace(self._pool[1], held_keys=held)
                self._campaign = stamp, self._build(store, self._pool[1], flags, *stamp)
            return self._campaign[1]

    def save_tables(self, store: Store) -> None:
        """Under the project's lock and after a load, so that nothing erased is written back."""
        with self._guard:
            self._answers.save(store)
            self._assignments.save(store)

    def _build(
        self,
        store: Store,
        pool: Pool,
        flagged: Collection[str],
        revision: int,
        progress: Progress,
        settings: CampaignSettings,
    ) -> Campaign:
        annotators = store.annotators.detached()
        roster = pd.Index([annotator.id for annotator in annotators], dtype=np.int64)

        def placed(frame: pd.DataFrame) -> pd.DataFrame:
            frame = frame.copy(deep=False)
            frame["item"] = pool.positions(frame["task_id"])
            frame["annotator"] = roster.get_indexer(pd.Index(frame["annotator_id"]))
            # A reader takes no lock, so a row can be newer than the pool or roster just loaded.
            return _rows(frame, (frame["item"] >= 0) & (frame["annotator"] >= 0))

        renewed = pool is not self._built_on
        answers = self._answers.at(store, revision, may_have_shrunk=renewed)
        assignments = self._assignments.at(store, revision, may_have_shrunk=renewed)
        answers = placed(_rows(answers, ~answers["deleted"]).drop(columns="deleted"))
        readings, config = _read_answers(store, answers), current_config(store)
        results = self._current_results(store, revision, renewed) if config.needs_results else {}
        self._built_on = pool
        return Campaign(
            progress=progress,
            settings=settings,
            config=config,
            instructions={row.number: row.instructions for row in store.configs.all()},
            questions=ordered_questions(config, settings),
            pool=pool,
            flagged=pool.with_keys(flagged),
            annotators=annotators,
            answers=answers,
            assignments=placed(assignments),
            readings=readings,
            results=results,
            judges=self._judges,
            handover=self._handover,
            history=self._history,
            history_texts=self._history_texts,
        )

    def _current_results(self, store: Store, revision: int, renewed: bool) -> dict[int, Result]:
        """It may still have answers that no longer count."""
        seen, earlier = (None, {}) if renewed or not self._results else self._results
        self._results = revision, earlier | dict(store.answers.current_results(seen))
        return self._results[1]


def _rows(frame: pd.DataFrame, kept: "pd.Series[bool]") -> pd.DataFrame:
    return frame if kept.all() else frame[kept].reset_index(drop=True)


def _read_answers(store: Store, answers: pd.DataFrame) -> list[dict[str, str]]:
    """The distinct readings. Each answer's `choices` is replaced by the position of its own."""
    # An answer is read under the config of its time: an option added since was not declined.
    configs = {row.number: parse_config(row.label_config) for row in store.configs.all()}
    choice_codes, choices = pd.factorize(answers.pop("choices"))
    span = max(configs) + 1
    versions = answers["config_version"].to_numpy(np.int64)
    kinds, answers["reading"] = np.unique(choice_codes * span + versions, return_inverse=True)
    return [configs[kind % span].answers(json.loads(choices[kind // span])) for kind in kinds]


class KeptTable:
    """A whole table in memory, of which only the rows that have changed are read again."""

    def __init__(self, queries: Callable[[Store], RevisedQueries]) -> None:
        self._queries = queries
        self._kept: FrameAt | None = None

    def at(self, store: Store, revision: int, may_have_shrunk: bool) -> pd.DataFrame:
        """The rows by id."""
        table, frame = self._queries(store), None
        # Only a count shows that rows were removed. It comes first, or a new row could hide that.
        most = table.count() if may_have_shrunk else math.inf
        if kept := self._kept or store.frames.get(table.name):
            frame = _updated(kept.frame, table.frame(after_revision=kept.revision))
        if frame is None or len(frame) > most:
            frame = table.frame()
        self._kept = FrameAt(revision, frame)
        return frame

    def save(self, store: Store) -> None:
        """Once enough has changed that a new process would be slow to read it."""
        table = self._queries(store)
        changes = table.count(after_revision=store.frames.revision(table.name))
        if self._kept and changes >= CHANGES_WORTH_SAVING:
            store.frames.put(table.name, self._kept)


def _updated(earlier: pd.DataFrame, changed: pd.DataFrame) -> pd.DataFrame:
    if changed.empty:
        return earlier
    both = pd.concat([earlier, changed], ignore_index=True)
    ids = both["id"].to_numpy()
    order = np.argsort(ids, kind="stable")
    is_latest = np.append(np.diff(ids[order]) != 0, True)
    return both.take(order[is_latest]).reset_index(drop=True)
