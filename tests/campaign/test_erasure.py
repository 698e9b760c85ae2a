from acal.campaign.erasure import erase_annotator, finish_erasures
from acal.campaign.results import campaign_annotations
from acal.campaign.workspace import Workspace
from tests.campaign.loop.memory_studio import MemoryStudio
from tests.campaign.stored import email


def test_erasing_waits_for_training_and_leaves_no_model_behind(underway, monkeypatch):
    monkeypatch.setattr(Workspace, "studio", MemoryStudio([email(1)]))
    assert underway.models.latest()
    erase_annotator(underway, email(1))
    assert email(1) not in campaign_annotations(underway.campaign()).annotators.index
    with underway.store() as store:
        store.inboxes.delete(store.inboxes.of(1))
    with underway.training_locked():
        finish_erasures(underway, give_way=lambda: True)
    with underway.store() as store:
        assert store.annotators.with_account(1).status == "erasing"

    finish_erasures(underway)
    with underway.store() as store:
        assert (store.answers.by(1), store.annotators.with_account(1)) == ([], None)
        assert store.project.training_requested_at
    assert underway.models.latest() is None
    assert underway.models.scored_at() is None
    assert not list(underway.folder.rglob("*.safetensors"))
