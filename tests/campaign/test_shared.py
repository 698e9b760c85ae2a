"""Several folders on one PostgreSQL, each standing for a machine. No Label Studio is needed."""

import math
import shutil
import subprocess
import sys
import uuid

import numpy as np
import psycopg
import pytest

from acal.campaign.backup import back_up, restore
from acal.campaign.learning.embeddings import pool_embeddings
from acal.campaign.learning.scores import load_scored, score_pool, score_shards
from acal.campaign.learning.training import train_version, training_set
from acal.campaign.learning.versions import model_history
from acal.campaign.workspace import Workspace
from acal.errors import AcalError
from acal.model.blobs import FolderBlobs
from acal.model.cache import IMAGES, TEXTS
from acal.model.embeddings import Embedder
from acal.model.training import Model
from acal.model.versions import Versions
from acal.store.database import UnreachableError
from acal.store.shared import DatabaseBlobs
from tests.campaign.stored_campaign import answer_tasks, stored_campaign, train_model
from tests.release.recording import HALF_DONE, WITH_STRANGERS
from tests.servers import PASSWORD, PostgresServer

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def postgres():
    server = PostgresServer(PASSWORD)
    server.start()
    yield server
    server.remove()


@pytest.fixture
def url(postgres):
    postgres.execute(f"CREATE DATABASE {(name := f'acal_{uuid.uuid4().hex}')}")
    return postgres.url(name)


@pytest.fixture
def machine(url, tmp_path, monkeypatch):
    opened = []

    def open_folder(name):
        monkeypatch.setenv("ACAL_DATABASE_URL", url)
        (tmp_path / name).mkdir(exist_ok=True)
        opened.append(Workspace(tmp_path / name))
        return opened[-1]

    yield open_folder
    for workspace in opened:
        workspace.database.close()


@pytest.fixture
def server(machine):
    """A campaign with answers, in the folder of `acal up`."""
    project = stored_campaign(machine("server").home, 130, 4, {"irr_percent": 20})
    answer_tasks(project, range(100))
    return project


def logits(project):
    campaign = project.campaign()
    return load_scored(project.models, campaign.pool, campaign.question()).logits


def train_unscored(project):
    campaign = project.campaign()
    train_version(campaign, project.models, training_set(campaign))
    return campaign


def learned_files(folder):
    return [path for suffix in ("safetensors", "sqlite") for path in folder.rglob(f"*.{suffix}")]


def rows(url, query):
    with psycopg.connect(url) as connection:
        return connection.execute(query).fetchall()


@pytest.fixture(params=["folder", "database"])
def blobs(request, machine, tmp_path):
    if request.param == "folder":
        return FolderBlobs(tmp_path / "blobs")
    return machine("server").database.shared.blobs()


def test_blobs_are_written_listed_and_deleted_alike_in_both_places(blobs):
    large = np.random.default_rng(0).bytes(9 * 2**20)
    blobs.add("a_b/v1", [("large", large), ("empty", b"")])
    blobs.write("a_b/own", large)
    blobs.write("axb/other", b"Its folder only looks like the first to LIKE.")
    written = blobs.stamp("a_b/own")
    blobs.add("a_b2", [("other", b"")])
    assert sorted(blobs.names("a_b")) == ["own", "v1"]
    assert [blobs.read(f"a_b/v1/{name}") for name in sorted(blobs.names("a_b/v1"))] == [b"", large]
    blobs.write("a_b/own", b"shorter")
    assert (blobs.read("a_b/own"), blobs.stamp("a_b/own") > written) == (b"shorter", True)

    blobs.delete(["a_b/own", "a_b/never"])
    assert (blobs.names("a_b"), blobs.names("none"), blobs.stamp("a_b/own")) == (["v1"], [], None)
    with pytest.raises(FileNotFoundError):
        blobs.read("a_b/own")


def test_a_folder_of_blobs_is_added_whole_or_not_at_all(blobs):
    def contents():
        yield "first", b"1"
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        blobs.add("models/v1", contents())
    assert blobs.names("models") == []


