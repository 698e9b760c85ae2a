"""Pay: what each person has earned, has had and is owed, and the payouts that settle it.

A person is owed what their work earns at today's rates, less their platform's reward if they are
done, less what has been recorded as paid. Listing a payout pays nobody: its sums stay owed until
the manager records it. The ledger knows people by a digest, so it outlasts their erasure.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import groupby
from operator import itemgetter
from typing import Self

import pandas as pd

from acal.analysis.tables import Column, Record, ResultTable, records
from acal.campaign.seats import AWAY, Terms, is_catching_up, stored_terms
from acal.campaign.settings.fields import CampaignSettings
from acal.campaign.workspace import AttachedProject
from acal.errors import AcalError, Action, Change, Do
from acal.formats.spreadsheet import protect
from acal.numbers import count, decimal, money
from acal.store.annotators import Status
from acal.store.joining import UNFINISHED, Part, Reason
from acal.store.pay import PaidWork, Payment, PayoutKind
from acal.store.rows import now
from acal.store.store import Store

_NOBODYS = (Status.IMPORTER, Status.ERASING)
_IDENTITY = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_SYMBOLS = {"£": "GBP", "$": "USD", "US$": "USD", "€": "EUR"}
_PLATFORMS_PAY_IN = ("GBP", "USD")
_TITLES = {
    "answers": "Answers",
    "skips": "Skips",
    "hours": "Hours",
    "capped_hours": "Capped hours",
    "earned": "Earned",
    "platform_reward": "Platform's reward",
    "paid": "Paid",
    "owed": "Owed",
}


def has_rates(settings: CampaignSettings) -> bool:
    return settings.pay_per_answer is not None or settings.pay_per_hour is not None


def earnings(settings: CampaignSettings, work: PaidWork) -> float | None:
    """None where no rate is set."""
    if not has_rates(settings):
        return None
    by_the_hour = work.seconds / 3600 * (settings.pay_per_hour or 0)
    return round(work.answers * (settings.pay_per_answer or 0) + by_the_hour, 2)


def hourly_earnings(settings: CampaignSettings, work: PaidWork) -> float:
    answers_an_hour = work.answers / work.seconds * 3600
    return answers_an_hour * (settings.pay_per_answer or 0) + (settings.pay_per_hour or 0)


def reference(key: str) -> str:
    """What an erased person is called in the ledger."""
    return f"erased-{key[:10]}"


@dataclass(frozen=True)
class Payee:
    """One person's account. Sums are in cents."""

    key: str
    email: str | None
    """None once they are erased."""
    participant_id: str | None
    has_platform_id: bool
    """Even if it has been erased."""
    part: Part | None
    work: PaidWork
    earned: int
    reward: int
    """What their platform pays on approving them."""
    paid: int

    @property
    def name(self) -> str:
        return self.email or reference(self.key)

    @property
    def owed(self) -> int:
        return max(self.earned - self.reward - self.paid, 0)

    @property
    def payout_kind(self) -> PayoutKind | None:
        """None while they are at work on a platform's study, whose reward may yet cover it."""
        part = self.part
        if part is None or not self.has_platform_id:
            return PayoutKind.TEAM
        if part.done_at or part.reason in (Reason.PAUSED, Reason.NO_WORK, Reason.PRACTICE):
            return PayoutKind.BONUSES
        is_here = part.state in UNFINISHED and now() - part.seen_at < AWAY
        return None if is_here else PayoutKind.UNFINISHED


