"""`acal init` and `acal import`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acal.cli.judge import JudgesOption
from acal.cli.output import ProjectOption, note, print_notes, print_table, say, text_of
from acal.cli.prompts import ask_number, can_ask
from acal.cli.source import attached_project, synced_project
from acal.errors import AcalError

if TYPE_CHECKING:
    from acal.campaign.workspace import AttachedProject
    from acal.data.label_config import LabelConfig
    from acal.formats.placement import Placement

TextColumns = Annotated[
    list[str] | None,
    typer.Option(
        "--text-column",
        metavar="[FIELD=]NAME",
        help="A column that annotators see, and the config's field for it. Repeatable.",
    ),
]


def init(
    project: Annotated[int | None, typer.Option(help="Attach this existing project.")] = None,
    title: Annotated[str | None, typer.Option(help="Create a project of this title.")] = None,
    repeat: Annotated[
        int | None,
        typer.Option(metavar="ID", help="Repeat this project's campaign on the new --tasks."),
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(
            metavar="XML", help="The new project's labelling config. By default, the demo's."
        ),
    ] = None,
    tasks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A file of tasks to import.")
    ] = None,
    text_columns: TextColumns = None,
    goal: Annotated[
        str | None,
        typer.Option(
            metavar="tasks|pool",
            help="What you need: the split on each task (the default), or prevalence in the pool.",
        ),
    ] = None,
    margin: Annotated[
        str | None,
        typer.Option(
            metavar="POINTS", help="For the pool: how far a share may be off. By default 3."
        ),
    ] = None,
    margin_by: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="For the pool: hold the margin for each of its values."
        ),
    ] = None,
    importers: Annotated[
        list[str] | None,
        typer.Option(
            "--importer",
            metavar="EMAIL",
            help="An account that imported labels in bulk, and is not a person. Repeatable.",
        ),
    ] = None,
    people: Annotated[
        list[str] | None,
        typer.Option("--not-importer", metavar="EMAIL", help="Undo --importer. Repeatable."),
    ] = None,
) -> None:
    """Attach a Label Studio project, keeping its annotations; create one; or repeat a campaign.

    LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY name the server. It is safe to run again.

    Example: acal init --project 12
    """
    from acal.campaign.adjustments import change_settings
    from acal.campaign.attachment import attach, set_up_project
    from acal.campaign.campaign import ordered_questions, parse_config
    from acal.campaign.imports import read_tasks
    from acal.campaign.team.roster import mark_importers
    from acal.campaign.workspace import Workspace
    from acal.cli.demo.samples import sample_config

    if repeat is not None and (project is not None or config or not tasks):
        raise AcalError(
            "--repeat makes a new project with the earlier one's config. Give it --tasks FILE, "
            "and neither --project nor --config."
        )
    if repeat is None and (project is None) == (title is None):
        raise AcalError("Give either --project ID to attach a project, or --title T to create one.")
    if project is not None and config is not None:
        raise AcalError("--config is for a new project. Edit this one's config in Label Studio.")
    workspace = Workspace()
    given = {"goal": goal, "margin": margin, "margin_by": margin_by}
    changes = {name: value for name, value in given.items() if value is not None}
    # Everything is checked first, so that a mistake leaves no half-made project behind.
    settings = workspace.settings_file.campaign(project if repeat is None else repeat, changes)
    if settings.goal != "pool" and (margin or margin_by):
        raise AcalError("--margin and --margin-by are for prevalence. Add --goal pool.")
    if repeat is not None:
        assert tasks is not None
        attached = _repeat(workspace.project(repeat), tasks, text_columns, title, changes)
    elif title is not None:
        xml = text_of(config) if config else sample_config()
        ordered_questions(parse_config(xml), settings)
        placement = _placed(tasks, parse_config(xml), text_columns) if tasks else None
        rows, notes = read_tasks(placement, parse_config(xml), settings) if placement else ([], [])
        attached, imported = set_up_project(workspace, title, xml, rows, placement=placement)
        if changes:
            change_settings(attached, changes)
        if tasks:
            print_notes(notes)
            say(str(imported))
    else:
        assert project is not None
        attached, inboxes_found = attach(workspace, project)
        if tasks:
            _import(attached, tasks, text_columns, changes)
        elif changes:
            change_settings(attached, changes)
        if inboxes_found:
            say(f"Found {inboxes_found} inboxes, and rebuilt the campaign from Label Studio.")
    if importers:
        mark_importers(attached, importers)
    if people:
        mark_importers(attached, people, undo=True)
    _describe(attached)
    if repeat is None:
        say("Next: `acal annotators add EMAIL...`, then `acal up`.")
        return
    own = f"--project {attached.id}"
    say(f"Next: `acal resume {own}` starts it, and `acal annotators list {own}` has the links.")
    say(f"Later, `acal prevalence {own} --against {repeat}` compares the two campaigns.")


def _repeat(
    earlier: "AttachedProject",
    path: Path,
    text_columns: list[str] | None,
    title: str | None,
    changes: Mapping[str, object],
) -> "AttachedProject":
    from acal.campaign.repeat import latest_campaign, repeat_campaign

    placement = _placed(path, latest_campaign(earlier).config, text_columns, earlier)
    repeated = repeat_campaign(earlier, placement, title, changes)
    print_notes(repeated.notes)
    for line in repeated.told:
        say(line)
    return repeated.project


def import_texts(
    file: Annotated[
        Path | None, typer.Argument(help="A table, JSON, or plain text with a task a line.")
    ] = None,
    text_columns: TextColumns = None,
    judges: JudgesOption = None,
    project: ProjectOption = None,
) -> None:
    """Add tasks to the attached project. A row that is already there is not added again.

    If the goal is the pool, it draws a sample from a large file.

    --judges adds other models' labels, for these texts or for tasks that are already there.

    Example: acal import comments.csv --text-column body
    """
    from acal.campaign.judges import import_judges

    if not (file or judges):
        raise AcalError("There is nothing to import. Give FILE, or --judges with models' labels.")
    attached = attached_project(project) if file else synced_project(project)
    if file:
        _import(attached, file, text_columns)
    for line in import_judges(attached, judges) if judges else ():
        say(line)


def _import(
    attached: "AttachedProject",
    path: Path,
    text_columns: list[str] | None,
    changes: Mapping[str, object] = {},
) -> None:
    """`changes` to the settings are saved once the file has been read under them."""
    from acal.campaign.adjustments import change_settings
    from acal.campaign.imports import import_tasks, read_tasks

    config = attached.campaign().config
    placement = _placed(path, config, text_columns, attached)
    settings = attached.workspace.settings_file.campaign(attached.id, changes)
    rows, notes = read_tasks(placement, config, settings)
    if changes:
        change_settings(attached, changes)
    print_notes(notes)
    say(str(import_tasks(attached, rows, placement)))


def _placed(
    path: Path,
    config: "LabelConfig",
    text_columns: list[str] | None,
    attached: "AttachedProject | None" = None,
) -> "Placement":
    """Where a field's column is in doubt, it shows the first rows, and asks if it can."""
    from acal.campaign.imports import place_columns
    from acal.formats.cells import listing
    from acal.formats.layout import Layout

    placement = place_columns(path, config, Layout(texts=tuple(text_columns or ())), attached)
    if not placement.undecided:
        return placement
    names = placement.file.table.columns
    note(f"Nothing is imported yet. The columns of {path} begin:")
    for number, name in enumerate(names, 1):
        note(f"{number:>3}. {name!r}: {listing(placement.file.examples(name))}")
    columns = dict(placement.columns)
    for field in placement.undecided if can_ask() else ():
        number = ask_number(f"Which should annotators see as {field.name!r}?", len(names))
        columns[field.name] = (names[number - 1],) if number else ()
    return replace(placement, columns=columns)


def _describe(attached: "AttachedProject") -> None:
    from acal.campaign.status import campaign_status, data_problems
    from acal.cli.status import describe_cost
    from acal.store.annotators import Status

    status, campaign = campaign_status(attached), attached.campaign()
    say(f'Project {status.project}, "{status.title}", is attached: {status.tasks.total:,} tasks.')
    if len(campaign.questions) > 1:
        say(f"The question {campaign.questions[0].name!r} drives routing.")
    if authors := [person for person in status.annotators if person.answered or person.skipped]:
        say("Its answers so far:")
        roles: dict[str, str] = {Status.IMPORTER: "an importer"}
        print_table(
            ("Author", "Answers", "Skips", "Counts as"),
            ((p.email, p.answered, p.skipped, roles.get(p.status, "a person")) for p in authors),
        )
        say("If an account only imported other people's labels, run this again with --importer.\n")
    describe_cost(attached)
    print_notes(campaign.config.limits)
    with attached.store() as store:
        notices = store.recovery.notices()
    for line in (*notices, *data_problems(campaign)):
        note(line.after("Warning:"))
    say(f"\nSettings are in {attached.workspace.settings_file.path}.")
