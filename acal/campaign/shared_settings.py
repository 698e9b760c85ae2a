"""The campaigns' settings on PostgreSQL: `acal.toml` as ever, and a copy for other machines."""

import logging
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from acal.caching import digest
from acal.campaign.settings.fields import CampaignSettings
from acal.campaign.settings.file import SettingsFile
from acal.errors import AcalError, Note
from acal.files import write_text
from acal.store.shared import SharedStorage

_log = logging.getLogger(__name__)

_FILE, _OVERRIDES, _PROBLEM, _VERSION = "file", "overrides", "problem", "version"
_SHARED = {*CampaignSettings.model_fields, "projects"}


class SharedSettings(SettingsFile):
    """A worker reads the copy, and so does a folder whose `acal.toml` is missing or out of date.

    The copy has campaign settings alone: no secret, no address and no comment. A folder notes the
    version that it last sent, and is out of date once another folder has sent a later one.
    """

    def __init__(self, home: Path | None, shared: Callable[[], SharedStorage | None]) -> None:
        super().__init__(home)
        self._shared = shared
        self._version_file = self.home / ".acal" / "settings-version"
        self._sent: tuple[Hashable, dict[str, str]] | None = None
        self.prefers_copy = False

    def campaign_stamp(self) -> Hashable:
        return self.stamp(), *sorted(self._followed_copy().items())

    def content(self) -> bytes | str | None:
        """Of `acal.toml`, or what the database has of it."""
        if copy := self._followed_copy():
            return self._updated(copy) if self.path.exists() else copy.get(_FILE)
        return self.path.read_bytes() if self.path.exists() else None

    def change(self, project: int, changes: Mapping[str, object]) -> None:
        with self.locked():
            if self._followed_copy():
                lacks = "an out-of-date" if self.path.exists() else "no"
                raise AcalError(
                    f"{self.home} has {lacks} acal.toml: the settings are kept where the server "
                    "runs. Change them there, or in the dashboard."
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
                self._send(shared, self._file_parts())

    def upload(self) -> None:
        """For `acal up`, whose environment counts too. It mends a lost or old `acal.toml`."""
        if (shared := self._shared()) is None:
            return
        with self.locked():
            copy = shared.settings()
            if _FILE in copy and not self.path.exists():
                write_text(self.path, copy[_FILE])
            elif self._has_sent_before() and self._is_behind(copy):
                self._catch_up(copy)
            if self._sent is None or self._sent[0] != self.stamp():
                stamp, parts = self.stamp(), self._file_parts() if self.path.exists() else {}
                self._sent = stamp, parts | {_OVERRIDES: tomlkit.dumps(self.overrides())}
            if not self._sent[1].items() <= copy.items() or self._is_behind(copy):
                self._send(shared, self._sent[1])

    def _campaign_values(self, project: int | None) -> dict[str, Any]:
        if not (copy := self._followed_copy()):
            return super()._campaign_values(project)
        if copy.get(_PROBLEM):
            raise AcalError(Note.loads(copy[_PROBLEM]))
        values, overrides = (tomlkit.parse(copy.get(n, "")).unwrap() for n in (_FILE, _OVERRIDES))
        return {**values, **values.get("projects", {}).get(str(project), {}), **overrides}

    def _followed_copy(self) -> dict[str, str]:
        """Empty if this process goes by its own folder."""
        copy = shared.settings() if (shared := self._shared()) else {}
        if not self.path.exists():
            return copy if _FILE in copy or self.prefers_copy else {}
        return copy if _FILE in copy and (self.prefers_copy or self._is_behind(copy)) else {}

    def _has_sent_before(self) -> bool:
        """If not, its file may be a new one that was written for this start."""
        return self._version_file.exists()

    def _is_behind(self, copy: Mapping[str, str]) -> bool:
        own = self._version_file.read_text() if self._has_sent_before() else None
        return copy.get(_VERSION, own) != own

    def _send(self, shared: SharedStorage, parts: Mapping[str, str]) -> None:
        shared.put_settings(parts)
        if _VERSION in parts:
            write_text(self._version_file, parts[_VERSION])

    def _catch_up(self, copy: Mapping[str, str]) -> None:
        if self._file_parts().get(_VERSION) != copy[_VERSION]:
            updated, earlier = self._updated(copy), self.path.with_suffix(".toml.old")
            write_text(earlier, self.path.read_text(encoding="utf-8"))
            write_text(self.path, updated)
            _log.warning(
                "%s was out of date, and has taken the database's campaign settings. What it held "
                "is in %s.",
                self.path,
                earlier.name,
            )
        write_text(self._version_file, copy[_VERSION])

    def _updated(self, copy: Mapping[str, str]) -> str:
        """This folder's file, with the copy's campaign settings in place of its own."""
        document = self._document()
        for name in _SHARED & document.keys():
            del document[name]
        document.update(tomlkit.parse(copy[_FILE]).unwrap())
        return tomlkit.dumps(document)

    def _file_parts(self) -> dict[str, str]:
        """A mistake stops the workers as it would stop `acal up`, and says the same."""
        try:
            values = self._values(self._document())
        except AcalError as error:
            return {_PROBLEM: error.note.dumps()}
        text = tomlkit.dumps({name: value for name, value in values.items() if name in _SHARED})
        return {_FILE: text, _VERSION: digest(text), _PROBLEM: ""}
