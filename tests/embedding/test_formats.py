"""Files of vectors: to and from gensim, as users keep them, and damaged."""

import gzip
import pickle
import tracemalloc

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from skconcepts.embedding import PretrainedVectors, Word2Vec, _formats

OPTIONS = {"word2vec": {}, "word2vec_binary": {"binary": True}, "glove": {"no_header": True}}
CLEAN = b"3 2\ncat 1 0.5\ndog -2e-1 3\ncaf\xc3\xa9 4 5\n"


@pytest.fixture(scope="module")
def model():
    tokens = ["the", "café", "猫", "no\xa0break", "2", "#", '"', "nan", "a\u2028b"]
    return Word2Vec(n_components=5, n_epochs=2, random_state=0).fit([tokens] * 3)


@pytest.fixture
def load(tmp_path):
    def load(content, name="vectors", **options):
        (tmp_path / name).write_bytes(content)
        return PretrainedVectors(tmp_path / name, **options).fit()

    return load


def binary(*numbers):
    return np.array(numbers, "<f4").tobytes()


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz"])
@pytest.mark.parametrize("format", OPTIONS)
def test_gensim_reads_ours_and_we_read_gensims(model, tmp_path, format, suffix):
    ours, theirs = (str(tmp_path / f"{name}{suffix}") for name in ("ours", "theirs"))
    model.save_vectors(ours, format)
    loaded = KeyedVectors.load_word2vec_format(ours, **OPTIONS[format])
    assert loaded.index_to_key == model.vocabulary_.tolist()
    np.testing.assert_array_equal(loaded.vectors, model.vectors_)
    loaded.save_word2vec_format(theirs, binary="binary" in format, write_header=format != "glove")
    for path, told in ((theirs, "auto"), (theirs, format), (ours, "auto")):
        back = PretrainedVectors(path, format=told).fit()
        assert back.vocabulary_.tolist() == model.vocabulary_.tolist()
        np.testing.assert_array_equal(back.vectors_, model.vectors_)


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("euclidean_vectors.bin", "word2vec_binary"),
        ("lee_fasttext.vec", "word2vec"),
        ("test_glove.txt", "glove"),
    ],
)
def test_files_of_the_original_tools(monkeypatch, name, format):
    monkeypatch.setattr(_formats, "_BLOCK_BYTES", 1000)
    expected = KeyedVectors.load_word2vec_format(datapath(name), **OPTIONS[format])
    for max_words in (None, 20):
        model = PretrainedVectors(datapath(name), max_words=max_words).fit()
        assert model.vocabulary_.tolist() == expected.index_to_key[:max_words]
        np.testing.assert_array_equal(model.vectors_, expected.vectors[:max_words])


@given(
    arrays(
        np.float32,
        st.tuples(st.integers(1, 3), st.integers(2, 4)),
        elements=st.floats(width=32, allow_nan=False, allow_infinity=False),
    ),
    st.sampled_from(list(OPTIONS)),
)
def test_any_float32_comes_back_exactly(tmp_path_factory, vectors, format):
    path = tmp_path_factory.getbasetemp() / "round trip"
    _formats.write_vectors(path, np.array([*"abc"])[: len(vectors)], vectors, format)
    np.testing.assert_array_equal(PretrainedVectors(path, format=format).fit().vectors_, vectors)


@pytest.mark.parametrize(("name", "is_binary"), [("v.txt", 0), ("v.bin", 1), ("v.bin.gz", 1)])
def test_the_name_chooses_the_format(model, tmp_path, name, is_binary):
    model.save_vectors(tmp_path / name)
    loaded = KeyedVectors.load_word2vec_format(str(tmp_path / name), binary=is_binary)
    np.testing.assert_array_equal(loaded.vectors, model.vectors_)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: b"\n" + text.replace(b"\n", b" \n\n"),
        lambda text: text.replace(b" ", b"\t"),
        lambda text: text.replace(b" ", b"  ").rstrip(),
        lambda text: text.replace(b"\xc3\xa9", b"e\xcc\x81"),
    ],
)
def test_a_file_as_users_keep_it(load, change, header):
    model = load(change(CLEAN if header else CLEAN[4:]))
    assert model.vocabulary_.tolist() == ["cat", "dog", "café"]
    np.testing.assert_allclose(model.vectors_, [[1, 0.5], [-0.2, 3], [4, 5]])


def test_words_with_spaces_repeats_and_other_encodings(load):
    model = load(b"a 1 2\n. . . 3 4\na 5 6\ncaf\xe9 7 8\n", encoding="latin-1")
    assert model.vocabulary_.tolist() == ["a", ". . .", "café"]
    assert model.vectors_.tolist() == [[1, 2], [3, 4], [7, 8]]
    assert load(b"caf\xc3 7 8", decode_error="ignore").vocabulary_.tolist() == ["caf"]


