"""Runs the gateway beside the rest of `acal up`."""

import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import uvicorn

from acal.campaign.manage.links import issue_missing_links
from acal.campaign.settings.fields import GATEWAY_SETTINGS, Deployment
from acal.campaign.workspace.workspace import Workspace
from acal.errors import AcalError, describe
from acal.web.gateway.app import create_gateway
from acal.web.listening import listen

_log = logging.getLogger(__name__)

_STOP_SECONDS = 5
_FOLLOW_SECONDS = 0.5
_SPARE_PORTS = 100

Wake = Callable[[int | None], None]


@contextmanager
def serving_gateway(workspace: Workspace, wake: Wake) -> Iterator[str | None]:
    """Its address, or None if it is off. It starts again whenever its settings change."""
    stopping = threading.Event()
    with ExitStack() as server:
        served = server.enter_context(_serving(workspace, wake))

        def follow(served: Deployment | None) -> None:
            problem = None
            while not stopping.wait(_FOLLOW_SECONDS):
                if served and _place(served) == _place(workspace.deployment):
                    continue
                server.close()
                try:
                    served, problem = server.enter_context(_serving(workspace, wake)), None
                except Exception as error:
                    if describe(error) != problem:
                        unforeseen = not isinstance(error, AcalError)
                        _log.error("The gateway is down. %s", error, exc_info=unforeseen)
                    served, problem = None, describe(error)
                else:
                    _log.info("The gateway is %s.", served.gateway_address or "off")

        follower = threading.Thread(target=follow, args=(served,), name="gateway-settings")
        follower.start()
        try:
            yield served.gateway_address
        finally:
            stopping.set()
            follower.join()


def _place(deployment: Deployment) -> tuple[object, ...]:
    return deployment.gateway_is_set_up, *(getattr(deployment, name) for name in GATEWAY_SETTINGS)


@contextmanager
def _serving(workspace: Workspace, wake: Wake) -> Iterator[Deployment]:
    """On a thread and an event loop of its own, so that no slow dashboard page holds it up."""
    deployment = workspace.deployment
    if deployment.gateway_port is None:
        yield deployment
        return
    with _open_port(deployment, deployment.gateway_port) as listener:
        if (port := listener.getsockname()[1]) != deployment.gateway_port:
            _log.info("Port %s is in use, so the gateway moves.", deployment.gateway_port)
            workspace.settings_file.remember_gateway_port(port)
            deployment = workspace.deployment
        for project in workspace.projects() if deployment.gateway_is_set_up else ():
            issue_missing_links(project)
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
            yield deployment
        finally:
            server.should_exit = True
            thread.join(_STOP_SECONDS + 1)


def _open_port(deployment: Deployment, port: int) -> socket.socket:
    """Until it is set up, no proxy and no other machine counts on its port, so any will do."""
    host, names = deployment.gateway_host, ("gateway_host", "gateway_port")
    for spare in () if deployment.gateway_is_set_up else range(port, 65536)[:_SPARE_PORTS]:
        with suppress(AcalError):
            return listen(host, spare, *names)
    return listen(host, port, *names)
