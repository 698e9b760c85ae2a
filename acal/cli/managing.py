"""`acal pause`, `acal resume`, `acal set` and `acal pay`."""

from pathlib import Path
from textwrap import shorten
from typing import Annotated

import typer

from acal.cli import tasks
from acal.cli.attached import attached_project, synced_project
from acal.cli.joining import print_listing
from acal.cli.output import JsonFlag, ProjectOption, note, print_json, print_table, say
from acal.errors import AcalError

_PANEL = "Manage"


def register(app: typer.Typer) -> None:
    app.add_typer(tasks.app, name="tasks", rich_help_panel=_PANEL)
    for name, command in (("pause", pause), ("resume", resume), ("set", change), ("pay", pay)):
        app.command(name, rich_help_panel=_PANEL)(command)


def pause(project: ProjectOption = None) -> None:
    """Stop routing new work. Answers are still collected.

    Example: acal pause
    """
    from acal.campaign.manage.steering import pause_routing

    say(pause_routing(attached_project(project)))


def resume(project: ProjectOption = None) -> None:
    """Route again after a pause.

    Example: acal resume
    """
    from acal.campaign.manage.steering import resume_routing

    say(resume_routing(attached_project(project)))


def change(
    settings: Annotated[list[str] | None, typer.Argument(metavar="[NAME=VALUE]...")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the next round under them; save nothing.")
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Change the campaign's settings, with no restart. With none named, list them.

    Example: acal set budget=2000 annotator_strategy=panel --dry-run
    """
    from acal.campaign.manage.steering import change_settings, try_settings
    from acal.campaign.settings.file import as_typed

    attached = attached_project(project)
    if not settings:
        values = attached.settings.model_dump().items()
        print_table(("Setting", "Value"), ((n, as_typed(n, value)) for n, value in values))
        return
    if bare := [setting for setting in settings if "=" not in setting]:
        raise AcalError(f"{bare[0]!r} has no value. Write NAME=VALUE, such as budget=2000.")
    pairs = (setting.partition("=") for setting in settings)
    changes = {name.strip().replace("-", "_"): value for name, _, value in pairs}
    if not dry_run:
        say(change_settings(attached, changes))
        return
    trial = try_settings(attached, changes)
    rows = [(r.task, r.annotator, shorten(r.text, 40), r.reason) for r in trial.next_round]
    if rows:
        print_table(("Task", "Annotator", "Text", "Why"), rows)
    if trial.taken_back:
        taken = ((row.annotator, row.tasks, row.reason) for row in trial.taken_back)
        print_table(("Taken back from", "Tasks", "Why"), taken)
    if trial.starts_pilot:
        say(f"A pilot of {trial.pilot_tasks:,} tasks would start.")
    pilots = f", with {trial.pilot_answers:,} for pilots" if trial.pilot_answers else ""
    which = "round after the pilot" if trial.follows_pilot else "next round"
    say(
        f"The {which} would make {len(rows):,} assignments, and the campaign would cost up to "
        f"{trial.total_answers:,} answers{pilots}. Nothing was saved."
    )
    for warning in trial.warnings:
        note(f"Warning: {warning}")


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
        print_listing(list_again(attached_project(project), payout), "")
    elif owed:
        listing = list_payout(synced_project(project), PayoutKind.TEAM)
        print_listing(listing, "Nobody is owed anything.")
    else:
        _show_pay(project, first, last, out, json)


def _show_pay(
    project: int | None, first: str | None, last: str | None, out: Path | None, json: bool
) -> None:
    from acal.analysis.breakdown import records
    from acal.campaign.pay import pay_table, read_day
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
        header = [name.replace("_", " ").capitalize() for name in table.columns]
        print_table(header, table.round(2).itertuples(index=False))
