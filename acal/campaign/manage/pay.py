"""Listing whom to approve and what to pay, and recording a payout once it is paid."""

from dataclasses import dataclass

from acal.campaign.seats import is_catching_up, stored_terms
from acal.campaign.settings.fields import CampaignSettings
from acal.campaign.views.pay import Account, Payout, accounts, has_rates, money, payouts, reference
from acal.campaign.workspace.project import AttachedProject
from acal.digests import digest
from acal.errors import AcalError
from acal.formats.spreadsheet import protect
from acal.store.payments import Payment, PayoutKind
from acal.store.store import Store
from acal.web.report.numbers import count

_SYMBOLS = {"£": "GBP", "$": "USD", "US$": "USD", "€": "EUR"}
_PLATFORMS_PAY_IN = ("GBP", "USD")


@dataclass(frozen=True)
class Listing:
    text: str
    """One person a line, as a platform's bulk form takes it."""
    unnamed: int
    """How many are missing from it, as their ids were erased."""
    payout: Payout | None = None
    overlapping: tuple[Payout, ...] = ()
    """Other payouts to the same people, which are not recorded as paid."""


def list_approvals(project: AttachedProject, known_ids: str = "") -> Listing:
    """Everyone who has been shown the completion code."""
    with project.store() as store:
        ledger = accounts(store, project.settings, known_ids)
        _require_platform(store, ledger)
    ids = [one.participant_id for one in ledger if one.is_approved]
    return Listing("".join(f"{one}\n" for one in ids if one), ids.count(None))


def list_payout(project: AttachedProject, kind: PayoutKind, known_ids: str = "") -> Listing:
    """What is owed. It stays owed, however often it is listed, until its payout is recorded."""
    settings = project.settings
    if not has_rates(settings):
        raise AcalError("Pay needs a rate. Set pay_per_answer or pay_per_hour.")
    with project.store() as store:
        store.parts.take_turn()
        if is_catching_up(store):
            raise AcalError(
                "Since the restore, the newer answers have not been read back, so the sums would "
                "be short. Try again once routing has run."
            )
        ledger = accounts(store, settings, known_ids)
        if kind != PayoutKind.TEAM:
            _require_platform(store, ledger)
            _require_platforms_currency(store, settings)
        _require_one_currency(store, settings)
        due = [one for one in ledger if one.payout_kind == kind and one.owed]
        named = [one for one in due if one.participant_id or kind == PayoutKind.TEAM]
        if not named:
            return Listing("", len(due))
        sums = sorted((one.payee, one.owed, one.paid) for one in named)
        name, currency = digest(kind, settings.currency, sums)[:8], settings.currency
        store.payments.list_out(
            [
                Payment(
                    payout=name,
                    payee=payee,
                    cents=owed,
                    paid_before=paid,
                    kind=kind,
                    currency=currency,
                )
                for payee, owed, paid in sums
            ]
        )
        payout, payees = _find(store, name), {one.payee for one in named}
        overlapping = tuple(
            other
            for other in payouts(store)
            if not (other.name == name or other.paid_at or other.is_outdated)
            and any(line.payee in payees for line in other.lines)
        )
    return Listing(_text(payout, ledger), len(due) - len(named), payout, overlapping)


def list_again(project: AttachedProject, name: str) -> Listing:
    """An earlier payout, paid or not."""
    with project.store() as store:
        payout = _find(store, name)
        return Listing(_text(payout, accounts(store, project.settings)), 0, payout)


def record_payout(project: AttachedProject, name: str) -> str:
    """Exactly the sums that were listed, whatever has been earned since."""
    with project.store() as store:
        store.parts.take_turn()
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


def still_owed(project: AttachedProject, email: str) -> str:
    """A sentence for whoever is about to erase them; empty if they are owed nothing."""
    with project.store() as store:
        found = (one for one in accounts(store, project.settings) if one.email == email)
        account = next(found, None)
    if account is None or not account.owed:
        return ""
    owed = money(project.settings, account.owed / 100)
    return f"They are still owed {owed}, which stays on record as {reference(account.payee)}."


def _find(store: Store, name: str) -> Payout:
    known = payouts(store)
    if found := next((one for one in known if one.name == name.strip().lower()), None):
        return found
    unpaid = ", ".join(one.name for one in known if not (one.paid_at or one.is_outdated))
    raise AcalError(f"There is no payout {name!r}. Those that wait to be paid: {unpaid or 'none'}.")


def _text(payout: Payout, ledger: list[Account]) -> str:
    cents = {line.payee: line.cents for line in payout.lines}
    return "".join(
        f"{one.participant_id or protect(one.name)},{cents[one.payee] / 100:.2f}\n"
        for one in ledger
        if one.payee in cents
    )


def _require_platform(store: Store, ledger: list[Account]) -> None:
    terms = stored_terms(store)
    if not ((terms and terms.id_parameter) or any(one.has_platform_id for one in ledger)):
        raise AcalError(
            "Nobody has come from a crowd platform. Set id_parameter in the terms of the join link."
        )


def _require_platforms_currency(store: Store, settings: CampaignSettings) -> None:
    """A bulk form takes bare numbers, in the platform's currency. So are rates that name none."""
    recruitment = store.joining.recruitment()
    stored = recruitment.terms if recruitment else {}
    # Terms from before this key carry on, in a currency that a platform can have.
    assumed = settings.currency if _code(settings.currency) in _PLATFORMS_PAY_IN else None
    theirs = stored.get("platform_currency", assumed)
    if not settings.currency or (theirs and _code(theirs) == _code(settings.currency)):
        return
    if theirs:
        raise AcalError(
            f"Your rates are in {settings.currency}, but the platform pays in {theirs}, and would "
            f"read the sums as that. Give the rates in {theirs}, and set the currency to it."
        )
    raise AcalError(
        f"Your rates are in {settings.currency}, but the terms name no platform's currency.",
        terminal="Add platform_currency to them, and run `acal join open` with the file.",
        browser="Fill in “The platform's currency” there.",
        page="joining",
    )


def _require_one_currency(store: Store, settings: CampaignSettings) -> None:
    used = {_code(line.currency) for line in store.payments.all() if line.paid_at}
    if settings.currency and (others := used - {"", _code(settings.currency)}):
        raise AcalError(
            f"Earlier payouts were in {min(others)}, so they cannot be taken from earnings in "
            f"{settings.currency}. Set the currency and the rates back."
        )


def _code(currency: str) -> str:
    typed = currency.strip().upper()
    return _SYMBOLS.get(typed, typed)
