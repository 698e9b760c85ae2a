"""The join link: consent, then the survey, then a seat."""

import re
import secrets
from contextlib import nullcontext

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from acal.campaign import joining
from acal.campaign.joining import Applicant, JoinLink
from acal.campaign.seats import Terms
from acal.store.joining import PartState, Reason
from acal.web.gateway.rendering import notice, render
from acal.web.gateway.state import Gateway, log_in
from acal.web.guards import client_address

# No placeholder that a platform has left unfilled, and nothing that a spreadsheet would run.
_PARTICIPANT_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}")
_RESUME_SECRET = re.compile(r"[A-Za-z0-9_-]{16,256}")


async def join(request: Request) -> Response:
    gateway = Gateway.of(request)
    await gateway.limits.count("links", client_address(request))
    form = await request.form(max_files=0, max_fields=200)
    # From the count of the seats until one is taken, nobody else is seated.
    async with gateway.seating if "consent" in form else nullcontext():
        token = request.path_params["token"]
        offer = await run_in_threadpool(joining.find_join_link, gateway.workspace, token)
        if offer is None:
            advice = "It has been replaced, or part of it is missing. Check where you found it."
            return notice("This link does not work", advice, 404)
        applicant = _applicant(request, offer.terms)
        if applicant is None:
            advice = "Please open it from the site that sent you here, which adds your id."
            return notice("This link lacks your participant id", advice, 400)
        return (
            await _returning(request, offer, applicant)
            or await _turned_away(offer, applicant)
            or await _next_step(request, offer, applicant, form)
        )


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


async def _returning(request: Request, offer: JoinLink, applicant: Applicant) -> Response | None:
    """The way back for someone who has joined already, even once the link is closed."""
    standing = await Gateway.of(request).standing(request)
    earlier = await run_in_threadpool(joining.find_earlier, offer, applicant)
    if standing and standing.project_id == offer.project.id:
        if applicant.participant_id is None or (
            earlier and earlier[0].annotator_id == standing.annotator_id
        ):
            return RedirectResponse("/", 303)
        return render("switch.html", 409, email=standing.email, log_out=True)
    if earlier is None:
        return None
    part, session_key = earlier
    if session_key:
        log_in(request, session_key)
        return RedirectResponse("/", 303)
    if part.is_erased:
        return render("withdrawn.html", part=part, earned=None)
    if part.state == PartState.SCREENED_OUT:
        return render("screened_out.html", offer=offer, reason=part.reason)
    return notice(
        "This id has joined already",
        "To go on, use the browser in which you joined, or the personal link that you were shown. "
        "If you have neither, ask whoever runs the study for a new link.",
        409,
    )


async def _turned_away(offer: JoinLink, applicant: Applicant) -> Response | None:
    if not offer.is_open:
        return await _screen_out(offer, applicant, Reason.CLOSED)
    if offer.seats.room_for({}) is None:
        return await _screen_out(offer, applicant, Reason.FULL)
    return None


async def _screen_out(offer: JoinLink, applicant: Applicant, reason: Reason) -> Response:
    await run_in_threadpool(joining.screen_out, offer, applicant, reason)
    return render("screened_out.html", offer=offer, reason=reason)


async def _next_step(
    request: Request, offer: JoinLink, applicant: Applicant, form: FormData
) -> Response:
    if form.get("consent") == "no":
        return await _screen_out(offer, applicant, Reason.NO_CONSENT)
    if form.get("consent") != str(offer.consent_version):
        request.session.setdefault("ticket", secrets.token_urlsafe())
        return render("consent.html", offer=offer, changed="consent" in form)
    if not applicant.ticket:
        advice = (
            "A cookie keeps you logged in. Allow cookies for this site, and open the link again."
        )
        return notice("Your browser refuses cookies", advice, 400)
    survey = offer.terms.survey
    given = {q.name: form.get(f"question-{number}") for number, q in enumerate(survey)}
    answers = {q.name: str(given[q.name]) for q in survey if given[q.name] in q.options}
    unanswered = any(question.seats and question.name not in answers for question in survey)
    if survey and ("surveyed" not in form or unanswered):
        return render("survey.html", offer=offer, answers=answers, again="surveyed" in form)
    gateway = Gateway.of(request)
    await gateway.limits.count("joins", client_address(request))
    session_key = await run_in_threadpool(joining.seat, offer, applicant, answers)
    if session_key is None:
        return await _screen_out(offer, applicant, Reason.NO_SEAT)
    log_in(request, session_key)
    gateway.wake(None)
    return RedirectResponse("/instructions", 303)


ROUTES = [Route("/join/{token}", join, methods=["GET", "POST"])]
