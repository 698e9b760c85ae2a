"""Where a command's data come from: the attached project, or files and how to read them."""

import csv
import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer
from typer.models import OptionInfo

from acal.cli.fixes import flags
from acal.cli.output import ProjectOption, note, print_notes, say
from acal.cli.prompts import ask_number, can_ask
from acal.data.questions import Scale
from acal.errors import AcalError

if TYPE_CHECKING:
    from acal.campaign.workspace import AttachedProject
    from acal.data.annotations import Annotations
    from acal.formats.readings import UnclearLayoutError


_OTHERWISE = "If none is right, change the flags of the nearest to name the right columns."


def attached_project(project: int | None) -> "AttachedProject":
    from acal.campaign.workspace import Workspace

    return Workspace().project(project)


def synced_project(project: int | None) -> "AttachedProject":
    """The project, with every answer given so far if Label Studio can be reached."""
    from acal.campaign.ask import update_labels
    from acal.campaign.loop.sync import sync

    attached = attached_project(project)
    try:
        with attached.locked(wait=30):
            sync(attached)
    except AcalError as error:
        context = "Note: These are the answers stored so far; newer ones may be missing."
        note(error.note.after(context))
    update_labels(attached)
    return attached


def split_labels(typed: str) -> list[str]:
    """A label with a comma in it can be "quoted"."""
    return [label for row in csv.reader(typed.splitlines(), skipinitialspace=True) for label in row]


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
        Scale | None,
        _option("--scale", "By default, numbers are ordinal and words are nominal.", None),
    ] = None
    text_columns: Annotated[
        list[str] | None, _option("--text-column", "A column that annotators read. Repeatable.")
    ] = None
    item_column: Annotated[
        list[str] | None,
        _option("--item-column", "The column of item ids. If several make the id, repeat it."),
    ] = None
    annotator_column: Annotated[
        list[str] | None,
        _option("--annotator-column", "The column of annotator ids. For a wide table, repeat it."),
    ] = None
    label_column: Annotated[
        list[str] | None, _option("--label-column", "The column of labels. Repeatable.")
    ] = None
    annotator_info: Annotated[
        Path | None, _option("--annotator-info", "A table of annotators' attributes.", "FILE")
    ] = None
    label_config: Annotated[
        Path | None, _option("--label-config", "The labelling config of an export.", "XML")
    ] = None
    project: ProjectOption = None
    annotator_per_file: Annotated[
        bool | None,
        _option(
            "--annotator-per-file/--no-annotator-per-file",
            "Whether each file is another annotator's. By default the files tell.",
            None,
        ),
    ] = None
    encoding: Annotated[
        str | None, _option("--encoding", "Such as windows-1251. By default it is detected.")
    ] = None
    rows: Annotated[
        Literal["answers", "items", "annotators"] | None,
        _option("--rows", "What each row of the table stands for.", None),
    ] = None
    question_column: Annotated[
        str | None, _option("--question-column", "The column that names each row's question.")
    ] = None
    answers: Annotated[
        list[str] | None,
        _option("--answers", "Where the answers lie in nested JSON, as in claims.votes.", "PATH"),
    ] = None
    sheet: Annotated[list[str] | None, _option("--sheet", "A workbook's sheet. Repeatable.")] = None
    prints_json: bool = field(default=False, compare=False, kw_only=True)
    """Not an option: it keeps stdout clear for the command's JSON."""
    pool: Path | None = field(default=None, kw_only=True)
    """Not an option: a table of all the items, of which the annotated ones may be a sample."""

    @functools.cached_property
    def attached(self) -> "AttachedProject | None":
        """The project, synced once; None where files are read."""
        if self.files:
            return None
        if given := [name for name, value in self._file_options().items() if value is not None]:
            flag = "--" + given[0].replace("_", "-").replace("columns", "column")
            raise AcalError(f"{flag} describes a file. Give FILE as well, or leave it out.")
        return synced_project(self.project)

    def load(
        self, of_project: "Callable[[AttachedProject], Annotations] | None" = None
    ) -> "Annotations":
        """The annotations. It prints how they were read, so call it before printing anything.

        A project gives those that its figures count, unless `of_project` takes others from it.
        """
        from acal.formats.reader import refine
        from acal.formats.whole_pool import with_pool

        if self.attached:
            annotations = refine((of_project or _counted)(self.attached), **self._refinements())
        elif self.project is not None:
            raise AcalError("Both FILE and --project say what to read. Give only one of them.")
        else:
            annotations = self._read()
        if self.pool:
            annotations = with_pool(annotations, self.pool, self.item_column, self.encoding)
        if annotations.read_as:
            (note if self.prints_json else say)(annotations.read_as)
        print_notes(annotations.notes)
        return annotations

    def of_project(self, project: int) -> "Source":
        """Another project, with the same question and scale."""
        own = {name: getattr(self, name) for name in self._refinements()}
        return Source(project=project, prints_json=self.prints_json, **own)

    def has_a_team_in_each_file(self) -> bool:
        """Whether each can be read alone, and has the answers of several people."""
        from acal.formats.reader import read

        files, options = self.files or [], self._file_options() | self._refinements()
        if self.annotator_per_file is not None or not all(file.is_file() for file in files):
            return False
        try:
            return all(len(read(file, **options).annotators) > 1 for file in files)
        except AcalError:
            return False

    def _read(self) -> "Annotations":
        from acal.formats.reader import read
        from acal.formats.readings import UnclearLayoutError

        options = self._file_options() | self._refinements()
        try:
            return read(self.files or (), **options)
        except UnclearLayoutError as error:
            # The answer means reading again, and a pipe has nothing left by then.
            piped = any(p.expanduser().is_fifo() or p.is_char_device() for p in self._inputs())
            chosen = _chosen(error, may_ask=can_ask() and not piped)
        return read(self.files or (), **options | chosen)

    def _inputs(self) -> list[Path]:
        given = (*(self.files or ()), self.items, self.annotator_info, self.label_config)
        return [path for path in given if path]

    def check_output(self, out: Path, *others: Path | None) -> None:
        """Refuse to write over anything that is read, here or as `others`."""
        for path in filter(None, (*self._inputs(), *others)):
            with suppress(OSError):
                for part in (path, *path.glob("data/*.parquet")):
                    if part.expanduser().samefile(out.expanduser()):
                        raise AcalError(f"{out} is one of the inputs. Name another output.")

    def _file_options(self) -> dict[str, Any]:
        """Every other option goes to `read` under its own name."""
        others = {"files", "project", *self._refinements()}
        return {p.name: getattr(self, p.name) for p in _OPTIONS if p.name not in others}

    def _refinements(self) -> dict[str, Any]:
        return {
            "question": self.question,
            "labels": None if self.labels is None else split_labels(self.labels),
            "scale": self.scale,
            "annotator_info": self.annotator_info,
        }


