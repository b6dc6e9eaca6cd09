import gzip
from io import StringIO

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skconcepts.text import read_columns, read_conllu

CONLLU = """\
# newdoc id = a
# sent_id = a-1
# text = Don't = café
1-2|Don't|_|_|_|_|_|_|_|_
1|Do|do|AUX|VB|Mood=Imp|0|root|_|_
2|n't|not|PART|RB|_|1|advmod|_|_
2.1|go|go|VERB|_|_|_|_|_|_
3|café|café|NOUN|NN|_|_|_|_|SpaceAfter=No

# newpar
1|#|#|SYM|_|_|0|root|_|_
2|10 000|10 000|NUM|_|_|1|nummod|_|_

# newdoc
1|NA|NA|X|_|_|0|root|_|_

""".replace("|", "\t")
COLUMNS = '-DOCSTART- -X- O\n\n" `` O\n# # O\ncafé NN B-NP\n\nNA NNP B-NP\n'


def test_conllu_keeps_words_and_comments():
    table = read_conllu(StringIO(CONLLU))
    assert table["form"].tolist() == [["Do", "n't", "café"], ["#", "10 000"], ["NA"]]
    assert table["head"].tolist() == [[0, 1, None], [0, 1], [0]]
    assert table.loc[0, "misc"] == ["_", "_", "SpaceAfter=No"]
    assert table.loc[0, ["sent_id", "text"]].tolist() == ["a-1", "Don't = café"]
    assert table["text"].isna().tolist() == [False, True, True]
    assert (table["document"].tolist(), table["paragraph"].tolist()) == ([0, 0, 1], [0, 1, 2])


def test_columns_keep_every_token():
    table = read_columns(StringIO(COLUMNS), ["word", "pos", "chunk"])
    assert table["word"].tolist() == [['"', "#", "café"], ["NA"]]
    assert table["chunk"].tolist() == [["O", "O", "B-NP"], ["B-NP"]]


def test_separators_and_comments():
    assert read_columns(StringIO("New York\tLOC\n")).loc[0, 0] == ["New York"]
    assert read_columns(StringIO("10\xa0000   NUM\n")).loc[0, 0] == ["10\xa0000"]
    assert read_columns(StringIO("a\t\tO\n")).loc[0, 1] == [""]
    table = read_columns(StringIO("# id 1\n#tag;O\n"), separator=";", comment="# ")
    assert table.to_numpy().tolist() == [[["#tag"], ["O"]]]


@pytest.mark.parametrize(("read", "text"), [(read_conllu, CONLLU), (read_columns, COLUMNS)])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", " \n"),
        lambda text: text.replace("\n\n", "\n\t\t\n\n"),
        str.strip,
    ],
)
def test_files_as_editors_save_them(tmp_path, read, text, change):
    data = change(text).encode()
    (tmp_path / "plain").write_bytes(data)
    (tmp_path / "packed.gz").write_bytes(gzip.compress(data))
    for source in (tmp_path / "plain", str(tmp_path / "packed.gz"), StringIO(change(text))):
        pd.testing.assert_frame_equal(read(source), read(StringIO(text)))


FIELD = st.text(st.characters(exclude_characters=" \t\r\n\ufeff\0"), min_size=1, max_size=3)


@given(st.lists(st.lists(st.tuples(FIELD, FIELD), min_size=1), min_size=1), st.sampled_from(" \t"))
def test_what_is_written_is_read(sentences, separator):
    text = "\n\n".join("\n".join(map(separator.join, sentence)) for sentence in sentences)
    table = read_columns(StringIO(text))
    assert list(map(list, map(zip, table[0], table[1]))) == sentences


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_conllu, CONLLU.replace("\tadvmod", ""), "Line 6 has 9"),
        (read_conllu, CONLLU.replace("\n\n# newpar", ""), "Line 9 has the ID '1', where 4"),
        (read_conllu, CONLLU.replace("1\tadvmod", "x\tadvmod"), "Line 6 has the HEAD 'x'"),
        (read_conllu, "# text = nothing\n", "no sentence"),
        (read_columns, "a X\n\nb Y\nc", "Line 4 has 1 column"),
        (read_columns, "a;X\nb;Y", "Give the separator="),
        (read_columns, "\n", "no sentence"),
        (read_columns, "a\0 \0X\0", "encoding"),
        (lambda file: read_columns(file, ["a"]), "a X", "names has 1"),
        (lambda file: read_columns(file, "ab"), "a X", "names must"),
        (lambda file: read_columns(file, separator=""), "a X", "separator must"),
    ],
)
def test_damage_is_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(StringIO(text))


def test_another_encoding_is_asked_for(tmp_path):
    (path := tmp_path / "latin").write_text(COLUMNS, encoding="latin-1")
    with pytest.raises(ValueError, match="encoding="):
        read_columns(path)
    assert read_columns(path, encoding="latin-1").loc[0, 0][2] == "café"
    with pytest.raises(TypeError, match="open as text"), path.open("rb") as file:
        read_columns(file)
