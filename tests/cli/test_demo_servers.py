import socket

import httpx
import pytest

from acal.cli.demo.servers import StudioSession, free_port, local_studio
from acal.web.ports import listen


def test_a_free_port_is_kept_from_outgoing_connections_until_its_server_starts():
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = free_port()
        with pytest.raises(OSError, match="in use"):
            socket.create_connection(other.getsockname(), source_address=("127.0.0.1", port))
    with listen("127.0.0.1", port, "--host", "--port") as server:
        socket.create_connection(("127.0.0.1", port)).close()
        assert server.getsockname()[1] == port


def test_no_port_is_given_twice():
    assert len({free_port() for _ in range(400)}) == 400


def test_the_preferred_port_is_given_unless_a_server_has_it():
    port = free_port()
    assert free_port(port) == port
    with listen("127.0.0.1", port, "--host", "--port"):
        assert free_port(port) != port


@pytest.mark.slow
def test_a_token_outlives_a_restart_whatever_key_label_studio_would_draw(tmp_path):
    pytest.importorskip("label_studio", reason="Label Studio is not installed")
    (tmp_path / "sitecustomize.py").write_text(
        "from django.core.management import utils\n"
        "draw = utils.get_random_secret_key\n"
        "utils.get_random_secret_key = lambda: '$' + draw()\n"
    )
    folder, port, unlucky = tmp_path / "label-studio", free_port(), {"PYTHONPATH": str(tmp_path)}
    with local_studio(folder, port, unlucky) as server:
        manager = StudioSession(server.url, "manager@example.com", "a long password")
        body = {"refresh": manager.personal_access_token()}
    with local_studio(folder, port, unlucky) as server:
        assert httpx.post(f"{server.url}/api/token/refresh/", json=body).status_code == 200
