"""Answers and hours by person."""

from pathlib import Path

from fastapi import APIRouter, Response

from acal.errors import AcalError
from acal.formats.spreadsheet import write_csv
from acal.server.dashboard.request import FromManager
from acal.store.rows import now
from acal.views.pay import LONGEST_MINUTES, pay_table, read_day
from acal.views.payroll import with_earnings

router = APIRouter()


@router.get("/pay")
def pay(request: FromManager) -> Response:
    settings = request.project.settings
    values = {
        "currency": settings.currency,
        "longest": LONGEST_MINUTES,
        "zone": now().astimezone().tzname(),
    }
    try:
        days = read_day(request.asked("from")), read_day(request.asked("to"))
        with request.project.store() as store:
            table = with_earnings(pay_table(store, *days), settings)
    except AcalError as error:
        return request.page("pay.html", 400, table=None, problem=error.advice, **values)

    def write(folder: Path) -> Path:
        path = folder / f"project-{request.project.id}-pay.csv"
        write_csv(table, path)
        return path

    if request.asked("download"):
        return request.download(write)
    return request.page("pay.html", table=table, problem=None, **values)
