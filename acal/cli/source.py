"""The options that say where annotations come from, shared by every command that reads them."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from typer.models import OptionInfo

from acal.cli.output import ProjectOption, note
from acal.questions import Scale

if TYPE_CHECKING:
    from acal.annotations import Annotations


class ScaleName(StrEnum):
    NOMINAL = "nominal"
    ORDINAL = "ordinal"
    INTERVAL = "interval"


def _option(flag: str, text: str, metavar: str | None = "NAME") -> OptionInfo:
    option = typer.Option(flag, help=text, metavar=metavar, rich_help_panel="Reading the data")
    return cast(OptionInfo, option)


@dataclass(frozen=True)
class Source:
    """Files and how to read them; with no file, the attached project."""

    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE]...",
            help="Label Studio exports, tables or data sets. Without any, the attached project.",
        ),
    ] = None
    items: Annotated[Path | None, _option("--items", "A table of the texts.", "FILE")] = None
    question: Annotated[str | None, _option("--question", "Read only this question.")] = None
    labels: Annotated[str | None, _option("--labels", "The whole scale, in order.", "A,B,C")] = None
    scale: Annotated[
        ScaleName | None,
        _option("--scale", "By default, numbers are ordinal and words are nominal.", None),
    ] = None
    text_columns: Annotated[
        list[str] | None, _option("--text-column", "A column that annotators read. Repeatable.")
    ] = None
    item_column: Annotated[str | None, _option("--item-column", "The column of item ids.")] = None
    annotator_column: Annotated[
        str | None, _option("--annotator-column", "The column of annotator ids.")
    ] = None
    label_column: Annotated[str | None, _option("--label-column", "The column of labels.")] = None
    annotator_info: Annotated[
        Path | None, _option("--annotator-info", "A table of annotators' attributes.", "FILE")
    ] = None
    project: ProjectOption = None

    def load(self) -> "Annotations":
        """The annotations. Notes on how they were read go to stderr."""
        from acal.formats.reading import read

        annotations = read(
            self.files,
            items=self.items,
            question=self.question,
            labels=self.labels.split(",") if self.labels else None,
            scale=cast(Scale, self.scale.value) if self.scale else None,
            text_columns=self.text_columns or (),
            item_column=self.item_column,
            annotator_column=self.annotator_column,
            label_column=self.label_column,
            annotator_info=self.annotator_info,
        )
        for line in annotations.notes:
            note(f"Note: {line}")
        return annotations


def with_source(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command, whose first parameter is a `Source`, all the options that make one."""
    own = list(inspect.signature(command, eval_str=True).parameters.values())[1:]
    shared = inspect.signature(Source).parameters.values()
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared)]

    @functools.wraps(command)
    def run(**options: Any) -> None:
        source = Source(**{field.name: options.pop(field.name) for field in fields(Source)})
        command(source, **options)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
