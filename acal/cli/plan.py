"""`acal plan`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acal.cli.output import JsonFlag, note, print_json, print_notes, print_table, room_for_bars, say
from acal.cli.report import check_page
from acal.cli.source import Source, with_source
from acal.errors import AcalError
from acal.files import write_text
from acal.numbers import count

if TYPE_CHECKING:
    from acal.analysis.plan import OverlapPlan
    from acal.campaign.workspace import AttachedProject

BAR_WIDTH = 20


@with_source
def plan(
    source: Source,
    tasks: Annotated[
        int | None,
        typer.Option(help="How many items are to be labelled. By default, all there are."),
    ] = None,
    team: Annotated[
        int | None,
        typer.Option(help="How many people's opinion is wanted. By default, today's team."),
    ] = None,
    margin: Annotated[
        float, typer.Option(metavar="POINTS", help="How far a label's share on an item may be off.")
    ] = 20,
    seconds: Annotated[
        float | None, typer.Option(help="The time that an answer takes. By default, as recorded.")
    ] = None,
    pay_per_hour: Annotated[float | None, typer.Option(help="By default, the project's.")] = None,
    pay_per_answer: Annotated[float | None, typer.Option(help="By default, the project's.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="OUT.html", help="Also write a page with plots."),
    ] = None,
    apply: Annotated[
        bool,
        typer.Option("--apply", help="Set the project to give every task the answers it advises."),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show how many people an item needs: precision, hours and cost by answers an item.

    Example: acal plan pilot.json --tasks 5000 --pay-per-hour 18
    """
    from acal.analysis.plan import Brief, make_plan

    if output:
        check_page(source, output)
    if apply and source.files:
        raise AcalError("--apply changes the attached project. Leave out FILE.")
    brief = Brief(tasks, team, margin, seconds, pay_per_hour, pay_per_answer)
    annotations, project = source.load(), source.attached
    if project:
        from acal.campaign.plan import campaign_brief

        brief = campaign_brief(project.campaign(), brief)
    result = make_plan(annotations, brief)
    if as_json:
        print_json(result.to_dict())
    else:
        _print_plan(result)
    print_notes(result.notes)
    if output:
        from acal.web.report.environment import environment

        write_text(output, environment().get_template("plan.html").render(plan=result))
        note(f"Wrote {output}.")
    if project:
        _follow(project, result, apply=apply)
    elif result.settings:
        changes = " ".join(f"{name}={value}" for name, value in result.settings.items())
        note(f"For a campaign to follow this plan, run: acal set {changes}")


def _follow(project: "AttachedProject", result: "OverlapPlan", *, apply: bool) -> None:
    from acal.campaign.adjustments import change_settings
    from acal.campaign.plan import advice_in_practice, follows

    if apply and not result.settings:
        raise AcalError("No number of answers is precise enough to apply. Give a wider --margin.")
    if apply:
        note(change_settings(project, result.settings))
    campaign = project.campaign()
    if said := advice_in_practice(campaign, result):
        note(said if follows(campaign, result) else f"{said} To do so, add --apply.")


def _print_plan(result: "OverlapPlan") -> None:
    from acal.analysis.plan import PlanOption
    from acal.analysis.tables import Column

    brief, first = result.brief, result.options[0]
    say(
        f"{result.question.name}: {count(brief.tasks or 0, 'item')} and a team of {brief.team:,}, "
        f"going by {count(result.based_on, 'answer')} so far."
    )
    say(f"{result.verdict} {result.worth}".strip() + "\n")
    table = result.table()
    widest = max(one.margin for one in result.options) or 1
    scale = room_for_bars(*table.as_text(), BAR_WIDTH) / widest
    bars = Column[PlanOption]("", lambda one: "#" * round(one.margin * scale))
    print_table(*table.beside(bars).as_text())
    say(
        "\nThe margin is how far a label's share may be from the whole team's, in points, nine "
        "times in ten. This is for equal overlap, and leaves out what routing may save."
    )
    if first.hours is None:
        note("Note: No times were recorded. For hours, give --seconds.")
    if brief.pay_per_hour is None and brief.pay_per_answer is None:
        note("Note: For the cost, give --pay-per-hour or --pay-per-answer.")
