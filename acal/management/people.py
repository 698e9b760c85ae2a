"""People's limits and attributes, leaving them out, and erasing them."""

from collections.abc import Mapping, Sequence

from acal.campaign.campaign import Campaign
from acal.errors import AcalError
from acal.formats.containers.opening import Input
from acal.formats.people import read_annotator_info
from acal.management.roster import find_member, tidy_emails
from acal.report.numbers import count
from acal.routing.assignments import withdraw_open
from acal.routing.erasure import retrain
from acal.store.tables import Member, Status

_LEAST = {"quota": 0, "daily_cap": 1}
_MOST = 1_000_000_000


def set_limits(campaign: Campaign, emails: Sequence[str], limits: Mapping[str, str]) -> str:
    """`limits` has `quota`, `daily_cap` or both, as typed: a number, or "off"."""
    values = {name: _limit(name, text) for name, text in limits.items()}
    with campaign.exclusively(), campaign.ledger() as ledger:
        for email in tidy_emails(emails):
            member = find_member(ledger, email)
            for name, value in values.items():
                setattr(member, name, value)
    return "The limits are saved."


def leave_out(campaign: Campaign, emails: Sequence[str], left_out: bool = True) -> str:
    """Keep their answers out of training, figures and exports, or count them again."""
    with campaign.exclusively(), campaign.ledger() as ledger:
        for email in tidy_emails(emails):
            find_member(ledger, email).left_out = left_out
        retrain(campaign, ledger)
    if not left_out:
        return "Their answers count again."
    return (
        "Their answers are kept, but left out of training, figures and exports. "
        "They still get work unless you pause them."
    )


def attach_attributes(campaign: Campaign, source: Input) -> str:
    """From a table with a column of emails. A blank cell clears that attribute."""
    table = read_annotator_info(source)
    if table.columns.empty:
        raise AcalError("The file has only one column. Add one for each attribute: email,team")
    with campaign.exclusively(), campaign.ledger() as ledger:
        members = {member.email: member for member in ledger.find(Member)}
        strangers = [email for email in table.index if email not in members]
        if len(strangers) == len(table):
            raise AcalError(
                f"Nobody in the file is in this campaign; its first row is {table.index[0]!r}. "
                "Give it a column `email`, and add the people first."
            )
        replaced = {str(name).casefold() for name in table.columns}
        for email, row in table.drop(index=strangers).iterrows():
            member = members[str(email)]
            kept = {k: v for k, v in member.attributes.items() if k.casefold() not in replaced}
            member.attributes = kept | {str(k): str(v) for k, v in row.dropna().items()}
    told = (
        f"Saved {', '.join(table.columns)} for {count(len(table) - len(strangers), 'annotator')}."
    )
    return f"{told} Not in this campaign: {', '.join(strangers[:10])}." if strangers else told


def erase_person(campaign: Campaign, email: str) -> str:
    """Note the request. The next sync carries it out, and goes on until it is complete."""
    with campaign.exclusively(), campaign.ledger() as ledger:
        member = ledger.first(Member, email=email.strip().lower(), status=Status.ERASING)
        member = member or find_member(ledger, email)
        member.status, member.left_out, member.attributes = Status.ERASING, True, {}
        withdraw_open(ledger, member_id=member.id)
    return (
        f"{member.email} is being erased, with their answers, their inbox and the models that "
        "learned from them. Their Label Studio account and earlier exports are yours to delete."
    )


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
