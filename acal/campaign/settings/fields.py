"""Every setting, with its default and its meaning. `Policy` has those that routing reads."""

import ipaddress
import re
from typing import Annotated, Self, get_args
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from acal.campaign.settings.validation import SettingError, SettingName
from acal.model.spec import AUTO, IMAGE_ENCODER, Kind, ModelSpec
from acal.routing.policy import (
    LARGEST,
    OptionalFloat,
    OptionalInt,
    OptionalName,
    Policy,
    Shown,
    unset,
)
from acal.routing.strategies.base import annotator_strategy, sample_strategy

# Not next to the dashboard's, where a second workspace on the machine is likely to be.
_GATEWAY_PORT = 9190
GATEWAY_SETTINGS = ("gateway_port", "gateway_host", "gateway_url")
GOAL_SETTINGS = ("goal", "margin", "margin_by")
_WITH_THOUSANDS = re.compile(r"\d{1,3}(?:[,.'\s]\d{3})+")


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


Address = Annotated[str | None, BeforeValidator(unset), AfterValidator(_web_address)]
Host = Annotated[str, AfterValidator(_host)]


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
    host: str = Field("127.0.0.1", description="Where acal's server listens.")
    port: int = Field(9090, ge=1, le=65535, description="The port of acal's server.")
    backend_url: Address = Field(
        None, description="Where Label Studio reaches acal's server, if not at the host and port."
    )
    poll_seconds: float = Field(5, gt=0, description="The longest wait between passes of the loop.")

    gateway_port: OptionalInt = Field(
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
    llm_api_key: SecretStr | None = None
    notify: SecretStr | None = None
    notify_annotators: SecretStr | None = None
    redis_url: SecretStr | None = Field(None, validation_alias="redis_url")

    @property
    def llm_key(self) -> str:
        """Empty if none is set, as a server of one's own often needs none."""
        return self.llm_api_key.get_secret_value().strip() if self.llm_api_key else ""

    @property
    def on_loopback(self) -> bool:
        return is_loopback(self.host)

    @property
    def own_url(self) -> str:
        """Where this machine reaches acal's server."""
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
    "llm_api_key": "ACAL_LLM_API_KEY",
    "notify": "ACAL_NOTIFY",
    "notify_annotators": "ACAL_NOTIFY_ANNOTATORS",
}


class CampaignSettings(Policy, _Section):
    """How one project is run. Read again for every pass of the loop."""

    model_config = _Section.model_config

    question: Annotated[
        OptionalName,
        Shown(
            "Strategies",
            "Question that routes",
            "The strategies look at this one. The model learns all of them.",
        ),
    ] = Field(None, description="The question that drives routing; else the first.")
    ordinal: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_names)] = Field(
        (), description="The single choices whose options are an ordered scale."
    )
    pilot_tasks: Annotated[int, Shown("Agreement", "Pilot tasks")] = Field(
        0,
        ge=0,
        le=LARGEST,
        description="Tasks that everyone labels first, before routing pauses; try 30.",
    )
    adjudicate_disagreements: Annotated[bool, Shown("Agreement", "Adjudicate disagreements")] = (
        Field(False, description="Queue the random sample's disagreements for a decision too.")
    )
    pay_per_answer: Annotated[OptionalFloat, Shown("Pay", "Pay for an answer")] = Field(
        None, ge=0, description="What an answer earns. The gateway shows annotators their earnings."
    )
    pay_per_hour: Annotated[OptionalFloat, Shown("Pay", "Pay for an hour")] = Field(
        None, ge=0, description="What an hour earns, counting at most 10 minutes a task."
    )
    currency: Annotated[str, Shown("Pay", "Currency")] = Field(
        "", description="Shown beside earnings, such as EUR."
    )
    check_every: Annotated[
        int, Shown("People and Label Studio", "Tasks for each attention check")
    ] = Field(15, ge=2, description="One attention check in this many tasks.")
    check_failures: Annotated[
        int, Shown("People and Label Studio", "Failed checks that stop someone")
    ] = Field(2, ge=1, description="Failed attention checks that stop an annotator.")
    practice_pass: Annotated[
        int, Shown("People and Label Studio", "Pass mark for practice, in percent")
    ] = Field(
        0, ge=0, le=100, description="The percent of practice tasks to get right; 0 for no test."
    )
    flags_to_hold: Annotated[
        int, Shown("People and Label Studio", "Flags that hold a task back")
    ] = Field(2, ge=1, description="Once this many people flag a task, it waits for your decision.")
    model: Annotated[
        Kind,
        Shown(
            "Strategies",
            "Model",
            "Hybrid joins a fine-tuned network with sentence embeddings; embeddings is quickest.",
        ),
    ] = Field(ModelSpec.kind, description="The kind of model: hybrid, embeddings or tinybert.")
    encoder: str = Field(AUTO, description='The network to fine-tune: a name, a folder or "auto".')
    embedder: str = Field(
        AUTO, description='The sentence embedder: a name, a folder, or "auto" to suit the language.'
    )
    image_encoder: str = Field(IMAGE_ENCODER, description="The image encoder: name or folder.")
    image_hosts: Annotated[
        tuple[Host, ...],
        NoDecode,
        BeforeValidator(_names),
        Shown("People and Label Studio", "Hosts of images and sounds"),
    ] = Field(
        (),
        description="Where tasks' images may be fetched besides Label Studio, such as "
        "cdn.example.org, *.example.org or nas:8000.",
    )
    suggest_labels: Annotated[bool, Shown("People and Label Studio", "Suggest labels")] = Field(
        True, description="Show the five nearest labels when a question has more than five."
    )
    share_predictions: Annotated[bool, Shown("People and Label Studio", "Share predictions")] = (
        Field(
            True,
            description="Store predictions in the main project, so that its score column sorts.",
        )
    )

    @field_validator("*", mode="before")
    @classmethod
    def _read_thousands(cls, value: object, info: ValidationInfo) -> object:
        kind = cls.model_fields[info.field_name or ""].annotation
        is_count = int in (kind, *get_args(kind))
        if is_count and isinstance(value, str) and _WITH_THOUSANDS.fullmatch(value.strip()):
            if "." in value:
                raise ValueError("it should be a whole number, written with no point")
            return re.sub(r"\D", "", value)
        return value

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.min_annotations > self.max_annotations:
            raise SettingError(
                SettingName("min_annotations"),
                f" ({self.min_annotations}) is above ",
                SettingName("max_annotations"),
                f" ({self.max_annotations}). Lower the one or raise the other.",
            )
        sample_strategy(self.sample_strategy)
        annotator_strategy(self.annotator_strategy)
        return self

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