def test_models_in_the_rows_of_the_second_release_open_whole(machine, url):
    released = next(WITH_STRANGERS.folder.glob("projects/*/models/v0005")).parents[1]
    blobs = machine("server").database.shared.blobs()
    with psycopg.connect(url) as connection:
        for path in released.glob("models/*/*"):
            folder, content = path.parent.relative_to(released.parent).as_posix(), path.read_bytes()
            for number, part in enumerate((content[:100], content[100:])):
                connection.execute(
                    "INSERT INTO model_files (folder, name, number, stamp, content) "
                    "VALUES (%s, %s, %s, 1, %s)",
                    (folder, path.name, number, part),
                )
    stored, filed = Versions(f"{released.name}/models", blobs), Versions(released / "models")
    assert stored.names() == filed.names()
    embedder, texts = Embedder(filed.facts("v0005")["embedder"], None), [("Thank you so much!",)]
    ours, theirs = (v.load("v0005", embedder).predict(texts) for v in (stored, filed))
    np.testing.assert_equal(ours, theirs)


def test_what_one_machine_learns_the_others_see_and_erase(server, machine, url):
    worker = machine("worker").project()
    train_model(worker)
    campaign = server.campaign()
    assert pool_embeddings(worker.models.embedder_of(campaign), campaign.pool)[1].all()
    expected = server.models.latest().model.logits(campaign.pool.contents)["tone"]
    np.testing.assert_allclose(logits(server), expected, atol=1e-5)
    assert model_history(campaign, server.models, campaign.question())[0].held_out
    assert not learned_files(server.workspace.home.parent)

    machine("another").project().models.forget()
    assert (server.models.latest(), worker.models.latest()) == (None, None)
    assert rows(url, "SELECT name FROM model_files") == [("version.json",)]
    train_model(worker)
    assert server.models.latest().name == "v0002"


