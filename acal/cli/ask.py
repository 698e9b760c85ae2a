"""`acal ask`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from acal.cli.init import TextColumns
from acal.cli.output import (
    JsonFlag,
    ProjectOption,
    note,
    print_json,
    print_notes,
    say,
    stderr,
    text_of,
)
from acal.cli.prompts import can_ask, confirm
from acal.cli.source import Source, attached_project, split_labels, synced_project
from acal.errors import AcalError
from acal.numbers import count

if TYPE_CHECKING:
    from acal.llm.form import Form
    from acal.llm.run import Run, Tally
    from acal.llm.setup import Setup

_FILE = "For a file"
_REPORTS = 10


def _text(metavar: str, text: str, panel: str | None = None) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel)


def ask(
    file: Annotated[
        Path | None, typer.Argument(help="A file of tasks. Without one, the attached project.")
    ] = None,
    endpoint: Annotated[str | None, _text("URL", "Such as http://localhost:11434/v1.")] = None,
    llm: Annotated[str | None, _text("NAME", "The model, as the endpoint names it.")] = None,
    input_price: Annotated[str | None, _text("PRICE", "Of a million tokens sent.")] = None,
    output_price: Annotated[str | None, _text("PRICE", "Of a million tokens received.")] = None,
    cap: Annotated[str | None, _text("AMOUNT", 'The most to spend in all, or "off".')] = None,
    concurrency: Annotated[int | None, _text("N", "Requests at once. By default 8.")] = None,
    trial: Annotated[int | None, _text("N", "Tasks to try first. By default 5.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Go on after the trial.")] = False,
    stop: Annotated[bool, typer.Option("--stop", help="Stop asking about the project.")] = False,
    labels: Annotated[str | None, _text("A,B,C", "The labels to choose from.", _FILE)] = None,
    label_config: Annotated[
        Path | None, _text("XML", "A labelling config, in place of --labels.", _FILE)
    ] = None,
    instructions: Annotated[
        Path | None, _text("FILE", "The question, and the guidelines.", _FILE)
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", metavar="FILE", help="The table.", rich_help_panel=_FILE),
    ] = None,
    text_columns: TextColumns = None,
    item_columns: Annotated[
        list[str] | None,
        typer.Option("--item-column", metavar="NAME", help="The ids.", rich_help_panel=_FILE),
    ] = None,
    as_json: JsonFlag = False,
    project: ProjectOption = None,
) -> None:
    """Have a language model label a file or the project, after a trial on a few tasks.

    The key comes from ACAL_LLM_API_KEY. A project remembers its options, and asks new tasks too.

    Example: acal ask --endpoint http://localhost:11434/v1 --llm qwen3
    """
    given = {"endpoint": endpoint, "llm": llm, "cap": cap, "concurrency": concurrency}
    given |= {"input_price": input_price, "output_price": output_price, "trial": trial}
    typed = {name: value for name, value in given.items() if value is not None}
    talk = _Talk(yes, as_json)
    if file is None:
        if labels or label_config or instructions or out or text_columns or item_columns:
            raise AcalError(
                "A project has its own question, labels and instructions, and keeps the replies. "
                "Give FILE as well, or leave out the options that are for a file."
            )
        _ask_project(project, typed, stop, talk)
        return
    if stop or project is not None:
        raise AcalError("--stop and --project are for the attached project. Leave out FILE.")
    if out is None:
        raise AcalError("Say where to write the labels, as in -o labels.csv.")

    from acal.campaign.settings.file import SettingsFile
    from acal.formats.batches import require_table_name, writing_batches
    from acal.formats.layout import Layout
    from acal.llm.files import file_run
    from acal.llm.run import CapError, OutageError

    require_table_name(out)
    Source([file]).check_output(out, instructions, label_config)
    setup, form, settings = _setup(typed), _form(labels, label_config, instructions), SettingsFile()
    layout = Layout(items=tuple(item_columns or ()), texts=tuple(text_columns or ()))
    key, stopped = settings.deployment().llm_key, None
    with file_run(file, layout, setup, form, key, settings.home) as run:
        tally = talk.agree(run, goes_on=False)
        try:
            with _progress(tally) as advance:
                run.ask_rest(advance=advance)
        except (CapError, OutageError) as error:
            stopped = error
        with writing_batches(out) as write:
            run.write(write)
        tally, spent = run.tally(), run.spent()
    talk.sum_up(setup, tally, spent, f"Wrote {out}.")
    rest = f"To ask the other {count(tally.left, 'task')}, repeat the command"
    if isinstance(stopped, CapError):
        print_notes([stopped.note.then(f"{rest} with a higher --cap.")])
    elif stopped:
        raise AcalError(stopped.note.then(f"{rest} later."))


def _ask_project(project: int | None, typed: dict[str, Any], stop: bool, talk: "_Talk") -> None:
    from acal.campaign import ask as asking

    if stop:
        talk.tell(asking.stop_asking(attached := attached_project(project)))
        if status := asking.ask_status(attached):
            talk.sum_up(status.setup, status.tally, status.spent, "")
        return
    attached = synced_project(project)
    earlier, status = asking.last_setup(attached), asking.ask_status(attached)
    run = asking.ProjectRun(attached, setup := _setup(earlier | typed))
    if status and status.setup.llm != setup.llm:
        prices = " The prices stay as they were." * (setup.is_priced and "input_price" not in typed)
        print_notes(
            [f"{setup.llm} will take the place of {status.judge}, whose labels go.{prices}"]
        )
    if status and status.is_on and status.setup == setup and status.tally.labelled:
        tally = status.tally
    else:
        tally = talk.agree(run, goes_on=True)
    talk.tell(asking.start_asking(attached, run, run.stamp))
    if tally.left:
        talk.tell("If you end this command, `acal up` goes on with it, until `acal ask --stop`.")
    with _progress(tally) as advance:
        status = asking.finish_asking(attached, advance)
    if status:
        talk.sum_up(setup, status.tally, status.spent, "`acal judge` tests the labels.")
        if status.problem and status.is_capped:
            print_notes([status.problem])
        elif status.problem:
            raise AcalError(status.problem)


def _setup(typed: dict[str, Any]) -> "Setup":
    from acal.llm.setup import Setup

    if not {"endpoint", "llm"} <= typed.keys():
        raise AcalError("Say whom to ask, with --endpoint URL and --llm NAME. There is no default.")
    return Setup.read(typed)


def _form(labels: str | None, config: Path | None, instructions: Path | None) -> "Form":
    from acal.data.label_config import LabelConfig
    from acal.formats.labels import label_key
    from acal.llm.form import Form

    if (labels is None) == (config is None):
        raise AcalError("Give either --labels A,B,C or a labelling config with --label-config XML.")
    guidelines = text_of(instructions) if instructions else ""
    if config:
        return Form.of_config(LabelConfig.parse(text_of(config)), guidelines)
    scale = [label.strip() for label in split_labels(labels or "")]
    if len(scale) < 2 or not all(scale) or len(set(map(label_key, scale))) < len(scale):
        raise AcalError("--labels takes two or more different labels, as in --labels Yes,No.")
    if not guidelines.strip():
        raise AcalError("The model needs the question. Write it in a file, for --instructions.")
    return Form.of_labels(scale, guidelines)


class _Talk:
    """With JSON on stdout, what is for people goes to stderr."""

    def __init__(self, yes: bool, as_json: bool) -> None:
        self._yes, self._as_json = yes, as_json
        self.tell = note if as_json else say
        self._shown: dict[str, object] = {}

    def agree(self, run: "Run", *, goes_on: bool) -> "Tally":
        """Show the prompt, the trial and the estimate, and raise unless the user goes on."""
        prompt, setup = run.first_prompt(), run.setup
        self.tell(f"Each task is sent to {setup.llm} at {setup.endpoint} like this:\n")
        self.tell("\n".join(f"  | {line}" for line in prompt.splitlines()))
        trial = run.try_out()
        self.tell("\nThe trial:")
        for task, text, answer in trial.examples:
            self.tell(f"  {task}: {text}\n      {answer}")
        self.tell(f"\n{trial.estimate}")
        self._shown = {"prompt": prompt, "trial": [one._asdict() for one in trial.examples]}
        trial.require_answers()
        if self._yes or not (trial.tally.left or goes_on) or (can_ask() and confirm("Go on?")):
            return trial.tally
        self.sum_up(setup, trial.tally, trial.spent, "")
        raise AcalError("Nothing more was sent. To go on, repeat the command with --yes.")

    def sum_up(self, setup: "Setup", tally: "Tally", spent: float, more: str) -> None:
        if self._as_json:
            to_come = setup.cost(tally.tokens_in_left, tally.tokens_out_left)
            costs = {"spent": spent, "cost_left": to_come}
            priced = costs if setup.is_priced else dict.fromkeys(costs)
            print_json({"llm": setup.llm, **vars(tally), **priced, "cap": setup.cap, **self._shown})
        elif more:
            say(f"{tally.summary(setup, spent)} {more}")
        print_notes(tally.notes())


@contextmanager
def _progress(tally: "Tally") -> Iterator[Callable[[int], None]]:
    """Takes how many more tasks are done. A log gets a line for each tenth."""
    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    total, told = max(tally.tasks, 1), tally.tasks - tally.left
    with Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal) as bar:
        line = bar.add_task("", total=total, completed=told)

        def advance(more: int) -> None:
            nonlocal told
            bar.advance(line, more)
            done = int(bar.tasks[0].completed)
            if not stderr.is_terminal and done - told >= max(total / _REPORTS, _REPORTS):
                note(f"Asked {(told := done):,} of {total:,} tasks.")

        yield advance
