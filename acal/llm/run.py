"""Asking about many tasks: side by side, each reply paid for once, and never beyond the cap.

A request is claimed, and charged the most that it can cost, before it is sent. Its reply then
corrects the charge. So a kill can only leave too much charged.
"""

import math
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from acal.caching import digest
from acal.errors import AcalError, Note, Use
from acal.llm.form import Form
from acal.llm.replies import Reply, shortened
from acal.llm.setup import Setup, price
from acal.numbers import count, joined, percent

if TYPE_CHECKING:
    from acal.llm.endpoint import Endpoint, Outcome

_KEYS_A_QUERY = 500
_FAILURES_IN_A_ROW = 5
_CHECK_SECONDS = 1


class Prompt(NamedTuple):
    key: str
    """A digest of all that determines the reply."""
    message: str
    tasks: list[Any]
    """The ids of all the tasks that read the same."""


class Ledger(Protocol):
    """What has been asked and spent. One process at a time has it open."""

    spent: float
    is_called_off: bool

    def taken(self, keys: Collection[str]) -> Collection[str]:
        """Those that have a reply, or are being asked."""

    def claim(self, keys: Collection[str]) -> None: ...

    def release(self, replies: Mapping[str, Reply | None]) -> None: ...


class CapError(AcalError):
    """The next request could cost more than is left."""


class OutageError(AcalError):
    """Requests failed in a way that may pass."""

    pause: float = 0


@dataclass
class Tally:
    """In tasks. Those that read the same share one request."""

    tasks: int = 0
    labelled: int = 0
    """Those with an answer to at least one question."""
    graded: int = 0
    """Those whose answer is a distribution."""
    no_answer: Counter[str] = field(default_factory=Counter)
    not_sent: int = 0
    left: int = 0
    requests_left: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    tokens_in_left: int = 0
    tokens_out_left: int = 0
    """These two are estimated from the replies so far."""

    def summary(self, setup: Setup, spent: float) -> str:
        cap = "" if setup.cap is None else f", of a cap of {price(setup.cap)}"
        cost = f" So far {price(spent)} is spent{cap}." * setup.is_priced
        return (
            f"{setup.llm} has labelled {self.labelled:,} of {count(self.tasks, 'task')}, with "
            f"{self.tokens_in:,} tokens in and {self.tokens_out:,} out.{cost}"
        )

    def notes(self) -> Iterator[Note]:
        if self.no_answer:
            reasons = joined([f"{n:,} {reason}" for reason, n in self.no_answer.most_common()])
            yield Note(f"{count(self.no_answer.total(), 'task')} got no answer: {reasons}.")
        if self.not_sent:
            tasks = count(self.not_sent, "task")
            yield Note(f"{tasks} cannot be sent, being blank or showing more than text.")
        if self.labelled and not self.graded:
            yield Note("The endpoint gives no probabilities, so each task gets one label.")


class Example(NamedTuple):
    task: str
    text: str
    answer: str


@dataclass(frozen=True)
class Trial:
    """What the manager sees before agreeing to the rest."""

    setup: Setup
    examples: list[Example]
    tally: Tally
    spent: float

    @property
    def cost(self) -> float | None:
        """Of what is left."""
        cost = self.setup.cost(self.tally.tokens_in_left, self.tally.tokens_out_left)
        return cost if self.setup.is_priced else None

    @property
    def estimate(self) -> str:
        tally, cap = self.tally, self.setup.cap
        if not tally.left:
            return "Every task has been asked."
        told = (
            f"The other {count(tally.left, 'task')} will take "
            f"{count(tally.requests_left, 'request')}, with about {tally.tokens_in_left:,} tokens "
            f"in and {tally.tokens_out_left:,} out"
        )
        if self.cost is None:
            return f"{told}. No prices were given, so the cost is not known."
        told += f", and cost about {price(self.cost)}. So far {price(self.spent)} is spent"
        if cap is None:
            return f"{told}, and there is no cap."
        share = max(cap - self.spent, 0) / self.cost if self.cost else 1
        short = f", which will pay for about {percent(share)} of them" * (share < 1)
        return f"{told}, of a cap of {price(cap)}{short}."

    def require_answers(self) -> None:
        if self.tally.left and not self.tally.no_answer and not self.tally.labelled:
            raise AcalError("There has been no trial with this model and prompt. Try it first.")
        if self.tally.left and not self.tally.labelled:
            raise AcalError(
                "No task of the trial got a label, so the rest are not asked. Mend the "
                "instructions, or choose another model.",
                Use("Or try more tasks", trial=...),
            )


