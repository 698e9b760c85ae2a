"""Who could join a campaign: the teams of other campaigns, and Label Studio's accounts."""

from typing import NamedTuple

from acal.store.annotators import Annotator, Status
from acal.workspace.project import AttachedProject
from acal.workspace.workspace import Workspace


class EarlierTeam(NamedTuple):
    project: int
    title: str
    emails: list[str]
    """Of those who are not on this campaign's team."""
    answers: int


def team_of(project: AttachedProject) -> list[Annotator]:
    """Those on its roster whose answers count."""
    with project.store() as store:
        everyone = store.annotators.detached()
    on_roster = (Status.ACTIVE, Status.PAUSED, Status.INVITED)
    return [one for one in everyone if one.status in on_roster and not one.left_out]


def lasting_team(project: AttachedProject) -> list[Annotator]:
    """Those who came by its join link consented to that campaign alone."""
    return [one for one in team_of(project) if has_mailbox(one.email)]


def has_mailbox(email: str) -> bool:
    """The accounts that acal makes for strangers and for the gateway have none."""
    return not email.endswith("@acal.invalid")


def earlier_teams(workspace: Workspace, project: AttachedProject) -> list[EarlierTeam]:
    here = {annotator.email for annotator in team_of(project)}
    titles = {row.id: row.title for row in workspace.database.projects()}
    found = []
    for other in (other for other in workspace.projects() if other.id != project.id):
        emails = [one.email for one in lasting_team(other) if one.email not in here]
        with other.store() as store:
            answers = store.answers.count_judgements()
        if emails or answers:
            found.append(EarlierTeam(other.id, titles.get(other.id, ""), emails, answers))
    return found


def remembered_sources(project: AttachedProject) -> list[str]:
    """The projects and files whose answers this campaign starts from."""
    return sorted({earlier.source for earlier in project.campaign().history})


def free_accounts(project: AttachedProject) -> list[str]:
    """The emails of the accounts that are not on the team."""
    here = {annotator.email for annotator in team_of(project)}
    emails = set(project.studio.users.emails().values()) - here
    return sorted(email for email in emails if has_mailbox(email))
