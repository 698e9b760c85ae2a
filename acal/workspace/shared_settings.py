"""The campaigns' settings on PostgreSQL: `acal.toml` as ever, and a copy for other machines."""

from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from acal.errors import AcalError
from acal.files import write_text
from acal.settings.fields import CampaignSettings
from acal.settings.file import SettingsFile
from acal.store.shared.storage import SharedStorage

_FILE, _OVERRIDES, _PROBLEM = "file", "overrides", "problem"


class SharedSettings(SettingsFile):
    """A worker reads the copy, and so does a command in a folder that has no `acal.toml`.

    The copy has campaign settings alone: no secret, no address and no comment.
    """

    def __init__(self, home: Path | None, shared: Callable[[], SharedStorage | None]) -> None:
        super().__init__(home)
        self._shared = shared
        self._sent: tuple[Hashable, dict[str, str]] | None = None
        self.prefers_copy = False

    def campaign_stamp(self) -> Hashable:
        return self.stamp(), *sorted(self._followed_copy().items())

    def content(self) -> bytes | str | None:
        """Of `acal.toml`, or what the database has of it."""
        if self.path.exists():
            return self.path.read_bytes()
        return self._followed_copy().get(_FILE)

    def change(self, project: int, changes: Mapping[str, object]) -> None:
        if self._followed_copy():
            raise AcalError(
                f"{self.home} has no acal.toml: the settings are kept where `acal up` runs. "
                "Change them there, or in the dashboard."
            )
        super().change(project, changes)
        self.upload_file()

    def create(self, label_studio_url: str) -> None:
        if not self._followed_copy():
            super().create(label_studio_url)

    def upload_file(self) -> None:
        """At once, or a pass on a worker could undo what the change has set going."""
        if (shared := self._shared()) and self.path.exists():
            with self.locked():
                shared.put_settings(self._file_parts())

    def upload(self) -> None:
        """For `acal up`, whose environment counts too. It gets a lost `acal.toml` back."""
        if (shared := self._shared()) is None:
            return
        with self.locked():
            copy = shared.settings()
            if _FILE in copy and not self.path.exists():
                write_text(self.path, copy[_FILE])
            if self._sent is None or self._sent[0] != self.stamp():
                stamp, parts = self.stamp(), self._file_parts() if self.path.exists() else {}
                self._sent = stamp, parts | {_OVERRIDES: tomlkit.dumps(self.overrides())}
            if not self._sent[1].items() <= copy.items():
                shared.put_settings(self._sent[1])

    def _campaign_values(self, project: int | None) -> dict[str, Any]:
        if not (copy := self._followed_copy()):
            return super()._campaign_values(project)
        if copy.get(_PROBLEM):
            raise AcalError(copy[_PROBLEM])
        values, overrides = (tomlkit.parse(copy.get(n, "")).unwrap() for n in (_FILE, _OVERRIDES))
        return {**values, **values.get("projects", {}).get(str(project), {}), **overrides}

    def _followed_copy(self) -> dict[str, str]:
        """Empty if this process goes by its own folder."""
        shared = self._shared() if self.prefers_copy or not self.path.exists() else None
        copy = shared.settings() if shared else {}
        return copy if _FILE in copy or (self.prefers_copy and not self.path.exists()) else {}

    def _file_parts(self) -> dict[str, str]:
        """A mistake stops the workers as it would stop `acal up`, and says the same."""
        try:
            values = self._values(self._document())
        except AcalError as error:
            return {_PROBLEM: str(error)}
        kept = {*CampaignSettings.model_fields, "projects"}
        return {_FILE: tomlkit.dumps({n: v for n, v in values.items() if n in kept}), _PROBLEM: ""}
