"""`acal tasks`: finding tasks, routing them by hand, and deciding them."""

from dataclasses import asdict
from textwrap import shorten
from typing import Annotated

import typer

from acal.cli.attached import attached_campaign
from acal.cli.output import JsonFlag, ProjectOption, note, print_json, print_table, say
from acal.errors import AcalError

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

    found = task_detail(attached_campaign(project), task)
    if json:
        print_json(asdict(found))
        return
    say("\n".join(found.text.values()) + "\n")
    if found.deleted:
        say("Deleted in Label Studio.")
    if found.verdict:
        labels = found.final_labels.values() if found.verdict == "final" else ()
        say(f"Verdict: {' '.join((found.verdict, *labels))}")
    for question, shares in found.predictions.items():
        say(f"Predicted {question}: {', '.join(f'{k} {v:.0%}' for k, v in shares.items())}")
    given = {a.annotator: ", ".join(a.labels.values()) for a in found.answers if not a.not_counted}
    print_table(
        ("Annotator", "State", "Answer", "Why them"),
        ((r.annotator, r.state, given.get(r.annotator), r.reason) for r in found.assignments),
    )


@app.command()
def search(
    words: Annotated[list[str] | None, typer.Argument(metavar="[WORD]...")] = None,
    meaning: Annotated[
        bool, typer.Option("--meaning", help="Find texts that mean the same, in any words.")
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
    from acal.campaign import search as find
    from acal.campaign.collected import current
    from acal.campaign.tasks import named_question, task_lines
    from acal.management import assigning

    phrase = " ".join(words or ()).strip()
    if bool(phrase) == bool(label) or (meaning and label):
        raise AcalError("Give either words to search for, or --label.")
    campaign = attached_campaign(project)
    collected = current(campaign)
    asked = named_question(collected, question)
    among = collected.pool.routable if labelled else find.unlabelled(collected)
    if label:
        hits = find.by_belief(campaign, collected, asked, label, among)
    elif meaning:
        find.embed_for_search(campaign, phrase)
        hits = find.by_meaning(campaign, collected, phrase, among)
    else:
        hits = find.by_keyword(campaign, collected, phrase, among)
    lines = task_lines(campaign, collected, asked, hits.items[:limit])
    if json:
        print_json([asdict(line) for line in lines])
    elif lines:
        rows = ((line.task, sum(line.answers.values()), shorten(line.text, 80)) for line in lines)
        print_table(("Task", "Answers", "Text"), rows)
    else:
        say("No task matches." if labelled else "No unlabelled task matches. Try --all.")
    if first and lines:
        note(assigning.prioritise(campaign, [line.task for line in lines]))


@app.command()
def prioritise(
    tasks: TaskIds,
    undo: Annotated[bool, typer.Option("--undo", help="Put them back in line.")] = False,
    project: ProjectOption = None,
) -> None:
    """Send tasks to the front of the queue.

    Example: acal tasks prioritise 12 40
    """
    from acal.management import assigning

    say(assigning.prioritise(attached_campaign(project), tasks, not undo))


@app.command()
def assign(
    task: TaskId,
    emails: Annotated[list[str], typer.Argument(metavar="EMAIL...")],
    project: ProjectOption = None,
) -> None:
    """Give a task to these people, within the budget and their quotas.

    Example: acal tasks assign 12 annotator-1@example.com
    """
    from acal.management import assigning

    say(assigning.assign(attached_campaign(project), task, emails))


@app.command()
def withdraw(
    task: TaskId,
    emails: Annotated[list[str] | None, typer.Argument(metavar="[EMAIL]...")] = None,
    project: ProjectOption = None,
) -> None:
    """Take a task from these people, or from all who hold it. It may go to others.

    Example: acal tasks withdraw 12 annotator-1@example.com
    """
    from acal.management import assigning

    say(assigning.withdraw(attached_campaign(project), task, emails or ()))


@app.command()
def queue(json: JsonFlag = False, project: ProjectOption = None) -> None:
    """Show the adjudication queue.

    Example: acal tasks queue --json
    """
    from acal.campaign.review import review
    from acal.campaign.tasks import task_lines

    campaign = attached_campaign(project)
    found = review(campaign)
    lines = task_lines(campaign, found.collected, found.collected.questions[0], found.queue)
    queued = [(line, found.outcomes[item]) for line, item in zip(lines, found.queue, strict=True)]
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
    from acal.management import adjudicating

    if bool(labels) + disagreement + undo != 1:
        raise AcalError("Give exactly one of: a label, --disagreement, --undo.")
    campaign = attached_campaign(project)
    if not labels:
        say(
            (adjudicating.undo_decision if undo else adjudicating.keep_disagreement)(campaign, task)
        )
        return
    with campaign.ledger() as ledger:
        leading = campaign.questions(ledger)[0]
    chosen = {}
    for text in labels:
        bare = text in leading.labels or "=" not in text
        question, label = (leading.name, text) if bare else text.split("=", 1)
        if question in chosen:
            raise AcalError(f"{question!r} was given two labels. Quote a label that has spaces.")
        chosen[question] = label
    say(adjudicating.settle(campaign, task, chosen))


@app.command()
def discard(tasks: TaskIds, project: ProjectOption = None) -> None:
    """Take tasks out of routing, training and figures. Their answers are kept.

    Example: acal tasks discard 12
    """
    from acal.management import adjudicating

    say(adjudicating.discard(attached_campaign(project), tasks))


@app.command()
def restore(tasks: TaskIds, project: ProjectOption = None) -> None:
    """Bring back tasks that were discarded, or deleted in Label Studio, with their answers.

    Example: acal tasks restore 12
    """
    from acal.management import adjudicating

    say(adjudicating.restore(attached_campaign(project), tasks))


def _tally(answers: dict[str, int]) -> str:
    return ", ".join(f"{label} ({number})" for label, number in answers.items() if number)
