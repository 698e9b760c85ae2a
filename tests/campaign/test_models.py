import threading

from acal.model.content import ContentModel
from tests.campaign.stored_campaign import train_model
from tests.servers import wait_for


def test_a_version_serves_until_the_next_is_loaded_or_it_is_erased(underway, monkeypatch):
    models, ready = underway.models, threading.Event()
    monkeypatch.setattr(ContentModel, "warm_up", lambda _: ready.wait())
    ready.set()
    assert models.served().name == "v0001"
    ready.clear()
    train_model(underway)
    assert [models.served().name for _ in range(3)] == ["v0001"] * 3
    ready.set()
    wait_for(lambda: models.served().name == "v0002", "the new version")
    models.forget()
    assert models.served() is None


def test_forgetting_reaches_what_a_killed_process_left_half_written(underway):
    for name in ("models/.1.partial/heads", "tested/.2.partial", ".3.partial"):
        (path := underway.folder / f"{name}.safetensors").parent.mkdir(exist_ok=True)
        path.touch()
    underway.models.forget()
    assert not list(underway.folder.rglob("*.safetensors"))
