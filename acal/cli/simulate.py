"""`acal simulate`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from acal.cli.judge import JudgesOption
from acal.cli.output import JsonFlag, note, print_json, print_wide_table, say
from acal.cli.source import Source, with_source
from acal.data.questions import SoftLabels
from acal.errors import AcalError
from acal.model.spec import Kind, ModelSpec

if TYPE_CHECKING:
    from acal.campaign.settings.fields import CampaignSettings
    from acal.routing.simulation.live import LiveSettings

PAPER_SAMPLES = ["random", "entropy"]
PAPER_ANNOTATORS = [
    "random",
    "label-minority",
    "semantic-diversity",
    "representation-diversity",
    "all",
]
PAPER_ROUNDS = 50


@with_source
def simulate(
    source: Source,
    live: Annotated[
        bool,
        typer.Option(
            "--live",
            help="Replay a whole campaign with its real settings, and compare it with equal "
            "overlap.",
        ),
    ] = False,
    team: Annotated[
        int | None, typer.Option(min=2, help="With --live, draw so many people for each seed.")
    ] = None,
    samples: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="precision, information, entropy, least-confident, margin, random or "
            "module:object. Repeatable.",
        ),
    ] = None,
    annotators: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="perspective, panel, label-minority, semantic-diversity, "
            "representation-diversity, random, module:object, or all to take every annotation "
            "of each item. Repeatable.",
        ),
    ] = None,
    passive: Annotated[
        bool, typer.Option("--passive", help="Add a run that trains on every annotation.")
    ] = False,
    paper: Annotated[
        bool,
        typer.Option(
            "--paper",
            help="The paper's set-up: plain TinyBERT, the softmax scale, no load limit, 50 rounds "
            "and its whole grid. Other options override it.",
        ),
    ] = False,
    rounds: Annotated[
        int | None, typer.Option(min=0, help="Rounds after the warm-up; by default 10.")
    ] = None,
    batch_size: Annotated[
        int | None,
        typer.Option(min=1, help="Annotations a round; by default 5%, at most one an item."),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="How many seeds to average over.")] = 3,
    seed: Annotated[int, typer.Option(min=0, help="The first of the seeds.")] = 0,
    model: Annotated[
        Kind | None, typer.Option(help="By default hybrid; embeddings is the quickest.")
    ] = None,
    plain: Annotated[
        bool, typer.Option("--plain", help="Use a model that ignores who gave each label.")
    ] = False,
    soft_labels: Annotated[
        SoftLabels | None,
        typer.Option(help="Vote shares (the default), or the softmax of vote counts."),
    ] = None,
    min_annotations: Annotated[
        int | None, typer.Option(min=0, help="Answers that every item gets before any gets more.")
    ] = None,
    max_annotations: Annotated[
        int | None, typer.Option(min=1, help="The most answers an item gets; by default all.")
    ] = None,
    max_load: Annotated[
        float | None,
        typer.Option(min=0, help="The most work for one person, in fair shares: 2, or 0 for any."),
    ] = None,
    speeds: Annotated[
        str | None,
        typer.Option(metavar="1,2,8", help="Have annotators work through inboxes at these speeds."),
    ] = None,
    history: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="The same annotators' earlier answers, on other items. Repeatable."
        ),
    ] = None,
    judges: JudgesOption = None,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FOLDER", help="For the results and saved runs."),
    ] = Path("acal-simulation"),
    as_json: JsonFlag = False,
) -> None:
    """Replay a campaign or some strategies on a labelled data set, to see what they would save.

    With --live, one campaign runs with the settings of the attached project or of acal.toml, and
    options override those. Without it, each sample strategy runs with each annotator strategy in
    the paper's rounds; by default, random routing is compared with the default strategies.

    The output folder gets results.json and report.html. An interrupted command goes on from the
    runs saved there.

    Example: acal simulate annotations.csv --items items.csv --live --team 20
    """
    import json

    from acal.cli.simulation import replayed_data, run_grid, run_live
    from acal.files import write_text
    from acal.model.embeddings import Embedder
    from acal.model.language import in_english
    from acal.routing.simulation.experiment import DEFAULT, Combination, Protocol, combinations
    from acal.routing.simulation.summary import summarise
    from acal.web.report import comparison, simulation

    if max_annotations and max_annotations < (min_annotations or 0):
        raise AcalError("--max-annotations is below --min-annotations. Raise it, or leave it out.")
    if max_load and not 1 <= max_load < math.inf:
        raise AcalError(f"--max-load is {max_load:g}. Give 1 or more, or 0 for no limit.")
    settings: LiveSettings | Protocol
    if live:
        _refuse_with_live(
            {"--paper": paper, "--passive": passive, "--rounds": rounds is not None}
            | {"--batch-size": batch_size, "--soft-labels softmax": soft_labels == "softmax"}
            | {"--annotators all": annotators == ["all"]}
            | {"a second strategy of a kind": max(len(samples or ()), len(annotators or ())) > 1}
        )
        changes = {
            "sample_strategy": samples[0] if samples else None,
            "annotator_strategy": annotators[0] if annotators else None,
            "min_annotations": min_annotations,
            "max_annotations": max_annotations,
            "max_load": "off" if max_load == 0 else max_load,
            "model": model,
        }
        campaign = _campaign_settings(source, {k: v for k, v in changes.items() if v is not None})
        settings = _live_settings(campaign, _speeds(speeds), team, plain=plain)
        grid = [Combination(campaign.sample_strategy, campaign.annotator_strategy)]
        source = replace(source, project=None) if source.files else source
    elif team:
        raise AcalError("--team draws the people of a live replay. Add --live, or leave it out.")
    else:
        usual_load = None if paper else Protocol.max_load
        settings = Protocol(
            rounds=(PAPER_ROUNDS if paper else Protocol.rounds) if rounds is None else rounds,
            batch_size=batch_size,
            model=_model_spec(model, soft_labels, plain=plain, paper=paper),
            min_annotations=min_annotations or 0,
            max_annotations=max_annotations,
            max_load=usual_load if max_load is None else max_load or None,
            speeds=_speeds(speeds),
        )
        grid = combinations(
            samples or (PAPER_SAMPLES if paper else ["random", DEFAULT.samples]),
            annotators or (PAPER_ANNOTATORS if paper else ["random", DEFAULT.annotators]),
            passive=passive or (paper and not samples and not annotators),
        )
    annotations = source.load()
    data = replayed_data(annotations, source, grid, history, judges)
    # Written first, so that a folder that cannot be written fails before any work is done.
    folder, every_seed = output / "runs", range(seed, seed + seeds)
    write_text(folder / ".gitignore", "*\n")
    spec = settings.model.for_language(english=in_english(annotations.texts()))
    settings, embedder = replace(settings, model=spec), Embedder(spec.embedder, folder)
    if isinstance(settings, Protocol):
        runs = run_grid(data, grid, settings, every_seed, embedder, folder)
        summary = summarise(runs, data, settings)
        page = simulation.render(summary, annotations.title or "Routing strategies")
        table, verdict = simulation.quality_table(summary), simulation.verdict(summary)
    else:
        summary = run_live(data, settings, every_seed, embedder, folder)
        page = comparison.render(summary, annotations.title or "A campaign, replayed")
        table, verdict = comparison.baselines(summary).as_text(), comparison.verdict(summary)
    write_text(output / "results.json", json.dumps(summary, indent=2, allow_nan=False) + "\n")
    write_text(output / "report.html", page)
    if as_json:
        print_json(summary)
    else:
        print_wide_table(*table)
        say("\n" + "\n".join(verdict))
    note(f"Wrote {output / 'report.html'} and {output / 'results.json'}.")


def _refuse_with_live(given: dict[str, Any]) -> None:
    if name := next(filter(given.get, given), None):
        raise AcalError(f"--live replays one campaign, which has no use for {name}. Leave one out.")


def _campaign_settings(source: Source, changes: dict[str, Any]) -> "CampaignSettings":
    """Those of the attached project, or else of acal.toml, with the options' changes."""
    from acal.campaign.workspace import Workspace

    workspace = Workspace()
    if source.files and source.project is None and not workspace.projects():
        return workspace.settings_file.campaign(None, changes)
    project = workspace.project(source.project)
    note(f"Note: The settings are those of project {project.id}.")
    return workspace.settings_file.campaign(project.id, changes)


