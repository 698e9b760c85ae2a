"""The public surface, a line for each thing that a user's program can rely on."""

import inspect
import re
from enum import EnumType
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

import typer

import acal
from acal import strategies
from acal.campaign.settings.fields import CampaignSettings, Deployment
from acal.cli.app import app
from acal.formats.export import FORMATS
from acal.routing.strategies.base import annotator_strategy, sample_strategy
from acal.web.app import create_app

_DOCS = Path(__file__).parents[2] / "docs"
_BUILT_IN = {
    sample_strategy: "entropy information least-confident margin precision random",
    annotator_strategy: "label-minority panel perspective random representation-diversity "
    "semantic-diversity",
}
_PAGES = {"python": ("python.md",), "strategy": ("python.md",)}


def shown(lines):
    """Those that the manual shows. `--help` shows every command."""
    manual = {page.name: page.read_text(encoding="utf-8") for page in _DOCS.glob("*.md")}
    code = {
        name: " ".join(re.findall(r"```.*?```|`.*?`", text, re.S)) for name, text in manual.items()
    }

    def is_shown(line):
        kind, name = line.split(" ", 1)
        text = " ".join(code[page] for page in _PAGES.get(kind, code))
        if kind == "route":
            return re.search(rf"{re.escape(name.split()[1].rstrip('/'))}(?![\w/])", text)
        if kind == "strategy" and name.startswith("Snapshot."):
            text = manual["python.md"]
        words = re.findall(r"[\w-]+", re.sub(r"\(\d: ", "(", name))
        named = words[1:] if kind == "python" else words[-1:]
        return kind == "command" or set(named) <= set(re.findall(r"[\w-]+", text))

    return set(filter(is_shown, lines))


def commands(command=None, path="acal"):
    command = command or typer.main.get_command(app)
    yield f"command {path}"
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    for place in range(len(arguments)):
        yield f"command {path} argument {place + 1}"
    for option in (p for p in command.params if p.param_type_name == "option"):
        kind = option.type_descriptor.annotation
        literals = get_args(kind) if get_origin(kind) is Literal else ()
        values = [f" {choice}" for choice in (kind if isinstance(kind, EnumType) else literals)]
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
    return (f"export format {name}" for name in FORMATS)


def settings():
    return (f"setting {name}" for name in Deployment.model_fields | CampaignSettings.model_fields)


def python_api(results):
    """`results` are objects that the API returned, each under the expression that gave it."""
    for name in acal.__all__:
        yield f"python acal.{name}"
        if inspect.isfunction(function := getattr(acal, name)):
            yield from _parameters(f"python acal.{name}", function)
    for name, result in results.items():
        yield from _members(f"python acal.{name}", type(result))


def custom_strategies():
    yield from (f"strategy {name}" for name in strategies.__all__)
    snapshot = get_type_hints(strategies.SampleStrategy.__init__)["snapshot"]
    shared = (getattr(strategies, name) for name in strategies.__all__)
    for kind in (*shared, snapshot, get_type_hints(snapshot)["votes"]):
        yield from _members(f"strategy {kind.__name__}", kind)
    for find, names in _BUILT_IN.items():
        yield from (f"built-in {find.__name__} {name}" for name in names.split() if find(name))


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
