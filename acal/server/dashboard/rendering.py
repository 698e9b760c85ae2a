"""The dashboard's templates, with what they need beyond the report's."""

import re
from datetime import datetime
from functools import cache

from fastapi.responses import HTMLResponse
from jinja2 import Environment
from markupsafe import Markup, escape

from acal.report.document import shortened
from acal.report.environment import environment
from acal.report.numbers import DASH, count
from acal.store.tables import now

ROOT = "/dashboard"

_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


def render(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    page = _environment().get_template(template).render(values)
    # A text can hold half a surrogate pair, which UTF-8 cannot.
    return HTMLResponse(page.encode(errors="replace"), status)


@cache
def _environment() -> Environment:
    jinja = environment("acal.server.dashboard")
    jinja.filters.update(ago=_ago, moment=_moment, sentence=_sentence, shortened=shortened)
    jinja.globals.update(ROOT=ROOT)
    return jinja


def _ago(moment: datetime | None) -> str:
    if moment is None:
        return DASH
    seconds = (now() - moment).total_seconds()
    spans = (f"{count(seconds // size, unit)} ago" for unit, size in _UNITS if seconds >= size)
    return next(spans, "just now")


def _moment(moment: datetime) -> str:
    local = moment.astimezone()
    return f"{local.day} {local:%b %Y, %H:%M %Z}"


def _sentence(text: str) -> Markup:
    """A message, with the commands in it set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
