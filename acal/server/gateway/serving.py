"""Runs the gateway beside the rest of `acal up`."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn

from acal.server.gateway.app import create_gateway
from acal.server.listening import listen
from acal.views.links import gateway_url
from acal.workspace.workspace import Workspace

_STOP_SECONDS = 5


@contextmanager
def serving_gateway(
    workspace: Workspace, wake: Callable[[int | None], None]
) -> Iterator[str | None]:
    """Its address, or None if it is off.

    It has a thread and an event loop to itself, so that no slow page of the dashboard holds it up.
    """
    deployment = workspace.deployment
    if deployment.gateway_port is None:
        yield None
        return
    place = deployment.gateway_host, deployment.gateway_port
    with listen(*place, "gateway_host", "gateway_port") as listener:
        config = uvicorn.Config(
            create_gateway(workspace, wake),
            log_level="warning",
            access_log=False,  # Links are secrets.
            server_header=False,
            ws="none",
            # Longer than a proxy keeps a connection, or it could send on one that is closing.
            timeout_keep_alive=150,
            timeout_graceful_shutdown=_STOP_SECONDS,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(
            target=server.run, args=([listener],), name="gateway", daemon=True
        )
        thread.start()
        try:
            yield gateway_url(deployment)
        finally:
            server.should_exit = True
            thread.join(_STOP_SECONDS + 1)
