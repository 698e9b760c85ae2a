"""`acal init` and `acal import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acal.cli.attached import attached_campaign
from acal.cli.output import ProjectOption, note, print_table, say
from acal.errors import AcalError

if TYPE_CHECKING:
    from acal.campaign.campaign import Campaign
    from acal.management.importing import Data

TextColumns = Annotated[
    list[str] | None,
    typer.Option("--text-column", metavar="NAME", help="A column that holds text. Repeatable."),
]


def init(
    project: Annotated[int | None, typer.Option(help="Attach this existing project.")] = None,
    title: Annotated[str | None, typer.Option(help="Create a project of this title.")] = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="XML", help="The new project's labelling config; else the sample's."),
    ] = None,
    tasks: Annotated[Path | None, typer.Option(metavar="FILE", help="Texts to import.")] = None,
    text_columns: TextColumns = None,
    importers: Annotated[
        list[str] | None,
        typer.Option(
            "--importer",
            metavar="EMAIL",
            help="An account that imported labels in bulk, and is not a person. Repeatable.",
        ),
    ] = None,
) -> None:
    """Attach a Label Studio project, keeping its annotations, or create one.

    LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY name the server. It is safe to run again.

    Example: acal init --project 12
    """
    from acal.campaign.campaign import ordered_questions, parse_config
    from acal.campaign.workspace import Workspace
    from acal.demo.sample import sample_config
    from acal.management.attaching import attach, create_project
    from acal.management.importing import read_tasks
    from acal.management.roster import mark_importers

    if (project is None) == (title is None):
        raise AcalError("Give either --project ID to attach a project, or --title T to create one.")
    if project is not None and config is not None:
        raise AcalError("--config is for a new project. Edit this one's config in Label Studio.")
    workspace, read = Workspace(), None
    if project is None:
        assert title is not None
        # Everything is checked first, so that a mistake leaves no half-made project behind.
        xml = _read_config(config) if config else sample_config()
        ordered_questions(parse_config(xml), workspace.settings_file.campaign(0))
        read = read_tasks(tasks, parse_config(xml), text_columns or ()) if tasks else None
        project = create_project(workspace, title, xml)
    attached = attach(workspace, project)
    campaign = attached.campaign
    if tasks:
        _import(campaign, *(read or _read(campaign, tasks, text_columns)))
    if importers:
        mark_importers(campaign, importers)
    if attached.inboxes_found:
        say(f"Found {attached.inboxes_found} inboxes, and rebuilt the campaign from Label Studio.")
    _describe(campaign)


def import_texts(
    file: Annotated[Path, typer.Argument(help="A table, JSON, or plain text with a task a line.")],
    text_columns: TextColumns = None,
    project: ProjectOption = None,
) -> None:
    """Add texts to the attached project. A row that is already there is not added again.

    Example: acal import comments.csv --text-column body
    """
    campaign = attached_campaign(project)
    _import(campaign, *_read(campaign, file, text_columns))


def _read_config(path: Path) -> str:
    try:
        content = path.read_bytes()
        return content.decode(
            "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        )
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8")
        raise AcalError(f"Cannot read {path}: {cause}. Give --config an XML file.") from None


def _read(
    campaign: "Campaign", path: Path, text_columns: list[str] | None
) -> "tuple[list[Data], list[str]]":
    from acal.management.importing import read_tasks

    with campaign.ledger() as ledger:
        return read_tasks(path, campaign.config(ledger), text_columns or ())


def _import(campaign: "Campaign", rows: "list[Data]", notes: list[str]) -> None:
    from acal.management.importing import import_tasks

    for line in notes:
        note(f"Note: {line}")
    imported = import_tasks(campaign, rows)
    again = f"; {imported.already_there:,} were there already" if imported.already_there else ""
    say(f"Imported {imported.added:,} tasks{again}.")


def _describe(campaign: "Campaign") -> None:
    from acal.campaign.attention import data_problems
    from acal.campaign.collected import current
    from acal.campaign.status import campaign_status
    from acal.cli.status import describe_cost
    from acal.store.tables import Status

    status = campaign_status(campaign)
    with campaign.ledger() as ledger:
        questions = [question.name for question in campaign.questions(ledger)]
    say(f'Project {status.project}, "{status.title}", is attached: {status.tasks.total:,} tasks.')
    say(f"The question {questions[0]!r} drives routing." if len(questions) > 1 else "")
    if authors := [person for person in status.annotators if person.answered or person.skipped]:
        say("Its answers so far:")
        roles: dict[str, str] = {Status.IMPORTER: "an importer"}
        print_table(
            ("Author", "Answers", "Skips", "Counts as"),
            ((p.email, p.answered, p.skipped, roles.get(p.status, "a person")) for p in authors),
        )
        say("If an account only imported other people's labels, run this again with --importer.\n")
    describe_cost(campaign, status)
    for line in data_problems(current(campaign)):
        note(f"Warning: {line}")
    say(f"\nSettings are in {campaign.workspace.settings_file.path}.")
    say("Next: `acal annotators add EMAIL...`, then `acal up`.")
