"""People's limits and attributes, leaving them out, and erasing them."""

from collections.abc import Mapping, Sequence

from acal.campaign.learning.training import retrain
from acal.campaign.team import _returning, add_annotators, find_annotator
from acal.campaign.workspace import AttachedProject
from acal.errors import AcalError
from acal.formats.containers.opening import Input
from acal.formats.people import read_annotator_info
from acal.numbers import count, listing
from acal.store.annotators import tidy_emails

_LEAST = {"quota": 0, "daily_cap": 1}
_MOST = 1_000_000_000


def set_limits(project: AttachedProject, emails: Sequence[str], limits: Mapping[str, str]) -> str:
    """`limits` has `quota`, `daily_cap` or both, as typed: a number, or "off"."""
    values = {name: _limit(name, text) for name, text in limits.items()}
    with project.locked(), project.store() as store:
        for email in tidy_emails(emails):
            annotator = find_annotator(store, email)
            for name, value in values.items():
                setattr(annotator, name, value)
    return "The limits are saved."


def leave_out(project: AttachedProject, emails: Sequence[str], left_out: bool = True) -> str:
    """Keep their answers out of training, figures and exports, or count them again."""
    with project.locked(), project.store() as store:
        for email in tidy_emails(emails):
            find_annotator(store, email).left_out = left_out
        retrain(store, project.models)
    if not left_out:
        return "Their answers count again, and they get work again."
    return (
        "Their answers are kept, but left out of training, figures and exports. "
        "They get no more work, and their tasks go to others."
    )


def attach_attributes(project: AttachedProject, source: Input) -> str:
    """From a table with a column of emails. A blank cell clears that attribute."""
    table = read_annotator_info(source)
    if table.columns.empty:
        raise AcalError("The file has only one column. Add one for each attribute: email,team")
    with project.locked(), project.store() as store:
        annotators = {annotator.email: annotator for annotator in store.annotators.all()}
        strangers = [email for email in table.index if email not in annotators]
        if len(strangers) == len(table):
            raise AcalError(
                f"Nobody in the file is in this campaign; its first row is {table.index[0]!r}. "
                "Give it a column `email`, and add the people first."
            )
        replaced = {str(name).casefold() for name in table.columns}
        for email, row in table.drop(index=strangers).iterrows():
            annotator = annotators[str(email)]
            kept = {k: v for k, v in annotator.attributes.items() if k.casefold() not in replaced}
            annotator.attributes = kept | {str(k): str(v) for k, v in row.dropna().items()}
    told = (
        f"Saved {', '.join(table.columns)} for {count(len(table) - len(strangers), 'annotator')}."
    )
    return f"{told} Not in this campaign: {', '.join(strangers[:10])}." if strangers else told


def copy_team(earlier: AttachedProject, project: AttachedProject) -> str:
    """Add an earlier campaign's team, with their attributes."""
    accounts = set(project.studio.users.emails().values())
    team = {one.email: one for one in _returning(earlier, project)}
    if not (emails := [email for email in team if email in accounts]):
        raise AcalError("That campaign has nobody with an account who is not on this team already.")
    add_annotators(project, emails)
    with project.locked(), project.store() as store:
        for email in emails:
            annotator = find_annotator(store, email)
            annotator.attributes = team[email].attributes | annotator.attributes
    return f"Added {listing(emails)}. Send each of them their link."


def _limit(name: str, text: str) -> int | None:
    text = text.strip().lower()
    if text in ("", "off"):
        return None
    if not (text.isdecimal() and len(text) < 12 and _LEAST[name] <= int(text) <= _MOST):
        raise AcalError(
            f"The {name.replace('_', ' ')} {text!r} is not valid. "
            f'Give a whole number from {_LEAST[name]} up, or "off".'
        )
    return int(text)
