"""The handle on one attached project."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from acal.errors import AcalError
from acal.label_config import LabelConfig
from acal.model.embeddings import Embedder
from acal.model.versions import Versions
from acal.questions import Question
from acal.settings.fields import CampaignSettings
from acal.store.ledger import Ledger
from acal.store.tables import ConfigVersion, Inbox
from acal.studio.client import Studio

if TYPE_CHECKING:
    from acal.campaign.workspace import Workspace

Value = TypeVar("Value")

_LOCK_WAIT_SECONDS = 120

parse_config = lru_cache(maxsize=64)(LabelConfig.parse)


class Campaign:
    def __init__(self, workspace: Workspace, project: int, uid: str) -> None:
        self.workspace = workspace
        self.id = project
        self.uid = uid
        # Named by uid: another server's project can have the same id, but not the same model.
        self.folder: Path = workspace.folder / "projects" / uid
        self.versions = Versions(self.folder / "models")
        self._remembered: dict[str, tuple[Hashable, Any]] = {}

    @property
    def studio(self) -> Studio:
        return self.workspace.studio

    @property
    def settings(self) -> CampaignSettings:
        file = self.workspace.settings_file
        return self.remember("settings", file.stamp(), lambda: file.campaign(self.id))

    @property
    def embedder(self) -> Embedder:
        name, folder = self.settings.embedder, self.workspace.folder / "embeddings"
        return self.remember("embedder", name, lambda: Embedder(name, folder))

    @property
    def pseudonym_key(self) -> str:
        with self.ledger() as ledger:
            return ledger.project.pseudonym_key

    def ledger(self) -> AbstractContextManager[Ledger]:
        return self.workspace.database.ledger(self.id)

    def exclusively(self, wait: float = _LOCK_WAIT_SECONDS) -> AbstractContextManager[None]:
        """Held by a pass of the loop, and by whatever else changes assignments or answers."""
        return self.workspace.database.lock(f"project-{self.id}", wait)

    def training_alone(self, wait: float = _LOCK_WAIT_SECONDS) -> AbstractContextManager[None]:
        return self.workspace.database.lock(f"training-{self.id}", wait)

    def config(self, ledger: Ledger) -> LabelConfig:
        return parse_config(self.config_version(ledger).label_config)

    def config_version(self, ledger: Ledger) -> ConfigVersion:
        return ledger.get(ConfigVersion, (self.id, ledger.project.config_version))

    def questions(self, ledger: Ledger) -> tuple[Question, ...]:
        """Every question, with the one that drives routing first."""
        return ordered_questions(self.config(ledger), self.settings)

    def inbox_link(self, inbox: Inbox) -> str:
        return f"{self.workspace.public_url}/projects/{inbox.id}/data?labeling=1"

    def remember(
        self,
        name: str,
        stamp: Hashable,
        compute: Callable[[], Value],
        still_good: Callable[[Value], bool] = lambda _: True,
    ) -> Value:
        """`compute()`, or its last result under this name if the stamp is still the same."""
        kept = self._remembered.get(name)
        if kept is None or kept[0] != stamp or not still_good(kept[1]):
            kept = self._remembered[name] = (stamp, compute())
        value: Value = kept[1]
        return value


def ordered_questions(config: LabelConfig, settings: CampaignSettings) -> tuple[Question, ...]:
    questions = config.questions(settings.ordinal)
    names = [question.name for question in questions]
    for setting, given in (("question", [settings.question]), ("ordinal", settings.ordinal)):
        for name in given:
            if name is not None and name not in names:
                raise AcalError(
                    f"The setting {setting} names {name!r}, which is not a question of the "
                    f"labelling config. Use one of: {', '.join(names)}."
                )
    return tuple(sorted(questions, key=lambda question: question.name != settings.question))
