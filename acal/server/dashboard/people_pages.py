"""The team: its pages, its pay, and what a manager does to it."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from fastapi import APIRouter, HTTPException, Response
from starlette.datastructures import UploadFile

from acal.campaign.campaign import Campaign
from acal.campaign.collected import current
from acal.campaign.pay import LONGEST_MINUTES, pay_table, read_day
from acal.campaign.status import Person, campaign_status
from acal.campaign.tasks import named_question, task_lines
from acal.campaign.team import Profile, profiles
from acal.errors import AcalError
from acal.formats.spreadsheet import write_csv
from acal.management import people, roster
from acal.routing.assignments import OPEN
from acal.server.dashboard.visit import Manager, Visit
from acal.store.tables import Status, now

router = APIRouter()

_MOVES_ON = "Their answers stay, and their open work moves on."
_ROSTER_CHANGES: dict[str, tuple[Callable[[Campaign, Sequence[str]], None], str]] = {
    "pause": (roster.pause_people, f"is paused. {_MOVES_ON}"),
    "resume": (roster.resume_people, "gets work again."),
    "remove": (roster.remove_people, f"is off the team. {_MOVES_ON}"),
}


@router.get("/annotators")
def annotators(visit: Manager) -> Response:
    campaign, collected = visit.campaign, current(visit.campaign)
    team, invite, invite_problem = _team(visit), None, None
    if collected.with_status(Status.INVITED).any():
        try:
            invite = roster.invite_link(campaign)
        except AcalError as error:
            invite_problem = str(error)
    return visit.page(
        "annotators.html",
        question=named_question(collected, visit.asked("question")),
        questions=collected.questions,
        team=team,
        invite=invite,
        invite_problem=invite_problem,
    )


@router.get("/annotators/{member}")
def annotator(visit: Manager, member: str) -> Response:
    found = [pair for pair in _team(visit) if str(pair[0].member.id) == member]
    if not found:
        raise HTTPException(404, "This person is not in the campaign, or has been erased.")
    (profile, person), collected = found[0], current(visit.campaign)
    question, rows = named_question(collected, visit.asked("question")), collected.assignments
    own = rows[(rows["member_id"] == profile.member.id) & rows["state"].isin(OPEN)]
    part = visit.part_of(
        own.sort_values(["state", "since"], ascending=[False, True])["item"].to_numpy(np.int64), 8
    )
    return visit.page(
        "annotator.html",
        question=question,
        questions=collected.questions,
        profile=profile,
        person=person,
        team_counts=collected.votes(question, collected.rated).annotator_counts().sum(0).tolist(),
        part=part,
        lines=task_lines(visit.campaign, collected, question, part.rows),
        daily_cap=visit.campaign.settings.daily_cap,
    )


@router.get("/pay")
def pay(visit: Manager) -> Response:
    table = pay_table(visit.campaign, read_day(visit.asked("from")), read_day(visit.asked("to")))

    def write(folder: Path) -> Path:
        path = folder / f"project-{visit.campaign.id}-pay.csv"
        write_csv(table, path)
        return path

    if visit.asked("download"):
        return visit.download(write)
    zone = now().astimezone().tzname()
    return visit.page("pay.html", table=table, longest=LONGEST_MINUTES, zone=zone)


@router.post("/annotators/add")
def add(visit: Manager) -> Response:
    emails = roster.tidy_emails(visit.fields("emails"))
    if not emails:
        raise AcalError("Nobody was named. Give one or more email addresses.")
    roster.add_people(visit.campaign, emails, invite=bool(visit.field("invite")))
    return visit.done(f"Added {', '.join(emails)}. Send each of them their link.")


@router.post("/annotators/attributes")
def attributes(visit: Manager) -> Response:
    upload = visit.form.get("file")
    if not isinstance(upload, UploadFile) or not upload.filename:
        raise AcalError("No file was chosen. Choose a table with a column of emails.")
    suffixes = [part for part in Path(upload.filename).suffixes[-2:] if part[1:9].isalnum()]
    with TemporaryDirectory() as folder:
        path = Path(folder) / f"upload{''.join(part[:9] for part in suffixes)}"
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
        try:
            return visit.done(people.attach_attributes(visit.campaign, path))
        except AcalError as error:
            told = str(error).replace(str(path), path.name).replace(path.name, upload.filename)
            raise AcalError(told) from None


@router.post("/annotators/limits")
def limits(visit: Manager) -> Response:
    given = {name: visit.field(name) for name in ("quota", "daily_cap")}
    return visit.done(people.set_limits(visit.campaign, [visit.field("email")], given))


@router.post("/annotators/leave-out")
def leave_out(visit: Manager) -> Response:
    emails, left_out = [visit.field("email")], not visit.field("undo")
    return visit.done(people.leave_out(visit.campaign, emails, left_out))


@router.post("/annotators/erase")
def erase(visit: Manager) -> Response:
    email = visit.field("email")
    if visit.field("confirmation").strip().lower() != email:
        raise AcalError(f"Nothing was erased. To confirm, type {email} in full.")
    return visit.done(people.erase_person(visit.campaign, email), "annotators")


@router.post("/annotators/{change}")
def change_roster(visit: Manager, change: str) -> Response:
    if change not in _ROSTER_CHANGES:
        raise HTTPException(404)
    (act, outcome), email = _ROSTER_CHANGES[change], visit.field("email")
    act(visit.campaign, [email])
    return visit.done(f"{email} {outcome}", "annotators" if change == "remove" else "")


def _team(visit: Visit) -> list[tuple[Profile, Person]]:
    campaign, collected = visit.campaign, current(visit.campaign)
    # The loop may add or erase someone between these two reads.
    loads = {person.email: person for person in campaign_status(campaign).annotators}
    found = profiles(campaign, collected, named_question(collected, visit.asked("question")))
    return [(one, loads[one.member.email]) for one in found if one.member.email in loads]