@dataclass(frozen=True)
class Ledger:
    """The account of everyone who is or was in the campaign."""

    payees: list[Payee]
    terms: Terms | None

    @classmethod
    def of(
        cls,
        store: Store,
        settings: CampaignSettings,
        known_ids: str = "",
        period: Mapping[int, PaidWork] | None = None,
    ) -> Self:
        """An erased person's platform id is found again if it stands anywhere in `known_ids`.

        `period` is some days' work by annotator, to count in place of the whole campaign's.
        """
        terms, consents = stored_terms(store), store.joining.consents()
        parts = {part.key: part for part in store.parts.all()}
        keys = {part.annotator_id: key for key, part in parts.items()}
        ids = {store.parts.key(one): one for one in set(_IDENTITY.findall(known_ids))}
        emails: dict[str, str] = {}
        work: dict[str, PaidWork] = defaultdict(PaidWork)
        stored = store.work.paid_by_annotator() if period is None else period
        for annotator in store.annotators.all():
            if annotator.status not in _NOBODYS:
                key = keys.get(annotator.id) or store.parts.key(annotator.email)
                emails[key] = annotator.email
                work[key] += stored.get(annotator.id, PaidWork())
                if (consent := consents.get(annotator.id)) and consent.participant_id:
                    ids[key] = consent.participant_id
        for kept in store.payments.erased_work() if period is None else ():
            work[kept.payee] += PaidWork(kept.answers, kept.seconds)
        paid = _paid(store.payments.all())

        def payee(key: str) -> Payee:
            part = parts.get(key)
            on_platform = part is not None and part.on_platform
            had_id = on_platform and key not in emails and bool(terms and terms.id_parameter)
            reward = terms.platform_reward if terms and on_platform and part and part.done_at else 0
            return Payee(
                key=key,
                email=emails.get(key),
                participant_id=ids.get(key),
                has_platform_id=had_id or (part is not None and key in ids),
                part=part,
                work=work[key],
                earned=round((earnings(settings, work[key]) or 0) * 100),
                reward=round(reward * 100),
                paid=paid[key],
            )

        done = (key for key, part in parts.items() if part.done_at)
        return cls([payee(key) for key in dict.fromkeys([*work, *done, *paid])], terms)

    @property
    def has_platform(self) -> bool:
        asks_for_ids = bool(self.terms and self.terms.id_parameter)
        return asks_for_ids or any(one.has_platform_id for one in self.payees)

    @property
    def approved(self) -> list[Payee]:
        """Those on a platform who have been shown the completion code."""
        return [one for one in self.payees if one.has_platform_id and one.part and one.part.done_at]

    @property
    def unnamed(self) -> int:
        """How many have lost their platform id to an erasure."""
        return sum(one.has_platform_id and not one.participant_id for one in self.payees)

    def due(self, kind: PayoutKind) -> list[Payee]:
        return [one for one in self.payees if one.payout_kind == kind and one.owed]


def _paid(lines: list[Payment]) -> Counter[str]:
    paid: Counter[str] = Counter()
    for line in lines:
        if line.paid_at:
            paid[line.payee] += line.cents
    return paid


def still_owed(project: AttachedProject, email: str) -> str:
    """A sentence for whoever is about to erase them; empty if they are owed nothing."""
    with project.store() as store:
        payees = Ledger.of(store, project.settings).payees
    payee = next((one for one in payees if one.email == email), None)
    if payee is None or not payee.owed:
        return ""
    owed = money(payee.owed / 100, project.settings.currency)
    return f"They are still owed {owed}, which stays on record as {reference(payee.key)}."


@dataclass(frozen=True)
class Payout:
    """A list of sums that the manager pays together."""

    name: str
    kind: PayoutKind
    lines: list[Payment]
    is_outdated: bool
    """Another has since paid some of its people."""

    @property
    def paid_at(self) -> datetime | None:
        return self.lines[0].paid_at

    @property
    def listed_at(self) -> datetime:
        return self.lines[0].listed_at

    @property
    def is_payable(self) -> bool:
        return not (self.paid_at or self.is_outdated)

    @property
    def total(self) -> str:
        return money(sum(line.cents for line in self.lines) / 100, self.lines[0].currency)


@dataclass(frozen=True)
class Listing:
    text: str
    """One person a line, as a platform's bulk form takes it."""
    unnamed: int
    """How many are missing from it, as their ids were erased."""
    payout: Payout | None = None
    overlapping: tuple[Payout, ...] = ()
    """Other payouts to the same people, which are not recorded as paid."""


def payouts(store: Store) -> list[Payout]:
    """The oldest first."""
    lines = store.payments.all()
    paid, found = _paid(lines), []
    for name, group in groupby(lines, lambda line: line.payout):
        own = list(group)
        is_outdated = any(not one.paid_at and one.paid_before != paid[one.payee] for one in own)
        found.append(Payout(name, PayoutKind(own[0].kind), own, is_outdated))
    return found


