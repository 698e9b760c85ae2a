"""Asking a language model about a project's tasks. Its labels become those of a judge.

Nothing is sent before a trial that the manager asks for, and no more until they start it.
"""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from typing import Any

import numpy as np

from acal.caching import digest
from acal.campaign.campaign import parse_config
from acal.campaign.pool import Pool
from acal.campaign.workspace import AttachedProject
from acal.data.fields import plain_text
from acal.errors import AcalError, Action, Do, Note
from acal.llm.form import Form, UnaskableError
from acal.llm.replies import Reply
from acal.llm.run import CapError, OutageError, Prompt, Run, Tally, Trial
from acal.llm.setup import Setup, SetupError
from acal.numbers import count
from acal.routing.random_sample import tickets
from acal.store.asking import Asking
from acal.store.database import BusyError
from acal.store.judges import as_stored
from acal.store.rows import now
from acal.store.store import Store

SLICE_SECONDS = 60
"""How long a job asks before it stores the labels, and lets another project have its turn."""

_SLOTS = 32
"""So many processes can ask at once."""
_RETRY_SECONDS = 60
_WORTH_PUBLISHING = 1.25
_QUIET = timedelta(seconds=30)
_GO_ON = Do("Go on asking", Action.ASK)
_RAISE_CAP = Do("Raise the cap", Action.RAISE_CAP)


class ProjectRun(Run):
    """About the tasks as they are now. A change to them calls it off, so nothing old is sent."""

    def __init__(self, project: AttachedProject, setup: Setup) -> None:
        with project.store() as store:
            form = _form(store)
        super().__init__(setup, form, project.workspace.deployment.llm_key)
        self._project, self._slot, self._is_trial = project, 0, False
        self.follow_pool()

    @property
    def stamp(self) -> str:
        """Of what a page shows, so that the manager agrees to nothing else."""
        return digest(self.name, self.form.reads)

    def follow_pool(self) -> None:
        with self._project.store() as store:
            self.revision = store.revisions()[1]
        campaign = self._project.campaign()
        self._pool = campaign.pool
        self._messages = _messages(self._pool, campaign.settings.seed, self.form)

    def is_current(self, store: Store, row: Asking) -> bool:
        is_same = self.api_key == self._project.workspace.deployment.llm_key
        with suppress(UnaskableError):
            return is_same and row.setup == self.setup.model_dump() and _form(store) is self.form
        return False

    def prompts(self) -> Iterator[Prompt]:
        alike = self._messages.items()
        return (Prompt(self.key_of(message), message, tasks) for message, tasks in alike if message)

    def task_name(self, task: int) -> str:
        return self._pool.item_ids[int(self._pool.positions([task])[0])]

    def not_sent(self) -> int:
        return len(self._messages.get(None, ()))

    def replies(self, keys: Collection[str]) -> dict[str, Reply]:
        with self._project.store() as store:
            return {key: Reply(*reply) for key, reply in store.asking.replies(keys).items()}

    def spent(self) -> float:
        with self._project.store() as store:
            return row.spent if (row := store.asking.get()) else 0

    def labels(self) -> dict[str, Any]:
        """As a judge's are stored."""
        rows: dict[str, dict[int, list[float]]] = {q.name: {} for q in self.form.questions}
        for prompt, reply in self.answered():
            for question, shares in self.form.shares(reply.shares if reply else ()):
                rows[question.name] |= dict.fromkeys(prompt.tasks, shares.round(6).tolist())
        return {q.name: as_stored(q, rows[q.name]) for q in self.form.questions if rows[q.name]}

    def try_out(self) -> Trial:
        self._project.require_attached()
        self._is_trial = True
        try:
            return super().try_out()
        finally:
            self._is_trial = False

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Holds a slot, and frees the claims of slots whose processes have died."""
        with self._project.store() as store:
            used = set(store.asking.claims().values())
        lock, free = self._project.workspace.database.lock, list[int]()
        with ExitStack() as held:
            for slot in (slot for slot in range(_SLOTS) if slot in used or not free):
                with suppress(BusyError):
                    held.enter_context(lock(f"asking-{self._project.id}-{slot}"))
                    free.append(slot)
            if not free:
                raise BusyError("Too many processes are asking the model. Try again in a moment.")
            with self._project.store() as store:
                store.asking.locked()
                store.asking.release([k for k, at in store.asking.claims().items() if at in free])
            self._slot = free[0]
            yield

    @contextmanager
    def ledger(self) -> Iterator["_Ledger"]:
        with self._project.store() as store:
            row = store.asking.locked()
            is_wanted = self._is_trial or (
                store.revisions()[1] == self.revision
                and _is_on(store, row)
                and self.is_current(store, row)
            )
            yield (ledger := _Ledger(store, self._slot, row.spent, not is_wanted))
            row.spent = ledger.spent


@dataclass
class _Ledger:
    store: Store
    slot: int
    spent: float
    is_called_off: bool

    def taken(self, keys: Collection[str]) -> Collection[str]:
        return {*self.store.asking.replies(keys), *self.store.asking.claims()}

    def claim(self, keys: Collection[str]) -> None:
        self.store.asking.claim(keys, self.slot)

    def release(self, replies: Mapping[str, Reply | None]) -> None:
        if replies:
            self.store.asking.release(replies)
            self.store.asking.keep({key: list(reply) for key, reply in replies.items() if reply})


def _form(store: Store) -> Form:
    config = store.configs.current()
    return _form_of(config.label_config, config.instructions)


@lru_cache(maxsize=64)
def _form_of(label_config: str, instructions: str) -> Form:
    return Form.of_config(parse_config(label_config), plain_text(instructions))


@lru_cache(maxsize=1)
def _messages(pool: Pool, seed: int, form: Form) -> dict[str | None, list[int]]:
    """With each one's tasks. By ticket, so the random sample is first and any part is random."""
    data, ids = pool.tasks["data"].tolist(), pool.tasks["id"].tolist()
    order = np.argsort(tickets(pool.sample_ids, seed), kind="stable")
    alike: dict[str | None, list[int]] = {}
    for item in order[pool.in_use[order]].tolist():
        alike.setdefault(form.message(data[item]), []).append(ids[item])
    return alike


