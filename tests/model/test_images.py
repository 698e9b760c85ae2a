import time
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from acal.data.distributions import js_divergence
from acal.errors import AcalError
from acal.model.embeddings import Embedder
from acal.model.images import ImageEmbedder, decode
from acal.model.spec import IMAGE_ENCODER, ModelSpec
from acal.model.training import train
from acal.model.versions import Versions
from tests.model.campaigns import MOODS, WordVectors, simulate
from tests.model.pictures import SHAPES, file_of, picture, tiny_encoder

GREY = (128, 128, 128)


class Album:
    """Serves `disc/3` and the like, and `tint/200`, and notes what it was asked for."""

    def __init__(self):
        self.asked = []

    def __call__(self, address):
        self.asked.append(address)
        name, _, number = address.partition("/")
        if name == "tint":
            return file_of(Image.new("RGB", (8, 8), (60 + int(number), 190 - int(number), 200)))
        if name not in SHAPES:
            raise AcalError("There is no such picture.")
        return picture(name, int(number))


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("resnet"))


@pytest.fixture
def album():
    return Album()


@pytest.fixture
def seeing(encoder, album, tmp_path):
    return Embedder("words", tmp_path, WordVectors(), ImageEmbedder(encoder, tmp_path, album, 1))


@pytest.mark.parametrize(
    ("file", "colour"),
    [
        (file_of(Image.new("RGBA", (8, 8), (0, 0, 0, 0))), (255, 255, 255)),
        (file_of(Image.new("I;16", (8, 8), 128 * 256)), GREY),
        (file_of(Image.new("L", (8, 8), 128), "GIF"), GREY),
        (file_of(Image.new("CMYK", (8, 8), (0, 0, 0, 127)), "JPEG"), GREY),
    ],
    ids=["transparent", "16 bits", "palette", "print"],
)
def test_a_picture_is_read_as_a_browser_shows_it(file, colour):
    assert decode(file).getpixel((4, 4)) == pytest.approx(colour, abs=2)


def test_a_picture_comes_upright_and_of_a_size_that_is_cheap():
    turned = Image.Exif()
    turned[0x0112] = 6
    assert decode(file_of(Image.new("RGB", (20, 10)), "JPEG", exif=turned)).size == (10, 20)
    assert decode(file_of(Image.new("1", (3000, 1500)))).size == (768, 384)
    assert decode(file_of(Image.new("1", (700, 1)))).size == (700, 87)


@pytest.mark.parametrize(
    ("file", "reason"),
    [
        (lambda: b"<html>Please log in</html>", "not an image"),
        (lambda: picture("disc")[:200], "damaged"),
        (lambda: file_of(Image.new("RGB", (8, 8)), "EPS"), "not an image"),
        (lambda: file_of(Image.new("1", (8000, 8000))), "pixels"),
    ],
)
def test_what_is_no_usable_picture_is_refused(file, reason):
    with pytest.raises(AcalError, match=reason):
        decode(file())


@pytest.mark.slow
def test_a_missing_image_is_recorded_and_tried_again_ever_later(seeing, album, monkeypatch):
    items = [("", "disc/1"), ("", "lost"), ("soup", "lost"), ("", "disc/1"), ("", "")]
    assert seeing.cached_items(items)[1].tolist() == [False, False, False, False, True]
    vectors = seeing.embed_items(items)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [1, 0, 1, 1, 0], atol=1e-5)
    cached, found = seeing.cached_items(items)
    assert found.all()
    np.testing.assert_array_equal(cached, vectors)
    assert seeing.images.problems(["disc/1", "lost"]) == {"lost": "There is no such picture."}

    now, tries = time.time(), []
    for minutes in (1, 3, 6, 12):
        monkeypatch.setattr(time, "time", lambda minutes=minutes: now + 60 * minutes)
        seeing.embed_items(items)
        tries.append(album.asked.count("lost"))
    assert (tries, album.asked.count("disc/1")) == ([1, 2, 2, 3], 1)
    seeing.images.try_again()
    assert not seeing.cached_items([("", "lost")])[1].any()