def test_case_is_ignored_only_where_the_file_lacks_the_word(load):
    content = b"apple 1 0\nApple 2 0\nParis 3 0\n7 4 0\n"
    texts = ["apple", "Apple", "APPLE", "paris"]
    assert load(content).transform(texts)[:, 0].tolist() == [1, 2, 1, 3]
    assert load(content, lowercase=False).transform(texts)[:, 0].tolist() == [1, 2, 0, 0]
    assert load(content).transform([[7, None]])[0, 0] == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace(b" 3\n", b"\n"), "line 3: expected a word and 2 numbers.*found 1"),
        (CLEAN.replace(b" 3\n", b" 3 4\n"), "line 3: expected a word and 2 numbers.*found 3"),
        (CLEAN.replace(b"0.5", b"0,5"), "line 2: '0,5' is not a finite number"),
        (CLEAN.replace(b" 5", b" nan"), "line 4: 'nan' is not a finite number"),
        (CLEAN.replace(b" 5", b" 1e99"), "line 4: '1e99' is not a finite number"),
        (CLEAN.replace(b"\xc3\xa9", b"\xe9"), "line 4: .* is not utf-8"),
        (CLEAN + b"\nowl 1 1\n", "line 6: the header promises only 3 words"),
        (b"4" + CLEAN[1:], "line 1: the header promises 4 words, and the file ends after 3"),
        (CLEAN[4:] + b"owl\n", "line 4: expected a word and 2 numbers"),
        (CLEAN[4:].replace(b"3\n", b"3"), "line 2: expected a word and 2 numbers.*found 4"),
        (b"cat,1,2\n", "line 1: expected a word"),
        (b"1 0\ncat\n", "line 1: the header gives 0 components"),
        (b"2 2\na " + binary(1, 2) + b"b " + binary(3), "word 2: .* cut short"),
        (b"2 2\na " + binary(1, 2) + b"b " + binary(3, np.inf), "word 2: .* NaN or infinity"),
        (b"1 2\na " + binary(1, 2) + b"b " + binary(3, 4), "word 2: the header promises only 1"),
        (b"", "holds no vectors"),
        (CLEAN.decode().encode("utf-16"), "UTF-16"),
        (gzip.compress(CLEAN, mtime=0), "End its name in .gz"),
        (pickle.dumps({"cat": [1, 2]}), "a pickle"),
    ],
)
def test_a_damaged_file_is_refused_with_the_place(load, content, message):
    with pytest.raises(ValueError, match=message):
        load(content)


def test_line_numbers_run_on_through_blocks(load, monkeypatch):
    monkeypatch.setattr(_formats, "_BLOCK_BYTES", 13)
    lines = [b"w%d 1 2" % number for number in range(50)]
    lines[41] = b"w 1 x"
    with pytest.raises(ValueError, match="line 42:"):
        load(b"\r\n".join(lines))


def test_a_download_that_was_cut_short(load):
    with pytest.raises(ValueError, match="cannot be read past"):
        load(gzip.compress(CLEAN)[:-12], "vectors.gz")
    assert len(load(b"4" + CLEAN[1:], max_words=3).vocabulary_) == 3


@pytest.mark.parametrize("header", [b"999999999999 2\n", b"2 999999999999\n", b"9999999 60000\n"])
@pytest.mark.parametrize("record", [b"a 1 2\n", b"a " + binary(1, 2)])
def test_a_header_that_promises_too_much_allocates_nothing(load, header, record):
    load(CLEAN)
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"line \d|word 1"):
        load(header + record)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * _formats._BLOCK_BYTES


def test_a_failed_save_leaves_the_old_file(model, tmp_path, monkeypatch):
    (path := tmp_path / "vectors.txt").write_bytes(CLEAN)
    with pytest.raises(ValueError, match="cannot hold the word 'new york'"):
        Word2Vec(n_epochs=1).fit([["new york", "city"]] * 2).save_vectors(path)

    def fill_the_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(_formats, "_records", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        model.save_vectors(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [CLEAN]


def test_a_fitted_model_outlives_its_file(load, tmp_path):
    saved = pickle.dumps(load(CLEAN))
    (tmp_path / "vectors").unlink()
    assert pickle.loads(saved).transform(["cat"]).tolist() == [[1, 0.5]]
    with pytest.raises(FileNotFoundError):
        pickle.loads(saved).fit()
    with pytest.raises(ValueError, match="fit needs X"):
        load(CLEAN, weighting="sif")
