"""`acal backup`, `acal restore`, `acal rekey` and `acal detach`."""

from pathlib import Path
from typing import Annotated

import typer

from acal.cli.output import ProjectOption, note, print_notes, say
from acal.cli.source import attached_project
from acal.errors import AcalError

Yes = Annotated[bool, typer.Option("--yes", help="Confirm.")]


def backup(file: Annotated[Path, typer.Argument(help="The file to write.")]) -> None:
    """Save the database and acal.toml in one file. acal can go on running.

    Example: acal backup acal-backup.zip
    """
    from acal.campaign.backup import back_up
    from acal.campaign.workspace import Workspace

    back_up(Workspace(), file)
    say(f"Wrote {file}. It names your annotators, so keep it private. Back up Label Studio too.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `acal backup` wrote.")], yes: Yes = False
) -> None:
    """Go back to a backup, and read back from Label Studio what has happened since.

    Example: acal restore acal-backup.zip --yes
    """
    from acal.campaign import backup as backups
    from acal.campaign.workspace import Workspace

    if not yes:
        raise AcalError("This replaces acal's database and acal.toml. Repeat it with --yes.")
    projects, replaced = backups.restore(Workspace(), file)
    say(f"Restored {file}." + (f" What it replaced is kept in {replaced}." if replaced else ""))
    workspace = Workspace()
    for attached in map(workspace.project, projects):
        try:
            backups.read_back(attached)
        except AcalError as error:
            note(error.note.after(f"Warning: The loop will reconcile project {attached.id} later."))
            continue
        with attached.store() as store:
            say(f"Project {attached.id} and Label Studio agree again.")
            print_notes(store.recovery.notices())


def rekey(
    yes: Yes = False,
    keep: Annotated[
        bool, typer.Option("--keep", help="Go on with a key that version 0.1.0 left readable.")
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Take a new key for the pseudonyms in exports.

    Example: acal rekey --yes
    """
    if not (yes or keep):
        raise AcalError(
            "Every annotator gets another pseudonym, so later exports cannot be joined to earlier "
            "ones. Repeat it with --yes."
        )
    attached_project(project).choose_pseudonym_key(keep=keep)
    if keep:
        say("Exports keep their pseudonyms.")
    else:
        say("Exports now use a new key. Export again whatever you have yet to publish.")


def detach(
    discard_drafts: Annotated[
        bool, typer.Option("--discard-drafts", help="Go on although inboxes hold drafts.")
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Remove the inboxes, webhooks and backend. The answers, people, pay and model stay.

    Example: acal detach --project 12
    """
    from acal.campaign import attachment

    say(attachment.detach(attached_project(project), discard_drafts=discard_drafts))