def list_approvals(project: AttachedProject, known_ids: str = "") -> Listing:
    with project.store() as store:
        ledger = Ledger.of(store, project.settings, known_ids)
    _require_platform(ledger)
    ids = [one.participant_id for one in ledger.approved]
    return Listing("".join(f"{one}\n" for one in ids if one), ids.count(None))


def list_payout(project: AttachedProject, kind: PayoutKind, known_ids: str = "") -> Listing:
    """What is owed. It stays owed, however often it is listed, until its payout is recorded."""
    settings = project.settings
    if not has_rates(settings):
        raise AcalError(
            "Pay needs a rate.",
            Change("Set one for an answer", "pay_per_answer"),
            Change("Or set one for an hour", "pay_per_hour"),
        )
    with project.store() as store:
        store.parts.lock_project()
        if is_catching_up(store):
            raise AcalError(
                "Since the restore, the newer answers have not been read back, so the sums would "
                "be short. Try again once routing has run."
            )
        ledger = Ledger.of(store, settings, known_ids)
        if kind != PayoutKind.TEAM:
            _require_platform(ledger)
            _require_platforms_currency(ledger.terms, settings.currency)
        _require_one_currency(store, settings.currency)
        due = ledger.due(kind)
        named = [one for one in due if one.participant_id or kind == PayoutKind.TEAM]
        if not named:
            return Listing("", len(due))
        sums = sorted((one.key, one.owed, one.paid) for one in named)
        payout = _find(store, store.payments.list_out(kind, settings.currency, sums))
        keys = {one.key for one in named}
        overlapping = tuple(
            other
            for other in payouts(store)
            if other.name != payout.name
            and other.is_payable
            and any(line.payee in keys for line in other.lines)
        )
    return Listing(_text(payout, ledger), len(due) - len(named), payout, overlapping)


def list_again(project: AttachedProject, name: str) -> Listing:
    """An earlier payout, paid or not."""
    with project.store() as store:
        payout = _find(store, name)
        return Listing(_text(payout, Ledger.of(store, project.settings)), 0, payout)


def record_payout(project: AttachedProject, name: str) -> str:
    """Exactly the sums that were listed, whatever has been earned since."""
    with project.store() as store:
        store.parts.lock_project()
        payout = _find(store, name)
        if payout.paid_at:
            return f"Payout {payout.name} was already recorded as paid, so nothing has changed."
        if payout.is_outdated:
            raise AcalError(
                f"Payout {payout.name} is out of date, as another has since paid some of its "
                "people. Nothing was recorded. List what is owed again."
            )
        store.payments.record(payout.lines)
    people = count(len(payout.lines), "annotator")
    return f"Recorded payout {payout.name} as paid: {payout.total} to {people}."


def _find(store: Store, name: str) -> Payout:
    known = payouts(store)
    if found := next((one for one in known if one.name == name.strip().lower()), None):
        return found
    unpaid = ", ".join(one.name for one in known if one.is_payable)
    raise AcalError(f"There is no payout {name!r}. Those that wait to be paid: {unpaid or 'none'}.")


def _text(payout: Payout, ledger: Ledger) -> str:
    cents = {line.payee: line.cents for line in payout.lines}
    return "".join(
        f"{one.participant_id or protect(one.name)},{cents[one.key] / 100:.2f}\n"
        for one in ledger.payees
        if one.key in cents
    )


def _require_platform(ledger: Ledger) -> None:
    if not ledger.has_platform:
        raise AcalError(
            "Nobody has come from a crowd platform, and the join link asks for no id.",
            Do("Add an id parameter to its terms", Action.OPEN_JOINING),
        )


def _require_platforms_currency(terms: Terms | None, ours: str) -> None:
    """A bulk form takes bare numbers, in the platform's currency. So are rates that name none."""
    if terms and "platform_currency" in terms.model_fields_set:
        theirs = terms.platform_currency
    else:
        # Terms that were stored without this key carry on, in a currency that a platform can have.
        theirs = ours if _code(ours) in _PLATFORMS_PAY_IN else None
    if not ours or (theirs and _code(theirs) == _code(ours)):
        return
    if theirs:
        raise AcalError(
            f"Your rates are in {ours}, but the platform pays in {theirs}, and would read the "
            f"sums as that. Give the rates in {theirs}, and set the currency to it."
        )
    raise AcalError(
        f"Your rates are in {ours}, but the terms name no platform currency.",
        Do("Add it to them", Action.OPEN_JOINING),
    )