def test_workers_split_the_scoring_and_take_over_from_one_that_dies(machine, monkeypatch):
    server = stored_campaign(machine("server").home, 1600, 4, {"irr_percent": 2})
    answer_tasks(server, range(100))
    campaign, scored = train_unscored(server), []
    expected = server.models.latest().model.logits(campaign.pool.contents)["tone"]
    score = Model.logits
    monkeypatch.setattr(Model, "logits", lambda m, texts: scored.extend(texts) or score(m, texts))
    program = (
        "from acal.campaign.workspace import Workspace\n"
        "with Workspace().project().models.claimed('scoring-2', 0): input('held\\n')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    folder, helper = machine("doomed").home, machine("helper").project()
    with subprocess.Popen([sys.executable, "-c", program], cwd=folder, **pipes) as doomed:
        assert doomed.stdout.readline() == b"held\n"
        for _ in range(5):  # With no time, a call scores one part of one shard.
            assert not score_pool(campaign, server.models, -math.inf)
        by_server = len(scored)
        assert not score_shards(helper.campaign(), helper.models, -math.inf)
        assert len(scored) == by_server  # The next shard is the one that is held.
        doomed.kill()
    assert score_shards(helper.campaign(), helper.models, math.inf)
    assert np.isnan(logits(server)).any()
    assert score_pool(campaign, server.models, math.inf)
    assert 0 < by_server < len(scored) == len(campaign.pool)
    np.testing.assert_allclose(logits(server), expected, atol=1e-5)
    assert not server.models.scores.of_shards()


def test_scores_that_were_under_way_during_an_erasure_are_not_kept(server, machine, monkeypatch):
    campaign, score = train_unscored(server), Model.logits
    monkeypatch.setattr(Model, "logits", lambda *given: server.models.forget() or score(*given))
    assert not score_shards(campaign, machine("helper").project().models, math.inf)
    assert not server.models.scores.of_shards()


def test_an_outage_is_not_taken_for_a_damaged_model(server, machine, monkeypatch):
    train_model(server)
    worker = machine("worker").project()

    def fail(blobs, key, read=DatabaseBlobs.read):
        if not key.endswith("heads.json"):
            return read(blobs, key)
        raise UnreachableError("The database is away.")

    with monkeypatch.context() as outage:
        outage.setattr(DatabaseBlobs, "read", fail)
        for read in (worker.models.latest, lambda: logits(worker)):
            with pytest.raises(UnreachableError):
                read()
    assert worker.models.latest().name == "v0001"
    np.testing.assert_array_equal(logits(worker), logits(server))


def test_vectors_and_failures_are_shared_by_an_encoders_content(machine):
    here, there = machine("here"), machine("there")
    for workspace in (here, there):
        (workspace.home / "encoder").mkdir()
        (workspace.home / "encoder" / "model.safetensors").write_text("weights")
    first, second = (w.storage.vectors(str(w.home / "encoder"), IMAGES) for w in (here, there))
    for reason in ("Slow.", "Gone."):
        first.put_failures({"a": reason, "b": reason})
    second.put(["a"], np.ones((1, 4)))
    first.put(["a"], np.zeros((1, 4)))
    assert first.get(["b", "a"])[0].tolist() == [[0] * 4, [1] * 4]
    assert {key: f[:2] for key, f in second.failures(["a", "b"]).items()} == {"b": ("Gone.", 2)}
    assert not here.storage.vectors(str(here.home / "encoder"), TEXTS).get(["a"])[1].any()
    (here.home / "encoder" / "model.safetensors").write_text("another")
    assert not here.storage.vectors(str(here.home / "encoder"), IMAGES).get(["a"])[1].any()


def test_a_folder_of_the_release_is_taken_in_whole(machine, tmp_path, monkeypatch):
    (home := tmp_path / "server").mkdir()
    HALF_DONE.put_home(home)
    before = Workspace(home).project()
    before.models.text_embedder(before.campaign()).store(["Noted."], np.ones((1, 4)))
    back_up(before.workspace, tmp_path / "backup.zip")
    restore(workspace := machine("server"), tmp_path / "backup.zip")
    workspace.upload(workspace.project())

    worker = machine("worker").project()
    assert worker.settings == before.settings
    assert worker.models.versions.names() == ["v0001", "v0002", "v0003"]
    assert worker.models.text_embedder(worker.campaign()).cached(["Noted."])[1].all()
    released = HALF_DONE.folder / "projects" / worker.uid
    blobs = workspace.database.shared.blobs()
    for path in (path for path in released.rglob("*") if path.is_file()):
        assert blobs.read(path.relative_to(released.parent).as_posix()) == path.read_bytes()
    assert not learned_files(home)

    # An old copy of the folder must not bring back what was erased.
    worker.models.forget()
    shutil.copytree(released, tmp_path / "stale" / ".acal" / "projects" / worker.uid)
    stale = machine("stale").project()
    assert stale.models.latest() is None
    stale.models.forget()
    assert not learned_files(tmp_path / "stale")


def test_a_restore_keeps_the_models_of_the_projects_that_it_brings_back(server, machine, tmp_path):
    train_model(server)
    back_up(machine("elsewhere"), tmp_path / "backup.zip")
    later = stored_campaign(server.workspace.home, 30, 3, project=2)
    answer_tasks(later, range(30))
    train_model(later)
    server.workspace.settings_file.change(1, {"irr_percent": 50})
    restore(server.workspace, tmp_path / "backup.zip")
    worker = machine("worker").project()
    assert (worker.settings.irr_percent, worker.models.latest().name) == (20, "v0001")
    assert later.models.latest() is None


def test_workers_go_by_the_settings_of_the_server(server, machine, url, monkeypatch):
    home, own = server.workspace.home, server.workspace.settings_file
    worker = machine("worker")
    (worker.home / "acal.toml").write_text("irr_percent = 99\ninbox_depth = 99")
    worker.settings_file.prefers_copy = True
    project = worker.project()
    own.change(1, {"budget": 70})
    assert (project.settings.budget, project.settings) == (70, server.settings)

    (home / ".env").write_text("ACAL_BUDGET=60\nACAL_PASSWORD=hunter2")
    own.path.write_text(f"# hunter2\nseed = 5\n{own.path.read_text()}")
    own.upload()
    assert (project.settings.budget, project.settings.seed) == (60, 5)
    assert project.settings == server.settings

    good = own.path.read_text()
    own.path.write_text(f'password = "hunter2"\n{good}')
    own.upload()
    with pytest.raises(AcalError, match="is a secret"):
        _ = project.settings
    assert "hunter2" not in str(rows(url, "SELECT * FROM shared_settings"))

    own.path.unlink()
    own.upload()
    assert own.path.exists()
    assert (project.settings.seed, project.settings) == (5, server.settings)


def test_a_folder_with_no_settings_reads_them_but_makes_no_second_file(server, machine):
    elsewhere = machine("elsewhere")
    elsewhere.settings_file.create("http://127.0.0.1:8080")
    assert elsewhere.project().settings == server.settings
    with pytest.raises(AcalError, match="where the server runs"):
        elsewhere.settings_file.change(1, {"budget": 1})
    assert not elsewhere.settings_file.path.exists()


def test_the_database_soon_gives_up_on_a_machine_that_has_vanished(machine):
    with machine("worker").database.shared.connect() as connection:
        assert connection.exec_driver_sql("SHOW tcp_keepalives_idle").scalar() == "15"