# What the manager does and sees


@dataclass(frozen=True)
class AskStatus:
    setup: Setup
    judge: str
    is_on: bool
    problem: Note | None
    can_resume: bool
    """It is stopped, and would send only what the manager has seen."""
    tally: Tally
    spent: float

    @property
    def is_capped(self) -> bool:
        return self.problem is not None and _RAISE_CAP in self.problem.fixes


def last_setup(project: AttachedProject) -> dict[str, Any]:
    with project.store() as store:
        return (row.setup if (row := store.asking.get()) else None) or {}


def example_prompt(project: AttachedProject) -> str:
    """It is the same for any model."""
    with project.store() as store:
        form = _form(store)
    messages = _messages((campaign := project.campaign()).pool, campaign.settings.seed, form)
    return form.prompt(next(filter(None, messages), None))


def ask_status(project: AttachedProject) -> AskStatus | None:
    """None unless a model has been started."""
    with project.store() as store:
        row = store.asking.get()
        if not (row and row.judge and row.setup):
            return None
        is_on, problem = _is_on(store, row), next(ask_problems(store), None)
        can_resume = not (is_on or store.project.detached_at or _unseen(store, row))
    setup, tally = Setup(**row.setup), Tally()
    with suppress(UnaskableError):
        tally = ProjectRun(project, setup).tally()
    return AskStatus(setup, row.judge, is_on, problem, can_resume, tally, row.spent)


