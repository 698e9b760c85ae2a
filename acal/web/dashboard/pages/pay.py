"""Answers, hours and pay by person, and the payouts."""

from functools import partial
from pathlib import Path

import pandas as pd
from fastapi import APIRouter, Response

from acal.campaign.pay import (
    Ledger,
    has_rates,
    list_again,
    list_approvals,
    list_payout,
    pay_table,
    payouts,
    read_day,
    record_payout,
    shown_pay,
)
from acal.data.annotations import LONGEST_MINUTES
from acal.errors import AcalError
from acal.formats.spreadsheet import write_csv
from acal.store.pay import PayoutKind
from acal.store.rows import now
from acal.web.dashboard.request import FromManager

router = APIRouter()


@router.get("/pay")
def pay(request: FromManager) -> Response:
    project, settings = request.project, request.project.settings
    if name := request.asked("payout"):
        return request.page("payout.html", listing=list_again(project, name))
    shown, problem = None, None
    with project.store() as store:
        try:
            days = read_day(request.asked("from")), read_day(request.asked("to"))
            table = pay_table(store, settings, *days)
        except AcalError as error:
            problem = error.note
        else:
            if request.asked("download"):
                return request.download(partial(_write, table, f"project-{project.id}-pay.csv"))
            shown = shown_pay(table, settings.currency)
        ledger, listed = Ledger.of(store, settings), payouts(store)
    return request.page(
        "pay.html",
        400 if problem else 200,
        table=shown,
        problem=problem,
        ledger=ledger,
        payouts=[payout for payout in reversed(listed) if not payout.is_outdated],
        has_rates=has_rates(settings),
        currency=settings.currency,
        longest=LONGEST_MINUTES,
        zone=now().astimezone().tzname(),
    )


def _write(table: pd.DataFrame, name: str, folder: Path) -> Path:
    write_csv(table, folder / name)
    return folder / name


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
