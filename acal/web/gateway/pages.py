"""The gateway's own pages: joining, logging in, instructions, progress, withdrawing."""

import asyncio
import re
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from functools import cache, wraps
from typing import TypeVar

from jinja2 import Environment
from markdown_it import MarkdownIt
from markupsafe import Markup
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from acal.campaign import joining, links, parts
from acal.campaign.instructions import news_for, note_read, read_instructions
from acal.campaign.joining import Applicant, JoinLink
from acal.campaign.parts import PATIENCE
from acal.campaign.pay import reference
from acal.campaign.seats import Terms
from acal.campaign.workspace import AttachedProject
from acal.store.joining import PartState, Reason
from acal.store.links import Standing
from acal.store.rows import now
from acal.web.gateway.state import Gateway
from acal.web.guards import client_address
from acal.web.report.environment import environment

T = TypeVar("T")
Page = Callable[[Request, Standing], Awaitable[Response]]

# The manager's instructions are HTML and may show media, but no script runs on these pages.
_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src * data:; media-src *; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)
# No placeholder that a platform has left unfilled, and nothing that a spreadsheet would run.
_PARTICIPANT_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}")
_NUMBER = re.compile(r"[0-9]{1,9}")
_RESUME_SECRET = re.compile(r"[A-Za-z0-9_-]{16,256}")


