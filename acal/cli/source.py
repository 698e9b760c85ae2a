"""The options that say where annotations come from, shared by every command that reads them."""

import csv
import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from typer.models import OptionInfo

from acal.cli.output import ProjectOption, note
from acal.errors import AcalError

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
            metavar="FILE",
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
    annotator_columns: Annotated[
        list[str] | None,
        _option("--annotator-column", "The column of annotator ids. For a wide table, repeat it."),
    ] = None
    label_column: Annotated[str | None, _option("--label-column", "The column of labels.")] = None
    annotator_info: Annotated[
        Path | None, _option("--annotator-info", "A table of annotators' attributes.", "FILE")
    ] = None
    label_config: Annotated[
        Path | None, _option("--label-config", "The labelling config of an export.", "XML")
    ] = None
    project: ProjectOption = None

    def load(self, *, complete: bool = False) -> "Annotations":
        """The annotations. Notes on how they were read go to stderr.

        `complete` keeps what a project's figures leave out, such as labels off the scale.
        """
        annotations = self._from_files(self.files) if self.files else self._from_project(complete)
        for line in annotations.notes:
            note(f"Note: {line}")
        return annotations

    def check_output(self, out: Path) -> None:
        """Refuse to write over anything that is read."""
        inputs = (*(self.files or ()), self.items, self.annotator_info, self.label_config)
        for path in filter(None, inputs):
            with suppress(OSError):
                for part in (path, *path.glob("data/*.parquet")):
                    if part.expanduser().samefile(out.expanduser()):
                        raise AcalError(f"{out} is one of the inputs. Name another output.")

    def _from_files(self, files: list[Path]) -> "Annotations":
        from acal.formats.reading import read

        if self.project is not None:
            raise AcalError("Both FILE and --project say what to read. Give only one of them.")
        return read(
            files,
            items=self.items,
            text_columns=self.text_columns or (),
            item_column=self.item_column,
            annotator_column=self.annotator_columns,
            label_column=self.label_column,
            label_config=self.label_config,
            **self._refinements(),
        )

    def _from_project(self, complete: bool) -> "Annotations":
        file_options = {
            "--items": self.items,
            "--text-column": self.text_columns,
            "--item-column": self.item_column,
            "--annotator-column": self.annotator_columns,
            "--label-column": self.label_column,
            "--label-config": self.label_config,
        }
        if given := [flag for flag, value in file_options.items() if value]:
            raise AcalError(f"{given[0]} describes a file. Give FILE as well, or leave it out.")
        from acal.cli.attached import attached_annotations
        from acal.formats.reading import refine

        return refine(attached_annotations(self.project, complete=complete), **self._refinements())

    def _refinements(self) -> dict[str, Any]:
        labels = None
        if self.labels is not None:
            # A label with a comma in it can be "quoted".
            rows = csv.reader(self.labels.splitlines(), skipinitialspace=True)
            labels = [label for row in rows for label in row]
        return {
            "question": self.question,
            "labels": labels,
            "scale": self.scale and self.scale.value,
            "annotator_info": self.annotator_info,
        }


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