@pytest.mark.slow
def test_a_server_that_stalls_is_left_alone_and_others_are_not(encoder, tmp_path):
    def fetch(address):
        if "//stalled/" in address:
            time.sleep(3.1)
            raise AcalError("Too slow.")
        return picture("disc")

    embedder = ImageEmbedder(encoder, tmp_path, fetch, 1)
    addresses = [*(f"//stalled/{n}" for n in range(200)), "//well/0"]
    assert embedder.embed(addresses)[0].any(axis=1).nonzero()[0].tolist() == [200]
    assert 4 <= len(embedder.problems(addresses)) <= 8


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["embeddings", "tinybert"])
def test_answers_are_learned_from_images_alone(seeing, kind, tmp_path):
    campaign = simulate(120, 12)
    items = [
        (f"tint/{40 * MOODS.index(text.split()[0]) + n % 30}",)
        for n, (text,) in enumerate(campaign.texts)
    ]
    items[0] = ("lost",)
    model = train(items, [campaign.sample(4)], ModelSpec(kind), seeing)
    predicted, prior = model.predict(items)["tone"], model.heads["tone"].prior
    assert js_divergence(predicted, campaign.shares).mean() < (
        0.6 * js_divergence(prior, campaign.shares).mean()
    )
    np.testing.assert_allclose(predicted[0], prior)

    versions = Versions(tmp_path / "models")
    name = versions.publish(model, {})
    np.testing.assert_allclose(versions.load(name, seeing).predict(items)["tone"], predicted)
    with pytest.raises(AcalError, match="trained with the images"):
        versions.load(name, Embedder("words", tmp_path))


@pytest.mark.slow
def test_a_text_still_counts_beside_a_missing_image(seeing):
    campaign = simulate(120, 12)
    items = [(text, "lost") for (text,) in campaign.texts]
    model = train(items, [campaign.sample(4)], ModelSpec("embeddings"), seeing)
    rude, kind = model.predict([("awful soup", "disc/1"), ("lovely soup", "lost")])["tone"]
    assert rude[0] > kind[0]


def test_items_with_nothing_to_read_get_the_prior_and_load_no_model(tmp_path):
    campaign, absent = simulate(40, 6), str(tmp_path / "absent")
    spec = replace(ModelSpec(), encoder=absent, embedder=absent)
    model = train([()] * 40, [campaign.sample(3)], spec, embedder := Embedder(absent, None))
    versions = Versions(tmp_path / "models")
    loaded = versions.load(versions.publish(model, {}), embedder)
    np.testing.assert_allclose(loaded.predict([(), ()])["tone"], [model.heads["tone"].prior] * 2)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["vit", "clip"])
def test_other_families_give_the_same_vectors_at_each_load(family, album, tmp_path):
    folder, addresses = tiny_encoder(tmp_path, family), ["disc/1", "bars/1"]
    first, second = (ImageEmbedder(folder, None, album, 1) for _ in range(2))
    vectors = first.embed(addresses)[0]
    np.testing.assert_array_equal(vectors, second.embed(addresses)[0])
    assert not np.allclose(*vectors)
    embedder = Embedder("words", None, WordVectors(), first)
    if family == "clip":
        disc, bars = (embedder.nearness(word, vectors, has_text=False) for word in SHAPES[:2])
        assert not np.allclose(disc, bars)
    else:
        with pytest.raises(AcalError, match="reads no text"):
            embedder.nearness("disc", vectors, has_text=False)


@pytest.mark.slow
def test_the_default_encoder_finds_pictures_of_the_same_shape(album):
    addresses = [f"{shape}/{seed}" for shape in SHAPES for seed in range(3)]
    vectors = ImageEmbedder(IMAGE_ENCODER, None, album, 1).embed(addresses)[0]
    nearest = (vectors @ vectors.T - 2 * np.eye(9)).argmax(axis=1)
    assert (nearest // 3 == np.arange(9) // 3).all()