def ask_problems(store: Store) -> Iterator[Note]:
    """Why the model is not being asked, unless the manager stopped it."""
    row = store.asking.get()
    if not (row and row.judge) or store.project.detached_at:
        return
    stopped = f"Asking {row.judge} has stopped."
    if row.attachment is None:
        if row.problem:
            yield row.problem.after(stopped)
    elif row.attachment != store.project.attachment:
        yield Note(
            f"{stopped} The project was restored or attached again, and what was spent after a "
            "backup is not counted.",
            _GO_ON,
        )
    elif unseen := _unseen(store, row):
        yield unseen.after(stopped)
    elif row.problem:
        yield row.problem.after(f"Some tasks wait for {row.judge}, and will be asked again.")


def start_asking(project: AttachedProject, run: ProjectRun, stamp: str) -> str:
    """After a trial. `stamp` is that of the run which the manager was shown."""
    if stamp != run.stamp:
        raise AcalError("The instructions or the config have changed. Look at the prompt again.")
    (trial := run.trial()).require_answers()
    name = run.setup.llm
    with project.store() as store:
        row, kept = store.asking.locked(), store.judges.from_files()
        store.project.require_attached()
        earlier = kept.pop(row.judge or "", None)
        if name in kept or name in store.judges.in_studio():
            name = f"{name} (asked)"
        if earlier and earlier.name != name:
            store.judges.delete(earlier)
        row.setup, row.judge = run.setup.model_dump(), name
        row.approved = _approval(run.form, run.setup.cap)
        row.start(store.project.attachment)
    run.follow_pool()
    _publish(project, run, at_once=True)
    left = f"the other {count(trial.tally.left, 'task')}, and " * bool(trial.tally.left)
    return f"{name} is asked about {left}new tasks as they arrive."


def stop_asking(project: AttachedProject) -> str:
    with project.store() as store:
        row = _started(store)
        row.stop()
        return f"{row.judge} is no longer asked. Its labels so far stay in use."


def resume_asking(project: AttachedProject) -> str:
    with project.store() as store:
        row = _started(store)
        store.project.require_attached()
        if unseen := _unseen(store, row):
            raise AcalError(unseen)
        row.start(store.project.attachment)
        return f"{row.judge} is asked again."


def _started(store: Store) -> Asking:
    if (row := store.asking.get() and store.asking.locked()) and row.judge:
        return row
    raise AcalError("No model is being asked.", Do("Set one up", Action.ASK))


def _approval(form: Form, cap: float | None) -> str:
    """New instructions ask every task again. A cap bounds that, but not which fields are sent."""
    return digest(form.reads, form.system if cap is None else None)


def _unseen(store: Store, row: Asking) -> Note | None:
    try:
        if row.approved == _approval(_form(store), (row.setup or {}).get("cap")):
            return None
    except UnaskableError as error:
        return error.note
    return Note(
        "The instructions or the labelling config have changed, so its labels are set aside, and "
        "every task would be paid for again.",
        Do("See the new prompt and its cost", Action.ASK),
    )


def _is_on(store: Store, row: Asking) -> bool:
    project = store.project
    is_started = row.attachment == project.attachment and not project.detached_at
    return is_started and not _unseen(store, row)


# The job


@dataclass
class LastAsk:
    """What a process keeps between jobs: what it has learned of the server, and what is done."""

    run: ProjectRun | None = None
    done_for: object = None


def ask_model(
    project: AttachedProject,
    seconds: float = SLICE_SECONDS,
    last: LastAsk | None = None,
    advance: Callable[[int], None] = lambda _: None,
) -> None:
    """Ask for about this long, if that is wanted, and bring the judge's labels up to date.

    It takes no lock of the project's, so neither routing nor training waits for it.
    """
    last = last or LastAsk()
    with project.store() as store:
        row = store.asking.get()
        if not (row and row.judge and row.setup) or store.project.detached_at:
            return
        is_due = seconds > 0 and _is_on(store, row) and not row.is_waiting
        circumstances = store.revisions()[1], row.setup, is_due
        is_same = last.run is not None and last.run.is_current(store, row)
    if circumstances == last.done_for:
        return
    try:
        run = last.run = (
            last.run if last.run and is_same else ProjectRun(project, Setup(**row.setup))
        )
    except UnaskableError:
        with project.store() as store:
            if (judge := store.judges.from_files().get(row.judge)) and judge.labels:
                store.judges.put(row.judge, {})
        return
    run.follow_pool()
    _publish(project, run)
    if is_due:
        run.follow_pool()
        _ask(project, run, time.monotonic() + seconds, advance)
    is_done = not is_due or not run.tally().left
    if _publish(project, run, is_done=is_done) and is_done:
        last.done_for = circumstances


