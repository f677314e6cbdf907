from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from enroll_tool.evaluation.manifest import MAX_BYTES, Clip, ManifestError, read_manifest
from enroll_tool.evaluation.protocol import Account, Case, accounts_of

PLAIN = """clip,person,phrase,role,session,view,word_starts
a/1.mp4,Zoë,open up,enrol,1,face,3 9
a/2.mp4,Zoë,go away,decoy,1,face,
a/3.mp4,Zoë,open up,test,2,face,
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    (folder / "a").mkdir()
    for number in "123":
        (folder / "a" / f"{number}.mp4").touch()

    def read(text, encoding="utf-8"):
        (folder / "clips.csv").write_bytes(text.encode(encoding))
        return read_manifest(folder)

    return read


def test_the_columns(read):
    first, _, last = read(PLAIN)
    assert first == Clip("a/1.mp4", first.path, "Zoë", "open up", "enrol", 1, "face", (3, 9))
    assert (last.role, last.session, last.word_starts) == ("test", 2, ())


def test_the_last_three_columns_are_optional(read):
    clips = read("role,clip,phrase,person\nenrol,a/1.mp4,hi,Bo\ntest,a/2.mp4,hi,Bo")
    assert [(clip.session, clip.view, clip.word_starts) for clip in clips] == [(1, "face", ())] * 2


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " , "),
        PLAIN.replace("\n", ",,\n"),
        "\n;;;\n" + PLAIN.replace(",", ";").replace("\n", "\n;;;;;;\n\n"),
        PLAIN.replace("clip,", "Clip,")
        .replace("word_starts", "Word Starts")
        .replace("face", "FACE"),
        PLAIN.replace("Zoë,open up,test", "ZOE\u0308,Open  Up,Test"),
        PLAIN.replace("/", "\\"),
        "sep=;\nOur clips, by role\n" + PLAIN.replace(",", ";").replace(";2;", ";2.0;"),
    ],
)
def test_a_spreadsheets_copy_reads_the_same(read, saved):
    clips = [replace(clip, name=clip.name.replace("\\", "/")) for clip in read(saved)]
    assert clips == read(PLAIN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("a/2.mp4", "\n\na/9.mp4", "row 5: there is no clip 'a/9.mp4'"),
        ("decoy", "train", "row 3: unknown role 'train'"),
        ("decoy", "", "row 3: no role"),
        ("decoy", "add", "has no enrol rows to be added to"),
        ("test,2", "test,two", "row 4: session 'two'"),
        ("2,face", "2,mouth", "row 4: face and mouth"),
        ("3 9", "9 3", "row 2: word_starts"),
        ("3 9", "3", "row 2: word_starts"),
        ("3 9", "3,9", "row 2: more cells"),
        ("go away", "go\x1b[2J", "row 3: the phrase .* invisible"),
        ("a/3.mp4", "a/../a/1.mp4", "row 4: .* also in row 2"),
        ("person", "who", "row 1: the header needs one column 'person'"),
        ("view", "role", "row 1: the header needs one column 'role'"),
        ("test", "decoy", "no row has the role test"),
        ("go away", "x" * MAX_BYTES, "larger than"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_names_its_row(read, old, new, message):
    with pytest.raises(ManifestError, match=message):
        read(PLAIN.replace(old, new))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_with_the_cure(read, encoding):
    with pytest.raises(ManifestError, match="UTF-8"):
        read(PLAIN, encoding)


@given(st.integers(0, len(PLAIN)), st.integers(0, 5), st.text(',;"\n\0\\/.a1²é ', max_size=6))
def test_any_edit_gives_clips_or_one_line(read, place, cut, text):
    try:
        clips = read(PLAIN[:place] + text + PLAIN[place + cut :])
    except ManifestError as error:
        assert "\n" not in str(error)
    else:
        assert all(clip.path.is_file() and clip.person and clip.phrase for clip in clips)


def test_an_account_has_its_own_takes_and_its_persons_decoys(read):
    take, decoy, test = read(PLAIN)
    (account,) = accounts_of([take, decoy, test, replace(decoy, person="Bo")])
    assert (account.takes, account.decoys, account.words) == ((take,), (decoy,), 2)


@pytest.mark.parametrize(
    ("password", "person", "phrase", "case"),
    [
        ("a b c", "own", "a b c", Case.GENUINE),
        ("a b c", "own", "a x c", Case.NEAR),
        ("a b c", "own", "a c b", Case.A),
        ("a b c", "own", "a b", Case.A),
        ("a b c", "own", "a b x y", Case.A),
        ("a", "own", "x", Case.A),
        ("a b c", "other", "a b c", Case.B),
        ("a b c", "other", "a x c", Case.C),
    ],
)
def test_the_cases(password, person, phrase, case):
    assert Account("own", password).case_of(Clip("", Path(), person, phrase, "test")) is case
