"""Reading and changing `acal.toml`."""

import os
import textwrap
from collections.abc import Collection, Hashable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

import tomlkit
from dotenv import dotenv_values
from filelock import FileLock
from pydantic import ValidationError
from tomlkit.exceptions import TOMLKitError

from acal.campaign.settings.fields import SECRETS, CampaignSettings, Deployment
from acal.campaign.settings.validation import SettingError, SettingName, first_problem
from acal.errors import AcalError
from acal.files import write_text
from acal.model.spec import ModelSpec

Section = TypeVar("Section", Deployment, CampaignSettings)

_FIELDS = Deployment.model_fields | CampaignSettings.model_fields
_HEADING = """\
# acal's settings. Each is shown at its default: remove the # to change one.
# Under [projects.ID], a campaign setting applies to that project alone. The environment
# overrides this file (budget by ACAL_BUDGET). Tokens and passwords belong there, or in .env.
"""


class SettingsFile:
    def __init__(self, home: Path | None = None) -> None:
        self.home = (home or Path(os.environ.get("ACAL_HOME") or ".")).absolute()
        self.path = self.home / "acal.toml"
        self._env_file = self.home / ".env"
        self._lock = FileLock(self.home / ".acal.toml.lock", timeout=30)
        self._port_file = self.home / ".acal" / "gateway-port"

    def deployment(self) -> Deployment:
        found = self._build(Deployment, self._values(self._document()))
        if "gateway_port" not in found.model_fields_set:
            with suppress(OSError, ValueError):
                found = found.model_copy(update={"gateway_port": int(self._port_file.read_bytes())})
                found.model_fields_set.remove("gateway_port")
        return found

    def remember_gateway_port(self, port: int) -> None:
        """In place of the default, so that links stay the same from one start to the next."""
        write_text(self._port_file, str(port))

    def change_deployment(self, changes: Mapping[str, object]) -> None:
        """Save settings at the top of the file, keeping its comments."""
        with self.locked():
            present, document = self.deployment(), self._document()
            for name, value in changes.items():
                if (variable := self.overriding_variable(name)) and getattr(present, name) != value:
                    raise AcalError(
                        f"The server was started with {variable}, which overrides this choice. "
                        "Have it changed there."
                    )
                document[name] = _as_toml(name, value)
            write_text(self.path, tomlkit.dumps(document))

    def campaign(self, project: int | None, changes: Mapping[str, object] = {}) -> CampaignSettings:
        """A project's settings, or what they would be after some changes."""
        self._check_names(changes, CampaignSettings.model_fields, "")
        for name in changes:
            if variable := self.overriding_variable(name):
                raise SettingError(
                    f"{variable} is set, and overrides ",
                    SettingName(name),
                    ". Change or unset that.",
                )
        # A file may have it from a release that read it as "auto".
        if str(changes.get("budget")).strip().lower() == "off":
            raise AcalError('A campaign always has a budget. Give a number of answers, or "auto".')
        return self._build(CampaignSettings, {**self._campaign_values(project), **changes})

    def pretrained(self) -> ModelSpec:
        """The default model on the encoder and embedder that are set, for work with no project."""
        settings = self._build(CampaignSettings, self._campaign_values(None))
        return ModelSpec(encoder=settings.encoder, embedder=settings.embedder)

    def change(self, project: int, changes: Mapping[str, object]) -> None:
        """Save changes for one project, keeping the file's comments. Bad ones save nothing."""
        with self.locked():
            changed = self.campaign(project, changes)
            document = self._document()
            projects = document.setdefault("projects", tomlkit.table(is_super_table=True))
            section = projects.setdefault(str(project), tomlkit.table())
            for name in changes:
                section[name] = _as_toml(name, getattr(changed, name))
            write_text(self.path, tomlkit.dumps(document))

    def create(self, label_studio_url: str) -> None:
        """Write a commented file, unless there is one."""
        if self.path.exists():
            return
        lines = [_HEADING]
        for name, field in _FIELDS.items():
            if name in SECRETS:
                continue
            given = name == "label_studio_url"
            value = label_studio_url if given else _as_toml(name, field.default)
            lines += [f"# {line}" for line in textwrap.wrap(field.description or "", 96)]
            lines.append(("" if given else "# ") + tomlkit.dumps({name: value}))
        write_text(self.path, "\n".join(lines))

    def stamp(self) -> Hashable:
        """Changes whenever the settings may have."""
        paths = self.path, self._env_file, self._port_file
        files = (path.read_bytes() for path in paths if path.is_file())
        return (*files, *(item for item in os.environ.items() if item[0].startswith("ACAL_")))

    def locked(self) -> FileLock:
        """The thread that holds it can take it again."""
        return self._lock

    def overrides(self) -> dict[str, str]:
        """The campaign settings that the environment or .env gives, as they are written there."""
        found, names = self._variables(), CampaignSettings.model_fields
        return {name: found[_variable(name)] for name in names if _variable(name) in found}

    def overriding_variable(self, name: str) -> str | None:
        """The environment variable that overrides this setting, if one is set."""
        return _variable(name) if _variable(name) in self._variables() else None

    def _variables(self) -> dict[str, str]:
        """In capitals, since their case plays no part."""
        given = (*dotenv_values(self._env_file).items(), *os.environ.items())
        return {variable.upper(): value for variable, value in given if value}

    def _campaign_values(self, project: int | None) -> dict[str, Any]:
        values = self._values(self._document())
        return {**values, **values.get("projects", {}).get(str(project), {})}

    def _document(self) -> tomlkit.TOMLDocument:
        try:
            return tomlkit.parse(self.path.read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            return tomlkit.document()
        except (OSError, UnicodeError, TOMLKitError) as error:
            raise AcalError(
                f"Cannot read {self.path}: {error}. It should be UTF-8 TOML, with text in quotes."
            ) from None

    def _values(self, document: tomlkit.TOMLDocument) -> dict[str, Any]:
        values = document.unwrap()
        projects = values.get("projects", {})
        if not isinstance(projects, dict) or not all(
            key.isdecimal() and isinstance(section, dict) for key, section in projects.items()
        ):
            raise AcalError(f"In {self.path}, name a project's section by its id: [projects.12].")
        self._check_names(values, {*_FIELDS, "projects"}, f" in {self.path}")
        for key, section in projects.items():
            where = f" under [projects.{key}] in {self.path}"
            self._check_names(section, CampaignSettings.model_fields, where)
        return values

    @staticmethod
    def _check_names(given: Collection[str], known: Collection[str], where: str) -> None:
        for name in given:
            if name in SECRETS:
                raise AcalError(
                    f"{name}{where} is a secret. Set {SECRETS[name]} in the environment or in .env."
                )
            if name not in known:
                close = get_close_matches(name, known, n=1)
                fix = f"Did you mean {close[0]}?" if close else "docs/settings.md lists them."
                raise AcalError(f"There is no setting {name!r}{where}. {fix}")

    def _build(self, section: type[Section], values: Mapping[str, Any]) -> Section:
        own = {name: value for name, value in values.items() if name in section.model_fields}
        own["_env_file"] = self._env_file
        try:
            return section(**own)
        except ValidationError as error:
            place, cause = first_problem(error)
            name = str(place[0]).lower()
            shown = "" if name.endswith("_url") else f" = {error.errors()[0]['input']!r}"
            named = self.overriding_variable(name) or SettingName(name)
            raise SettingError("The setting ", named, f"{shown} is not valid: {cause}.") from None


def _variable(name: str) -> str:
    return "LABEL_STUDIO_URL" if name == "label_studio_url" else f"ACAL_{name.upper()}"


def as_typed(name: str, value: object) -> str:
    """A setting's value as one would type it."""
    value = _as_toml(name, value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return ",".join(value)
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _as_toml(name: str, value: object) -> object:
    if value is None:
        is_text = str in get_args(_FIELDS[name].annotation)
        return "" if is_text else "auto" if name == "budget" else "off"
    return list(value) if isinstance(value, tuple) else value
