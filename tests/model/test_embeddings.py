import subprocess
import sys

import numpy as np
import pytest

from acal.errors import AcalError
from acal.model.cache import VectorCache, VectorFile
from acal.model.embeddings import Embedder
from tests.model.campaigns import WordEmbedder, WordVectors


def test_no_text_is_embedded_twice(words, tmp_path):
    first = words.embed(["b", "a", "b"])
    words.embed_items([("a", "c"), ("c", "b")])
    assert sorted(words.seen) == ["a", "b", "c"]
    restarted = WordEmbedder(tmp_path / "cache")
    np.testing.assert_array_equal(restarted.embed(["b", "a", "b"]), first)
    assert restarted.seen == []


def test_with_no_cache_a_call_still_embeds_a_text_once():
    encoder = WordVectors()
    vectors = Embedder("words", None, encoder).embed(["b", "a", "b"])
    assert encoder.seen == ["b", "a"]
    np.testing.assert_array_equal(vectors, WordVectors().encode(["b", "a", "b"]))


def test_stored_vectors_are_used_as_given(words):
    words.store(["a", "b"], given := np.eye(2, 64, dtype=np.float32))
    np.testing.assert_array_equal(words.embed(["a", "b"]), given)
    assert words.seen == []


def test_many_texts_keep_their_order(words):
    strings = [f"text {n % 1100} " + "long " * (n % 11) for n in range(1300)]
    np.testing.assert_array_equal(words.embed(strings), WordVectors().encode(strings))


def test_an_empty_cache_has_nothing_and_stays_absent(tmp_path):
    embedder = Embedder("no/such-model", tmp_path / "cache")
    for vectors, found in (embedder.cached(["a", "b"]), embedder.cached_items([("a",), ("b",)])):
        assert vectors.shape == (2, 0)
        assert not found.any()
    assert len(embedder.embed([])) == len(embedder.embed_items([])) == 0
    assert not (tmp_path / "cache").exists()


def test_an_item_is_cached_once_all_its_fields_are(words):
    a, b = words.embed(["a", "b"])
    vectors, found = words.cached_items([("a", "b"), ("a", "new"), ("a", " "), ("", "")])
    assert found.tolist() == [True, False, True, True]
    expected = [(a + b) / np.linalg.norm(a + b), 0 * a, a, 0 * a]
    np.testing.assert_allclose(vectors, expected, atol=1e-6)
    assert words.seen == ["a", "b"]


def test_models_do_not_share_vectors(words, tmp_path):
    words.embed(["a"])
    assert not Embedder("other/words", tmp_path / "cache").cached(["a"])[1].any()


def test_passing_texts_use_the_cache_and_add_nothing_to_it(words):
    known = words.embed(["a"])
    vectors = words.without_saving().embed(["b", "a", "b"])
    assert words.cached(["a", "b"])[1].tolist() == [True, False]
    np.testing.assert_array_equal(vectors, [*words.embed(["b"]), *known, *words.embed(["b"])])


def test_replacing_a_model_in_its_folder_starts_a_new_cache(tmp_path):
    (folder := tmp_path / "model").mkdir()
    (folder / "model.safetensors").write_text("old")
    WordEmbedder(tmp_path, str(folder)).embed(["a"])
    assert Embedder(str(folder), tmp_path).cached(["a"])[1].all()
    (folder / "model.safetensors").write_text("newer")
    assert not Embedder(str(folder), tmp_path).cached(["a"])[1].any()


def test_a_damaged_cache_names_the_fix(words, tmp_path):
    words.embed(["a"])
    next((tmp_path / "cache").iterdir()).write_bytes(b"not a database" * 100)
    with pytest.raises(AcalError, match="delete it"):
        words.cached(["a"])


WRITER = """
import sys, numpy as np, pathlib
from acal.model.cache import VectorCache, VectorFile
cache = VectorCache(VectorFile(pathlib.Path(sys.argv[1])))
for begin in range(0, 10**7, 200):
    numbers = np.arange(begin, begin + 200)
    cache.put([str(n) for n in numbers], np.repeat(numbers[:, None], 64, axis=1))
    print(begin, flush=True)
"""


@pytest.mark.slow
def test_writers_that_race_and_are_killed_leave_only_right_vectors(tmp_path):
    command = [sys.executable, "-c", WRITER, tmp_path / "vectors.sqlite"]
    writers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    for writer in writers:
        with writer:
            reported = [writer.stdout.readline() for _ in range(10)]
            writer.kill()
        assert all(reported)
    cache = VectorCache(VectorFile(tmp_path / "vectors.sqlite"))
    vectors, found = cache.get([str(n) for n in range(50_000)])
    assert found[:2000].all()
    assert (vectors[found] == np.flatnonzero(found)[:, None]).all()
