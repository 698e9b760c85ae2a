"""Every setting, with its default and its meaning."""

import ipaddress
import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from acal.errors import AcalError
from acal.model.spec import AUTO, IMAGE_ENCODER, Kind, ModelSpec
from acal.routing.policy import Policy
from acal.routing.strategies.base import annotator_strategy, sample_strategy

_COUNTS = (
    "budget",
    "min_annotations",
    "max_annotations",
    "irr_annotators",
    "inbox_depth",
    "daily_cap",
    "pilot_tasks",
)
_LARGEST = 1_000_000_000
# Not next to the dashboard's, where a second workspace on the machine is likely to be.
_GATEWAY_PORT = 9190
GATEWAY_SETTINGS = ("gateway_port", "gateway_host", "gateway_url")
_WITH_THOUSANDS = re.compile(r"\d{1,3}(?:[,.'\s]\d{3})+")


def _unset(value: object) -> object:
    # TOML has no null.
    return (
        None if isinstance(value, str) and value.strip().lower() in ("", "auto", "off") else value
    )


def _web_address(value: str | None) -> str | None:
    if value is None:
        return None
    parts = urlsplit(value.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it should be an address like http://localhost:8080")
    if parts.username or parts.query:
        raise ValueError("it should hold no login and no query")
    return value.strip().rstrip("/")


def _host(value: str) -> str:
    """A pasted address stands for its host."""
    host = value.strip().lower().rpartition("//")[2].partition("/")[0]
    if not re.fullmatch(r"(\*\.)?[\w.-]+(:\d+)?|\[[\da-f:]+\](:\d+)?", host, re.ASCII):
        raise ValueError("each should be a host like cdn.example.org or *.example.org")
    return host


def _names(value: object) -> object:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return value


Unset = BeforeValidator(_unset)
Address = Annotated[str | None, Unset, AfterValidator(_web_address)]
Host = Annotated[str, AfterValidator(_host)]
Name = Annotated[str | None, BeforeValidator(lambda value: value or None)]


class _Section(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ACAL_", env_ignore_empty=True, extra="ignore", frozen=True, allow_inf_nan=False
    )

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # acal.toml arrives as keyword arguments, and gives way to the rest.
        return env_settings, dotenv_settings, init_settings


class Deployment(_Section):
    """Where things are."""

    label_studio_url: Address = Field(
        None,
        validation_alias=AliasChoices("label_studio_url"),
        description="Where acal reaches Label Studio.",
    )
    public_url: Address = Field(
        None, description="Where people reach Label Studio, for links, if that differs."
    )
    host: str = Field("127.0.0.1", description="Where `acal up` listens.")
    port: int = Field(9090, ge=1, le=65535, description="The port of `acal up`.")
    backend_url: Address = Field(
        None, description="Where Label Studio reaches `acal up`, if not at the host and port."
    )
    poll_seconds: float = Field(5, gt=0, description="The longest wait between passes of the loop.")

    gateway_port: Annotated[int | None, Unset] = Field(
        _GATEWAY_PORT,
        ge=1,
        le=65535,
        description='The port on which annotators are served. With "off" they log in to Label '
        "Studio itself, where any account can export or delete every project.",
    )
    gateway_host: str = Field("127.0.0.1", description="Where the gateway listens.")
    gateway_url: Address = Field(
        None, description="Where annotators reach the gateway, if not at its host and port."
    )
    link_days: float = Field(30, gt=0, le=3650, description="How long a personal link works.")
    label_studio_api_key: SecretStr | None = Field(None, validation_alias="label_studio_api_key")
    password: SecretStr | None = None
    database_url: SecretStr | None = None
    notify: SecretStr | None = None
    notify_annotators: SecretStr | None = None
    redis_url: SecretStr | None = Field(None, validation_alias="redis_url")

    @property
    def on_loopback(self) -> bool:
        return is_loopback(self.host)

    @property
    def own_url(self) -> str:
        """Where this machine reaches `acal up`."""
        return local_url(self.host, self.port)

    @property
    def gateway_address(self) -> str | None:
        """Where annotators reach the gateway; None if it is off."""
        if self.gateway_port is None:
            return None
        return self.gateway_url or local_url(self.gateway_host, self.gateway_port)

    @property
    def gateway_is_set_up(self) -> bool:
        """Whether the manager has said where it is. Until then it serves this machine alone."""
        return not self.model_fields_set.isdisjoint(GATEWAY_SETTINGS)

    @property
    def usual_gateway_port(self) -> int:
        """The one that it has, or would have if it were on."""
        return self.gateway_port or _GATEWAY_PORT


SECRETS = {
    "label_studio_api_key": "LABEL_STUDIO_API_KEY",
    "password": "ACAL_PASSWORD",
    "database_url": "ACAL_DATABASE_URL",
    "redis_url": "REDIS_URL",
    "notify": "ACAL_NOTIFY",
    "notify_annotators": "ACAL_NOTIFY_ANNOTATORS",
}


class CampaignSettings(_Section):
    """How one project is run. Read again for every pass of the loop."""

    question: Name = Field(None, description="The question that drives routing; else the first.")
    ordinal: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_names)] = Field(
        (), description="The single choices whose options are an ordered scale."
    )
    sample_strategy: str = Field(Policy.sample_strategy, description="Which tasks come next.")
    annotator_strategy: str = Field(Policy.annotator_strategy, description="Who labels each.")
    budget: Annotated[int | None, Unset] = Field(
        Policy.budget,
        ge=0,
        description='New answers to pay for. "auto" is at most 3 a task, random sample included.',
    )
    min_annotations: int = Field(
        Policy.min_annotations, ge=0, description="Answers that every task gets."
    )
    max_annotations: int = Field(
        Policy.max_annotations, ge=1, description="The most answers that a task gets."
    )
    stop_width: Annotated[float | None, Unset] = Field(
        Policy.stop_width,
        gt=0,
        le=1,
        description="A task gets no more answers once the intervals of its label shares are "
        "this narrow.",
    )
    irr_percent: float = Field(
        Policy.irr_percent, ge=0, le=100, description="The share of tasks in the random sample."
    )
    irr_annotators: int = Field(
        Policy.irr_annotators, ge=2, description="Answers for each task of the random sample."
    )
    inbox_depth: int = Field(
        Policy.inbox_depth, ge=1, le=1000, description="Open tasks kept in each inbox."
    )
    expiry_hours: float = Field(
        Policy.expiry_hours, gt=0, description="Work left this long may go to someone else."
    )
    max_load: Annotated[float | None, Unset] = Field(
        Policy.max_load, ge=1, description='The most for one person, in fair shares, or "off".'
    )
    daily_cap: Annotated[int | None, Unset] = Field(
        None, ge=1, description="The most tasks that one person sees in 24 hours."
    )
    eligibility_field: Name = Field(
        None,
        description="A data field, such as language. A task with a value there goes only to "
        "people who have that value in their attribute of the same name.",
    )
    balance_by: Name = Field(
        None, description="An attribute, such as age, by which each task's people mirror the team."
    )
    pilot_tasks: int = Field(
        0, ge=0, description="Tasks that everyone labels first, before routing pauses; try 30."
    )
    adjudicate_disagreements: bool = Field(
        False, description="Queue the random sample's disagreements for a decision too."
    )
    suggest_labels: bool = Field(
        True, description="Show the five nearest labels when a question has more than five."
    )
    share_predictions: bool = Field(
        True, description="Store predictions in the main project, so that its score column sorts."
    )
    pay_per_answer: Annotated[float | None, Unset] = Field(
        None, ge=0, description="What an answer earns. The gateway shows annotators their earnings."
    )
    pay_per_hour: Annotated[float | None, Unset] = Field(
        None, ge=0, description="What an hour earns, counting at most 10 minutes a task."
    )
    currency: str = Field("", description="Shown beside earnings, such as EUR.")
    check_every: int = Field(15, ge=2, description="One attention check in this many tasks.")
    check_failures: int = Field(
        2, ge=1, description="Failed attention checks that stop an annotator."
    )
    seed: int = Field(Policy.seed, ge=0, description="Fixes the random sample and the test set.")
    model: Kind = Field(
        ModelSpec.kind, description="The kind of model: hybrid, embeddings or tinybert."
    )
    encoder: str = Field(AUTO, description='The network to fine-tune: a name, a folder or "auto".')
    embedder: str = Field(
        AUTO, description='The sentence embedder: a name, a folder, or "auto" to suit the language.'
    )
    image_encoder: str = Field(IMAGE_ENCODER, description="The image encoder: name or folder.")
    image_hosts: Annotated[tuple[Host, ...], NoDecode, BeforeValidator(_names)] = Field(
        (),
        description="Where tasks' images may be fetched besides Label Studio, such as "
        "cdn.example.org, *.example.org or nas:8000.",
    )

    @field_validator(*_COUNTS, mode="before")
    @classmethod
    def _read_count(cls, value: object) -> object:
        if isinstance(value, str) and _WITH_THOUSANDS.fullmatch(value.strip()):
            if "." in value:
                raise ValueError("it should be a whole number, written with no point")
            return re.sub(r"\D", "", value)
        return value

    @field_validator(*_COUNTS, "expiry_hours", "max_load")
    @classmethod
    def _within_reason(cls, value: float | None) -> float | None:
        if value is not None and value > _LARGEST:
            raise ValueError(f"it should be at most {_LARGEST:,}")
        return value

    @field_validator("sample_strategy", "annotator_strategy")
    @classmethod
    def _trim(cls, name: str) -> str:
        return name.strip()

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.min_annotations > self.max_annotations:
            raise AcalError(
                f"min_annotations ({self.min_annotations}) is above max_annotations "
                f"({self.max_annotations}). Lower the one or raise the other."
            )
        sample_strategy(self.sample_strategy)
        annotator_strategy(self.annotator_strategy)
        return self

    @property
    def policy(self) -> Policy:
        shared = Policy.__dataclass_fields__.keys() & type(self).model_fields.keys()
        values = {name: getattr(self, name) for name in shared}
        return Policy(**values, balance_groups=self.balance_by is not None)

    @property
    def model_spec(self) -> ModelSpec:
        return ModelSpec(self.model, self.encoder, self.embedder, seed=self.seed)


def local_url(host: str, port: int) -> str:
    """Where this machine reaches what listens there."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