def _require_one_currency(store: Store, ours: str) -> None:
    used = {_code(line.currency) for line in store.payments.all() if line.paid_at}
    if ours and (others := used - {"", _code(ours)}):
        raise AcalError(
            f"Earlier payouts were in {min(others)}, so they cannot be taken from earnings in "
            f"{ours}. Set the currency and the rates back."
        )


def _code(currency: str) -> str:
    typed = currency.strip().upper()
    return _SYMBOLS.get(typed, typed)


def pay_table(
    store: Store, settings: CampaignSettings, first: date | None = None, last: date | None = None
) -> pd.DataFrame:
    """The work from the first day to the last, both included, in this machine's time zone.

    Work counts whatever became of it or of its task. A task counts once for a person, on the day
    of their first answer, so that no two periods pay for it. Attention checks count too. Payments
    and erased people's work have no day, so only the table of the whole campaign has them.
    """
    if first and last and first > last:
        raise AcalError(f"The first day, {first}, is after the last, {last}. Swap them.")
    period = _work_in(store, first, last) if first or last else None
    ledger, is_whole = Ledger.of(store, settings, period=period), period is None
    payees = [one for one in ledger.payees if one.email or is_whole]
    payees.sort(key=lambda one: (one.email is None, one.name))
    table = pd.DataFrame({"annotator": [one.name for one in payees]})
    table["answers"] = [one.work.answers for one in payees]
    table["skips"] = [one.work.skips for one in payees]
    # Of an erased person, only the capped time is kept.
    table["hours"] = [max(one.work.uncapped_seconds, one.work.seconds) / 3600 for one in payees]
    table["capped_hours"] = [one.work.seconds / 3600 for one in payees]
    if any(one.participant_id for one in payees):
        table["participant_id"] = pd.Series([one.participant_id for one in payees], dtype=object)
    if has_rates(settings):
        table["earned"] = [one.earned / 100 for one in payees]
    if has_rates(settings) and is_whole:
        if any(one.reward for one in payees):
            table["platform_reward"] = [one.reward / 100 for one in payees]
        table["paid"] = [one.paid / 100 for one in payees]
        table["owed"] = [one.owed / 100 for one in payees]
    return table.round(4)


def _work_in(store: Store, first: date | None, last: date | None) -> dict[int, PaidWork]:
    def before(day: date) -> datetime:
        return datetime.combine(day, time()).astimezone()

    work = store.work.paid_by_annotator(before(last + timedelta(days=1)) if last else None)
    if first:
        for annotator, earlier in store.work.paid_by_annotator(before(first)).items():
            work[annotator] -= earlier
    return work


def shown_pay(table: pd.DataFrame, currency: str) -> ResultTable[Record]:
    """That table as the page and the command show it. The last row is the total."""
    titles = _TITLES | {"earned": f"Earned {currency}".strip()}

    def figure(name: str) -> Column[Record]:
        worded = count if name in ("answers", "skips") else decimal
        return Column(titles[name], lambda row: worded(row[name]))

    figures = [name for name in titles if name in table]
    total = {"annotator": "Total"} | {name: table[name].sum() for name in figures}
    names: list[Column[Record]] = [Column("Annotator", itemgetter("annotator"))]
    if "participant_id" in table:
        names.append(Column("Platform's id", lambda row: row.get("participant_id") or "", "words"))
    return ResultTable(
        [*records(table), total] if len(table) else [], [*names, *map(figure, figures)]
    )


def read_day(text: str | None) -> date | None:
    if not text:
        return None
    try:
        day = date.fromisoformat(text.strip())
    except ValueError:
        day = date.min
    if not 1970 < day.year < 3000:
        raise AcalError(f"{text!r} is not a day. Write it as year-month-day, such as 2026-03-01.")
    return day
