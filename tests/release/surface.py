"""The public surface, a line for each thing that a user's program can rely on."""

import inspect
import pkgutil
import re
from enum import EnumType

import typer

import acal
from acal import strategies
from acal.campaign.settings.fields import CampaignSettings, Deployment
from acal.cli.app import app
from acal.formats import exporters
from acal.routing.strategies.policy import Policy
from acal.routing.strategies.registry import annotator_strategy, sample_strategy
from acal.routing.strategies.snapshot import Pairs, PairState, Snapshot
from acal.web.app import create_app

_BUILT_IN = {
    sample_strategy: "entropy information least-confident margin random",
    annotator_strategy: "label-minority panel random representation-diversity semantic-diversity",
}


def commands(command=None, path="acal"):
    command = command or typer.main.get_command(app)
    yield f"command {path}"
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    for place in range(len(arguments)):
        yield f"command {path} argument {place + 1}"
    for option in (p for p in command.params if p.param_type_name == "option"):
        kind = option.type_descriptor.annotation
        values = [f" {choice.value}" for choice in kind] if isinstance(kind, EnumType) else []
        for flag in (*option.opts, *option.secondary_opts):
            yield from (f"command {path} {flag}{value}" for value in ("", *values))
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{path} {name}")


def routes(workspace):
    server = create_app(workspace)
    mounted = {route.path: route.app for route in server.routes if hasattr(route, "routes")}
    for prefix, part in ({"": server} | mounted).items():
        for path, methods in part.openapi()["paths"].items():
            unnamed = re.sub(r"\{\w+\}", "{}", prefix + path)
            yield from (f"route {method.upper()} {unnamed}" for method in methods)


def export_formats():
    return (f"export format {module.name}" for module in pkgutil.iter_modules(exporters.__path__))


def settings():
    return (f"setting {name}" for name in Deployment.model_fields | CampaignSettings.model_fields)


def python_api(annotations, agreement, evaluation):
    for name in acal.__all__:
        yield f"python acal.{name}"
        if inspect.isfunction(function := getattr(acal, name)):
            yield from _parameters(f"python acal.{name}", function)
    results = {
        "read()": annotations,
        "read().questions[]": annotations.questions[0],
        "agreement()": agreement,
        "agreement().krippendorff_alpha": agreement.krippendorff_alpha,
        "evaluate()": evaluation,
        "evaluate().scores": evaluation.scores,
    }
    for name, result in results.items():
        yield from _members(f"python acal.{name}", type(result))


def custom_strategies(votes):
    yield from (f"strategy {name}" for name in strategies.__all__)
    shared = (getattr(strategies, name) for name in strategies.__all__)
    for kind in (*shared, Snapshot, Pairs, Policy, type(votes), type(votes.question)):
        yield from _members(f"strategy {kind.__name__}", kind)
    yield from (f"strategy PairState.{state.name} = {state.value}" for state in PairState)
    for find, names in _BUILT_IN.items():
        yield from (f"strategy {find.__name__} {name}" for name in names.split() if find(name))


def json_keys(path, value):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"json {path}.{key}"
            yield from json_keys(f"{path}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from json_keys(f"{path}[]", inner)


def _members(path, kind):
    names = set(getattr(kind, "__dataclass_fields__", ()))
    for name, member in inspect.getmembers(kind):
        if not name.startswith("_"):
            names.add(name)
            if inspect.isfunction(member):
                yield from _parameters(f"{path}.{name}", member)
    yield from (f"{path}.{name}" for name in names)


def _parameters(path, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD and parameter.name != "self":
            yield f"{path}({place}: {parameter.name})"
        elif parameter.kind is parameter.KEYWORD_ONLY:
            yield f"{path}({parameter.name}=)"