def render(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    page = _environment().get_template(template).render(values)
    return HTMLResponse(page.encode(errors="replace"), status, {"content-security-policy": _POLICY})


def _notice(heading: str, text: str, status: int = 200) -> HTMLResponse:
    return render("notice.html", status, heading=heading, text=text, way_back=False)


@cache
def _environment() -> Environment:
    jinja = environment("acal.web.gateway")
    markdown = MarkdownIt("commonmark", {"html": False})
    jinja.filters["markdown"] = lambda text: Markup(markdown.render(text))
    jinja.globals["reference"] = reference
    return jinja


async def own_form(request: Request) -> FormData:
    return await request.form(max_files=0, max_fields=200)


def number_in(form: FormData, name: str) -> int | None:
    return int(text) if _NUMBER.fullmatch(text := str(form.get(name))) else None


async def join(request: Request) -> Response:
    gateway = Gateway.of(request)
    await gateway.link_rate.count(client_address(request))
    form = await own_form(request)
    # From the count of the seats until one is taken, nobody else is seated.
    async with gateway.seating if "consent" in form else nullcontext():
        token = request.path_params["token"]
        join_link = await run_in_threadpool(joining.find_join_link, gateway.workspace, token)
        if join_link is None:
            advice = "It has been replaced, or part of it is missing. Check where you found it."
            return _notice("This link does not work", advice, 404)
        applicant = _applicant(request, join_link.terms)
        if applicant is None:
            advice = "Please open it from the site that sent you here, which adds your id."
            return _notice("This link lacks your participant id", advice, 400)
        way_back = await _returning(request, join_link, applicant)
        return way_back or await _next_step(request, join_link, applicant, form)


def _applicant(request: Request, terms: Terms) -> Applicant | None:
    """None if the platform's id is wanted and not there."""
    ticket = request.session.get("ticket", "")
    if terms.id_parameter is None:
        return Applicant(ticket, withdrawn_key=request.session.get("withdrawn"))
    participant = request.query_params.get(terms.id_parameter, "").strip()
    secret = request.query_params.get(terms.resume_parameter, "")
    if not _PARTICIPANT_ID.fullmatch(participant):
        return None
    is_secret = _RESUME_SECRET.fullmatch(secret) and secret != participant
    return Applicant(ticket, participant, secret if is_secret else None)


async def _returning(
    request: Request, join_link: JoinLink, applicant: Applicant
) -> Response | None:
    """The way back for someone who has joined already, even once the link is closed."""
    standing = await Gateway.of(request).standing(request)
    earlier = await run_in_threadpool(joining.find_earlier, join_link, applicant)
    if standing and standing.project_id == join_link.project.id:
        if applicant.participant_id is None or (
            earlier and earlier[0].annotator_id == standing.annotator_id
        ):
            return RedirectResponse("/", 303)
        return render("switch.html", 409, email=standing.email, log_out=True)
    if earlier is None:
        return None
    part, session_key = earlier
    if session_key:
        _log_in(request, session_key)
        return RedirectResponse("/", 303)
    if part.is_erased:
        return render("withdrawn.html", part=part, earned=None)
    if part.state == PartState.SCREENED_OUT:
        return render("screened_out.html", join_link=join_link, reason=part.reason)
    return _notice(
        "This id has joined already",
        "To go on, use the browser in which you joined, or the personal link that you were shown. "
        "If you have neither, ask whoever runs the study for a new link.",
        409,
    )


async def _screen_out(join_link: JoinLink, applicant: Applicant, reason: Reason) -> Response:
    await run_in_threadpool(joining.screen_out, join_link, applicant, reason)
    return render("screened_out.html", join_link=join_link, reason=reason)


async def _next_step(
    request: Request, join_link: JoinLink, applicant: Applicant, form: FormData
) -> Response:
    if not join_link.is_open:
        return await _screen_out(join_link, applicant, Reason.CLOSED)
    if join_link.seats.room_for({}) is None:
        return await _screen_out(join_link, applicant, Reason.FULL)
    if form.get("consent") == "no":
        return await _screen_out(join_link, applicant, Reason.NO_CONSENT)
    if form.get("consent") != str(join_link.consent_version):
        request.session.setdefault("ticket", secrets.token_urlsafe())
        return render("consent.html", join_link=join_link, changed="consent" in form)
    if not applicant.ticket:
        advice = (
            "A cookie keeps you logged in. Allow cookies for this site, and open the link again."
        )
        return _notice("Your browser refuses cookies", advice, 400)
    survey = join_link.terms.survey
    given = {q.name: form.get(f"question-{number}") for number, q in enumerate(survey)}
    answers = {q.name: str(given[q.name]) for q in survey if given[q.name] in q.options}
    unanswered = any(question.seats and question.name not in answers for question in survey)
    if survey and ("surveyed" not in form or unanswered):
        return render("survey.html", join_link=join_link, answers=answers, again="surveyed" in form)
    gateway = Gateway.of(request)
    await gateway.join_rate.count(client_address(request))
    session_key = await run_in_threadpool(joining.seat, join_link, applicant, answers)
    if session_key is None:
        return await _screen_out(join_link, applicant, Reason.NO_SEAT)
    _log_in(request, session_key)
    gateway.wake(None)
    return RedirectResponse("/instructions", 303)


async def follow_link(request: Request) -> Response:
    gateway = Gateway.of(request)
    await gateway.link_rate.count(client_address(request))
    key = await run_in_threadpool(
        links.session_key, gateway.workspace, request.path_params["token"]
    )
    if key is None:
        advice = "It has expired or been replaced, or part of it is missing. Ask for a new one."
        return _notice("This link does not work", advice, 404)
    # Otherwise any site could send someone to label under another's name.
    unconfirmed = request.method != "POST" and request.session.get("key") != key
    if unconfirmed and (other := await gateway.standing(request)):
        return render("switch.html", email=other.email)
    _log_in(request, key)
    return RedirectResponse("/", 303)


def _log_in(request: Request, session_key: str) -> None:
    request.session.clear()
    request.session["key"] = session_key


def for_annotator(page: Page) -> Callable[[Request], Awaitable[Response]]:
    @wraps(page)
    async def endpoint(request: Request) -> Response:
        standing = await Gateway.of(request).standing(request)
        if standing is None:
            advice = "Open the link that you were given. If it no longer works, ask for a new one."
            return _notice("You are not logged in", advice, 401)
        return await page(request, standing)

    return endpoint


@for_annotator
async def home(request: Request, standing: Standing) -> Response:
    """On to the stream if there is work, and else the reason why not."""
    request.session["renewed"] = int(time.time())
    taken_back = request.query_params.get("note") == "taken-back"
    gateway = Gateway.of(request)
    until = time.monotonic() + gateway.hold_seconds
    while not taken_back:
        if standing.may_label and gateway.has_work(standing):
            first = await gateway.page_before_task(standing)
            return RedirectResponse(first or _stream(standing), 303)
        if time.monotonic() >= until or not _is_newcomer(standing):
            break
        await asyncio.sleep(0.2)
        if (latest := await gateway.standing(request)) is None:
            return RedirectResponse("/", 303)
        standing = latest
    return await _progress_page(request, standing, goes_on=not taken_back, taken_back=taken_back)


@for_annotator
async def progress(request: Request, standing: Standing) -> Response:
    return await _progress_page(request, standing, goes_on=False, taken_back=False)


@for_annotator
async def progress_summary(request: Request, standing: Standing) -> Response:
    gateway = Gateway.of(request)
    summary = await run_in_threadpool(parts.own_summary, gateway.project(standing), standing)
    return JSONResponse({"summary": summary})


@for_annotator
async def instructions(request: Request, standing: Standing) -> Response:
    own = await _on_part(request, standing, parts.own_progress)
    if not standing.may_label:
        return RedirectResponse("/", 303)
    project = Gateway.of(request).project(standing)
    text = await run_in_threadpool(read_instructions, project, standing)
    return render("instructions.html", own=own, instructions=text)


@for_annotator
async def changes(request: Request, standing: Standing) -> Response:
    project = Gateway.of(request).project(standing)
    if request.method == "POST":
        version = number_in(await own_form(request), "version")
        await run_in_threadpool(note_read, project, standing, version or 0)
    elif standing.may_label and (news := await run_in_threadpool(news_for, project, standing)):
        return render("changes.html", news=news)
    return RedirectResponse("/", 303)


@for_annotator
async def finish(request: Request, standing: Standing) -> Response:
    await _on_part(request, standing, parts.stop_waiting)
    Gateway.of(request).wake(None)
    return RedirectResponse("/", 303)


@for_annotator
async def withdraw(request: Request, standing: Standing) -> Response:
    gateway, own = Gateway.of(request), await _on_part(request, standing, parts.own_progress)
    if own.consent is None or standing.part is None:
        return _notice("Ask your manager", "They added you, and can erase your answers.", 403)
    if request.method != "POST":
        return render("withdraw.html", own=own)
    part, earned = await run_in_threadpool(parts.withdraw, gateway.project(standing), standing)
    gateway.wake(None)
    request.session.clear()
    request.session["withdrawn"] = part.key
    return render("withdrawn.html", part=part, earned=earned)


@for_annotator
async def log_out(request: Request, standing: Standing) -> Response:
    await run_in_threadpool(links.end_sessions, Gateway.of(request).project(standing), standing)
    request.session.clear()
    return _notice("You are logged out", "Your personal link logs you in again.")


async def _on_part(
    request: Request, standing: Standing, step: Callable[[AttachedProject, Standing, bool], T]
) -> T:
    gateway = Gateway.of(request)
    project, has_work = gateway.project(standing), gateway.has_work(standing)
    return await run_in_threadpool(step, project, standing, has_work)


async def _progress_page(request: Request, standing: Standing, **values: bool) -> Response:
    """The only page with the completion code, and so the only place where a part becomes done."""
    own = await _on_part(request, standing, parts.show_progress)
    may_go_back = standing.may_label and standing.inbox_id and standing.answered
    back = f"{_stream(standing)}#back" if may_go_back else None
    return render("progress.html", own=own, back=back, **values)


def _is_newcomer(standing: Standing) -> bool:
    part = standing.part
    is_new = part is not None and now() - part.since < PATIENCE
    return is_new and standing.may_label and not standing.answered


def _stream(standing: Standing) -> str:
    return f"/projects/{standing.inbox_id}/data?labeling=1"


ROUTES = [
    Route("/", home),
    Route("/join/{token}", join, methods=["GET", "POST"]),
    Route("/link/{token}", follow_link, methods=["GET", "POST"]),
    Route("/progress", progress),
    Route("/progress.json", progress_summary),
    Route("/instructions", instructions),
    Route("/changes", changes, methods=["GET", "POST"]),
    Route("/finish", finish, methods=["POST"]),
    Route("/withdraw", withdraw, methods=["GET", "POST"]),
    Route("/logout", log_out, methods=["POST"]),
]
