"""`acal tasks`: finding tasks, routing them by hand, and deciding them."""

from dataclasses import asdict
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated

import typer

from acal.cli.output import JsonFlag, ProjectOption, note, print_json, print_table, say
from acal.cli.source import attached_project
from acal.errors import AcalError

if TYPE_CHECKING:
    from acal.data.questions import Question

app = typer.Typer(
    no_args_is_help=True, help="Find, route and decide tasks.\n\nExample: acal tasks show 12"
)
TaskId = Annotated[str, typer.Argument(metavar="TASK", help="Its ID in the main project.")]
TaskIds = Annotated[list[str], typer.Argument(metavar="TASK...", help="IDs in the main project.")]


@app.command()
def show(task: TaskId, json: JsonFlag = False, project: ProjectOption = None) -> None:
    """Show a task's answers and prediction, and who was assigned and why.

    Example: acal tasks show 12
    """
    from acal.campaign.tasks import task_detail

    found = task_detail(attached_project(project), task)
    if json:
        answers = [asdict(a) | {"spans": [s._asdict() for s in a.spans]} for a in found.answers]
        fields = {name: value for name, value in asdict(found).items() if name != "media"}
        print_json(fields | {"answers": answers})
        return
    say("\n".join(found.text.values()) + "\n")
    if found.deleted:
        say("Deleted in Label Studio.")
    if found.verdict:
        labels = found.final_labels.values() if found.verdict == "final" else ()
        say(f"Verdict: {' '.join((found.verdict, *labels))}")
    for flag in found.flags:
        say(f"{flag.annotator} flagged it as {flag.reason}. {flag.comment}".strip())
    if found.held_back:
        say(f"It is held back until `acal tasks keep {found.task}` or `acal tasks discard`.")
    for question, shares in found.predictions.items():
        say(f"Predicted {question}: {', '.join(f'{k} {v:.0%}' for k, v in shares.items())}")
    given = {a.annotator: ", ".join(a.labels.values()) for a in found.answers if not a.not_counted}
    print_table(
        ("Annotator", "State", "Answer", "Why them"),
        ((r.annotator, r.state, given.get(r.annotator), r.reason) for r in found.assignments),
    )
    for answer in (a for a in found.answers if not a.not_counted):
        for span in answer.spans:
            say(f"{answer.annotator} marked {span.text!r} as {span.label}.")
        if answer.rationale:
            say(f"{answer.annotator} wrote: {answer.rationale}")