def _chosen(error: "UnclearLayoutError", may_ask: bool) -> dict[str, Any]:
    """The options of the reading that the user picks. Unasked, they get the list as an error."""
    if not error.readings:
        raise error
    shown = [f"{error.problem} It begins:", "", *error.aligned_rows(), ""]
    for number, reading in enumerate(error.readings, 1):
        shown += [f"{number}. {reading.summary}", f"   {flags(reading.options)}"]
    if not may_ask:
        raise AcalError(
            "\n".join([*shown, "", f"Add the flags of the right reading. {_OTHERWISE}"])
        )
    note("\n".join([*shown, ""]))
    if number := ask_number("Which reading is right?", len(error.readings)):
        return dict(error.readings[number - 1].options)
    raise AcalError(f"Nothing was read. {_OTHERWISE}")


def _counted(project: "AttachedProject") -> "Annotations":
    from acal.campaign.results import campaign_annotations

    return campaign_annotations(project.campaign())


_OPTIONS = [p for p in inspect.signature(Source).parameters.values() if p.kind != p.KEYWORD_ONLY]


def with_source(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command, whose first parameter is a `Source`, all the options that make one."""
    own = list(inspect.signature(command, eval_str=True).parameters.values())[1:]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *_OPTIONS)]

    @functools.wraps(command)
    def run(**options: Any) -> None:
        given = {parameter.name: options.pop(parameter.name) for parameter in _OPTIONS}
        command(Source(**given, prints_json=bool(options.get("as_json"))), **options)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