class Run(ABC):
    """A file or a project gives the tasks, and keeps the replies."""

    def __init__(self, setup: Setup, form: Form, api_key: str) -> None:
        self.setup, self.form, self.api_key = setup, form, api_key
        self.name = digest(setup.endpoint, setup.llm, form.system, form.schema)
        """The same wherever the same task would get the same reply."""
        self._failed: set[str] = set()
        self._dearer = 1.0
        """How far above its bound a server has charged for a request."""

    @abstractmethod
    def prompts(self) -> Iterator[Prompt]:
        """In an order of which any beginning is a random part."""

    @abstractmethod
    def not_sent(self) -> int: ...

    @abstractmethod
    def replies(self, keys: Collection[str]) -> Mapping[str, Reply]: ...

    @abstractmethod
    def spent(self) -> float: ...

    @abstractmethod
    def ledger(self) -> AbstractContextManager[Ledger]:
        """Its changes are durable once the block ends."""

    def sending(self) -> AbstractContextManager[None]:
        """Held for as long as requests are under way."""
        return nullcontext()

    def task_name(self, task: Any) -> str:
        return str(task)

    def first_prompt(self) -> str:
        return self.form.prompt(next((prompt.message for prompt in self.prompts()), None))

    def key_of(self, message: str) -> str:
        return digest(self.name, message)

    def answered(self) -> Iterator[tuple[Prompt, Reply | None]]:
        prompts = self.prompts()
        while part := list(islice(prompts, _KEYS_A_QUERY)):
            known = self.replies([prompt.key for prompt in part])
            yield from ((prompt, known.get(prompt.key)) for prompt in part)

    def tally(self) -> Tally:
        tally = Tally(not_sent=self.not_sent())
        replies = size_done = size_left = 0
        for prompt, reply in self.answered():
            tasks, size = len(prompt.tasks), len(f"{self.form.system}{prompt.message}".encode())
            tally.tasks += tasks
            if reply is None:
                tally.left += tasks
                tally.requests_left += 1
                size_left += size
                continue
            tally.labelled += tasks * any(reply.shares)
            tally.graded += tasks * reply.is_graded
            tally.no_answer.update({reply.failure: tasks} if reply.failure else {})
            tally.tokens_in += reply.tokens_in
            tally.tokens_out += reply.tokens_out
            if reply.tokens_in:
                replies, size_done = replies + 1, size_done + size
        tally.tokens_in_left = round(size_left * tally.tokens_in / max(size_done, 1))
        tally.tokens_out_left = round(tally.requests_left * tally.tokens_out / max(replies, 1))
        return tally

    def try_out(self) -> Trial:
        """Ask the first few tasks, unless that has been done."""
        first = islice(self.answered(), self.setup.trial)
        if unasked := [prompt for prompt, reply in first if reply is None]:
            self._endpoint.require_model()
            try:
                self._ask(unasked, math.inf, lambda _: None)
            except (CapError, OutageError):
                if not self.trial().examples:
                    raise
        return self.trial()

    def trial(self) -> Trial:
        """As far as it has been asked. This sends nothing."""
        examples = [
            Example(self.task_name(prompt.tasks[0]), _gist(prompt.message), self._in_words(reply))
            for prompt, reply in islice(self.answered(), self.setup.trial)
            if reply
        ]
        return Trial(self.setup, examples, self.tally(), self.spent())

    def ask_rest(
        self, until: float = math.inf, advance: Callable[[int], None] = lambda _: None
    ) -> None:
        """`advance` hears how many more tasks are done. Those that failed before come last."""
        failed, self._failed = self._failed, set()

        def unasked() -> Iterator[Prompt]:
            for is_last in (False, True) if failed else (False,):
                waiting = (prompt for prompt, reply in self.answered() if reply is None)
                yield from (prompt for prompt in waiting if (prompt.key in failed) == is_last)

        try:
            self._ask(unasked(), until, advance)
        finally:
            self._failed |= failed

    @cached_property
    def _endpoint(self) -> "Endpoint":
        # The client takes a second to import.
        from acal.llm.endpoint import Endpoint

        return Endpoint(self.setup, self.api_key, self.form)

    def _ask(self, prompts: Iterable[Prompt], until: float, advance: Callable[[int], None]) -> None:
        flight = _Flight(iter(prompts))
        if not flight.fill(self.setup.concurrency):
            return
        endpoint = self._endpoint
        endpoint.halted.clear()
        with self.sending(), ThreadPoolExecutor(self.setup.concurrency, "asking") as threads:
            try:
                while flight.under_way or (flight.waiting and not flight.is_over):
                    flight.is_over |= time.monotonic() > until
                    with self.ledger() as ledger:
                        done = self._settle(flight, ledger)
                        if ledger.is_called_off:
                            flight.end()
                        claimed = [] if flight.is_over else self._claim(flight, ledger)
                    for prompt, cost, most_out in claimed:
                        request = threads.submit(endpoint.ask, prompt.message, most_out)
                        flight.under_way[request] = prompt, cost
                    if flight.is_halted:
                        endpoint.halted.set()
                    advance(done)
                    flight.fill(self.setup.concurrency)
                    flight.wait()
            finally:
                endpoint.halted.set()
        if error := flight.error or flight.outage:
            raise error

    def _claim(self, flight: "_Flight", ledger: Ledger) -> list[tuple[Prompt, float, int]]:
        endpoint, cap, most_out = self._endpoint, self.setup.cap, self._endpoint.most_out
        # One goes alone at first, so that a wrong key or name costs one request.
        room = (self.setup.concurrency if endpoint.has_answered else 1) - len(flight.under_way)
        taken = ledger.taken([prompt.key for prompt in flight.waiting]) if room > 0 else ()
        flight.waiting = [prompt for prompt in flight.waiting if prompt.key not in taken]
        claimed: list[tuple[Prompt, float, int]] = []
        while flight.waiting and len(claimed) < room:
            cost = self._dearer * self._bound(flight.waiting[0])
            if cap is not None and ledger.spent + cost > cap:
                if not (claimed or flight.under_way):
                    told = f"The cap of {price(cap)} is reached: {price(ledger.spent)} is spent"
                    flight.end(CapError(f"{told}, and a request can cost {price(cost)}."))
                break
            ledger.spent += cost
            claimed.append((flight.waiting.pop(0), cost, most_out))
        ledger.claim([prompt.key for prompt, _, _ in claimed])
        return claimed

    def _bound(self, prompt: Prompt) -> float:
        """Never less than when the request was claimed, since the limit only grows."""
        return self.setup.cost(self._endpoint.most_in(prompt.message), self._endpoint.most_out)

    def _settle(self, flight: "_Flight", ledger: Ledger) -> int:
        """Returns how many tasks have got their reply."""
        replies: dict[str, Reply | None] = {}
        done = 0
        for request in [request for request in flight.under_way if request.done()]:
            prompt, reserved = flight.under_way.pop(request)
            replies[prompt.key], cost = None, 0.0
            if error := request.exception():
                flight.end(error)
            else:
                outcome = request.result()
                replies[prompt.key] = outcome.reply
                cost = self.setup.cost(outcome.tokens_in, outcome.tokens_out)
                if cost > reserved > 0:
                    self._dearer = max(self._dearer, cost / self._bound(prompt))
                done += len(prompt.tasks) * bool(outcome.reply)
                self._failed |= {prompt.key} if outcome.trouble else set()
                flight.note(prompt, outcome)
            ledger.spent = max(ledger.spent + cost - reserved, 0)
        ledger.release(replies)
        return done

    def _in_words(self, reply: Reply) -> str:
        parts = [
            asked.titles[shares.index(max(shares))] + f" ({percent(max(shares))})" * reply.is_graded
            for asked, shares in zip(self.form.asked.values(), reply.shares, strict=False)
            if shares
        ]
        if reply.failure:
            parts.append(f"No answer ({reply.failure}){': ' * bool(reply.said)}{reply.said}")
        return "; ".join(parts)


