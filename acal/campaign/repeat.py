"""Repeating a campaign on a new file, with its question, team, history, checks and settings.

Answers, pay, links and the join link stay with the earlier project, which is not changed.
"""

import re
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from acal.campaign.adjustments import change_settings
from acal.campaign.attachment import TITLE_LENGTHS, set_up_project
from acal.campaign.campaign import Campaign, ordered_questions
from acal.campaign.history import inherit_history
from acal.campaign.imports import read_tasks
from acal.campaign.loop.sync import sync
from acal.campaign.settings.fields import CampaignSettings
from acal.campaign.team.roster import add_annotators, team_of
from acal.campaign.workspace import AttachedProject
from acal.errors import Action, Do, Note
from acal.formats.placement import Placement
from acal.numbers import count, listing
from acal.store.annotators import Annotator, Status, is_made_up


class Repeated(NamedTuple):
    project: AttachedProject
    """It waits to be started."""
    told: list[Note]
    notes: list[Note]
    """On how the file was read."""


def next_title(title: str) -> str:
    """After "Tones" comes "Tones (2)", and then "Tones (3)"."""
    numbered = re.fullmatch(r"(.*) \((\d{1,3})\)", title)
    stem, number = (numbered[1], int(numbered[2]) + 1) if numbered else (title, 2)
    ending = f" ({number})"
    return stem[: TITLE_LENGTHS[-1] - len(ending)].rstrip() + ending


def latest_campaign(earlier: AttachedProject) -> Campaign:
    """With its last answers and edits. A project that was deleted is repeated as it is stored."""
    if not earlier.is_detached and earlier.find_main_project():
        with earlier.locked():
            sync(earlier)
    return earlier.campaign()


def returning_team(earlier: AttachedProject) -> list[Annotator]:
    """Strangers consented to the earlier campaign alone."""
    return [one for one in team_of(earlier) if not is_made_up(one.email)]


def repeat_campaign(
    earlier: AttachedProject,
    placement: Placement,
    title: str | None = None,
    changes: Mapping[str, object] = {},
) -> Repeated:
    """`changes` are to its settings. Asked again, it finishes the same project or leaves it be."""
    workspace, campaign = earlier.workspace, latest_campaign(earlier)
    settings = workspace.settings_file.campaign(earlier.id, changes)
    ordered_questions(campaign.config, settings)
    rows, notes = read_tasks(placement, campaign.config, settings)
    with earlier.store() as store:
        config = store.configs.current()
    project, imported = set_up_project(
        workspace,
        title or next_title(campaign.progress.title),
        config.label_config,
        rows,
        config.instructions,
        paused=True,
        placement=placement,
        repeats=earlier,
        finish=partial(_carry_over, earlier, settings),
    )
    if changes:
        change_settings(project, changes)
    made = "Made the next campaign" if imported.added else "The next campaign was made already"
    tasks = count(len(project.campaign().pool), "task")
    told = Note(f"{made}: project {project.id}, with {tasks}.")
    return Repeated(project, [told, *_describe(earlier, project)], notes)


def _carry_over(
    earlier: AttachedProject, settings: CampaignSettings, project: AttachedProject
) -> None:
    # What the two have from the top of the settings' file is left to follow it.
    if own := {name: value for name, value in settings if getattr(project.settings, name) != value}:
        project.workspace.settings_file.change(project.id, own)
    with earlier.store() as store:
        choices, shows_instructions = store.project.column_choices, store.project.show_instructions
        checks = [one.duplicate() for one in store.checks.all()]
        practice = [one.duplicate() for one in store.checks.all(practice=True)]
    project.studio.projects.update(project.id, show_instruction=shows_instructions)
    with project.locked(), project.store() as store:
        store.project.column_choices, store.project.show_instructions = choices, shows_instructions
        store.checks.replace(checks)
        store.checks.replace(practice, practice=True)
    inherit_history(project, earlier)
    _carry_team(earlier, project)


def _carry_team(earlier: AttachedProject, project: AttachedProject) -> None:
    # A detached project has not heard of an account that was deleted since.
    accounts = set(project.studio.users.emails().values())
    team = [one for one in returning_team(earlier) if one.email in accounts or not one.user_id]
    add_annotators(project, [one.email for one in team], invite=True)
    with project.locked(), project.store() as store:
        for before in team:
            now = store.annotators.named(before.email)
            now.attributes, now.quota = before.attributes, before.quota
            now.daily_cap = before.daily_cap
            if before.status == Status.PAUSED and now.status == Status.ACTIVE:
                store.annotators.set_status(now, Status.PAUSED)


def _describe(earlier: AttachedProject, project: AttachedProject) -> list[Note]:
    team, told = team_of(project), []
    emails = [one.email for one in team]
    if team:
        told.append(
            Note(f"Its team is {listing(emails)}. Each has a new link, to be sent to them.")
        )
    else:
        told.append(Note("Nobody is on its team yet.", Do("Add people", Action.ADD_ANNOTATORS)))
    for status, words in ((Status.PAUSED, "Still paused"), (Status.INVITED, "Yet to sign up")):
        if named := [one.email for one in team if one.status == status]:
            told.append(Note(f"{words}: {listing(named)}."))
    known = (one.email for one in earlier.campaign().annotators if one.status != Status.ERASING)
    if named := [email for email in known if email not in emails and not is_made_up(email)]:
        told.append(Note(f"Not carried over, as they had left or did not count: {listing(named)}."))
    with earlier.store() as store:
        if store.joining.recruitment():
            told.append(
                Note(
                    "Those who came by the join link consented to the earlier campaign alone.",
                    Do("Open a new join link", Action.OPEN_JOINING),
                )
            )
    with project.store() as store:
        checks, practice = (len(store.checks.all(practice=kind)) for kind in (False, True))
    answers = sum(len(row.labels) for row in project.campaign().history)
    brought = [
        count(n, what)
        for n, what in (
            (checks, "attention check"),
            (practice, "practice task"),
            (answers, "earlier answer"),
        )
        if n
    ]
    told.append(
        Note(
            f"It has the same question, instructions and settings"
            f"{', and starts with ' + ' and '.join(brought) if brought else ''}. "
            f"What people have earned stays with project {earlier.id}."
        )
    )
    return told
