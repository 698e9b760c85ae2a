"""`acal train`, `acal export-model` and `acal predict`: a model to take along."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from acal.cli.output import ProjectOption, note, say, stderr
from acal.cli.source import Source, attached_project, synced_project, with_source
from acal.errors import AcalError
from acal.model.spec import Kind

if TYPE_CHECKING:
    from acal.model.exported import TeamHead

_OUT = ("--out", "--output", "-o")


@with_source
def train(
    source: Source,
    out: Annotated[
        Path | None, typer.Option(*_OUT, metavar="FOLDER", help="Write the model here.")
    ] = None,
    model: Annotated[
        Kind | None, typer.Option(help="Which model to train on FILE; by default hybrid.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Seeds the training on FILE.")] = None,
) -> None:
    """Train a model on FILE, or publish a new version of the attached project's model now.

    Example: acal train annotations.csv -o tone-model
    """
    from acal.campaign.settings.file import SettingsFile
    from acal.formats.model_export import train_and_export
    from acal.model.exported import check_destination

    if out:
        check_destination(out)
    if not source.files:
        if model or seed is not None or source != Source(source.files, project=source.project):
            raise AcalError(
                "A project's model follows its settings. Give FILE too, or leave out the options "
                "that describe a file or its model."
            )
        _train_project(source.project)
        if out:
            export_model(out, source.project)
        return
    if out is None:
        raise AcalError("Say where to write the model, with -o FOLDER.")
    annotations, spec = source.load(), SettingsFile().pretrained()
    spec = replace(spec, kind=model or spec.kind, seed=seed or 0)
    with stderr.status("Training. Embedding the texts can take minutes."):
        heads = train_and_export(annotations, spec, out)
    _describe(heads, out)


def _train_project(project: int | None) -> None:
    from acal.campaign.learning.job import learn
    from acal.campaign.learning.training import request_training

    attached = synced_project(project)
    with attached.training_locked(wait=3600):
        request_training(attached)
        learn(attached)
    say(f"Published model version {attached.models.versions.latest()}.")


def export_model(
    out: Annotated[Path, typer.Option(*_OUT, metavar="FOLDER", help="Write the model here.")],
    project: ProjectOption = None,
) -> None:
    """Write the latest model as a folder that works anywhere, and names no annotator.

    Example: acal export-model -o tone-model
    """
    from acal.campaign.learning.versions import export_latest

    attached = attached_project(project)
    _describe(export_latest(attached.campaign(), attached.models, out), out)


def predict(
    folder: Annotated[Path, typer.Argument(help="What export-model or `train FILE` wrote.")],
    texts: Annotated[Path, typer.Argument(help="A table, JSON, or plain text with one a line.")],
    out: Annotated[
        Path, typer.Option(*_OUT, metavar="FILE", help="A .csv, .tsv, .jsonl or .parquet file.")
    ],
    camps: Annotated[bool, typer.Option("--camps", help="Add each camp's shares.")] = False,
    text_columns: Annotated[
        list[str] | None,
        typer.Option("--text-column", metavar="NAME", help="A column that it reads. Repeatable."),
    ] = None,
    item_columns: Annotated[
        list[str] | None,
        typer.Option("--item-column", metavar="NAME", help="The column of item ids."),
    ] = None,
) -> None:
    """Predict how the team would answer each text, with an exported model.

    Example: acal predict tone-model comments.csv -o predictions.csv
    """
    from acal.formats.batches import text_batches, writing_batches
    from acal.formats.cells import as_text, convert
    from acal.formats.layout import Layout
    from acal.model.exported import read_model
    from acal.runtime import give_back

    Source([texts]).check_output(out)
    choices = Layout(items=tuple(item_columns or ()), texts=tuple(text_columns or ()))
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
    bar = Progress(
        *columns,
        TimeRemainingColumn(),
        console=stderr,
        transient=True,
        disable=not stderr.is_terminal,
    )
    done = uninformed = 0
    with writing_batches(out) as write, bar:
        task, model = bar.add_task("Loading", total=1), read_model(folder, images=texts.parent)
        for batch in text_batches(texts, model.columns, choices):
            table, asked = model.predict(batch.items, camps=camps), len(model.questions)
            for name in () if batch.has_own_ids else model.columns:
                shown = convert(batch.items[name], as_text).repeat(asked).to_numpy()
                table[f"data.{name}" if name in table else name] = shown
            write(table)
            give_back()  # Batches of ever new shapes fragment the heap.
            done += len(batch.items)
            uninformed += int((~table["informed"].to_numpy().reshape(-1, asked).any(axis=1)).sum())
            bar.update(task, completed=batch.progress, description=f"{done:,} items")
    if camps and not any(model.camps.values()):
        note("Note: No camps were found in the team, so only its own shares are given.")
    if uninformed:
        note(
            f"Note: {uninformed:,} items got only the team's usual shares: they have nothing that "
            "can be read, or the model learned nothing from the content."
        )
    say(f"Wrote predictions for {done:,} items to {out}.")


def _describe(heads: "Sequence[TeamHead]", folder: Path) -> None:
    for head in heads:
        name, camps = head.question.name, f"; {len(head.camps)} camps" * bool(head.camps)
        if not head.weight:
            note(
                f"Warning: The content did not help with {name!r}; every item gets the same shares."
            )
        elif head.validation_js is not None:
            figures = f"{head.validation_js:.4f}, against {head.prior_js:.4f} for the usual shares"
            say(f"{name}: held-out JS {figures}{camps}.")
    say(f"Wrote the model to {folder}. Its README.md describes it.")
