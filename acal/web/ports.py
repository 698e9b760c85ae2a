"""Opening a port to listen on, or saying why it cannot be."""

import errno
import socket

from acal.campaign.settings.fields import Deployment
from acal.errors import AcalError


def open_port(deployment: Deployment) -> socket.socket:
    host, port = deployment.host, deployment.port
    if not deployment.on_loopback and deployment.password is None:
        raise AcalError(
            f"Listening on {host} lets other machines in, so it needs a password. "
            "Set ACAL_PASSWORD in the environment or in .env, or listen on 127.0.0.1."
        )
    return listen(host, port, "--host", "--port")


def listen(host: str, port: int, host_setting: str, port_setting: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise AcalError(
                f"Port {port} is in use. "
                f"Stop that program, or choose another port with {port_setting}."
            ) from None
        raise AcalError(
            f"Cannot listen on {host}:{port}: {error.strerror}. "
            f"Choose another {host_setting} or {port_setting}."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