@app.command()
def search(
    words: Annotated[list[str] | None, typer.Argument(metavar="[WORD]...")] = None,
    meaning: Annotated[
        bool, typer.Option("--meaning", help="Find tasks like these words, or like '#21'.")
    ] = False,
    label: Annotated[
        str | None, typer.Option(help="Find the texts that the model thinks will get this label.")
    ] = None,
    question: Annotated[str | None, typer.Option(help="By default, the one that routes.")] = None,
    labelled: Annotated[bool, typer.Option("--all", help="Search labelled tasks too.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="The most hits.")] = 20,
    first: Annotated[
        bool, typer.Option("--prioritise", help="Send the hits to the front of the queue.")
    ] = False,
    json: JsonFlag = False,
    project: ProjectOption = None,
) -> None:
    """Search the unlabelled tasks by keyword, by meaning, or by the model's belief in a label.

    Example: acal tasks search --meaning a veiled threat --prioritise
    """
    from acal.campaign import tasks
    from acal.campaign.learning.embeddings import embed_for_search

    phrase = " ".join(words or ()).strip()
    if bool(phrase) == bool(label) or (meaning and label):
        raise AcalError("Give either words to search for, or --label.")
    attached = attached_project(project)
    campaign = attached.campaign()
    asked = campaign.question(question) if question or campaign.questions else None
    among = campaign.pool.routable if labelled else tasks.unlabelled(campaign)
    if label:
        hits = tasks.by_belief(campaign, attached.models, campaign.question(question), label, among)
    elif meaning:
        embed_for_search(campaign, attached.models, phrase)
        hits = tasks.by_meaning(campaign, attached.models, phrase, among)
    else:
        hits = tasks.by_keyword(campaign, phrase, among)
    lines = tasks.task_lines(campaign, attached.models, asked, hits.items[:limit])
    if json:
        print_json([asdict(line) for line in lines])
    elif lines:
        rows = ((line.task, line.responses, shorten(line.text, 80)) for line in lines)
        print_table(("Task", "Answers", "Text"), rows)
    else:
        say("No task matches." if labelled else "No unlabelled task matches. Try --all.")
    if first and lines:
        note(tasks.prioritise(attached, [line.task for line in lines]))


@app.command()
def prioritise(
    names: TaskIds,
    undo: Annotated[bool, typer.Option("--undo", help="Put them back in line.")] = False,
    project: ProjectOption = None,
) -> None:
    """Send tasks to the front of the queue.

    Example: acal tasks prioritise 12 40
    """
    from acal.campaign import tasks

    say(tasks.prioritise(attached_project(project), names, not undo))


@app.command()
def assign(
    task: TaskId,
    emails: Annotated[list[str], typer.Argument(metavar="EMAIL...")],
    project: ProjectOption = None,
) -> None:
    """Give a task to these people, within the budget and their quotas.

    Example: acal tasks assign 12 annotator-1@example.com
    """
    from acal.campaign import tasks

    say(tasks.assign(attached_project(project), task, emails))


@app.command()
def withdraw(
    task: TaskId,
    emails: Annotated[list[str] | None, typer.Argument(metavar="[EMAIL]...")] = None,
    project: ProjectOption = None,
) -> None:
    """Take a task from these people, or from all who hold it. It may go to others.

    Example: acal tasks withdraw 12 annotator-1@example.com
    """
    from acal.campaign import tasks

    say(tasks.withdraw(attached_project(project), task, emails or ()))


@app.command()
def queue(json: JsonFlag = False, project: ProjectOption = None) -> None:
    """Show the adjudication queue, with the flagged tasks first.

    Example: acal tasks queue --json
    """
    from acal.campaign.adjudication import review
    from acal.campaign.tasks import task_lines

    attached = attached_project(project)
    campaign = attached.campaign()
    found, leading = review(campaign), next(iter(campaign.questions), None)
    lines = task_lines(campaign, attached.models, leading, found.queue)
    queued = [(line, found.why_queued(item)) for line, item in zip(lines, found.queue, strict=True)]
    if json:
        print_json([asdict(line) | {"outcome": outcome} for line, outcome in queued])
    elif queued:
        rows = (
            (line.task, outcome, _tally(line.answers), shorten(line.text, 60))
            for line, outcome in queued
        )
        print_table(("Task", "Why", "Answers", "Text"), rows)
    else:
        say("Nothing waits for a decision.")


@app.command()
def decide(
    task: TaskId,
    labels: Annotated[
        list[str] | None,
        typer.Argument(metavar="[LABEL]...", help="With several questions, QUESTION=LABEL."),
    ] = None,
    disagreement: Annotated[
        bool, typer.Option("--disagreement", help="Keep it as a real disagreement.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take the decision back.")] = False,
    project: ProjectOption = None,
) -> None:
    """Store a final label beside a task's answers, or keep their disagreement.

    Example: acal tasks decide 12 Neutral
    """
    from acal.campaign import adjudication
    from acal.store.tasks import Decision

    if bool(labels) + disagreement + undo != 1:
        raise AcalError("Give exactly one of: a label, --disagreement, --undo.")
    attached, chosen = attached_project(project), {}
    if labels:
        campaign = attached.campaign()
        asked = adjudication.questions_to_decide(campaign)
        leading = asked[0] if asked else campaign.question()
        for text in labels:
            question, label = question_and_label(leading, text)
            if question in chosen:
                raise AcalError(
                    f"{question!r} was given two labels. Quote a label that has spaces."
                )
            chosen[question] = label
    decision = None if undo else Decision.DISAGREEMENT if disagreement else Decision.FINAL
    say(adjudication.decide(attached, task, decision, chosen))


@app.command()
def keep(names: TaskIds, project: ProjectOption = None) -> None:
    """Keep flagged tasks in use. Those who flagged them never get them again.

    Example: acal tasks keep 12
    """
    from acal.campaign import flags

    say(flags.keep(attached_project(project), names))


@app.command()
def discard(names: TaskIds, project: ProjectOption = None) -> None:
    """Take tasks out of routing, training and figures. Their answers are kept.

    Example: acal tasks discard 12
    """
    from acal.campaign import adjudication

    say(adjudication.discard(attached_project(project), names))


@app.command()
def restore(names: TaskIds, project: ProjectOption = None) -> None:
    """Bring back tasks that were discarded, or deleted in Label Studio, with their answers.

    Example: acal tasks restore 12
    """
    from acal.campaign import adjudication

    say(adjudication.restore(attached_project(project), names))


def question_and_label(leading: "Question", text: str) -> tuple[str, str]:
    """From QUESTION=LABEL, or from a label of the leading question."""
    name, is_named, label = text.partition("=")
    return (name, label) if is_named and text not in leading.labels else (leading.name, text)


def _tally(answers: dict[str, int]) -> str:
    return ", ".join(f"{label} ({number})" for label, number in answers.items() if number)