def update_labels(project: AttachedProject) -> None:
    """Set outdated ones aside, for a command that may have no job behind it. It sends nothing."""
    ask_model(project, seconds=0)


def finish_asking(project: AttachedProject, advance: Callable[[int], None]) -> AskStatus | None:
    """Beside any workers, until every task is asked or something stops it."""
    last, left = LastAsk(), None

    def count_own(done: int) -> None:
        nonlocal left
        left = (left or 0) - done
        advance(done)

    while (status := ask_status(project)) and status.is_on and not status.problem:
        if left is not None:
            advance(left - status.tally.left)
        if not (left := status.tally.left):
            break
        ask_model(project, SLICE_SECONDS, last, count_own)
        if left == status.tally.left:
            time.sleep(1)  # Other processes have claimed the rest.
    # A worker may store fewer labels at the same moment, and then this is tried again.
    with suppress(UnaskableError):
        for _ in range(3):
            if not status or _publish(project, ProjectRun(project, status.setup), at_once=True):
                break
    return status


def _ask(
    project: AttachedProject, run: ProjectRun, until: float, advance: Callable[[int], None]
) -> None:
    error: AcalError | None = None
    try:
        run.ask_rest(until, advance)
    except (CapError, OutageError, SetupError) as met:
        error = met
    with project.store() as store:
        row = store.asking.locked()
        if not (_is_on(store, row) and run.is_current(store, row)):
            return
        if isinstance(error, OutageError):
            # A few failures among many replies are no reason to pause.
            if error.pause or time.monotonic() < until:
                row.problem = error.note
                row.retry_at = now() + timedelta(seconds=max(error.pause, _RETRY_SECONDS))
        elif error is None:
            if not row.is_waiting:
                row.problem = row.retry_at = None
        elif isinstance(error, SetupError):
            row.stop(Note(error.note.cause, _GO_ON))
        # What other workers' requests have been charged may yet be given back.
        elif not store.asking.claims():
            row.stop(Note(error.note, _RAISE_CAP))


def _publish(
    project: AttachedProject, run: ProjectRun, *, is_done: bool = False, at_once: bool = False
) -> bool:
    """Returns whether the judge has all the labels.

    Each change makes every process load the pool again, and the model is trained again. So new
    labels wait until there are many, and only outdated ones never wait.
    """
    labels = run.labels()
    with project.store() as store:
        row = store.asking.get()
        if not (row and row.judge):
            return True
        judge = store.judges.from_files().get(row.judge)
        if judge and judge.labels == labels:
            return True
        old, new = _cells(judge.labels if judge else {}), _cells(labels)
        is_quiet = not row.published_at or now() - row.published_at > _QUIET
        is_many = len(new) >= _WORTH_PUBLISHING * len(old)
        if not (at_once or is_many or (is_done and is_quiet) or not old <= new):
            return False
        row = store.asking.locked()
        if not (row.judge and store.revisions()[1] == run.revision and run.is_current(store, row)):
            return False
        store.judges.put(row.judge, labels)
        row.published_at = now()
    return True


def _cells(labels: Mapping[str, Any]) -> set[int]:
    return {
        hash((question, task, *row))
        for question, stored in labels.items()
        for task, row in zip(stored["tasks"], stored["rows"], strict=True)
    }
