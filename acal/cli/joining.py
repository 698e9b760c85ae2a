"""`acal join`, `acal checks` and `acal pay`: recruiting strangers, and paying everyone."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acal.cli.output import JsonFlag, ProjectOption, note, print_json, print_table, say, text_of
from acal.cli.source import attached_project, synced_project
from acal.errors import AcalError

if TYPE_CHECKING:
    from acal.campaign.pay import Listing

app = typer.Typer(
    no_args_is_help=True, help="Let people join by one link.\n\nExample: acal join open terms.toml"
)


@app.command("open")
def open_link(
    terms: Annotated[
        Path | None, typer.Argument(help="Consent, seats and survey. By default, as before.")
    ] = None,
    new_link: Annotated[
        bool, typer.Option("--new-link", help="Replace the link, so that the old one is refused.")
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Open the join link, or change its terms, and print it.

    Example: acal join open terms.toml
    """
    from acal.campaign.joining import join_status, open_joining
    from acal.campaign.links import local_only_note
    from acal.campaign.seats import parse_terms

    attached = attached_project(project)
    parsed = parse_terms(text_of(terms), str(terms)) if terms else None
    open_joining(attached, parsed, new_link=new_link)
    found = join_status(attached)
    assert found is not None
    say(found.link)
    if remark := local_only_note(attached.workspace.deployment):
        note(remark)
    note(f"Open until {found.closes_at:%Y-%m-%d}, with {found.taken} of {found.seats} seats taken.")
    if found.finished:
        note(
            "Note: The campaign had finished. Nobody can join unless it has budget and tasks left."
        )


@app.command()
def close(project: ProjectOption = None) -> None:
    """Take nobody new. Those who have joined carry on.

    Example: acal join close
    """
    from acal.campaign.joining import close_joining

    close_joining(attached_project(project))
    say("The join link is closed. `acal join open` opens it again.")


@app.command()
def status(json: JsonFlag = False, project: ProjectOption = None) -> None:
    """Show the link, the seats, and everyone who has joined.

    Example: acal join status --json
    """
    from acal.campaign.joining import join_status

    found = join_status(attached_project(project))
    if found is None:
        raise AcalError("This project has no join link. Make one with `acal join open FILE`.")
    if json:
        print_json(asdict(found))
        return
    say(f"{found.link}  {f'open until {found.closes_at:%Y-%m-%d}' if found.is_open else 'closed'}")
    say(found.summary)
    if found.annotators:
        print_table(*found.table.as_text())


@app.command("pay")
def pay_platform(
    bonuses: Annotated[
        bool, typer.Option("--bonuses", help="Print `id,amount` for the bulk bonus form instead.")
    ] = False,
    unfinished: Annotated[
        bool,
        typer.Option("--unfinished", help="The bonuses of those who walked away or were stopped."),
    ] = False,
    ids: Annotated[
        Path | None,
        typer.Option("--ids", help="The platform's list of ids, to find those who were erased."),
    ] = None,
    project: ProjectOption = None,
) -> None:
    """Print the platform's ids of those who are done, for its bulk approval form.

    Example: acal join pay --bonuses
    """
    from acal.campaign.pay import list_approvals, list_payout
    from acal.store.pay import PayoutKind

    known_ids = text_of(ids) if ids else ""
    if bonuses or unfinished:
        kind = PayoutKind.UNFINISHED if unfinished else PayoutKind.BONUSES
        listing = list_payout(synced_project(project), kind, known_ids)
        _print_listing(listing, "Nobody is due a bonus.")
    else:
        _print_listing(list_approvals(attached_project(project), known_ids), "Nobody is done yet.")


def checks(
    file: Annotated[
        Path | None, typer.Argument(help="A table: each check's text, and its right answer.")
    ] = None,
    off: Annotated[bool, typer.Option("--off", help="Remove them all.")] = False,
    project: ProjectOption = None,
) -> None:
    """Set the attention checks that the gateway mixes into everyone's tasks.

    Example: acal checks checks.csv
    """
    from acal.campaign.checks import set_checks

    if (file is None) != off:
        raise AcalError("Give either a file of checks, or --off.")
    say(set_checks(attached_project(project), file))


def pay(
    first: Annotated[
        str | None, typer.Option("--from", metavar="DAY", help="The first day, in local time.")
    ] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="DAY", help="The last day.")] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "--output", "-o", help="A CSV file to write.")
    ] = None,
    owed: Annotated[
        bool, typer.Option("--owed", help="Print `email,amount` for those whom you pay directly.")
    ] = False,
    paid: Annotated[
        str | None, typer.Option("--paid", metavar="PAYOUT", help="Record that you have paid it.")
    ] = None,
    payout: Annotated[
        str | None, typer.Option("--payout", metavar="PAYOUT", help="Print an earlier one again.")
    ] = None,
    json: JsonFlag = False,
    project: ProjectOption = None,
) -> None:
    """Show each person's answers, hours and pay, or record a payout.

    Example: acal pay --from 2026-03-01 --to 2026-03-14 -o pay.csv
    """
    from acal.campaign.pay import list_again, list_payout, record_payout
    from acal.store.pay import PayoutKind

    if sum((owed, paid is not None, payout is not None, bool(first or last or out or json))) > 1:
        raise AcalError("Give --owed, --paid or --payout by itself.")
    if paid is not None:
        say(record_payout(attached_project(project), paid))
    elif payout is not None:
        _print_listing(list_again(attached_project(project), payout), "")
    elif owed:
        listing = list_payout(synced_project(project), PayoutKind.TEAM)
        _print_listing(listing, "Nobody is owed anything.")
    else:
        _show_pay(project, first, last, out, json)


def _show_pay(
    project: int | None, first: str | None, last: str | None, out: Path | None, json: bool
) -> None:
    from acal.analysis.tables import records
    from acal.campaign.pay import pay_table, read_day, shown_pay
    from acal.files import replacing
    from acal.formats.spreadsheet import write_csv

    days = read_day(first), read_day(last)
    attached = synced_project(project)
    with attached.store() as store:
        table = pay_table(store, attached.settings, *days)
    if out:
        with replacing(out) as scratch:
            write_csv(table, scratch)
        note(f"Wrote {out}.")
    if json:
        print_json(records(table))
    elif not out:
        print_table(*shown_pay(table, attached.settings.currency).as_text())


def _print_listing(listing: "Listing", if_empty: str) -> None:
    from acal.numbers import count

    print(listing.text, end="")
    if listing.unnamed:
        note(
            f"This lacks {count(listing.unnamed, 'annotator')} whose id has been erased. "
            "Give the platform's export of the submissions with --ids, and they are found in it."
        )
    elif not listing.text:
        note(if_empty)
    for other in listing.overlapping:
        note(
            f"Warning: Payout {other.name}, of {other.total} on {other.listed_at:%Y-%m-%d}, has "
            f"some of these sums too. If you have paid it, run `acal pay --paid {other.name}` "
            "and list again."
        )
    if (payout := listing.payout) and payout.is_payable:
        note(f"Once you have paid these {payout.total}, run `acal pay --paid {payout.name}`.")
