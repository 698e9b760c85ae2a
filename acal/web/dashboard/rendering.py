"""The dashboard's templates, and the menu around them: a bar of groups, each with its pages."""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import NamedTuple

from fastapi.responses import HTMLResponse
from jinja2 import Environment, pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape

from acal.campaign.adjudication import decision_stamp
from acal.data.annotations import LeftOutNote
from acal.errors import Note
from acal.numbers import DASH, count
from acal.store.projects import Project
from acal.store.rows import now
from acal.web.dashboard.fixes import fixes
from acal.web.report.environment import environment

ROOT = "/dashboard"
MENU = {
    "Overview": {"": "Overview"},
    "Team": {
        "annotators": "Annotators",
        "joining": "Joining",
        "practice": "Practice",
        "pay": "Answers and hours",
    },
    "Tasks": {
        "tasks": "Tasks",
        "balance": "Balance",
        "adjudication": "Adjudication",
        "import": "Import",
    },
    "Results": {
        "prevalence": "Prevalence",
        "agreement": "Agreement",
        "agreement/log": "IRR log",
        "camps": "Camps",
        "model": "Model",
        "judges": "Other models",
        "export": "Export",
    },
    "Campaign": {
        "settings": "Settings",
        "pilot": "Pilot",
        "plan": "Plan",
        "messages": "Messages",
        "repeat": "Repeat",
        "detach": "Detach",
    },
}
"""Each page's name, by its address under the project's."""
_ONLY_WHILE_ATTACHED = ("practice", "import", "settings", "pilot", "plan", "messages")
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


def render(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    page = _environment().get_template(template).render(values)
    # A text can hold half a surrogate pair, which UTF-8 cannot.
    return HTMLResponse(page.encode(errors="replace"), status)


def menu_of(project: Project) -> dict[str, dict[str, str]]:
    if not project.detached_at:
        return MENU
    return {
        group: {path: name for path, name in pages.items() if path not in _ONLY_WHILE_ATTACHED}
        for group, pages in MENU.items()
    }


class Place(NamedTuple):
    group: str
    path: str
    name: str


def locate(address: str) -> Place:
    """The menu's page that an address lies under."""
    places = (Place(group, *page) for group, pages in MENU.items() for page in pages.items())
    above = (one for one in places if not one.path or f"{address}/".startswith(f"{one.path}/"))
    return max(above, key=lambda place: len(place.path))


@cache
def _environment() -> Environment:
    jinja = environment("acal.web.dashboard")
    jinja.filters.update(ago=_ago, cautions=_cautions, moment=_moment, sentence=_sentence)
    jinja.globals.update(ROOT=ROOT, decision_stamp=decision_stamp, zip=zip)
    return jinja


def _ago(moment: datetime | None) -> str:
    if moment is None:
        return DASH
    seconds = (now() - moment).total_seconds()
    spans = (f"{count(seconds // size, unit)} ago" for unit, size in _UNITS if seconds >= size)
    return next(spans, "just now")


def _cautions(notes: Iterable[Note]) -> list[Note]:
    """A page says elsewhere who is left out."""
    return [note for note in notes if not isinstance(note, LeftOutNote)]


def _moment(moment: datetime) -> str:
    local = moment.astimezone()
    return f"{local.day} {local:%b %Y, %H:%M %Z}"


@pass_context
def _sentence(context: Context, message: str) -> Markup:
    """A note in the browser's wording. Each fix is a link to the page on which it is made."""
    note, base = Note(message), context.get("project") and context.get("base")
    cause = Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(note.cause))))
    return Markup(" ").join((cause, *(_link(words, page, base) for words, page in fixes(note))))


def _link(words: str, page: str | None, base: str | None) -> str:
    """A project's page can be linked only from another of them."""
    if page and page.startswith("/"):
        return Markup('<a href="{}{}">{}</a>').format(ROOT, page, words)
    return Markup('<a href="{}/{}">{}</a>').format(base, page, words) if page and base else words