@dataclass
class _Flight:
    """The requests of one call, and how it is going."""

    source: Iterator[Prompt]
    waiting: list[Prompt] = field(default_factory=list)
    under_way: dict[Future["Outcome"], tuple[Prompt, float]] = field(default_factory=dict)
    """Each with what was charged for it."""
    is_over: bool = False
    """No request is begun."""
    is_halted: bool = False
    """None is retried either."""
    error: BaseException | None = None
    outage: OutageError | None = None
    failures_in_a_row: int = 0

    def fill(self, concurrency: int) -> bool:
        self.waiting += islice(self.source, max(4 * concurrency - len(self.waiting), 0))
        return bool(self.waiting)

    def end(self, error: BaseException | None = None) -> None:
        self.is_over = self.is_halted = True
        self.error = self.error or error

    def note(self, prompt: Prompt, outcome: "Outcome") -> None:
        if outcome.reply:
            self.failures_in_a_row = 0
        elif outcome.trouble is None:
            self.waiting.insert(0, prompt)
        else:
            self.failures_in_a_row += 1
            pause = max(outcome.pause, self.outage.pause if self.outage else 0)
            self.outage = OutageError(outcome.trouble)
            self.outage.pause = pause
            if pause or self.failures_in_a_row >= _FAILURES_IN_A_ROW:
                self.end()

    def wait(self) -> None:
        """Requests that are under way are paid for, so one Ctrl-C lets them finish."""
        try:
            wait(self.under_way, _CHECK_SECONDS, FIRST_COMPLETED)
        except KeyboardInterrupt as interrupt:
            if self.is_halted:
                raise
            self.end(interrupt)


def _gist(message: str) -> str:
    lines = message.splitlines()
    return shortened(" ".join(x for x in lines if not x.startswith(("<text name=", "</text>"))))