def _live_settings(
    campaign: "CampaignSettings", speeds: tuple[float, ...], team: int | None, *, plain: bool
) -> "LiveSettings":
    from acal.routing.policy import Policy
    from acal.routing.simulation.live import SPEEDS, LiveSettings

    policy = Policy(**campaign.model_dump(include=set(Policy.model_fields)))
    spec = replace(campaign.model_spec, annotator_aware=not plain)
    return LiveSettings(policy, spec, campaign.pilot_tasks, speeds or SPEEDS, team)


def _model_spec(
    model: Kind | None, soft_labels: SoftLabels | None, *, plain: bool, paper: bool
) -> ModelSpec:
    from acal.campaign.settings.file import SettingsFile

    kind = model or ("tinybert" if paper else ModelSpec.kind)
    scale = soft_labels or ("softmax" if paper else ModelSpec.soft_labels)
    return replace(
        SettingsFile().pretrained(),
        kind=kind,
        soft_labels=scale,
        annotator_aware=not (plain or paper or scale == "softmax"),
    )


def _speeds(text: str | None) -> tuple[float, ...]:
    if text is None:
        return ()
    try:
        speeds = tuple(float(part) for part in text.replace(":", ",").split(","))
    except ValueError:
        speeds = ()
    if not speeds or not all(0 < speed < math.inf for speed in speeds):
        raise AcalError(f"--speeds is {text!r}. Give positive numbers, such as 1,1,2,4,8.")
    return speeds
