"""Runs the prediction service in a child, so that loading torch never delays a health check."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

from acal.campaign import serving
from acal.campaign.workspace import Workspace
from acal.errors import AcalError
from acal.routing.child import Child, Value
from acal.routing.jobs import own_workspace


class Predictor:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._child = Child(workspace.home)
        self._warmed: dict[str, str | None] = {}

    async def predict(
        self, project: int, tasks: Sequence[Mapping[str, Any]]
    ) -> list[dict[str, Any]]:
        with _explaining_death():
            return await asyncio.wrap_future(self._child.submit(_predict, project, tasks))

    def call(self, function: Callable[..., Value], *arguments: object) -> Value:
        """Run something else that needs a model, and wait for it."""
        with _explaining_death():
            return self._child.submit(function, *arguments).result()

    def warm(self) -> None:
        """Load each project's newest version before anyone has to wait for it."""
        for campaign in self._workspace.campaigns():
            latest = campaign.versions.latest()
            if latest != self._warmed.get(campaign.uid):
                self._warmed[campaign.uid] = latest
                self._child.submit(_warm, campaign.id)

    def stop(self) -> None:
        self._child.stop()


@contextmanager
def _explaining_death() -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool:
        raise AcalError("The model's process died, and is restarting. Try again.") from None


def _predict(project: int, tasks: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    return serving.predict(own_workspace().campaign(project), tasks)


def _warm(project: int) -> None:
    serving.warm_up(own_workspace().campaign(project))
