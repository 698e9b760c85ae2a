"""Who could join a campaign: the teams of other campaigns, and Label Studio's accounts."""

from typing import NamedTuple

from acal.campaign.workspace import AttachedProject, Workspace
from acal.store.annotators import Annotator, Status, is_made_up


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


def _returning(earlier: AttachedProject, project: AttachedProject) -> list[Annotator]:
    """An earlier campaign's team, but for its strangers, who consented to that campaign alone."""
    taken = _not_to_offer(project)
    return [one for one in team_of(earlier) if not (is_made_up(one.email) or one.email in taken)]


def earlier_teams(workspace: Workspace, project: AttachedProject) -> list[EarlierTeam]:
    titles = {row.id: row.title for row in workspace.database.projects()}
    found = []
    for other in (other for other in workspace.all_projects() if other.id != project.id):
        emails = [one.email for one in _returning(other, project)]
        with other.store() as store:
            answers = store.answers.count_judgements()
        if emails or answers:
            found.append(EarlierTeam(other.id, titles.get(other.id, ""), emails, answers))
    return found


def remembered_sources(project: AttachedProject) -> list[str]:
    """The projects and files whose answers this campaign starts from."""
    return sorted({earlier.source for earlier in project.campaign().history})


def free_accounts(project: AttachedProject) -> list[str]:
    """The emails of the accounts that could join the team."""
    emails = set(project.studio.users.emails().values()) - _not_to_offer(project)
    return sorted(email for email in emails if not is_made_up(email))


def _not_to_offer(project: AttachedProject) -> set[str]:
    """Those on its team, and those of whom the manager has said that they do not count."""
    with project.store() as store:
        everyone = store.annotators.all()
    free = (Status.GUEST, Status.REMOVED)
    return {one.email for one in everyone if one.status not in free or one.left_out}
