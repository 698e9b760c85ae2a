"""Answers, hours and pay by person, and the payouts."""

from pathlib import Path

from fastapi import APIRouter, Response

from acal.campaign.pay import (
    accounts,
    has_rates,
    list_again,
    list_approvals,
    list_payout,
    pay_table,
    payouts,
    read_day,
    record_payout,
)
from acal.campaign.seats import stored_terms
from acal.errors import AcalError
from acal.formats.spreadsheet import write_csv
from acal.store.pay import LONGEST_MINUTES, PayoutKind
from acal.store.rows import now
from acal.web.dashboard.request import FromManager

router = APIRouter()


@router.get("/pay")
def pay(request: FromManager) -> Response:
    project, settings = request.project, request.project.settings
    if name := request.asked("payout"):
        return request.page("payout.html", listing=list_again(project, name))
    table, problem = None, None
    with project.store() as store:
        try:
            days = read_day(request.asked("from")), read_day(request.asked("to"))
            table = pay_table(store, settings, *days)
        except AcalError as error:
            problem = error.advice
        ledger, listed, terms = accounts(store, settings), payouts(store), stored_terms(store)

    def write(folder: Path) -> Path:
        assert table is not None
        write_csv(table, path := folder / f"project-{project.id}-pay.csv")
        return path

    if table is not None and request.asked("download"):
        return request.download(write)
    return request.page(
        "pay.html",
        400 if problem else 200,
        table=table,
        problem=problem,
        ledger=ledger,
        payouts=[payout for payout in reversed(listed) if not payout.is_outdated],
        has_platform=(terms and terms.id_parameter) or any(one.has_platform_id for one in ledger),
        has_rates=has_rates(settings),
        currency=settings.currency,
        longest=LONGEST_MINUTES,
        zone=now().astimezone().tzname(),
    )


@router.post("/pay")
def list_out(request: FromManager) -> Response:
    project, kind, known_ids = request.project, request.field("kind"), request.field("ids")
    if kind in tuple(PayoutKind):
        listing = list_payout(project, PayoutKind(kind), known_ids)
    else:
        listing = list_approvals(project, known_ids)
    return request.page("payout.html", listing=listing)


@router.post("/pay/record")
def record(request: FromManager) -> Response:
    return request.done(record_payout(request.project, request.field("payout")), "pay")
